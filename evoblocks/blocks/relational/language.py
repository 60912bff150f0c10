"""T-R rules with the variables X, Y and Z, over the world and the goal."""

import functools
import itertools

from evoblocks.rules.grammar import Grammar, Marker, inert
from evoblocks.rules.markers import Action, Condition, Predication, RuleChain
from evoblocks.rules.operators import RuleVariation, phrases, rule_primitives

VARIABLES = ("X", "Y", "Z")
UNARY = ("OnTable", "Clear", "GoalOnTable", "GoalClear", "InPlace")
BINARY = ("On", "Above", "GoalOn", "GoalAbove")

# Codes, after the five that all rule languages share.
MOVE, NO_ACTION, THE_TABLE, FIRST_VARIABLE = range(5, 9)
FIRST_UNARY = FIRST_VARIABLE + len(VARIABLES)
FIRST_BINARY = FIRST_UNARY + len(UNARY)


class Place(Marker): ...


class Variable(Place): ...


@functools.cache
def grammar() -> Grammar:
    pset = rule_primitives("relational", RuleChain, Condition, Action, negated=Predication)
    pset.addPrimitive(inert, [Variable, Place], Action, "Move")
    pset.addTerminal(None, Action, "noAction")
    pset.addTerminal(None, Place, "table")
    for name in VARIABLES:
        pset.addTerminal(None, Variable, name)
    for name in (*UNARY, *BINARY):
        pset.addPrimitive(inert, [Variable] * (1 + (name in BINARY)), Predication, name)
    return Grammar(pset)


def rule_variation(crossover: float, max_nodes: int) -> RuleVariation:
    """Variables are interchangeable but for their order, so the block that moves is always X."""
    language = grammar()
    atoms = [[name, variable] for name in UNARY for variable in "XXXYYZ"]
    pairs = [*itertools.permutations(VARIABLES, 2), ("X", "Y")]
    atoms += [[name, *pair] for name in BINARY for pair in pairs]
    actions = [("Move", "X", "Y"), ("Move", "X", "table")]
    tables = language.tables.arity, phrases(language, atoms), phrases(language, actions)
    return RuleVariation(*tables, crossover, 0.3, False, max_nodes)
