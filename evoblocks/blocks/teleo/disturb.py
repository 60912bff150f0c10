"""How a T-R program, and a fixed plan, fare against an opponent who moves blocks."""

from collections.abc import Callable

import numpy as np

from evoblocks.blocks.lanes import moved
from evoblocks.blocks.table import TABLE, random_states
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.report import Evidence, Report

TRIALS = 2000
TICKS_PER_BLOCK = 50
Tick = Callable[[Array], Array]  # from states to the states one tick later


def disturb(
    report: Report, tick: Tick, goal: Array, probability: float, seed: int, unpile: bool = False
) -> None:
    """Before each tick, with this probability, a random clear block goes to a random other place.

    A trial ends when the goal is reached. The fixed plan is the program's own undisturbed moves.
    """
    if not 0 <= probability <= 1:
        raise InputError(f"the probability must be from 0 to 1, not {probability}")
    generator, limit = np.random.default_rng(seed), TICKS_PER_BLOCK * len(goal)
    starts, plan = random_states(len(goal), TRIALS, generator), []

    def run(
        act: Callable[[int, Array, Array], Array], chance: float, ticks: int
    ) -> tuple[Array, Array]:
        states, moves = starts.copy(), np.zeros(TRIALS, int)
        for number in range(ticks):
            heed_deadline()
            going = np.flatnonzero((states != goal).any(axis=1))
            if not len(going):
                break
            hit = going[generator.random(len(going)) < chance]
            states[hit] = _shoved(states[hit], generator)
            after = act(number, going, states[going])
            moves[going] += (after != states[going]).any(axis=1)
            states[going] = after
        return (states == goal).all(axis=1), moves

    resting = np.full_like(starts, TABLE - 1)  # for each trial, a state in which nothing moves

    def react(number: int, going: Array, states: Array) -> Array:
        after, awake = states.copy(), (states != resting[going]).any(axis=1)
        after[awake] = tick(states[awake])
        still = (after == states).all(axis=1)
        resting[going[still]] = states[still]
        return after

    def record(number: int, going: Array, states: Array) -> Array:
        after, step = react(number, going, states), np.full((TRIALS, 2), TABLE)
        changed = after != states
        block = (changed * (1 + (after != TABLE))).argmax(axis=1)  # the one stacked, if it unpiles
        step[going] = np.c_[
            np.where(changed.any(axis=1), block, TABLE), after[np.arange(len(going)), block]
        ]
        plan.append(step)
        return after

    def blindly(number: int, going: Array, states: Array) -> Array:
        after, steps = states.copy(), plan[number][going]
        for step in np.unique(steps, axis=0):
            these = (steps == step).all(axis=1)
            after[these] = moved(states[these], int(step[0]), int(step[1]), unpile)
        return after

    calm, calm_moves = run(record, 0, limit)
    figures: dict[str, object] = {"probability": probability, "trials": TRIALS}
    text = f"With an opponent who moves a block in {probability:.0%} of ticks:"
    for key, who, (solved, moves) in (
        ("program", "the program", run(react, probability, limit)),
        ("fixed_plan", "a fixed plan", run(blindly, probability, calm_moves[calm].max(initial=0))),
    ):
        extra = (moves - calm_moves)[solved & calm]
        mean = round(float(extra.mean()), 2) if len(extra) else None
        figures[key] = {"solved": int(solved.sum()), "extra_moves": mean}
        text += f"\n  {who} reaches the goal in {solved.sum():,} of {TRIALS:,} trials"
        text += "" if mean is None else f", at {mean:+.2f} moves beside an undisturbed run"
    report.add("disturbed", Evidence.SAMPLED, True, text, disturbed=figures)


def _shoved(states: Array, generator: np.random.Generator) -> Array:
    count, blocks = states.shape
    rows = np.arange(count)
    free = np.ones((count, blocks + 1), bool)  # the last column is the table
    np.put_along_axis(free, states, False, axis=1)
    block = (generator.random((count, blocks)) * free[:, :-1]).argmax(axis=1)
    free[:, TABLE] = states[rows, block] != TABLE
    free[rows, block] = False
    target = (generator.random(free.shape) * free).argmax(axis=1)
    shoved = states.copy()
    shoved[rows, block] = np.where((target == blocks) | ~free.any(axis=1), TABLE, target)
    return shoved
