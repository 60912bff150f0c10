"""Plots and animations. None needs a display."""
