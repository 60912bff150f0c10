"""Solve a PDDL problem with a T-R program."""

import itertools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError, RunError
from evoblocks.core.kernel import Array
from evoblocks.pddl.blocks.plan import Move, checked_plan
from evoblocks.pddl.blocks.problem import read_blocks_problem
from evoblocks.relational import interpreter
from evoblocks.relational.program import RelationalProgram
from evoblocks.teleo.program import TeleoProgram
from evoblocks.teleo.trace import trace
from evoblocks.worlds.table import STATE, TABLE, moves_between, towers


class NoPlan(RunError):
    """The program loops or stalls on this problem."""


class Attempt(NamedTuple):
    firings: list[tuple[int, list[Move]]]  # each rule that fired, and the moves it made
    ending: str
    solved: bool


def attempt(program: Any, start: Array, goal: Array) -> Attempt:
    """Run either kind of T-R program on one problem."""
    if isinstance(program, RelationalProgram):
        steps, outcome = interpreter.plan(program.codes, start, goal)
        firings = [
            (rule, [(block, source, target)]) for rule, block, source, target in steps.tolist()
        ]
        return Attempt(firings, interpreter.OUTCOMES[outcome], outcome == interpreter.SOLVED)
    if not isinstance(program, TeleoProgram):
        raise InputError("this takes a T-R program; a Post program is for the four-stack world")
    theirs = np.append(_fit(program, goal), TABLE)  # the problem's number for each of our blocks
    ours = np.append(theirs[:-1].argsort(), TABLE)
    run = trace(program, ours[start[theirs[:-1]]].astype(STATE))
    states = [theirs[state[ours[:-1]]] for state in run.states]
    moves = itertools.starmap(moves_between, itertools.pairwise(states))
    return Attempt(list(zip(run.rules, moves, strict=True)), run.ending, run.solved)


def _fit(program: TeleoProgram, goal: Array) -> Array:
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


def solve(program: Any, problem: str | Path, domain: str | Path | None = None) -> list[str]:
    """A plan for a Blocks World problem in PDDL, checked against its domain.

    `program` is a T-R program of either kind. `domain` defaults to the nearest `domain.pddl`
    beside the problem or above it. The result is in the IPC format, an action to an item.
    Raises NoPlan if the program loops or stalls, and InputError if a file is refused or the
    domain does not allow the program's moves.
    """
    posed = read_blocks_problem(problem, domain)
    moves: list[Move] = []
    if posed.blocks:
        firings, ending, solved = attempt(program, posed.start, posed.goal)
        moves = [move for _, made in firings for move in made]
        if not solved:
            raise NoPlan(f"the program {ending} after {len(moves)} moves, so there is no plan")
    return [f"({' '.join(action)})" for action in checked_plan(posed, moves)]
