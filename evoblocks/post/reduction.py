"""Reduce a four-stack program by deletions, to one that is proved and no slower."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from evoblocks.economy.curriculum import make_cases
from evoblocks.post.cleaning import cleaned
from evoblocks.post.planner import make_rules
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.post.rule import BREAK, tokens

SLACK = 1.02  # a deletion may cost this factor in actions
TRIED = (np.arange(32) % 8 + 1, np.arange(4000) % 6 + 1, np.arange(600) % 24 + 1)  # sizes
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

    program = cleaned(program)
    if pace(program) == math.inf:
        return None
    hoped = _reduce(program, pace, lambda candidate: True)
    if (hoped_degree := _degree(hoped)) <= QUADRATIC:
        return hoped
    if (degree := _degree(program)) < math.inf:
        return _reduce(program, pace, lambda candidate: _degree(candidate) <= degree)
    return hoped if hoped_degree < math.inf else None


def _degree(program: PostProgram) -> float:
    found = prove(program.rules, PROVER_WORK)
    return found.degree if isinstance(found, Proof) else math.inf


def _reduce(
    program: PostProgram,
    pace: Callable[[PostProgram], float],
    sound: Callable[[PostProgram], bool],
) -> PostProgram:
    actions, changed = pace(program), True
    while changed:
        changed = False
        for deletions in (_without_rule, _without_symbol):
            # Rules for special cases bid highest, and their going lets the general ones act.
            for from_end in range(len(program.rules), 0, -1):
                for shorter in deletions(program, len(program.rules) - from_end):
                    if (taken := pace(shorter)) <= SLACK * actions and sound(shorter):
                        program, actions, changed = cleaned(shorter), taken, True
                        break
    return program


def _without_rule(program: PostProgram, index: int) -> Iterator[PostProgram]:
    yield PostProgram(
        program.world, np.delete(program.rules, index), np.delete(program.bids, index)
    )


def _without_symbol(program: PostProgram, index: int) -> Iterator[PostProgram]:
    """Delete a variable wherever it stands, one symbol, or one or two actions."""
    left, right = tokens(program.rules[index])
    repeated = sorted({token for token in left if token != BREAK and left.count(token) > 1})
    sides = [(tuple(token for token in left if token != gone), right) for gone in repeated]
    sides += [(left[:at] + left[at + 1 :], right) for at in range(len(left)) if left[at] != BREAK]
    for count in (2, 1):
        sides += [(left, right[:at] + right[at + count :]) for at in range(len(right) - count + 1)]
    for rule in make_rules(sides):
        rules = program.rules.copy()
        rules[index] = rule
        yield PostProgram(program.world, rules, program.bids)
