"""One problem as sets of blocks, a bit for each, kept up to date as blocks move."""

from typing import NamedTuple

import numpy as np

from evoblocks.blocks.table import TABLE
from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.planning.language.tables import CANDIDATES, EVERYTHING, HEAD, WIDTH

NOTHING = -1
ON_TABLE, CLEAR, GOAL_ON_TABLE, GOAL_CLEAR, IN_PLACE, EVERY = range(6)
# Relation r holds, for each block a, the set of b with R(a, b); r + 1 holds those with R(b, a).
ON, ABOVE, GOAL_ON, GOAL_ABOVE, SAME = 0, 2, 4, 6, 8
GOAL_RELATIONS, GOAL_SETS = GOAL_ON - ON, GOAL_ON_TABLE - ON_TABLE
FIRST_DOMAIN, FIRST_SET, FIRST_RELATION = (
    3,
    6,
    12,
)  # rows of the memory, after the candidates of each variable


class BlocksScene(NamedTuple):
    memory: Array  # as the binder reads it. The next four are parts of it
    domains: Array  # [variable, word]: what its own tests leave it, in the rule being tried
    sets: Array  # [set, word]
    relations: Array  # [relation, block, word]
    hopeless: Array  # [rule, word]: see memory.py
    support: Array
    cover: Array  # the block that rests on each, or NOTHING
    bottom: Array  # of each block's tower
    top: Array  # of the tower on each bottom block
    goal: Array
    goal_cover: Array


def new_scene(blocks: int, rules: int) -> BlocksScene:
    words, end = -(-blocks // 64), FIRST_RELATION + (SAME + 1) * blocks
    memory = np.zeros(HEAD + (end + rules) * words, np.int64)
    memory[[WIDTH, CANDIDATES, EVERYTHING]] = words, HEAD, HEAD + (FIRST_SET + EVERY) * words
    parts = [FIRST_DOMAIN, FIRST_SET, FIRST_RELATION, end]
    _, domains, sets, relations, hopeless = np.split(memory[HEAD:].reshape(-1, words), parts)
    relations, each = relations.reshape(-1, blocks, words), np.arange(blocks)
    relations[SAME, each, each >> 6] = 1 << (each & 63)
    return BlocksScene(
        memory, domains, sets, relations, hopeless, *(np.zeros(blocks, np.int64) for _ in range(6))
    )


@inlined
def has(members: Array, block: int) -> bool:
    return members[block >> 6] >> (block & 63) & 1 != 0


@inlined
def put(members: Array, block: int, present: bool) -> None:
    bit = 1 << (block & 63)
    members[block >> 6] = members[block >> 6] & ~bit | (bit if present else 0)


@inlined
def narrow(out: Array, domain: Array, sets: Array, demands: int) -> bool:
    """Those of a domain that meet these demands: see rules.py. False if there are none."""
    left = 0
    for word in range(len(out)):
        bits, waiting = domain[word], demands
        while waiting:
            demand, waiting = lowest_bit(waiting), waiting & (waiting - 1)
            bits &= sets[demand >> 1, word] ^ -(demand & 1)
        out[word], left = bits, left | bits
    return left != 0


@kernel
def arrange(scene: BlocksScene, start: Array, goal: Array) -> None:
    """The scene may be larger than the problem."""
    blocks, words = len(start), scene.sets.shape[1]
    for index in range(len(scene.sets)):
        for word in range(words):
            scene.sets[index, word] = 0
    for relation in range(SAME):
        rows = scene.relations[relation]
        if words == 1:
            for block in range(blocks):
                rows[block, 0] = 0
        else:
            for block in range(blocks):
                for word in range(words):
                    rows[block, word] = 0
    for block in range(blocks):
        scene.support[block], scene.goal[block] = start[block], goal[block]
        for index in (CLEAR, GOAL_CLEAR, EVERY):
            put(scene.sets[index], block, True)
    _pile_up(scene, scene.goal[:blocks], GOAL_SETS, GOAL_RELATIONS)
    for block in range(blocks):
        scene.goal_cover[block] = scene.cover[block]
    _pile_up(scene, scene.support[:blocks], 0, 0)
    for bottom in range(blocks):
        block = bottom if start[bottom] == TABLE else NOTHING
        while block != NOTHING and start[block] == goal[block]:
            put(scene.sets[IN_PLACE], block, True)
            block = scene.cover[block]


@kernel
def _pile_up(scene: BlocksScene, support: Array, sets: int, relations: int) -> None:
    for block in range(len(support)):
        scene.cover[block] = NOTHING
    for block in range(len(support)):
        if support[block] != TABLE:
            scene.cover[support[block]] = block
    for bottom in range(len(support)):
        block = bottom if support[bottom] == TABLE else NOTHING
        while block != NOTHING:
            _land(scene, block, support[block], sets, relations)
            block = scene.cover[block]
    for block in range(len(support)):  # above it is its tower, less itself and all below
        top, below = scene.top[scene.bottom[block]], scene.relations[ABOVE + relations]
        above = scene.relations[ABOVE + relations + 1, block]
        for word in range(len(above)):
            above[word] = below[top, word] & ~below[block, word]
        put(above, top, True)
        put(above, block, False)


@inlined
def _land(scene: BlocksScene, block: int, lower: int, sets: int, relations: int) -> None:
    """Set the facts that follow from `block` being the new top of `lower`'s tower."""
    scene.bottom[block] = block if lower == TABLE else scene.bottom[lower]
    scene.top[scene.bottom[block]] = block
    if lower == TABLE:
        put(scene.sets[ON_TABLE + sets], block, True)
        return
    put(scene.sets[CLEAR + sets], lower, False)
    put(scene.relations[ON + relations, block], lower, True)
    put(scene.relations[ON + relations + 1, lower], block, True)
    below = scene.relations[ABOVE + relations]
    for word in range(below.shape[1]):
        below[block, word] = below[lower, word]
    put(below[block], lower, True)


@inlined
def _lift(scene: BlocksScene, block: int) -> None:
    lower = scene.support[block]
    if lower == TABLE:
        put(scene.sets[ON_TABLE], block, False)
        return
    scene.cover[lower], scene.top[scene.bottom[lower]] = NOTHING, lower
    put(scene.sets[CLEAR], lower, True)
    put(scene.relations[ON, block], lower, False)
    put(scene.relations[ON + 1, lower], block, False)
    for word in range(scene.sets.shape[1]):
        scene.relations[ABOVE, block, word] = 0


@inlined
def _tell_those_below(scene: BlocksScene, block: int, is_above: bool) -> None:
    lower = scene.support[block]
    while lower != TABLE:
        put(scene.relations[ABOVE + 1, lower], block, is_above)
        lower = scene.support[lower]


@kernel
def move(scene: BlocksScene, block: int, target: int) -> bool:
    """Put a clear block on the table or on top of the target's column. False if nothing changes."""
    if target != TABLE:
        target = scene.top[scene.bottom[target]]
    if scene.cover[block] != NOTHING or target in (block, scene.support[block]):
        return False
    _tell_those_below(scene, block, False)
    _lift(scene, block)
    scene.support[block] = target
    if target != TABLE:
        scene.cover[target] = block
    _land(scene, block, target, 0, 0)
    _tell_those_below(scene, block, True)
    placed = scene.goal[block] == target and (target == TABLE or has(scene.sets[IN_PLACE], target))
    put(scene.sets[IN_PLACE], block, placed)
    return True
