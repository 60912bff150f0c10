"""Run T-R programs on many states at once, under Nilsson's semantics or the paper's."""

from typing import NamedTuple

import numpy as np

from evoblocks.blocks.lanes import LANES, TRUE, move, on
from evoblocks.blocks.teleo.circuit import Circuit, holds, new_circuit, wire_up
from evoblocks.blocks.teleo.scoring import at_goal, graded_error, missing_blocks, tally
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, copy, inlined, kernel
from evoblocks.rules.packed import Packed, span

NO_BONUS, LISTED_BONUS, DESCRIBED_BONUS = range(3)
MAX_TICKS = 4096  # no state of 8 blocks is more than 14 moves from any other
# A kernel cannot be interrupted, so it comes back after a slice of work and is called again.
SLICE = 10**8  # nodes and facts gone through: about a tenth of a second


class Evaluation(NamedTuple):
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


def run_programs(programs: Packed, rows: Array, count: int, evaluation: Evaluation) -> Results:
    """Run each program on the `count` states in `rows`."""
    blocks, shape = len(evaluation.places), (len(programs.starts) - 1, len(rows) * LANES)
    results = Results(*(np.zeros(shape, np.int16) for _ in Results._fields))
    circuit = new_circuit(programs.sizes.max(), rows.shape[1])
    work = np.zeros((max(blocks, 2), blocks + 1), np.int64)
    done = 0
    while done < shape[0] * len(rows):
        heed_deadline()
        done = _run_slice(programs, rows, evaluation, circuit, work, results, done, SLICE)
    return Results(*(table[:, :count] for table in results))


