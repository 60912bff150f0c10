"""Verify, clean, explain and replay Post programs."""
