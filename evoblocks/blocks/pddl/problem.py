"""A Blocks World problem, checked, as a start state and a whole goal state."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from evoblocks.blocks.pddl.domain import WITHOUT_ARM, BlocksDomain
from evoblocks.blocks.pddl.goal import place_for_negations, whole_state
from evoblocks.blocks.pddl.layout import HAND, Layout
from evoblocks.blocks.table import STATE, TABLE
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.planning.pddl.model import Literal, Problem
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import read_problem

MAX_BLOCKS = 10_000


class BlocksProblem(NamedTuple):
    problem: Problem
    world: BlocksDomain
    blocks: list[str]  # in the order of :objects, except that a block in the hand is first
    start: Array  # a block in the hand counts as on the table
    goal: Array
    held: int | None  # at the start
    wanted_held: int | None


def read_blocks_problem(path: str | Path, domain: str | Path | None = None) -> BlocksProblem:
    """As `read_problem`. It also raises InputError unless start and goal are arrangements."""
    problem = read_problem(path, domain)
    world = BlocksDomain(problem.domain)
    blocks = problem.objects_of(world.block_type)
    if len(blocks) > MAX_BLOCKS:
        place = problem.places.get(":objects", problem.domain.place)
        raise InputError(f"{place}: {len(blocks):,} blocks are over the limit of {MAX_BLOCKS:,}")
    held = {world.blocks_in(fact)[0] for fact in problem.init if world.roles.get(fact[0]) == "hand"}
    blocks.sort(key=lambda name: name not in held)
    lawful = world.lawful and all(len(problem.objects_of(kind)) <= 1 for kind in world.robot_types)
    start = _start(problem, world, blocks, lawful)
    state = np.array([max(start.support[block], TABLE) for block in range(len(blocks))], STATE)
    refuse_impossible_goal(problem)
    if lawful and not _may_stand_on_itself(problem, world, start):
        verdict = "the goal is impossible"
    else:
        verdict = "the goal is not an arrangement of towers with one hand"
    goal = Layout(problem.goal, world, blocks, problem.places[":goal"], verdict)
    if not place_for_negations(goal, state, world.has_arm):
        raise InputError(
            f"{problem.places[':goal']}: found no arrangement that meets the goal's negations"
        )
    hands = start.cover.get(HAND), goal.cover.get(HAND)
    return BlocksProblem(problem, world, blocks, state, whole_state(goal, state), *hands)


def _start(problem: Problem, world: BlocksDomain, blocks: list[str], lawful: bool) -> Layout:
    verdict = "contradictory" if lawful else "not an arrangement of towers with one hand"
    facts = (Literal(True, atom) for atom in problem.init)
    start = Layout(facts, world, blocks, problem.places[":init"], f"the start is {verdict}")
    for block, name in enumerate(blocks):
        if block not in start.support:
            raise start.fail(f"{name} is nowhere")
        if block not in start.cover and block not in start.clear and start.support[block] != HAND:
            raise start.fail(f"nothing is on {name}, yet it is not clear")
    return start


def _may_stand_on_itself(problem: Problem, world: BlocksDomain, start: Layout) -> bool:
    """Whether the goal wants a block on itself, and the usual moves might put it there."""
    wanted = any(sign and atom[0] == "on" and atom[1] == atom[2] for sign, atom in problem.goal)
    armless = not WITHOUT_ARM.isdisjoint(world.movers)
    return wanted and (armless or start.cover.get(HAND) in start.clear)
