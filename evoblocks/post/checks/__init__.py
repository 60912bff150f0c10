"""Verify, reduce, explain and replay Post programs for the four-stack world."""
