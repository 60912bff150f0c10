"""Check a T-R program on every state, or on a sample where there are too many."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.genome.packed import pack
from evoblocks.teleo.interpreter import Judge, run_programs
from evoblocks.teleo.program import TeleoProgram
from evoblocks.worlds.lanes import fewest_moves, to_lanes
from evoblocks.worlds.table import (
    MAX_LISTED_BLOCKS,
    STATE,
    TABLE,
    all_states,
    random_states,
    write_state,
)

SAMPLE = 100_000
CHUNK = 16_384  # states in one task


@functools.lru_cache(maxsize=4)
def _distances(goal: bytes, unpile: bool) -> Array:
    return fewest_moves(np.frombuffer(goal, STATE), unpile)


def distances(goal: Array, unpile: bool) -> Array:
    return _distances(goal.tobytes(), unpile)


def states_to_check(blocks: int, seed: int) -> Array:
    if blocks <= MAX_LISTED_BLOCKS:
        return all_states(blocks)
    generator = np.random.default_rng(seed)
    return np.concatenate([random_states(blocks, SAMPLE // 10, generator) for _ in range(10)])


def outcomes(codes: Array, states: Array, judge: Judge, map_: Map = map) -> tuple[Array, Array]:
    """Whether each state is solved, and in how many moves."""
    solved, moves = zip(*map_(_run_chunk, list(_chunks(codes, states, judge))), strict=True)
    return np.concatenate(solved), np.concatenate(moves)


def _chunks(codes: Array, states: Array, judge: Judge) -> Iterator[tuple[Array, Array, Judge]]:
    step = min(CHUNK, 64 * (8 + 200_000 // len(codes)))
    return ((codes, states[at : at + step], judge) for at in range(0, len(states), step))


def _run_chunk(task: tuple[Array, Array, Judge]) -> tuple[Array, Array]:
    codes, states, judge = task
    results = run_programs(pack([codes]), to_lanes(states), len(states), judge)
    return results.errors[0] == 0, results.moves[0]


def verify(program: TeleoProgram, seed: int = 0, map_: Map = map) -> dict[str, Any]:
    """The figures of `verify --json`. The smallest failure is the one nearest to the goal."""
    program = program.without_repeats()
    states, listed = states_to_check(program.blocks, seed), program.blocks <= MAX_LISTED_BLOCKS
    solved, moves = outcomes(program.codes, states, program.judge, map_)
    report: dict[str, Any] = {
        "blocks": program.blocks,
        "semantics": program.semantics,
        "exhaustive" if listed else "sampled": {"solved": int(solved.sum()), "total": len(states)},
        "moves": int(moves[solved].sum()),
        "passed": bool(solved.all()),
    }
    if listed:
        nearness = distances(program.goal, program.unpile)
        report["fewest_moves"] = int(nearness[solved].sum())
        report["optimal"] = int((solved & (moves == nearness)).sum())
    else:
        nearness = (states != TABLE).sum(axis=1)
    if program.semantics == "tr":
        regressing, _ = outcomes(
            program.codes, states, program.judge._replace(regression=True), map_
        )
        report["regression"] = int(regressing.sum())
    if not solved.all():
        report["smallest_failure"] = write_state(states[~solved][nearness[~solved].argmin()])
    return report
