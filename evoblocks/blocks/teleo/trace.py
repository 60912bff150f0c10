"""Follow a T-R program from one state, firing by firing."""

import itertools
from typing import NamedTuple

import numpy as np

from evoblocks.blocks.lanes import from_lanes, to_lanes
from evoblocks.blocks.program import Attempt
from evoblocks.blocks.table import STATE, TABLE, moves_between, towers
from evoblocks.blocks.teleo.interpreter import MAX_TICKS, Stepper
from evoblocks.blocks.teleo.rules import TeleoRules
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.parts import join_rules, split_rules


class TowerTrace(NamedTuple):
    states: list[Array]
    rules: list[int]  # rules[i] fired in states[i] and led to states[i + 1]
    ending: str
    solved: bool


def trace(program: TeleoRules, start: Array) -> TowerTrace:
    states, rules, evaluation = [start], [], program.evaluation._replace(nilsson=True)
    rows = to_lanes(start[None])

    def fire(stepper: Stepper, first_rule: int = 0) -> bool:
        nonlocal rows
        fired = np.zeros((1, stepper.rules), np.int64)
        rows, _ = stepper.step(rows, fired)
        if fired.any():
            rules.append(first_rule + int(fired.argmax()))
            states.append(from_lanes(rows, 1, program.blocks)[0])
        return bool(fired.any())

    if program.semantics == "paper":
        singles = [join_rules([rule]) for rule in split_rules(program.codes)]
        false = [at for at, codes in enumerate(singles) if not fire(Stepper(codes, evaluation), at)]
        for index in reversed(false):
            fire(Stepper(singles[index], evaluation), index)
        ending = "ends short of the goal"
    else:
        seen, ending, whole = set(), "stalls", Stepper(program.codes, evaluation)
        while len(rules) < MAX_TICKS and states[-1].tobytes() not in seen:
            seen.add(states[-1].tobytes())
            if not fire(whole) or np.array_equal(states[-1], states[-2]):
                break
        else:
            ending = "loops" if len(rules) < MAX_TICKS else "has not finished"
            return TowerTrace(states, rules, ending, False)
    solved = np.array_equal(states[-1], program.goal)
    return TowerTrace(states, rules, "reaches the goal" if solved else ending, solved)


def attempt(program: TeleoRules, start: Array, goal: Array) -> Attempt:
    """A run on any problem whose goal has towers of the same heights as the program's."""
    theirs = np.append(_fit(program, goal), TABLE)  # the problem's number for each of our blocks
    ours = np.append(theirs[:-1].argsort(), TABLE)
    run = trace(program, ours[start[theirs[:-1]]].astype(STATE))
    states = [theirs[state[ours[:-1]]] for state in run.states]
    moves = itertools.starmap(moves_between, itertools.pairwise(states))
    return Attempt(list(zip(run.rules, moves, strict=True)), run.ending, run.solved)


def _fit(program: TeleoRules, goal: Array) -> Array:
    ours, theirs = (sorted(towers(state), key=len) for state in (program.goal, goal))
    if len(goal) != program.blocks:
        raise InputError(
            f"the program is for {program.blocks} blocks and the problem has {len(goal)}; "
            "evolve one with --vocabulary relational"
        )
    if (heights := list(map(len, ours))) != list(map(len, theirs)):
        raise InputError(
            f"the program builds towers of heights {heights}, "
            f"not the goal's {list(map(len, theirs))}"
        )
    numbers = np.zeros(len(goal), int)
    numbers[np.concatenate(ours)] = np.concatenate(theirs)
    return numbers
