"""Genetic programming on errors that the user computes, for one program or for several."""
