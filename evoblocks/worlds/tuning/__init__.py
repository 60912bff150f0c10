"""Tune the numbers in rules over features with CMA-ES, and choose which programs to tune."""
