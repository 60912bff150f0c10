"""PDDL: a reader and a plan checker for STRIPS, and Blocks World as a layer on top."""
