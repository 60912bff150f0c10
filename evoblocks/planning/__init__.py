"""Policies for PDDL domains: the reader, the language of rules, and the searches."""