@kernel
def _run_slice(
    programs: Packed,
    rows: Array,
    evaluation: Evaluation,
    circuit: Circuit,
    work: Array,
    results: Results,
    done: int,
    effort: int,
) -> int:
    """Go on after `done` pairs of program and row, and return how many are done then."""
    facts = circuit.values
    for index in range(done // len(rows), len(programs.starts) - 1):
        codes = programs.codes[span(programs, index)]
        rules = wire_up(codes, len(evaluation.places), circuit)
        tick_work = _tick_work(len(codes), rules, evaluation)
        for row in range(done - index * len(rows), len(rows)):
            if effort <= 0:
                return done
            done += 1
            copy(facts, 0, rows[row], 0, rows.shape[1])
            lanes = slice(row * LANES, (row + 1) * LANES)
            errors, moves = results.errors[index][lanes], results.moves[index][lanes]
            if evaluation.nilsson:
                failed, ticks = _run_to_rest(circuit, rules, evaluation, work, moves)
            else:
                failed, ticks = 0, 1
                paper_pass(circuit, rules, evaluation, moves, results.bonuses[index][lanes])
            effort -= (ticks + 1) * tick_work
            arrived = at_goal(facts, evaluation.places)
            tally(errors, failed & arrived, 1)
            if arrived == facts[TRUE]:
                continue
            if evaluation.graded:
                graded_error(facts, evaluation.places, work, errors)
            else:
                missing_blocks(facts, evaluation.places, work, errors)
    return done


@inlined
def _tick_work(nodes: int, rules: int, evaluation: Evaluation) -> int:
    """The most that one tick, or one pass of the paper's, goes through for a row."""
    blocks = len(evaluation.places)
    moves = min(rules, LANES) if evaluation.nilsson else rules
    return 2 * nodes + 2 * blocks**2 + moves * blocks * (blocks if evaluation.unpile else 4)


@kernel
def _run_to_rest(
    circuit: Circuit, rules: int, evaluation: Evaluation, earlier: Array, moves: Array
) -> tuple[int, int]:
    """Tick until each lane rests or repeats. Return the lanes that fail anywhere, and the ticks."""
    facts, blocks = circuit.values, len(evaluation.places)
    for index in range(rules):
        circuit.rules[index].lanes = 0
    running, failed = facts[TRUE], 0
    for ticks in range(MAX_TICKS):
        # Brent's way to notice a loop: compare with the state of tick 0, 2, 4, 8 ...
        if ticks & (ticks - 1) == 0 and ticks != 1:
            for block in range(blocks):
                for support in range(blocks):
                    earlier[block, support] = facts[on(blocks, block, support)]
        changed, regressed = tick(circuit, rules, evaluation, running)
        different = 0
        for block in range(blocks):
            for support in range(blocks):
                different |= earlier[block, support] ^ facts[on(blocks, block, support)]
        failed |= regressed | (changed & ~different)
        if evaluation.count_moves:
            tally(moves, running & ~changed, ticks)
        running = changed & different
        if not running:
            break
    return failed | running, ticks + 1


@kernel
def tick(circuit: Circuit, rules: int, evaluation: Evaluation, lanes: int) -> tuple[int, int]:
    """Fire the first true rule. Return the lanes that changed, and those that broke regression."""
    changed = regressed = 0
    for index in range(rules):
        rule = circuit.rules[index]
        firing = lanes & holds(circuit, index)
        lanes &= ~firing
        if evaluation.regression:
            regressed |= lanes & rule.lanes
            lanes &= ~rule.lanes
        rule.lanes = firing
        if firing:
            changed |= _act(circuit, index, evaluation, firing)
        if not lanes:
            break
    return changed, regressed


@kernel
def paper_pass(
    circuit: Circuit, rules: int, evaluation: Evaluation, moves: Array, bonuses: Array
) -> None:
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
            if evaluation.bonus == LISTED_BONUS:
                tally(bonuses, firing, 1)
            elif evaluation.bonus == DESCRIBED_BONUS:
                tally(bonuses, rule.lanes & ~fired_below, 1)
                tally(bonuses, rule.lanes & fired_below, -1)
                fired_below |= rule.lanes | firing
        if firing:
            changed = _act(circuit, index, evaluation, firing)
            if evaluation.count_moves:
                tally(moves, changed, 1)


@inlined
def _act(circuit: Circuit, index: int, evaluation: Evaluation, lanes: int) -> int:
    rule = circuit.rules[index]
    return move(
        circuit.values, len(evaluation.places), rule.block, rule.target, lanes, evaluation.unpile
    )


class Stepper:
    """Takes rows of states through one tick of a program, or one pass of the paper's."""

    def __init__(self, codes: Array, evaluation: Evaluation) -> None:
        blocks = len(evaluation.places)
        self.evaluation = evaluation._replace(regression=False, bonus=NO_BONUS)
        self.circuit = new_circuit(len(codes), 1 + blocks * (2 * blocks + 2))
        self.rules = wire_up(codes, blocks, self.circuit)
        self._rows_at_once = 1 + SLICE // _tick_work(len(codes), self.rules, evaluation)

    def step(self, rows: Array, fired: Array | None = None) -> tuple[Array, Array]:
        """The rows afterwards and, after a pass, [row, lane] of its moves.

        `fired` is [row, rule], and is given the lanes in which each rule fired in a tick.
        """
        after, moves = rows.copy(), np.zeros((len(rows), LANES), np.int16)
        if fired is None:
            fired = np.zeros((len(rows), 0), np.int64)
        for first in range(0, len(rows), self._rows_at_once):
            heed_deadline()
            part = slice(first, first + self._rows_at_once)
            _step_all(
                self.circuit, self.rules, self.evaluation, after[part], fired[part], moves[part]
            )
        return after, moves


def step_once(codes: Array, rows: Array, evaluation: Evaluation) -> tuple[Array, Array]:
    """The rows after one step, and [rule, row] of where each rule fired. For short programs."""
    stepper = Stepper(codes, evaluation)
    fired = np.zeros((len(rows), stepper.rules), np.int64)
    return stepper.step(rows, fired)[0], np.ascontiguousarray(fired.T)


@kernel
def _step_all(
    circuit: Circuit, rules: int, evaluation: Evaluation, rows: Array, fired: Array, moves: Array
) -> None:
    for row in range(len(rows)):
        copy(circuit.values, 0, rows[row], 0, rows.shape[1])
        for index in range(fired.shape[1]):
            circuit.rules[index].lanes = 0
        if evaluation.nilsson:
            tick(circuit, rules, evaluation, rows[row, TRUE])
        else:
            paper_pass(circuit, rules, evaluation, moves[row], moves[row])
        copy(rows[row], 0, circuit.values, 0, rows.shape[1])
        for index in range(fired.shape[1]):
            fired[row, index] = circuit.rules[index].lanes
