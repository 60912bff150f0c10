"""Check a relational program on every pair of start and goal, and on random large problems."""

import functools
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.blocks.relational.interpreter import (
    AT_GOAL,
    OUTCOMES,
    UNDECIDED,
    Limits,
    Problems,
    one_size,
    run_programs,
)
from evoblocks.blocks.relational.rules import live_rules
from evoblocks.blocks.table import STATE, all_states, random_states, write_state
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, mostly_compiled
from evoblocks.rules.packed import pack
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.rules.tree_program import RuleProgram

EXHAUSTIVE_BLOCKS, MAX_EXHAUSTIVE_BLOCKS = 5, 6
SAMPLES = {8: 5000, 20: 500, 100: 40, 500: 4}  # blocks: problems
LIMITS = Limits(work=15)  # well under what `solve` allows, so a verified program is a quick one
CHUNK = 50_000  # problems in one task
SIMPLIFYING_WORK = 2 * 10**9  # nodes times blocks of the problems run


def random_problems(sizes: Sequence[int] | Array, generator: np.random.Generator) -> Problems:
    """Starts and goals drawn independently, every state as likely as any other."""
    sizes = np.array(sizes, np.int64)
    states = np.zeros((2, len(sizes), sizes.max()), STATE)
    for size in np.unique(sizes).tolist():
        count = int(np.count_nonzero(sizes == size))
        states[:, sizes == size, :size] = random_states(size, 2 * count, generator).reshape(
            2, count, size
        )
    return Problems(sizes, *states)


def all_pairs(blocks: int, goals: slice = slice(None)) -> Problems:
    states = all_states(blocks)
    return one_size(
        np.tile(states, (len(states[goals]), 1)), np.repeat(states[goals], len(states), axis=0)
    )


