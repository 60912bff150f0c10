"""Run relational programs, under Nilsson's semantics."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record
from evoblocks.genome.packed import Packed, span
from evoblocks.relational.binding import NO_VARIABLE, Binder, bind, new_binder, read_rules
from evoblocks.relational.scene import IN_PLACE, Scene, arrange, has, move, new_scene
from evoblocks.worlds.table import STATE, TABLE

SOLVED, STALLED, LOOPED, TOO_LONG, UNDECIDED = range(5)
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


def run_programs(programs: Packed, problems: Problems, limits: Limits) -> Array:
    """[program, problem] of RESULT."""
    scene = new_scene(problems.starts.shape[1])
    results = np.zeros((len(programs.starts) - 1, len(problems.sizes)), RESULT)
    binder, earlier = new_binder(programs.sizes.max(), scene), np.zeros_like(scene.support)
    _run_all(programs, problems, limits, scene, binder, earlier, np.zeros(0, STEP), results)
    return results


def plan(codes: Array, start: Array, goal: Array, limits: Limits = Limits()) -> tuple[Array, int]:  # noqa: B008
    """The steps taken, and the outcome."""
    scene, results = new_scene(len(start)), np.zeros((1, 1), RESULT)
    steps, earlier = np.zeros(limits.moves * (len(start) + 2), STEP), np.zeros_like(scene.support)
    program, problem = Packed(codes, np.array([0, len(codes)])), one_size(start[None], goal[None])
    _run_all(
        program, problem, limits, scene, new_binder(len(codes), scene), earlier, steps, results
    )
    return steps[: results["moves"][0, 0]], int(results["outcome"][0, 0])


def next_states(codes: Array, states: Array, goal: Array) -> Array:
    """Each state one tick later."""
    scene, after = new_scene(len(goal)), np.array(states, STATE)
    _tick_all(codes, after, goal, scene, new_binder(len(codes), scene))
    return after


@kernel
def _tick_all(codes: Array, states: Array, goal: Array, scene: Scene, binder: Binder) -> None:
    rules = read_rules(codes, binder.rules)
    for index in range(len(states)):
        arrange(scene, states[index], goal)
        _, block, _ = _tick(rules, scene, binder, 2**62)
        if block != NO_VARIABLE:
            states[index, block] = scene.support[block]


@kernel
def _run_all(
    programs: Packed,
    problems: Problems,
    limits: Limits,
    scene: Scene,
    binder: Binder,
    earlier: Array,
    steps: Array,
    results: Array,
) -> None:
    for index in range(len(results)):
        rules = read_rules(programs.codes[span(programs, index)], binder.rules)
        for case in range(len(problems.sizes)):
            blocks, result = problems.sizes[case], results[index, case]
            arrange(scene, problems.starts[case, :blocks], problems.goals[case, :blocks])
            result.outcome = _run(rules, limits, scene, binder, earlier[:blocks], steps, result)
            for block in range(blocks):
                if not has(scene.sets[IN_PLACE], block):
                    result.misplaced += 1
                    result.piled += scene.support[block] != TABLE
            if result.outcome == STALLED and not result.misplaced:
                result.outcome = SOLVED


@kernel
def _run(
    rules: int,
    limits: Limits,
    scene: Scene,
    binder: Binder,
    earlier: Array,
    steps: Array,
    result: Record,
) -> int:
    """Tick until the world rests, which is STALLED whether or not it is at the goal."""
    blocks, differences = len(earlier), 0
    binder.work[0], work_limit = 0, limits.work * (blocks + 2) ** 2
    for ticks in range(limits.moves * (blocks + 2)):
        # Brent's way to notice a loop: compare with the state of tick 0, 2, 4, 8 ...
        if ticks & (ticks - 1) == 0 and ticks != 1:
            copy(earlier, 0, scene.support, 0, blocks)
            differences = 0
        index, block, source = _tick(rules, scene, binder, work_limit)
        if block == NO_VARIABLE:
            return UNDECIDED if binder.work[0] >= work_limit else STALLED
        target = scene.support[block]
        result.moves += 1
        result.signature = (result.signature * 1_000_003 + block) * 1_000_003 + target
        if len(steps):
            step = steps[ticks]
            step.rule, step.block, step.source, step.target = index, block, source, target
        differences += int(source == earlier[block]) - int(target == earlier[block])
        if differences == 0:
            return LOOPED
    return TOO_LONG


@inlined
def _tick(rules: int, scene: Scene, binder: Binder, work_limit: int) -> tuple[int, int, int]:
    """Fire the first true rule. Return it, the block moved or NO_VARIABLE, and what that left."""
    for index in range(rules):
        rule = binder.rules[index]
        if bind(rule, scene, binder, work_limit):
            if rule.block != NO_VARIABLE:
                block = binder.binding[rule.block]
                source = scene.support[block]
                if move(
                    scene,
                    block,
                    TABLE if rule.target == NO_VARIABLE else binder.binding[rule.target],
                ):
                    return index, block, source
            break
    return rules, NO_VARIABLE, TABLE
