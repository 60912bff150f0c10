"""Run relational programs, under Nilsson's semantics."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import RunError
from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record
from evoblocks.languages.genome.packed import Packed, pack, span
from evoblocks.languages.relational.binding import (
    BOUND,
    INTERRUPTED,
    NO_VARIABLE,
    Binder,
    bind,
    live_rules,
    new_binder,
    read_rules,
)
from evoblocks.languages.relational.memory import forget_all, note_move
from evoblocks.languages.relational.scene import IN_PLACE, Scene, arrange, has, move, new_scene
from evoblocks.worlds.table import STATE, TABLE

AT_GOAL, STALLED, LOOPED, TOO_LONG, UNDECIDED = range(5)
OUTCOMES = (
    "reaches the goal",
    "stalls",
    "loops",
    "has not finished",
    "was stopped, as its rules take too long to match,",
)
RESULT = record(
    outcome="i4",
    moves="i4",
    misplaced="i4",  # blocks not in place at the end
    piled="i4",  # those of them that are not on the table
    signature="i8",  # a hash of the moves
)
STEP = record(rule="i4", block="i4", source="i4", target="i4")
# A kernel cannot be interrupted, so it comes back after a slice of work and is called again.
SLICE = 5_000_000  # tries and tests: about a tenth of a second
PROGRESS = record(done="i8", under_way="?", differences="i8")
PAUSED = -2  # in place of an outcome, or of a block
TESTS_PER_TRY = 16  # a run may test this many rules for each try that it is allowed


class Problems(NamedTuple):
    sizes: Array
    starts: Array  # [problem, block], padded
    goals: Array


class Limits(NamedTuple):
    """For a problem of n blocks, each is multiplied by n + 2 for moves, its square for work."""

    moves: int = 50
    work: int = 100


def one_size(starts: Array, goals: Array) -> Problems:
    starts, goals = (
        np.array(each, STATE, order="C") for each in np.broadcast_arrays(starts, goals)
    )
    return Problems(np.full(len(starts), starts.shape[1]), starts, goals)


class Workspace(NamedTuple):
    scene: Scene
    binder: Binder
    earlier: Array  # a state that the run has been in
    steps: Array  # empty, unless they are wanted
    progress: Array


def run_programs(
    programs: Packed, problems: Problems, limits: Limits, steps: Array | None = None
) -> Array:
    """[program, problem] of RESULT. The moves of a single run can be kept in `steps`."""
    scene = new_scene(problems.starts.shape[1])
    results = np.zeros((len(programs.starts) - 1, len(problems.sizes)), RESULT)
    space = Workspace(
        scene,
        new_binder(programs.sizes.max(), scene),
        np.zeros_like(scene.support),
        np.zeros(0, STEP) if steps is None else steps,
        np.zeros(1, PROGRESS),
    )
    while space.progress["done"][0] < results.size:
        heed_deadline()
        _run_slice(programs, problems, limits, space, results, SLICE)
    return results


def plan(codes: Array, start: Array, goal: Array, limits: Limits = Limits()) -> tuple[Array, int]:  # noqa: B008
    """The steps taken, and the outcome."""
    live, numbers = live_rules(codes)
    steps = np.zeros(limits.moves * (len(start) + 2), STEP)
    result = run_programs(pack([live]), one_size(start[None], goal[None]), limits, steps)[0, 0]
    steps = steps[: result["moves"]]
    steps["rule"] = numbers[steps["rule"]]
    return steps, int(result["outcome"])


def next_states(codes: Array, states: Array, goal: Array) -> Array:
    """Each state one tick later. Raises RunError if the rules take too long to match."""
    live, numbers = live_rules(codes)
    scene, after, size = new_scene(len(goal)), np.array(states, STATE), len(goal) + 2
    binder, count = new_binder(len(live), scene), 1 + SLICE // (1 + len(numbers))
    meter = binder.meter
    meter["most_tries"], meter["pause_at"] = Limits().work * size * (size + len(states)), 2**62
    for first in range(0, len(after), count):
        heed_deadline()
        _tick_all(live, after[first : first + count], goal, scene, binder)
    if meter["tries"][0] >= meter["most_tries"][0]:
        raise RunError("the program was stopped, as its rules take too long to match")
    return after


@kernel
def _tick_all(codes: Array, states: Array, goal: Array, scene: Scene, binder: Binder) -> None:
    rules = read_rules(codes, binder.rules)
    for index in range(len(states)):
        _begin(rules, scene, binder, states[index], goal)
        _, block, _ = _tick(rules, scene, binder)
        if block != NO_VARIABLE:
            states[index, block] = scene.support[block]


@inlined
def _begin(rules: int, scene: Scene, binder: Binder, start: Array, goal: Array) -> None:
    arrange(scene, start, goal)
    if scene.sets.shape[1] > 1:
        forget_all(binder, rules)


@kernel
def _run_slice(
    programs: Packed,
    problems: Problems,
    limits: Limits,
    space: Workspace,
    results: Array,
    work: int,
) -> None:
    scene, binder, progress = space.scene, space.binder, space.progress[0]
    meter, cases = binder.meter[0], len(problems.sizes)
    meter.pause_at = meter.tries + meter.tests + work
    for index in range(progress.done // cases, len(results)):
        rules = read_rules(programs.codes[span(programs, index)], binder.rules)
        for case in range(progress.done - index * cases, cases):
            blocks, result = problems.sizes[case], results[index, case]
            if not progress.under_way:
                start, goal = problems.starts[case, :blocks], problems.goals[case, :blocks]
                _begin(rules, scene, binder, start, goal)
                meter.pause_at -= meter.tries + meter.tests + blocks * scene.sets.shape[1]
                meter.tries = meter.tests = 0
                meter.most_tries = limits.work * (blocks + 2) ** 2
            result.outcome = _run(rules, blocks, limits, space, result)
            progress.under_way = result.outcome == PAUSED
            if progress.under_way:
                return
            progress.done += 1
            for block in range(blocks):
                if not has(scene.sets[IN_PLACE], block):
                    result.misplaced += 1
                    result.piled += scene.support[block] != TABLE
            if result.outcome == STALLED and not result.misplaced:
                result.outcome = AT_GOAL


@kernel
def _run(rules: int, blocks: int, limits: Limits, space: Workspace, result: Record) -> int:
    """Tick until the world rests, which is STALLED whether or not it is at the goal."""
    scene, binder, earlier, progress = space.scene, space.binder, space.earlier, space.progress[0]
    meter = binder.meter[0]
    for ticks in range(result.moves, limits.moves * (blocks + 2)):
        if meter.tries + meter.tests >= meter.pause_at:
            return PAUSED
        if meter.tests >= TESTS_PER_TRY * meter.most_tries:
            return UNDECIDED
        # Brent's way to notice a loop: compare with the state of tick 0, 2, 4, 8 ...
        if ticks & (ticks - 1) == 0 and ticks != 1:
            copy(earlier, 0, scene.support, 0, blocks)
            progress.differences = 0
        tests = meter.tests
        index, block, source = _tick(rules, scene, binder)
        if block == PAUSED:
            meter.tests = tests  # they will be made again, and a pause must change no outcome
            return PAUSED
        if block == NO_VARIABLE:
            return UNDECIDED if meter.tries >= meter.most_tries else STALLED
        if scene.sets.shape[1] > 1:
            note_move(scene, binder, rules, block, source)
        target = scene.support[block]
        result.moves += 1
        result.signature = (result.signature * 1_000_003 + block) * 1_000_003 + target
        if len(space.steps):
            step = space.steps[ticks]
            step.rule, step.block, step.source, step.target = index, block, source, target
        progress.differences += int(source == earlier[block]) - int(target == earlier[block])
        if progress.differences == 0:
            return LOOPED
    return TOO_LONG


@inlined
def _tick(rules: int, scene: Scene, binder: Binder) -> tuple[int, int, int]:
    """Fire the first true rule. Return it, the block moved or NO_VARIABLE, and what that left."""
    for index in range(rules):
        rule, found = binder.rules[index], bind(index, scene, binder)
        if found == INTERRUPTED:
            return index, PAUSED, TABLE
        if found == BOUND:
            if rule.block != NO_VARIABLE:
                block = binder.binding[rule.block]
                source = scene.support[block]
                target = TABLE if rule.target == NO_VARIABLE else binder.binding[rule.target]
                if move(scene, block, target):
                    return index, block, source
            break
    return rules, NO_VARIABLE, TABLE
