"""Reduce a four-stack program by deletions, to one that is proved and no slower."""

import math
from collections.abc import Callable

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.search.cases import make_cases

SLACK = 1.02  # a deletion may cost this factor in actions
TRIED = (np.arange(32) % 8 + 1, np.arange(4000) % 6 + 1, np.arange(600) % 24 + 1)  # sizes
MENDED = (TRIED[0], np.arange(200) % 24 + 1, np.arange(2000) % 6 + 1)
PACED = np.full(100, 100)
PATIENCE = 20  # times the action limit, which is no part of the proof
MATCH_STEPS = 20_000
PROVER_WORK = 100_000
QUADRATIC = 2


def proved_and_reduced(program: PostProgram) -> PostProgram | None:
    """What is left when no rule or symbol can go without losing the proof or the pace.

    None if no proof is found. Samples alone usually lead to such a program, at one proof's cost.
    """
    player, generator = Player(program.world, MATCH_STEPS), np.random.default_rng(0)
    samples = [make_cases(sizes, generator) for sizes in (*TRIED, PACED)]

    def pace(candidate: PostProgram) -> float:
        for cases in samples:
            plays = player.play(candidate.rules, cases, patience=PATIENCE)
            if not plays.solved.all():
                return math.inf
        return float(plays.actions.mean())

    def shortened(start: PostProgram, sound: Callable[[PostProgram], bool]) -> PostProgram:
        paces = [pace(start)]

        def accept(shorter: PostProgram) -> bool:
            if accepted := (taken := pace(shorter)) <= SLACK * paces[-1] and sound(shorter):
                paces.append(taken)
            return accepted

        # Rules for special cases bid highest, and their going lets the general ones act.
        return reduced(start, accept, Budget(), from_top=True)

    program = program.simplified()
    if pace(program) == math.inf:
        return None
    hoped = shortened(program, lambda candidate: True)
    if (hoped_degree := _degree(hoped)) <= QUADRATIC:
        return hoped
    if (degree := _degree(program)) < math.inf:
        return shortened(program, lambda candidate: _degree(candidate) <= degree)
    return hoped if hoped_degree < math.inf else None


def mended(program: PostProgram) -> PostProgram:
    """What is left after each deletion that fails no more of a sample.

    An economy that has moved on to large sizes may keep a rule that errs on a few small ones.
    """
    player, generator = Player(program.world, MATCH_STEPS), np.random.default_rng(0)
    samples = [make_cases(sizes, generator) for sizes in MENDED]

    def failures(candidate: PostProgram, cases: Array) -> int:
        return int((~player.play(candidate.rules, cases, patience=PATIENCE // 4).solved).sum())

    fewest = [failures(program, cases) for cases in samples]

    def accept(shorter: PostProgram) -> bool:
        found = []
        for cases in samples:
            found.append(failures(shorter, cases))
            if sum(found) > sum(fewest):
                return False
        fewest[:] = found
        return True

    return reduced(program.simplified(), accept, Budget(), from_top=True)


def _degree(program: PostProgram) -> float:
    found = prove(program.rules, PROVER_WORK)
    return found.degree if isinstance(found, Proof) else math.inf
