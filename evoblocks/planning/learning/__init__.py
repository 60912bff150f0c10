"""Learn a policy for a PDDL domain from its small problems."""
