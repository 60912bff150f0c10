"""Shorten a rule list by deletions, keeping each one that a test accepts."""

from collections.abc import Callable, Iterator

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.genome.grammar import CODE, Grammar, subtree_end
from evoblocks.genome.rulelist import ALWAYS, IF, NOT, NULL


def shorten(codes: Array, grammar: Grammar, accept: Callable[[Array], bool], tries: int) -> Array:
    """Delete rules, then parts of conditions, until nothing more can go or `tries` are spent."""
    while True:
        before = len(codes)
        for cuts in (_without_rule, _without_part):
            # From the end, so that a deletion does not move the places still to be tried.
            for place in range(len(codes) - 2, -1, -1):
                for shorter in cuts(codes, place, grammar):
                    tries -= 1
                    if tries < 0:
                        return codes
                    if accept(shorter):
                        codes = shorter
                        break
        if len(codes) == before:
            return codes


def _without_rule(codes: Array, place: int, grammar: Grammar) -> Iterator[Array]:
    if codes[place] == IF:
        end = place + 1 + int(np.argmax(codes[place + 1 :] <= NULL))
        yield np.delete(codes, slice(place, end))


def _without_part(codes: Array, place: int, grammar: Grammar) -> Iterator[Array]:
    node, arity = grammar.nodes[codes[place]], grammar.tables.arity
    parts = []
    if place and codes[place - 1] == IF and node.arity:
        parts.append(np.array([ALWAYS], CODE))
    if node.name in ("And", "Or"):
        middle = subtree_end(codes, place + 1, arity)
        parts += [codes[middle : subtree_end(codes, middle, arity)], codes[place + 1 : middle]]
    elif codes[place] == codes[place + 1] == NOT:
        parts.append(codes[place + 2 : subtree_end(codes, place, arity)])
    for part in parts:
        yield np.concatenate([codes[:place], part, codes[subtree_end(codes, place, arity) :]])
