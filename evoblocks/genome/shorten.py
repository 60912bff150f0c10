"""Shorten a rule list by deletions, keeping each one that a test accepts."""

from collections.abc import Callable, Iterator

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.genome.grammar import CODE, Grammar, subtree_end
from evoblocks.genome.rule_parts import rule_starts
from evoblocks.genome.rulelist import ALWAYS, IF, NOT

MANY_RULES = 64  # in a longer list, whole runs of rules are tried first


class Budget:
    """Work that may still be done, in the unit of the test that spends it."""

    def __init__(self, work: int) -> None:
        self.left = work

    def spend(self, work: int) -> None:
        self.left -= work


def shorten(
    codes: Array, grammar: Grammar, accept: Callable[[Array], bool], budget: Budget
) -> Array:
    """Delete rules, then parts of conditions, until nothing can go or `accept` spends `budget`."""

    def accepted(shorter: Array) -> bool:
        heed_deadline()
        return accept(shorter)

    while budget.left > 0:
        before, rules = len(codes), len(rule_starts(codes)) - 1
        run = rules // 2 if rules > MANY_RULES else 1
        # From the end, so that a deletion does not move the places still to be tried.
        while run:
            starts = rule_starts(codes)
            for last in range(len(starts) - 1, 0, -run):
                if budget.left <= 0:
                    return codes
                shorter = np.delete(codes, slice(starts[max(last - run, 0)], starts[last]))
                if accepted(shorter):
                    codes = shorter
            run //= 2
        for place in range(len(codes) - 2, -1, -1):
            if budget.left <= 0:
                return codes
            codes = next(filter(accepted, _without_part(codes, place, grammar)), codes)
        if len(codes) == before:
            break
    return codes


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
