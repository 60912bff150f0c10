"""How far 64 final states are from the goal: the paper's count, and a graded error."""

import numpy as np

from evoblocks.blocks.lanes import LANES, TRUE, above, on
from evoblocks.blocks.table import TABLE, towers
from evoblocks.core.kernel import Array, inlined, kernel, record

PLACE = record(block="i8", support="i8", height="i8", tower_height="i8")


def goal_places(goal: Array) -> Array:
    """The goal's blocks, tower by tower and from the bottom up."""
    rows = [(b, goal[b], height, len(t)) for t in towers(goal) for height, b in enumerate(t)]
    return np.array(rows, PLACE)


@inlined
def tally(counts: Array, lanes: int, amount: int) -> None:
    """Add `amount` to the count of each of these lanes."""
    if lanes:
        for half in range(2):  # in 32-bit halves, which vector units shift side by side
            bits = np.uint32(lanes >> (32 * half))
            for lane in range(LANES // 2):
                counts[32 * half + lane] += amount if bits & np.uint32(1 << lane) else 0


@inlined
def at_goal(facts: Array, places: Array) -> int:
    lanes = facts[TRUE]
    for place in places:
        lanes &= facts[on(len(places), place.block, place.support)]
    return lanes


@kernel
def graded_error(facts: Array, places: Array, work: Array, errors: Array) -> None:
    """n for each block out of place; 1 for each on a correct tower, and on a block needed next."""
    blocks, placed, needed = len(places), work[0], work[1]
    for place in places:
        ready = facts[TRUE] if place.support == TABLE else placed[place.support]
        placed[place.block] = ready & facts[on(blocks, place.block, place.support)]
        needed[place.block] = ready & ~placed[place.block]
    for block in range(blocks):
        on_tower = on_needed = 0
        for lower in range(blocks):
            on_tower |= facts[above(blocks, block, lower)] & placed[lower]
            on_needed |= facts[above(blocks, block, lower)] & needed[lower]
        tally(errors, facts[TRUE] & ~placed[block], blocks)
        tally(errors, on_tower & ~placed[block], 1)
        tally(errors, on_needed, 1)


@kernel
def missing_blocks(facts: Array, places: Array, work: Array, errors: Array) -> None:
    """For each goal tower, its blocks less those at their goal height in the best column."""
    blocks = len(places)
    # work[b, k]: b is at its goal height, and so are k blocks of its tower in the column below it.
    for index in range(blocks):
        place = places[index]
        bottom = index - place.height
        right = _at_height(facts, blocks, place.block, place.height, work[index])
        work[index, 0] = right
        for count in range(1, place.height + 1):
            lanes = 0
            for lower in range(bottom + count - 1, index):
                in_column = facts[above(blocks, place.block, places[lower].block)]
                lanes |= in_column & work[lower, count - 1]
            work[index, count] = right & lanes
        if place.height == place.tower_height - 1:
            for count in range(place.tower_height):
                lanes = 0
                for member in range(bottom + count, index + 1):
                    lanes |= work[member, count]
                tally(errors, facts[TRUE] & ~lanes, 1)


@inlined
def _at_height(facts: Array, blocks: int, block: int, height: int, more_than: Array) -> int:
    for count in range(height + 1):
        more_than[count] = 0
    for lower in range(blocks):
        carry = facts[above(blocks, block, lower)]
        for count in range(height + 1):
            carry, more_than[count] = carry & more_than[count], more_than[count] | carry
    return (more_than[height - 1] if height else facts[TRUE]) & ~more_than[height]
