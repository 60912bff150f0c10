"""The types that the primitive sets of our rule languages share."""

from evoblocks.rules.grammar import Marker


class RuleChain(Marker):
    """A list of rules, each inside the one before it."""


class Condition(Marker):
    """What a rule tests."""


class Predication(Condition):
    """A condition with no And, Or or Not in it."""


class Action(Marker):
    """What a rule does."""
