"""Run T-R programs on many states at once, under Nilsson's semantics or the paper's."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, copy, inlined, kernel
from evoblocks.genome.packed import Packed, span
from evoblocks.teleo.circuit import Circuit, holds, new_circuit, wire_up
from evoblocks.teleo.scoring import at_goal, graded_error, missing_blocks, tally
from evoblocks.worlds.lanes import LANES, TRUE, move, on

NO_BONUS, LISTED_BONUS, DESCRIBED_BONUS = range(3)
MAX_TICKS = 4096  # no state of 8 blocks is more than 14 moves from any other


class Judge(NamedTuple):
    places: Array  # the goal
    nilsson: bool  # else the paper's modified If
    unpile: bool = False
    graded: bool = False  # else the paper's count of missing blocks
    regression: bool = False  # Nilsson's only: a run fails when the rule index grows
    bonus: int = NO_BONUS  # the paper's only
    count_moves: bool = True


class Results(NamedTuple):
    """Each is [program, case]. A case is solved when its error is 0."""

    errors: Array
    moves: Array
    bonuses: Array


def run_programs(programs: Packed, rows: Array, count: int, judge: Judge) -> Results:
    """Run each program on the `count` states in `rows`."""
    blocks, shape = len(judge.places), (len(programs.starts) - 1, len(rows) * LANES)
    results = Results(*(np.zeros(shape, np.int16) for _ in Results._fields))
    circuit = new_circuit(programs.sizes.max(), rows.shape[1])
    work = np.zeros((max(blocks, 2), blocks + 1), np.int64)
    _run_all(programs, rows, judge, circuit, work, results)
    return Results(*(table[:, :count] for table in results))


@kernel
def _run_all(
    programs: Packed, rows: Array, judge: Judge, circuit: Circuit, work: Array, results: Results
) -> None:
    facts = circuit.values
    for index in range(len(programs.starts) - 1):
        rules = wire_up(programs.codes[span(programs, index)], len(judge.places), circuit)
        for row in range(len(rows)):
            copy(facts, 0, rows[row], 0, rows.shape[1])
            lanes = slice(row * LANES, (row + 1) * LANES)
            errors, moves = results.errors[index][lanes], results.moves[index][lanes]
            if judge.nilsson:
                failed = _run_to_rest(circuit, rules, judge, work, moves)
            else:
                failed = 0
                paper_pass(circuit, rules, judge, moves, results.bonuses[index][lanes])
            arrived = at_goal(facts, judge.places)
            tally(errors, failed & arrived, 1)
            if arrived == facts[TRUE]:
                continue
            if judge.graded:
                graded_error(facts, judge.places, work, errors)
            else:
                missing_blocks(facts, judge.places, work, errors)


@kernel
def _run_to_rest(circuit: Circuit, rules: int, judge: Judge, earlier: Array, moves: Array) -> int:
    """Tick until every lane rests or repeats. Return the lanes that fail wherever they are."""
    facts, blocks = circuit.values, len(judge.places)
    for index in range(rules):
        circuit.rules[index].lanes = 0
    running, failed = facts[TRUE], 0
    for ticks in range(MAX_TICKS):
        # Brent's way to notice a loop: compare with the state of tick 0, 2, 4, 8 ...
        if ticks & (ticks - 1) == 0 and ticks != 1:
            for block in range(blocks):
                for support in range(blocks):
                    earlier[block, support] = facts[on(blocks, block, support)]
        changed, regressed = tick(circuit, rules, judge, running)
        different = 0
        for block in range(blocks):
            for support in range(blocks):
                different |= earlier[block, support] ^ facts[on(blocks, block, support)]
        failed |= regressed | (changed & ~different)
        if judge.count_moves:
            tally(moves, running & ~changed, ticks)
        running = changed & different
        if not running:
            break
    return failed | running


@kernel
def tick(circuit: Circuit, rules: int, judge: Judge, lanes: int) -> tuple[int, int]:
    """Fire the first true rule. Return the lanes that changed, and those that broke regression."""
    changed = regressed = 0
    for index in range(rules):
        rule = circuit.rules[index]
        firing = lanes & holds(circuit, index)
        lanes &= ~firing
        if judge.regression:
            regressed |= lanes & rule.lanes
            lanes &= ~rule.lanes
        rule.lanes = firing
        if firing:
            changed |= _act(circuit, index, judge, firing)
        if not lanes:
            break
    return changed, regressed


@kernel
def paper_pass(circuit: Circuit, rules: int, judge: Judge, moves: Array, bonuses: Array) -> None:
    """Go down the list firing every true rule, then back up testing those that were false."""
    everywhere, fired_below = circuit.values[TRUE], 0
    for step in range(2 * rules):
        going_down = step < rules
        index = step if going_down else 2 * rules - 1 - step
        rule = circuit.rules[index]
        if going_down:
            rule.lanes = firing = everywhere & holds(circuit, index)
        else:
            firing = everywhere & ~rule.lanes & holds(circuit, index)
            if judge.bonus == LISTED_BONUS:
                tally(bonuses, firing, 1)
            elif judge.bonus == DESCRIBED_BONUS:
                tally(bonuses, rule.lanes & ~fired_below, 1)
                tally(bonuses, rule.lanes & fired_below, -1)
                fired_below |= rule.lanes | firing
        if firing:
            changed = _act(circuit, index, judge, firing)
            if judge.count_moves:
                tally(moves, changed, 1)


@inlined
def _act(circuit: Circuit, index: int, judge: Judge, lanes: int) -> int:
    rule = circuit.rules[index]
    return move(circuit.values, len(judge.places), rule.block, rule.target, lanes, judge.unpile)


def step_once(codes: Array, rows: Array, judge: Judge) -> tuple[Array, Array]:
    """The rows after one tick, or one pass of the paper's; and where each rule fired in a tick."""
    circuit, after = new_circuit(len(codes), rows.shape[1]), rows.copy()
    rules = wire_up(codes, len(judge.places), circuit)
    fired = np.zeros((rules, len(rows)), np.int64)
    _step_all(circuit, judge._replace(regression=False), after, fired, np.zeros(LANES, np.int16))
    return after, fired


@kernel
def _step_all(circuit: Circuit, judge: Judge, rows: Array, fired: Array, unused: Array) -> None:
    for row in range(len(rows)):
        copy(circuit.values, 0, rows[row], 0, rows.shape[1])
        if judge.nilsson:
            tick(circuit, len(fired), judge, rows[row, TRUE])
        else:
            paper_pass(circuit, len(fired), judge, unused, unused)
        copy(rows[row], 0, circuit.values, 0, rows.shape[1])
        for index in range(len(fired)):
            fired[index, row], circuit.rules[index].lanes = circuit.rules[index].lanes, 0
