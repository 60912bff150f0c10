"""Rules over features as DEAP trees, of a primitive set that is derived from the world."""

from collections.abc import Iterable, Iterator
from typing import Any

from deap import gp

from evoblocks.rules.grammar import Individual, Marker, Node, inert
from evoblocks.worlds.features import CATEGORY, Plain, Schema
from evoblocks.worlds.language.notation import constant_of
from evoblocks.worlds.language.rules import CONSTANT, Comparison, Rule, Rules, closed, is_sound

COMPARISONS = ("Equal", "Unequal", "AtMost", "AtLeast", "Less", "More")
Tests = tuple[Comparison, ...]


class Action(Marker):
    pass


class Condition(Marker):
    pass


class Value(Marker):
    pass


class Leaf(gp.Terminal):
    """A feature or an action, by its `place`; or a constant. DEAP prints a user's text quoted."""

    def __init__(self, value: object, kind: type, place: int = CONSTANT) -> None:
        super().__init__(value, False, kind)
        self.place, text = place, str(value)
        is_word = text.isidentifier() and text not in ("If", "And", "Or", "Not", *COMPARISONS)
        self.name = text if is_word else repr(value)


def pset_of(schema: Schema, constants: Iterable[Plain] = ()) -> gp.PrimitiveSetTyped:
    """Any other constant is made when a rule needs it."""
    pset = gp.PrimitiveSetTyped("features", [], Action)
    pset.addPrimitive(inert, [Condition, Action, Action], Action, "If")
    pset.addPrimitive(inert, [Condition, Condition], Condition, "And")
    for name in COMPARISONS:
        pset.addPrimitive(inert, [Value, Value], Condition, name)
    pset.terminals[Value] += [Leaf(each.name, Value, n) for n, each in enumerate(schema.features)]
    pset.terminals[Value] += [Leaf(constant, Value) for constant in constants]
    pset.terminals[Action] += [Leaf(name, Action, n) for n, name in enumerate(schema.action_names)]
    pset.terms_count = len(pset.terminals[Value]) + len(pset.terminals[Action])
    return pset


def tree_of(rules: Rules, schema: Schema, pset: gp.PrimitiveSetTyped) -> Individual:
    named, leaves, nodes = pset.mapping, pset.terminals, []
    for tests, action in rules:
        if tests:
            nodes += [named["If"], *[named["And"]] * (len(tests) - 1)]
        for test in tests:
            nodes += [named[COMPARISONS[test.operator]], leaves[Value][test.feature]]
            if test.other == CONSTANT:
                nodes.append(Leaf(constant_of(test, schema), Value))
            else:
                nodes.append(leaves[Value][test.other])
        nodes.append(leaves[Action][action])
    return Individual(nodes)


def rules_of(tree: Iterable[Node], schema: Schema) -> Rules:
    """Of any tree of the set. A test that no rule could hold, as of two constants, is false."""
    return closed(_rules(iter(tree), schema))


def _rules(nodes: Iterator[Any], schema: Schema) -> list[Rule]:
    rules = []
    while (node := next(nodes)).arity:
        tests, branch = _tests(nodes, schema), _rules(nodes, schema)
        if tests is not None:
            rules += [Rule(tests + rule.tests, rule.action) for rule in branch]
    return [*rules, Rule((), node.place)]


def _tests(nodes: Iterator[Any], schema: Schema) -> Tests | None:
    if (name := next(nodes).name) == "And":
        first, second = _tests(nodes, schema), _tests(nodes, schema)
        return None if first is None or second is None else first + second
    operator, left, right = COMPARISONS.index(name), next(nodes), next(nodes)
    if left.place == CONSTANT:
        left, right, operator = right, left, operator ^ (operator > 1)
    test = Comparison(left.place, operator, right.place)
    if left.place != CONSTANT and right.place == CONSTANT:
        if schema.features[left.place].kind == CATEGORY:
            test = test._replace(constant=float(schema.codes.get(right.value, -1)))
        elif isinstance(right.value, int | float):
            test = test._replace(constant=float(right.value))
        else:
            return None
    return (test,) if is_sound(test, schema) else None
