"""Blocks World problems and plans in PDDL."""
