"""Tell the story of any program on a given or a random instance."""

from pathlib import Path
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.pddl.blocks.problem import read_blocks_problem
from evoblocks.post.cleaning import cleaned
from evoblocks.post.program import PostProgram
from evoblocks.post.trace import random_instance, replay_post
from evoblocks.programs.solve import attempt
from evoblocks.teleo.program import TeleoProgram
from evoblocks.worlds.story import MAX_FRAMES, MAX_SHOWN_BLOCKS, Frame, Story, keep_places
from evoblocks.worlds.table import random_states, read_state, towers

USUAL_BLOCKS = 6


def replay(
    program: Any,
    *,
    start: str | None = None,
    goal: str | None = None,
    problem: str | Path | None = None,
    domain: str | Path | None = None,
    blocks: int | None = None,
    seed: int = 0,
) -> Story:
    """What is not given is drawn from `seed`."""
    if blocks is not None and not 1 <= blocks <= MAX_SHOWN_BLOCKS:
        raise InputError(f"blocks must be from 1 to {MAX_SHOWN_BLOCKS}, not {blocks}")
    if blocks and (problem or (start and isinstance(program, PostProgram))):
        raise InputError("blocks would do nothing here: the instance is given")
    if isinstance(program, PostProgram):
        if problem or goal:
            raise InputError(
                "a Post program takes its goal from stack 0, as in --start '(ab)()(ba)()'"
            )
        return replay_post(
            cleaned(program), start or random_instance(program.world, blocks or USUAL_BLOCKS, seed)
        )
    if problem is not None:
        if start or goal:
            raise InputError("give a PDDL problem, or a start and a goal, but not both")
        posed = read_blocks_problem(problem, domain)
        return _story(program, posed.start, posed.goal, posed.blocks)
    fixed = isinstance(program, TeleoProgram)
    count = program.blocks if fixed else blocks
    given = {}
    for name, text in (("start", start), ("goal", goal)):
        if text is not None:
            given[name] = read_state(text, count)
            count = len(given[name])
    drawn = random_states(count or USUAL_BLOCKS, 2, np.random.default_rng(seed))
    first, last = (
        given.get("start", drawn[0]),
        given.get("goal", program.goal if fixed else drawn[1]),
    )
    return _story(program, first, last, list(map(str, range(len(first)))))


def _story(program: Any, start: Array, goal: Array, names: list[str]) -> Story:
    if not 1 <= len(start) <= MAX_SHOWN_BLOCKS:
        raise InputError(f"replay shows 1 to {MAX_SHOWN_BLOCKS} blocks, not {len(start)}")

    def named(state: Array) -> list[list[str]]:
        return [[names[block] for block in tower] for tower in towers(state)]

    firings, ending, solved = attempt(program, start, goal)
    state, columns, frames = start.copy(), named(start), []
    for rule, moves in firings[:MAX_FRAMES]:
        said = [
            f"{names[block]} to {names[target] if target >= 0 else 'the table'}"
            for block, _, target in moves
        ]
        frames.append(Frame(columns, rule, ", ".join(said) or "no change"))
        for block, _, target in moves:
            state[block] = target
        columns = keep_places(columns, named(state))
    count = sum(bool(moves) for _, moves in firings)
    wanted = " | ".join(" ".join(tower) for tower in named(goal))
    shown = f" The first {MAX_FRAMES:,} are shown." * (len(firings) > MAX_FRAMES)
    ending = f"The program {ending} after {count} move{'s' * (count != 1)}.{shown}"
    return Story([*frames, Frame(columns, None)], program.lines(), [], wanted, ending, solved)