def _tasks(codes: Array, blocks: int) -> Iterator[tuple[Array, int, slice]]:
    count = len(all_states(blocks))
    step = max(1, CHUNK // count)
    return ((codes, blocks, slice(at, at + step)) for at in range(0, count, step))


class Checked(NamedTuple):
    tally: Tally
    moves: int  # in the problems solved
    failure: dict[str, str]  # the first, if there is one


@mostly_compiled
def _check_pairs(task: tuple[Array, int, slice]) -> Checked:
    codes, blocks, goals = task
    return _check(codes, all_pairs(blocks, goals))


def _check(codes: Array, problems: Problems) -> Checked:
    results = run_programs(pack([codes]), problems, LIMITS)[0]
    solved, undecided = results["outcome"] == AT_GOAL, results["outcome"] == UNDECIDED
    tally, failure = Tally(int(solved.sum()), int((~undecided).sum()), int(undecided.sum())), {}
    for first in np.flatnonzero(~solved & ~undecided)[:1]:
        start, goal = (write_state(states[first]) for states in problems[1:])
        failure = {"start": start, "goal": goal, "cause": OUTCOMES[results["outcome"][first]]}
    return Checked(tally, int(results["moves"][solved].sum()), failure)


def _samples(seed: int) -> Iterator[Problems]:
    generator = np.random.default_rng(seed)
    return (random_problems([blocks] * count, generator) for blocks, count in SAMPLES.items())


def solves_samples(codes: Array, seed: int) -> bool:
    """Whether the program passes the part of `verify` that depends on the seed."""
    live, _ = live_rules(codes)
    return all(_check(live, problems).tally.flawless for problems in _samples(seed))


def verify(
    codes: Array, up_to: int | None = None, seed: int = 0, map_: Map = map, thorough: bool = True
) -> Report:
    """Unless `thorough`, it stops at the first check that fails."""
    if up_to is not None and not 1 <= up_to <= MAX_EXHAUSTIVE_BLOCKS:
        raise InputError(
            f"up-to must be from 1 to {MAX_EXHAUSTIVE_BLOCKS} for this program, not {up_to}"
        )
    codes, _ = live_rules(codes)
    sampled: dict[int, Checked] = {}
    parts: list[Checked] = []

    def passing() -> bool:
        return all(part.tally.flawless for part in (*parts, *sampled.values()))

    last = up_to or EXHAUSTIVE_BLOCKS
    for blocks in range(1, last):
        parts += map_(_check_pairs, _tasks(codes, blocks))
    for problems in _samples(seed) if up_to is None else ():
        if thorough or passing():
            sampled[int(problems.sizes[0])] = _check(codes, problems)
    if thorough or passing():
        parts += map_(_check_pairs, _tasks(codes, last))
    return _report(parts, last, sampled)


def _report(parts: list[Checked], last: int, sampled: dict[int, Checked]) -> Report:
    everything = [*parts, *sampled.values()]
    pairs = functools.reduce(Tally.plus, (part.tally for part in parts))
    report = Report(
        exhaustive=pairs.figures | {"up_to": last},
        sampled={str(n): each.tally.figures | {"moves": each.moves} for n, each in sampled.items()},
        passed=all(part.tally.flawless for part in everything),
        decided=not (undecided := sum(part.tally.undecided for part in everything)),
    )
    text = f"Solves {pairs} pairs of start and goal of 1 to {last} blocks: all were checked."
    report.add("solved", Evidence.EXHAUSTIVE, pairs.flawless, text)
    for size, (tally, moves, _) in sampled.items():
        pace = f", at {moves / tally.solved / size:.2f} moves a block" if tally.solved else ""
        text = f"Solves {tally} random problems of {size} blocks{pace}." if tally.total else ""
        report.add(f"{size} blocks", Evidence.SAMPLED, tally.flawless, text)
    if undecided:
        text = f"Could not decide {undecided:,} more: the work limit was reached."
        report.add("decided", Evidence.SAMPLED, False, text)
    if failure := next((part.failure for part in everything if part.failure), None):
        start, goal = (textwrap.shorten(failure[key], 200) for key in ("start", "goal"))
        text = f"Smallest failing case: from {start} to {goal}, the program {failure['cause']}."
        report.add("failure", Evidence.EXHAUSTIVE, False, text, smallest_failure=failure)
    return report


def simplify(program: RuleProgram, seed: int = 0) -> RuleProgram:
    """Delete what changes no move, on all pairs of up to 5 blocks and on 400 random problems."""
    sizes = np.resize([5, 6, 8, 12, 20, 40], 400)
    samples = [*map(all_pairs, range(1, 5)), random_problems(sizes, np.random.default_rng(seed))]
    codes, _ = live_rules(program.codes)
    program = program.with_codes(codes)
    wanted, budget = [_behaviour(codes, each) for each in samples], Budget(SIMPLIFYING_WORK)

    def behaves_the_same(shorter: RuleProgram) -> bool:
        for problems, behaviour in zip(samples, wanted, strict=True):
            budget.left -= len(shorter.codes) * (1000 + int(problems.sizes.sum()))
            if (_behaviour(shorter.codes, problems) != behaviour).any():
                return False
        return True

    # The largest pairs are too many to try after each deletion. Those that differ join the samples.
    pairs = all_pairs(EXHAUSTIVE_BLOCKS)
    on_pairs = _behaviour(codes, pairs)
    while (shorter := reduced(program, behaves_the_same, budget)) is not program:
        budget.left -= len(shorter.codes) * int(pairs.sizes.sum())
        differing = np.flatnonzero(_behaviour(shorter.codes, pairs) != on_pairs)
        if not len(differing):
            return shorter
        chosen = differing[:: 1 + len(differing) // 1000]
        samples.append(Problems(*(part[chosen] for part in pairs)))
        wanted.append(on_pairs[chosen])
    return program


def _behaviour(codes: Array, problems: Problems) -> Array:
    return run_programs(pack([codes]), problems, LIMITS)[0][["outcome", "signature"]]
