"""Srinivasan's tableau, as parameters of `tr_gp`."""

PRESET = {
    "semantics": "paper",
    "selection": "tournament",
    "variation": "subtree",
    "fitness": "paper",
    "training": "grid",
    "population": 2000,
    "cases": 350,
    "generations": 2000,
    "crossover": 0.9,
}
