"""Blocks World, recognized in a STRIPS problem: its states, and moves as its own actions."""
