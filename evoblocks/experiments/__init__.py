"""The experiments, and the loops that drive them."""
