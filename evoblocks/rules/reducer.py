"""Reduce a program of any kind by deletions, keeping each one that a test accepts."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, Self, TypeVar

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array

MANY_RULES = 64  # in a longer list, whole runs of rules are tried first


class Reducible(Protocol):
    """A list of rules that the reducer can shorten. Every `Program` is one."""

    def __len__(self) -> int:
        """The number of rules."""

    def only(self, kept: Array) -> Self:
        """The list of the rules whose flag in `kept` is true."""

    def sites(self) -> Sequence[int]:
        """Where a rule may be made simpler, in an order in which doing so moves no later site."""

    def simpler(self, site: int) -> Iterator[Self]:
        """The lists that one deletion at this `site` leaves."""


Kind = TypeVar("Kind", bound=Reducible)


class Budget:
    """Work that may still be done, in the unit of the test that spends it."""

    def __init__(self, work: float = math.inf) -> None:
        self.left = work


def reduce_program(program: Kind, accept: Callable[[Kind], object]) -> Kind:
    """Delete rules, and then parts of rules, for as long as what is left passes your test.

    Args:
        program: A program of any kind.
        accept: Says whether a shorter program will do.

    Returns:
        A program from which no single rule or part can go.
    """
    return reduced(program, lambda shorter: bool(accept(shorter)), Budget())


def reduced(
    program: Kind,
    accept: Callable[[Kind], bool],
    budget: Budget,
    from_top: bool = False,
    singly: bool = False,
) -> Kind:
    """Delete rules, then parts of rules, until nothing can go or `accept` has spent `budget`.

    Rules are tried from the bottom up, unless `from_top`. With `singly`, no runs of them are tried.
    """

    def accepted(shorter: Kind) -> bool:
        heed_deadline()
        return budget.left > 0 and accept(shorter)

    before = None
    while program is not before and budget.left > 0:
        before, run = program, 1 if singly or len(program) <= MANY_RULES else len(program) // 2
        while run:
            # Places count from the far end, so that a deletion moves none still to be tried.
            for last in range(len(program), 0, -run):
                kept = np.ones(len(program), bool)
                kept[max(last - run, 0) : last] = False
                kept = kept[::-1] if from_top else kept
                shorter = program.only(kept) if budget.left > 0 else program
                if shorter is not program and accepted(shorter):
                    program = shorter
            run //= 2
        for site in program.sites() if budget.left > 0 else ():
            program = next(filter(accepted, program.simpler(site)), program)
    return program
