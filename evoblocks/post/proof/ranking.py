"""Show that no cycle of turns can last.

Within a set of shapes that all lead to each other, take the measures that no turn raises. Each is
at most n, so the turns that lower one are taken O(n) times. Set those aside, and rank what is left.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evoblocks.post.proof.shapes import MEASURES, Shape
from evoblocks.post.proof.turns import FALLS, MAY_RISE, Edge


class Rank(NamedTuple):
    rules: tuple[int, ...]  # those that can follow each other here
    lowered: tuple[tuple[int, tuple[int, ...]], ...]  # a measure, and the rules that lower it
    within: tuple["Rank", ...]  # the cycles that lower none of them


class Unranked(Exception):
    """No measure breaks the cycles among these edges."""

    def __init__(self, edges: list[Edge]) -> None:
        self.edges = edges


def rank(edges: Sequence[Edge]) -> tuple[Rank, ...]:
    ranks = set()
    for component in _components(edges):
        left, lowered = component, []
        for measure in range(len(MEASURES)):
            falling = [edge for edge in left if edge.trends[measure] == FALLS]
            if falling and all(edge.trends[measure] != MAY_RISE for edge in component):
                lowered.append((measure, _rules(falling)))
                left = [edge for edge in left if edge.trends[measure] != FALLS]
        if not lowered:
            raise Unranked(component)
        ranks.add(Rank(_rules(component), tuple(lowered), rank(left)))
    return tuple(sorted(ranks))


def degree(ranks: Sequence[Rank]) -> int:
    """An instance of n blocks takes O(n ** degree) turns."""
    return max((1 + degree(each.within) for each in ranks), default=0)


def in_words(ranks: Sequence[Rank], indent: str = "") -> Iterator[str]:
    for each in ranks:
        names = " or ".join(MEASURES[measure] for measure, _ in each.lowered)
        lowering = sorted({rule for _, rules in each.lowered for rule in rules})
        if len(each.rules) > 1:
            text = f"Rules {_listed(each.rules, 'and')} can take turns. None then raises {names}"
        else:
            text = f"Rule {each.rules[0] + 1} can repeat. It then never raises {names}"
        text += f", and each round lowers {'it' if len(each.lowered) == 1 else 'one of them'}"
        if len(each.rules) > 1:
            text += f" by rule {_listed(lowering, 'or')}"
        elif len(each.lowered) == 1 and not each.within:
            text = f"Rule {each.rules[0] + 1} can repeat, but then lowers {names}"
        yield f"{indent}- {text}{', except for these rounds:' if each.within else '.'}"
        yield from in_words(each.within, indent + "  ")


def _listed(rules: Sequence[int], joint: str) -> str:
    *first, last = (str(rule + 1) for rule in rules)
    return f"{', '.join(first)} {joint} {last}" if first else last


def _rules(edges: Sequence[Edge]) -> tuple[int, ...]:
    return tuple(sorted({edge.rule for edge in edges}))


def _components(edges: Sequence[Edge]) -> list[list[Edge]]:
    """The edges inside each strongly connected component."""
    successors: dict[Shape | None, set[Shape | None]] = collections.defaultdict(set)
    for edge in edges:
        successors[edge.source].add(edge.target)
    reach = {}
    for start in {shape for edge in edges for shape in (edge.source, edge.target)}:
        reached, frontier = {start}, {start}
        while frontier:
            frontier = set().union(*(successors[shape] for shape in frontier)) - reached
            reached |= frontier
        reach[start] = frozenset(reached)
    inside = collections.defaultdict(list)
    for edge in edges:
        if edge.source in reach[edge.target]:
            inside[reach[edge.source]].append(edge)
    return list(inside.values())
