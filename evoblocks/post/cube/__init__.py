"""Rubik's cube as a world for Post rules, and the economy that learns to solve it."""
