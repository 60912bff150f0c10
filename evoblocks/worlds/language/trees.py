"""Rules over features as DEAP trees, of a primitive set that is derived from the world."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Individual, Marker, Node, check_types, inert, spelled_out
from evoblocks.rules.markers import Action, Condition
from evoblocks.rules.primitive_set import NUMBER
from evoblocks.worlds.features import CATEGORY, Plain, Schema
from evoblocks.worlds.language.notation import constant_of
from evoblocks.worlds.language.rules import (
    AT_LEAST,
    AT_MOST,
    CONSTANT,
    EQUAL,
    Comparison,
    FeatureRule,
    Rules,
    closed,
    is_sound,
    rules_in,
    table_of,
)

COMPARISONS = ("Equal", "Unequal", "AtMost", "AtLeast", "Less", "More")
Tests = tuple[Comparison, ...]


class Operand(Marker):
    """The type of a feature or a constant."""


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
        pset.mapping = _NodesAndNumbers(pset.mapping)
        self._features = [self._leaf(f.name, Operand, n) for n, f in enumerate(schema.features)]
        self._actions = [self._leaf(name, Action, n) for n, name in enumerate(schema.action_names)]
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
        for tests, action in rules_in(codes):
            if tests:
                nodes += [named["If"], *[named["And"]] * (len(tests) - 1)]
            for test in tests:
                nodes += [named[COMPARISONS[test.operator]], self._features[test.feature]]
                if test.other != CONSTANT:
                    nodes.append(self._features[test.other])
                elif self._schema.features[test.feature].kind == CATEGORY:
                    nodes.append(self._symbols[int(test.constant)])
                else:
                    nodes.append(named[repr(constant_of(test, self._schema))])
            nodes.append(self._actions[action])
        return Individual(nodes)

    def encode_checked(self, tree: Sequence[Node]) -> Array:
        """A test that no rule could hold, such as one of two constants, is taken to be false."""
        nodes = spelled_out(tree)
        for node in nodes:
            if not (isinstance(node, Leaf) or node.name in ("If", "And", *COMPARISONS)):
                raise InputError(f"{node.name!r} is not in the primitive set 'features'")
        check_types(nodes, Action)
        return table_of(closed(_rules(iter(nodes), self._schema)))


def _rules(nodes: Iterator[Any], schema: Schema) -> Rules:
    rules = []
    while (node := next(nodes)).arity:
        tests, branch = _tests(nodes, schema), _rules(nodes, schema)
        if tests is not None:
            rules += [FeatureRule(tests + rule.tests, rule.action) for rule in branch]
    return (*rules, FeatureRule((), node.place))


def _tests(nodes: Iterator[Any], schema: Schema) -> Tests | None:
    if (name := next(nodes).name) == "And":
        first, second = _tests(nodes, schema), _tests(nodes, schema)
        return None if first is None or second is None else first + second
    operator, left, right = COMPARISONS.index(name), next(nodes), next(nodes)
    if left.place == CONSTANT:
        left, right, operator = right, left, operator ^ (operator > 1)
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
