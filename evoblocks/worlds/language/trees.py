"""Rules over features as DEAP trees, of a primitive set that is derived from the world."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Individual, Marker, Node, check_types, inert, spelled_out
from evoblocks.rules.markers import Action, Condition
from evoblocks.rules.primitive_set import NUMBER
from evoblocks.worlds.features import CATEGORY, Plain, Schema
from evoblocks.worlds.language.notation import constant_of, number_of
from evoblocks.worlds.language.rules import (
    AT_LEAST,
    AT_MOST,
    CONSTANT,
    EQUAL,
    Comparison,
    FeatureRule,
    Rules,
    Terms,
    WeightedSum,
    blind_programs,
    can_be_added,
    closed,
    is_sound,
    mirrored,
    rules_in,
    table_of,
)

COMPARISONS = ("Equal", "Unequal", "AtMost", "AtLeast", "Less", "More")
Tests = tuple[Comparison, ...]


class Operand(Marker):
    """The type of a feature, a constant, or a weighted sum of those."""


class Leaf(gp.Terminal):
    """A feature or an action, by its `place`; or a `constant`."""

    def __init__(
        self, name: str, kind: type, place: int = CONSTANT, constant: Plain = None
    ) -> None:
        super().__init__(name, True, kind)
        self.place, self.constant = place, constant


class _NodesAndNumbers(dict[str, Node]):
    """A primitive set's nodes by name, in which DEAP also finds every number."""

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or bool(NUMBER.fullmatch(str(name)))

    def __missing__(self, name: str) -> Leaf:
        if not NUMBER.fullmatch(name):
            raise KeyError(name)
        number = int(name) if name.lstrip("-").isdigit() else float(name)
        return Leaf(name, Operand, constant=number)


class FeatureEncoding:
    """The primitive set of a schema, and the engine's `Encoding` of its trees as tables.

    Random trees draw their numbers from `constants`, but a tree may hold any number.
    """

    def __init__(self, schema: Schema, constants: Iterable[float] = ()) -> None:
        self._schema = schema
        self.pset = pset = gp.PrimitiveSetTyped("features", [], Action)
        pset.addPrimitive(inert, [Condition, Action, Action], Action, "If")
        pset.addPrimitive(inert, [Condition, Condition], Condition, "And")
        for name in COMPARISONS:
            pset.addPrimitive(inert, [Operand, Operand], Condition, name)
        for name in ("Plus", "Times"):
            pset.addPrimitive(inert, [Operand, Operand], Operand, name)
        if schema.continuous:
            pset.addPrimitive(inert, [Operand] * len(schema.action_names), Action, "Output")
        pset.mapping = _NodesAndNumbers(pset.mapping)
        self._features = [self._leaf(f.name, Operand, n) for n, f in enumerate(schema.features)]
        # DEAP needs a terminal of each type. This one is the middle of every part's range.
        actions = ["Middle"] if schema.continuous else schema.action_names
        self._actions = [self._leaf(name, Action, n) for n, name in enumerate(actions)]
        self._symbols = [self._leaf(str(each), Operand, CONSTANT, each) for each in schema.symbols]
        pset.terminals[Operand] += [pset.mapping[repr(each)] for each in dict.fromkeys(constants)]
        pset.terms_count = len(pset.terminals[Operand]) + len(pset.terminals[Action])

    def _leaf(self, name: str, kind: type, place: int, constant: Plain = None) -> Leaf:
        while name in self.pset.mapping or name in ("Or", "Not"):  # a drawn tree knows those too
            name += "'"
        self.pset.mapping[name] = leaf = Leaf(name, kind, place, constant)
        self.pset.terminals[kind].append(leaf)
        return leaf

    def decode(self, codes: Array) -> Individual:
        named, nodes = self.pset.mapping, []
        for tests, action, outputs in rules_in(codes):
            if tests:
                nodes += [named["If"], *[named["And"]] * (len(tests) - 1)]
            for test in tests:
                nodes.append(named[COMPARISONS[test.operator]])
                nodes += self._sum(test.terms or ((test.feature, 1),))
                if test.other != CONSTANT:
                    nodes.append(self._features[test.other])
                elif self._schema.features[test.feature].kind == CATEGORY:
                    nodes.append(self._symbols[int(test.constant)])
                else:
                    nodes.append(named[repr(constant_of(test, self._schema))])
            nodes.append(named["Output"] if outputs else self._actions[action])
            for terms, constant in outputs:
                nodes += self._sum(terms + ((CONSTANT, constant),) * bool(constant or not terms))
        return Individual(nodes)

    def _sum(self, terms: Terms) -> list[Node]:
        """It is balanced, as DEAP cannot compile a deep tree."""
        named, half = self.pset.mapping, (len(terms) + 1) // 2
        if len(terms) > 1:
            return [named["Plus"], *self._sum(terms[:half]), *self._sum(terms[half:])]
        place, weight = terms[0][0], named[repr(number_of(terms[0][1]))]
        if place == CONSTANT:
            return [weight]
        return [named["Times"], weight] * (terms[0][1] != 1) + [self._features[place]]

    def encode_checked(self, tree: Sequence[Node]) -> Array:
        """A test that no rule could hold, such as one of two constants, is taken to be false.

        An output that is no weighted sum, such as a product of two features, is taken to be 0.
        """
        nodes, known = spelled_out(tree), ["If", "And", "Plus", "Times", *COMPARISONS]
        known += ["Output"] * bool(self._schema.continuous)
        for node in nodes:
            if not (isinstance(node, Leaf) or node.name in known):
                raise InputError(f"{node.name!r} is not in the primitive set 'features'")
        check_types(nodes, Action)
        return table_of(closed(_rules(iter(nodes), self._schema)))


