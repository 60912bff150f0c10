"""Verify a program of any kind."""

from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.post import verdict
from evoblocks.post.program import PostProgram
from evoblocks.relational import checks as relational_checks
from evoblocks.relational.interpreter import next_states
from evoblocks.teleo import checks as teleo_checks
from evoblocks.teleo.disturb import disturb as disturbed
from evoblocks.teleo.disturb import tick_of
from evoblocks.teleo.program import MAX_BLOCKS, TeleoProgram
from evoblocks.worlds.stacks import ACTIONS
from evoblocks.worlds.table import random_states


def verify(
    program: Any,
    *,
    up_to: int | None = None,
    disturb: float | None = None,
    blocks: int | None = None,
    seed: int = 0,
    map_: Map = map,
) -> dict[str, Any]:
    """What `evoblocks verify --json` prints. `blocks` is for `disturb` on a relational program."""
    if blocks is not None and not isinstance(program, TeleoProgram) and disturb is None:
        raise InputError("this program is for any number of blocks: use up-to, not blocks")
    if isinstance(program, PostProgram):
        if disturb is not None:
            raise InputError("disturb is for T-R programs")
        if tuple(program.world.actions) != ACTIONS:
            raise InputError("only Post programs for the four-stack world can be verified")
        return verdict.verify(program.rules, len(program.world.symbols), up_to, seed, map_)
    extra = {}
    if isinstance(program, TeleoProgram):
        if up_to is not None:
            raise InputError(
                f"up-to is for programs of any size; this one is for {program.blocks} blocks"
            )
        if disturb is not None:
            extra["disturbed"] = disturbed(
                tick_of(program), program.goal, disturb, seed, program.unpile
            )
        return teleo_checks.verify(program, seed, map_) | extra
    if disturb is not None:
        if blocks is not None and not 1 <= blocks <= MAX_BLOCKS:
            raise InputError(f"blocks must be from 1 to {MAX_BLOCKS}, not {blocks}")
        goal = random_states(blocks or 6, 1, np.random.default_rng(seed))[0]

        def tick(states: Array) -> Array:
            return next_states(program.codes, states, goal)

        extra["disturbed"] = disturbed(tick, goal, disturb, seed)
    return relational_checks.verify(program.codes, up_to, seed, map_) | extra
