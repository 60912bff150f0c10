"""One problem as sets of blocks, a bit for each, kept up to date as blocks move."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.worlds.table import TABLE

NOTHING = -1
ON_TABLE, CLEAR, GOAL_ON_TABLE, GOAL_CLEAR, IN_PLACE, EVERY = range(6)
# Relation r holds, for each block a, the set of b with R(a, b); r + 1 holds those with R(b, a).
ON, ABOVE, GOAL_ON, GOAL_ABOVE = 0, 2, 4, 6
GOAL_RELATIONS, GOAL_SETS = GOAL_ON - ON, GOAL_ON_TABLE - ON_TABLE


class Scene(NamedTuple):
    sets: Array  # [set, word]
    relations: Array  # [relation, block, word]
    support: Array
    cover: Array  # the block that rests on each, or NOTHING
    goal: Array


def new_scene(blocks: int) -> Scene:
    words = -(-blocks // 64)
    lists = (np.zeros(blocks, np.int64) for _ in range(3))
    return Scene(np.zeros((6, words), np.int64), np.zeros((8, blocks, words), np.int64), *lists)


@inlined
def has(members: Array, block: int) -> bool:
    return members[block >> 6] >> (block & 63) & 1 != 0


@inlined
def put(members: Array, block: int, present: bool) -> None:
    bit = 1 << (block & 63)
    members[block >> 6] = members[block >> 6] & ~bit | (bit if present else 0)


@kernel
def arrange(scene: Scene, start: Array, goal: Array) -> None:
    """The scene may be larger than the problem."""
    blocks = len(start)
    for word in range(scene.sets.shape[1]):
        for index in range(len(scene.sets)):
            scene.sets[index, word] = 0
        for relation in range(len(scene.relations)):
            for block in range(blocks):
                scene.relations[relation, block, word] = 0
    for block in range(blocks):
        scene.support[block], scene.goal[block] = start[block], goal[block]
        scene.cover[block] = NOTHING
        for index in (CLEAR, GOAL_CLEAR, EVERY):
            put(scene.sets[index], block, True)
    for block in range(blocks):
        _note(scene, scene.support, block, 0, 0, True)
        _note(scene, scene.goal, block, GOAL_SETS, GOAL_RELATIONS, True)
        if start[block] != TABLE:
            scene.cover[start[block]] = block
    for bottom in range(blocks):
        block = bottom if start[bottom] == TABLE else NOTHING
        while block != NOTHING and start[block] == goal[block]:
            put(scene.sets[IN_PLACE], block, True)
            block = scene.cover[block]


@inlined
def _note(scene: Scene, support: Array, block: int, sets: int, relations: int, holds: bool) -> None:
    """Set or clear all the facts that follow from where `block` rests."""
    lower = support[block]
    if lower == TABLE:
        put(scene.sets[ON_TABLE + sets], block, holds)
        return
    put(scene.sets[CLEAR + sets], lower, not holds)
    put(scene.relations[ON + relations, block], lower, holds)
    put(scene.relations[ON + relations + 1, lower], block, holds)
    while lower != TABLE:
        put(scene.relations[ABOVE + relations, block], lower, holds)
        put(scene.relations[ABOVE + relations + 1, lower], block, holds)
        lower = support[lower]


@kernel
def move(scene: Scene, block: int, target: int) -> bool:
    """Put a clear block on the table or on top of the target's column. False if nothing changes."""
    while target != TABLE and scene.cover[target] != NOTHING:
        target = scene.cover[target]
    if scene.cover[block] != NOTHING or target in (block, scene.support[block]):
        return False
    _note(scene, scene.support, block, 0, 0, False)
    if scene.support[block] != TABLE:
        scene.cover[scene.support[block]] = NOTHING
    scene.support[block] = target
    if target != TABLE:
        scene.cover[target] = block
    _note(scene, scene.support, block, 0, 0, True)
    placed = scene.goal[block] == target and (target == TABLE or has(scene.sets[IN_PLACE], target))
    put(scene.sets[IN_PLACE], block, placed)
    return True
