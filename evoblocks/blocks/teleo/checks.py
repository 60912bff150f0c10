"""Check a T-R program on every state, or on a sample where there are too many."""

import functools

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.lanes import fewest_moves, to_lanes
from evoblocks.blocks.teleo.interpreter import Evaluation, run_programs
from evoblocks.blocks.teleo.rules import TeleoRules
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, mostly_compiled
from evoblocks.rules.packed import pack
from evoblocks.rules.report import Evidence, Report, Tally

SAMPLE = 100_000
CHUNK = 16_384  # states in one task


@functools.lru_cache(maxsize=4)
def _distances(goal: bytes, unpile: bool) -> Array:
    return fewest_moves(np.frombuffer(goal, table.STATE), unpile)


def distances(goal: Array, unpile: bool) -> Array:
    return _distances(goal.tobytes(), unpile)


def states_to_check(blocks: int, seed: int) -> Array:
    if blocks <= table.MAX_LISTED_BLOCKS:
        return table.all_states(blocks)
    generator = np.random.default_rng(seed)
    return np.concatenate([table.random_states(blocks, SAMPLE // 10, generator) for _ in range(10)])


def outcomes(
    codes: Array, states: Array, evaluation: Evaluation, map_: Map = map
) -> tuple[Array, Array]:
    """Whether each state is solved, and in how many moves."""
    step = min(CHUNK, 64 * (8 + 200_000 // len(codes)))
    chunks = [(codes, states[at : at + step], evaluation) for at in range(0, len(states), step)]
    solved, moves = zip(*map_(_run_chunk, chunks), strict=True)
    return np.concatenate(solved), np.concatenate(moves)


@mostly_compiled
def _run_chunk(task: tuple[Array, Array, Evaluation]) -> tuple[Array, Array]:
    codes, states, evaluation = task
    results = run_programs(pack([codes]), to_lanes(states), len(states), evaluation)
    return results.errors[0] == 0, results.moves[0]


def verify(program: TeleoRules, seed: int = 0, map_: Map = map) -> Report:
    """The smallest failure is the one nearest to the goal."""
    program = program.without_repeats()
    states, listed = (
        states_to_check(program.blocks, seed),
        program.blocks <= table.MAX_LISTED_BLOCKS,
    )
    solved, moves = outcomes(program.codes, states, program.evaluation, map_)
    tally, taken = Tally(int(solved.sum()), len(states)), int(moves[solved].sum())
    report = Report(blocks=program.blocks, semantics=program.semantics, passed=tally.flawless)
    where = f"states of {program.blocks} blocks, under {program.semantics} semantics"
    evidence = Evidence.EXHAUSTIVE if listed else Evidence.SAMPLED
    text = f"{where}: all states were checked"
    if not listed:
        text = f"sampled {where}: there are too many to check all"
    report.add("solved", evidence, tally.flawless, f"Solves {tally} {text}.", moves=taken)
    report[evidence.value], nearness = tally.figures, (states != table.TABLE).sum(axis=1)
    if listed:
        nearness = distances(program.goal, program.unpile)
        fewest, best = int(nearness[solved].sum()), int((solved & (moves == nearness)).sum())
        text = f"Takes {taken:,} move{'s' * (taken != 1)} on those, where the fewest possible is"
        text = f"{text} {fewest:,}; optimal from {best:,}." if tally.solved else ""
        report.add(
            "optimal", evidence, best == len(states), text, fewest_moves=fewest, optimal=best
        )
    if program.semantics == "tr":
        strict = program.evaluation._replace(regression=True)
        kept = Tally(int(outcomes(program.codes, states, strict, map_)[0].sum()), len(states))
        meaning = "from those, no step needs a rule further down than the step before"
        text = f"Has the regression property from {kept}: {meaning}." if tally.solved else ""
        report.add("regression", evidence, kept.flawless, text, regression=kept.solved)
    if not tally.flawless:
        case = table.write_state(states[~solved][nearness[~solved].argmin()])
        text = f"Smallest failing case (towers from the bottom up): {case}"
        report.add("failure", evidence, False, text, smallest_failure=case)
    return report
