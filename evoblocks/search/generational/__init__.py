"""Genetic programming by generations, behind a DEAP toolbox."""
