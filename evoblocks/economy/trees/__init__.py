"""The Python auction loop, for tree agents in any world."""