def _rules(nodes: Iterator[Any], schema: Schema) -> Rules:
    rules = []
    while (node := next(nodes)).name == "If":
        tests, branch = _tests(nodes, schema), _rules(nodes, schema)
        if tests is not None:
            rules += [rule._replace(tests=tests + rule.tests) for rule in branch]
    if not schema.continuous:
        return (*rules, FeatureRule((), node.place))
    sums = [_as_sum(_operand(nodes, schema), schema) for _ in range(node.arity)]
    outputs = tuple(each or WeightedSum(()) for each in sums)
    return (*rules, FeatureRule((), 0, outputs) if outputs else blind_programs(schema)[0][0])


def _operand(nodes: Iterator[Any], schema: Schema) -> Leaf | WeightedSum | None:
    if not (node := next(nodes)).arity:
        return node
    left, right = (_as_sum(_operand(nodes, schema), schema) for _ in range(2))
    if left is None or right is None:
        return None
    if node.name == "Plus":
        return left.plus(right)
    factor, other = (right, left) if left.terms else (left, right)
    return None if factor.terms else WeightedSum(()).plus(other, factor.constant)


def _as_sum(operand: Leaf | WeightedSum | None, schema: Schema) -> WeightedSum | None:
    if isinstance(operand, Leaf):
        if operand.place != CONSTANT:
            operand = WeightedSum(((operand.place, 1.0),))
        elif isinstance(operand.constant, int | float):
            operand = WeightedSum((), float(operand.constant))
    if isinstance(operand, WeightedSum) and math.isfinite(operand.constant):
        return operand if can_be_added(operand.terms, schema) else None
    return None


def _tests(nodes: Iterator[Any], schema: Schema) -> Tests | None:
    if (name := next(nodes).name) == "And":
        first, second = _tests(nodes, schema), _tests(nodes, schema)
        return None if first is None or second is None else first + second
    operator, left, right = (
        COMPARISONS.index(name),
        _operand(nodes, schema),
        _operand(nodes, schema),
    )
    if not (isinstance(left, Leaf) and isinstance(right, Leaf)):
        sides = _as_sum(left, schema), _as_sum(right, schema)
        test = (
            None if sides[0] is None or sides[1] is None else sides[0].compared(operator, sides[1])
        )
        return (test,) if test and is_sound(test, schema) else None
    if left.place == CONSTANT:
        left, right, operator = right, left, mirrored(operator)
    if left.place == right.place != CONSTANT:
        return () if operator in (EQUAL, AT_MOST, AT_LEAST) else None
    test = Comparison(left.place, operator, right.place)
    if left.place != CONSTANT and right.place == CONSTANT:
        if schema.features[left.place].kind == CATEGORY:
            test = test._replace(constant=float(schema.codes.get(right.constant, -1)))
        elif isinstance(right.constant, int | float):
            test = test._replace(constant=float(right.constant))
        else:
            return None
    return (test,) if is_sound(test, schema) else None
