"""Run relational programs, under Nilsson's semantics."""

from typing import NamedTuple

import numpy as np

from evoblocks.blocks.relational.memory import note_hopeless, note_move
from evoblocks.blocks.relational.rules import (
    NO_VARIABLE,
    RULE,
    live_rules,
    plan_rules,
    read_rules,
    room_for_plans,
)
from evoblocks.blocks.relational.scene import (
    EVERY,
    IN_PLACE,
    BlocksScene,
    arrange,
    has,
    move,
    narrow,
    new_scene,
)
from evoblocks.blocks.relational.small import bind_small
from evoblocks.blocks.table import STATE, TABLE
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import RunError
from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record
from evoblocks.planning.language.binder import BINDING, bind
from evoblocks.planning.language.tables import VALUES, WORK
from evoblocks.rules.packed import Packed, pack, span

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
# Work is counted in tries, each of one block for X or Y, and in the far cheaper tests of a rule.
METER = record(tries="i8", tests="i8", most_tries="i8", pause_at="i8")
ROWS_IN_A_TRY = 8  # of those that the binder counts
SMALL_TRIES = 4  # count as one among 64 blocks or fewer, where they are quick
UNBOUND, BOUND, INTERRUPTED = range(3)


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
    scene: BlocksScene
    rules: Array
    plans: Array
    found: Array  # a binding
    meter: Array
    earlier: Array  # a state that the run has been in
    steps: Array  # empty, unless they are wanted
    progress: Array


def _workspace(blocks: int, nodes: int, steps: Array | None = None) -> Workspace:
    scene = new_scene(blocks, rules := nodes // 3 + 1)
    return Workspace(
        scene,
        np.zeros(rules, RULE),
        room_for_plans(nodes),
        np.zeros((1, BINDING + 3), np.int64),
        np.zeros(1, METER),
        np.zeros_like(scene.support),
        np.zeros(0, STEP) if steps is None else steps,
        np.zeros(1, PROGRESS),
    )


def run_programs(
    programs: Packed, problems: Problems, limits: Limits, steps: Array | None = None
) -> Array:
    """[program, problem] of RESULT. The moves of a single run can be kept in `steps`."""
    space = _workspace(problems.starts.shape[1], int(programs.sizes.max()), steps)
    results = np.zeros((len(programs.starts) - 1, len(problems.sizes)), RESULT)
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
    space, after, size = _workspace(len(goal), len(live)), np.array(states, STATE), len(goal) + 2
    meter, count = space.meter, 1 + SLICE // (1 + len(numbers))
    meter["most_tries"], meter["pause_at"] = Limits().work * size * (size + len(states)), 2**62
    for first in range(0, len(after), count):
        heed_deadline()
        _tick_all(live, after[first : first + count], goal, space)
    if meter["tries"][0] >= meter["most_tries"][0]:
        raise RunError("the program was stopped, as its rules take too long to match")
    return after


@kernel
def _tick_all(codes: Array, states: Array, goal: Array, space: Workspace) -> None:
    rules = _take_up(codes, space)
    for index in range(len(states)):
        _begin(rules, space.scene, states[index], goal)
        _, block, _ = _tick(rules, space)
        if block != NO_VARIABLE:
            states[index, block] = space.scene.support[block]


@inlined
def _take_up(codes: Array, space: Workspace) -> int:
    rules = read_rules(codes, space.rules)
    if space.scene.sets.shape[1] > 1:
        plan_rules(space.rules, rules, space.scene, space.plans)
    return rules


@inlined
def _begin(rules: int, scene: BlocksScene, start: Array, goal: Array) -> None:
    arrange(scene, start, goal)
    for index in range(rules if scene.sets.shape[1] > 1 else 0):
        for word in range(scene.sets.shape[1]):
            scene.hopeless[index, word] = 0


@kernel
def _run_slice(
    programs: Packed,
    problems: Problems,
    limits: Limits,
    space: Workspace,
    results: Array,
    work: int,
) -> None:
    scene, progress = space.scene, space.progress[0]
    meter, cases = space.meter[0], len(problems.sizes)
    meter.pause_at = meter.tries + meter.tests + work
    for index in range(progress.done // cases, len(results)):
        rules = _take_up(programs.codes[span(programs, index)], space)
        for case in range(progress.done - index * cases, cases):
            blocks, result = problems.sizes[case], results[index, case]
            if not progress.under_way:
                start, goal = problems.starts[case, :blocks], problems.goals[case, :blocks]
                _begin(rules, scene, start, goal)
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
    scene, earlier, progress, meter = space.scene, space.earlier, space.progress[0], space.meter[0]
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
        index, block, source = _tick(rules, space)
        if block == PAUSED:
            meter.tests = tests  # they will be made again, and a pause must change no outcome
            return PAUSED
        if block == NO_VARIABLE:
            return UNDECIDED if meter.tries >= meter.most_tries else STALLED
        if scene.sets.shape[1] > 1:
            note_move(scene, space.rules[:rules], block, source)
            meter.tests += rules * (1 + scene.sets.shape[1] // 32)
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
def _tick(rules: int, space: Workspace) -> tuple[int, int, int]:
    """Fire the first true rule. Return it, the block moved or NO_VARIABLE, and what that left."""
    for index in range(rules):
        rule = space.rules[index]
        found = (
            _try_large(index, space) if space.scene.sets.shape[1] > 1 else _try_small(rule, space)
        )
        if found == INTERRUPTED:
            return index, PAUSED, TABLE
        if found == BOUND:
            if rule.block != NO_VARIABLE:
                block = space.found[0, BINDING + rule.block]
                source = space.scene.support[block]
                target = TABLE if rule.target < 0 else space.found[0, BINDING + rule.target]
                if move(space.scene, block, target):
                    return index, block, source
            break
    return rules, NO_VARIABLE, TABLE


@inlined
def _try_small(rule: Record, space: Workspace) -> int:
    meter = space.meter[0]
    meter.tests += 1
    if rule.impossible or meter.tries >= meter.most_tries:
        return UNBOUND
    found, tried = bind_small(rule, space.scene, space.found[0, BINDING:])
    meter.tries += tried // SMALL_TRIES if tried > 2 * SMALL_TRIES else 0
    return BOUND if found else UNBOUND


@kernel
def _try_large(index: int, space: Workspace) -> int:
    """Past 64 blocks the binder works in turns, each enough for one X. It may be INTERRUPTED."""
    memory, meter, words = space.scene.memory, space.meter[0], space.scene.sets.shape[1]
    weight, row = 1 + words // 32, 1 + (words >> 3)  # of a try here, and of a row to the binder
    turn = 128 * 64 * words * row
    meter.tests += weight
    for variable in range(3):
        own, sets = space.rules[index].own[variable], space.scene.sets
        if own and not narrow(space.scene.domains[variable], sets[EVERY], sets, own):
            return UNBOUND
    while meter.tries < meter.most_tries and not space.rules[index].impossible:
        memory[WORK], memory[VALUES] = turn, 0
        found = bind(memory, space.plans, space.rules[index].start, space.found)
        if turn - memory[WORK] > 2 * ROWS_IN_A_TRY * row:
            meter.tries += (turn - memory[WORK]) * weight // (ROWS_IN_A_TRY * row)
        exhausted = not found and memory[WORK] >= 0
        note_hopeless(space.scene.hopeless[index], 64 * words if exhausted else memory[VALUES])
        if found or exhausted:
            return BOUND if found else UNBOUND
        if meter.tries + meter.tests >= meter.pause_at:
            return INTERRUPTED
    return UNBOUND
