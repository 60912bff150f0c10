"""T-R rules with variables, in the words of any STRIPS domain."""
