"""What all of a user's problems have in common, so that a problem made from them can have it too.

A domain does not say that a truck is in only one place, or that roads run both ways. A made problem
that broke such a rule would ask a policy for something that its user will never need.
"""

import collections
import graphlib
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from evoblocks.planning.pddl.model import Domain, Literal, Problem, Type

INIT, VALUE, GOAL, GOAL_NOT = range(4)
Relation = tuple[int, str]  # one of those parts of a problem, and a predicate or a function
Row = tuple[str, ...]
Table = dict[Row, float]  # the number is a function's value
Places = tuple[int, ...]
Edges = set[tuple[str, str]]
Sort = tuple[Type, frozenset[str]]  # an object's type, and its static predicates of one argument


class Sketch(NamedTuple):
    """A problem as tables. A changed sketch has new tables, and shares those that are the same."""

    objects: dict[str, Type]
    tables: dict[Relation, Table]

    @classmethod
    def of(cls, problem: Problem) -> "Sketch":
        tables: dict[Relation, Table] = collections.defaultdict(dict)
        for atom in problem.init:
            tables[INIT, atom[0]][atom[1:]] = 0
        for atom, value in problem.values.items():
            tables[VALUE, atom[0]][atom[1:]] = value
        for positive, atom in problem.goal:
            tables[GOAL if positive else GOAL_NOT, atom[0]][atom[1:]] = 0
        return cls(problem.objects, dict(tables))

    def rows(self) -> Iterator[tuple[Relation, Row, float]]:
        for relation, table in self.tables.items():
            for row, value in table.items():
                yield relation, row, value

    def problem(self, like: Problem) -> Problem:
        atoms = [(part, (name, *row), value) for (part, name), row, value in self.rows()]
        init = [atom for part, atom, _ in atoms if part == INIT]
        values = {atom: value for part, atom, value in atoms if part == VALUE}
        goal = [Literal(part == GOAL, atom) for part, atom, _ in atoms if part >= GOAL]
        return Problem(like.domain, self.objects, init, values, goal, like.places)


class Likeness:
    """The rules that every one of the `examples` keeps.

    Attributes:
        keys: For each relation, the sets of places at which no two of its rows agree.
        shapes: For each relation, the pairs of its places that link objects of one sort, each with
            the tests that the graph of those links passes.
    """

    def __init__(self, domain: Domain, examples: Sequence[Sketch]) -> None:
        self.constants = domain.constants
        self._changing = {atom[0] for each in domain.actions.values() for _, atom in each.effect}
        self._roles = {roles for each in examples for roles in self._roles_in(each)}
        sorts = [self.sorts_in(each) for each in examples]
        counts = [collections.Counter(each.values()) for each in sorts]
        self.keys: dict[Relation, list[Places]] = {}
        self.shapes: dict[Relation, dict[Places, list[Callable[[Edges], bool]]]] = {}
        for relation in dict.fromkeys(r for each in examples for r in each.tables):
            tables = [each.tables.get(relation, {}) for each in examples]
            places = range(max(len(row) for table in tables for row in table))
            columns = [
                {
                    sort[row[place]]
                    for table, sort in zip(tables, sorts, strict=True)
                    for row in table
                }
                for place in places
            ]
            # That there is one truck at a depot tells nothing, if no example has two trucks.
            varied = {
                p for p in places if any(sum(map(n.__getitem__, columns[p])) > 1 for n in counts)
            }
            keys = {tuple(p for p in places if p != other) for other in places}
            self.keys[relation] = [
                key
                for key in sorted(keys | {(place,) for place in places})
                if varied - {*key} and all(_is_key(key, table) for table in tables)
            ]
            self.shapes[relation] = {
                pair: [test for test in _SHAPES if all(test(_edges(pair, t)) for t in tables)]
                for pair in itertools.combinations(places, 2)
                if columns[pair[0]] & columns[pair[1]]
            }

    def is_static(self, relation: Relation) -> bool:
        return relation[0] == VALUE or relation[1] not in self._changing

    def sorts_in(self, sketch: Sketch) -> dict[str, Sort]:
        marks = collections.defaultdict(set)
        for relation, table in sketch.tables.items():
            if relation[0] == INIT and self.is_static(relation) and len(next(iter(table))) == 1:
                for (item,) in table:
                    marks[item].add(relation[1])
        return {item: (kind, frozenset(marks[item])) for item, kind in sketch.objects.items()}

    def _roles_in(self, sketch: Sketch) -> set[tuple[object, ...]]:
        """An object's *roles* are the places of the relations in which it stands."""
        roles: dict[str, list[object]] = {item: [kind] for item, kind in sketch.objects.items()}
        for relation in sorted(sketch.tables):
            for place, column in enumerate(zip(*sketch.tables[relation], strict=True)):
                for item in set(column):
                    roles[item].append((relation, place))
        return {(item in self.constants and item, *each) for item, each in roles.items()}

    def admits(self, sketch: Sketch, before: Sketch) -> bool:
        """Whether a sketch keeps the rules, given that the one it came from did."""
        return self._roles_in(sketch) <= self._roles and all(
            all(_is_key(key, table) for key in self.keys[relation])
            and all(
                test(edges)
                for pair, tests in self.shapes[relation].items()
                for edges in [_edges(pair, table)]
                for test in tests
            )
            for relation, table in sketch.tables.items()
            if table is not before.tables[relation]
        )


def _is_key(key: Places, table: Table) -> bool:
    return len({*map(operator.itemgetter(*key), table)}) == len(table) if key else len(table) < 2


def _edges(pair: Places, table: Table) -> Edges:
    return set(map(operator.itemgetter(*pair), table))


def _neighbours(edges: Edges) -> dict[str, set[str]]:
    after = collections.defaultdict(set)
    for origin, end in edges:
        after[origin].add(end)
    return after


def _both_ways(edges: Edges) -> Edges:
    return edges | {(end, origin) for origin, end in edges}


def _has_no_loop(edges: Edges) -> bool:
    return all(origin != end for origin, end in edges)


def _is_symmetric(edges: Edges) -> bool:
    return _both_ways(edges) == edges


def _is_acyclic(edges: Edges) -> bool:
    try:
        graphlib.TopologicalSorter(_neighbours(edges)).prepare()
    except graphlib.CycleError:
        return False
    return True


def _is_transitive(edges: Edges) -> bool:
    after = _neighbours(edges)
    return all(after[end] - {origin} <= after[origin] for origin, end in edges)


def _is_complete(edges: Edges) -> bool:
    after = _neighbours(_both_ways(edges))
    return all(len(ends | {origin}) == len(after) for origin, ends in after.items())


def _is_connected(edges: Edges) -> bool:
    after = _neighbours(_both_ways(edges))
    reached = new = set(itertools.islice(after, 1))
    while new := set().union(*map(after.__getitem__, new)) - reached:
        reached = reached | new
    return len(reached) == len(after)


_SHAPES = (_has_no_loop, _is_symmetric, _is_acyclic, _is_connected, _is_complete, _is_transitive)
