"""T-R programs whose rules test the named features of any world."""
