"""Typed DEAP trees, the same trees as code arrays, and variation on both."""
