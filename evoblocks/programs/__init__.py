"""Load a program of any kind, and put it to work."""
