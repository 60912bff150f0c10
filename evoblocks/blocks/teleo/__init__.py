"""Teleo-Reactive programs for a fixed set of blocks."""
