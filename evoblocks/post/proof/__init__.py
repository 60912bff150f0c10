"""Prove that a Post program solves the four-stack world at every size, in any number of colours.

Worlds fall into finitely many shapes (`shapes`). Each shape is a few symbolic worlds (`cases`), on
which the rules are tried in order (`matching`). That gives every turn that the program can take
from one shape to another (`turns`), and a ranking shows that no cycle of turns lasts (`ranking`).
"""
