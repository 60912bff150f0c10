"""Languages that a user defines, for genetic programming on errors of their own."""
