"""A reader and a plan checker for the STRIPS part of PDDL."""
