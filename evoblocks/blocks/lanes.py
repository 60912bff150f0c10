"""The table world, 64 states at a time. A *fact* is a word with one bit, or lane, for each state.

A row of facts holds TRUE, then for each block whether it is on each other block, whether it is on
the table, whether it is above each other block, and whether it is clear.
"""

import functools

import numpy as np

from evoblocks.blocks.table import STATE, TABLE, all_states, state_keys
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit

LANES = 64
TRUE = 0  # the fact that holds in every lane that is in use


@inlined
def on(blocks: int, block: int, support: int) -> int:
    return np.uint64(2 + block * (2 * blocks + 2) + support)  # type: ignore[return-value]


@inlined
def above(blocks: int, block: int, lower: int) -> int:
    return on(blocks, block, blocks + lower)


@inlined
def clear(blocks: int, block: int) -> int:
    return on(blocks, block, 2 * blocks)


def to_lanes(states: Array) -> Array:
    count, blocks = states.shape
    rows = np.zeros((-(-count // LANES), 1 + blocks * (2 * blocks + 2)), np.int64)
    _fill(np.ascontiguousarray(states, STATE), rows)
    return rows


def from_lanes(rows: Array, count: int, blocks: int) -> Array:
    states = np.zeros((count, blocks), STATE)
    _read(rows, states)
    return states


def to_words(flags: Array) -> Array:
    """Pack truth values, one for each state along the last axis, into lanes."""
    padding = [(0, 0)] * (flags.ndim - 1) + [(0, -flags.shape[-1] % LANES)]
    packed = np.packbits(np.pad(flags, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view(np.int64)


def from_words(words: Array, count: int) -> Array:
    return np.unpackbits(words.view(np.uint8), -1, count, "little").astype(bool)


@kernel
def _fill(states: Array, rows: Array) -> None:
    count, blocks = states.shape
    for index in range(count):
        facts, lane = rows[index // LANES], 1 << (index % LANES)
        facts[TRUE] |= lane
        for block in range(blocks):
            facts[clear(blocks, block)] |= lane
        for block in range(blocks):
            lower = states[index, block]
            facts[on(blocks, block, lower)] |= lane
            while lower != TABLE:
                facts[clear(blocks, lower)] &= ~lane
                facts[above(blocks, block, lower)] |= lane
                lower = states[index, lower]


@kernel
def _read(rows: Array, states: Array) -> None:
    blocks = states.shape[1]
    for row in range(len(rows)):
        for block in range(blocks):
            for support in range(TABLE, blocks):
                lanes = rows[row, on(blocks, block, support)]
                while lanes:
                    states[row * LANES + lowest_bit(lanes), block] = support
                    lanes &= lanes - 1


@inlined
def move(facts: Array, blocks: int, block: int, target: int, lanes: int, unpile: bool) -> int:
    """Move(block, target) in these lanes. Return the lanes in which the world changed."""
    if block == TABLE or block == target:
        return 0
    if unpile:
        lanes &= ~facts[on(blocks, block, target)]
        _uncover(facts, blocks, block, lanes)
        if target != TABLE:
            _uncover(facts, blocks, target, lanes)
    lanes &= facts[clear(blocks, block)]
    if target == TABLE:
        lanes &= ~facts[on(blocks, block, TABLE)]
    else:
        lanes &= ~facts[above(blocks, block, target)]
    if lanes:
        _lift(facts, blocks, block, lanes)
        if target == TABLE:
            facts[on(blocks, block, TABLE)] |= lanes
        else:
            _drop(facts, blocks, block, target, lanes)
    return lanes


@inlined
def _lift(facts: Array, blocks: int, block: int, lanes: int) -> None:
    facts[on(blocks, block, TABLE)] &= ~lanes
    for other in range(blocks):
        facts[clear(blocks, other)] |= lanes & facts[on(blocks, block, other)]
        facts[on(blocks, block, other)] &= ~lanes
        facts[above(blocks, block, other)] &= ~lanes


@inlined
def _drop(facts: Array, blocks: int, block: int, target: int, lanes: int) -> None:
    for other in range(blocks):
        in_column = facts[above(blocks, other, target)] | facts[above(blocks, target, other)]
        if other == target or other == block:
            in_column = -1 if other == target else 0
        landed = lanes & in_column & facts[clear(blocks, other)]
        facts[above(blocks, block, other)] |= lanes & in_column
        facts[on(blocks, block, other)] |= landed
        facts[clear(blocks, other)] &= ~landed


@kernel
def _uncover(facts: Array, blocks: int, block: int, lanes: int) -> None:
    """Put all that is above `block` on the table."""
    for other in range(blocks):
        covering = lanes & facts[above(blocks, other, block)]
        if covering:
            _lift(facts, blocks, other, covering)
            facts[on(blocks, other, TABLE)] |= covering


@kernel
def _move_all(rows: Array, blocks: int, block: int, target: int, unpile: bool) -> None:
    for row in range(len(rows)):
        move(rows[row], blocks, block, target, rows[row, TRUE], unpile)


def moved(states: Array, block: int, target: int, unpile: bool = False) -> Array:
    rows = to_lanes(states)
    _move_all(rows, states.shape[1], block, target, unpile)
    return from_lanes(rows, *states.shape)


def all_moves(blocks: int) -> list[tuple[int, int]]:
    return [(a, b) for a in range(blocks) for b in range(TABLE, blocks) if a != b]


@functools.lru_cache(maxsize=2)
def successors(blocks: int, unpile: bool) -> Array:
    """[move, state]: where each of `all_moves` leads, as an index into `all_states`."""
    states = all_states(blocks)
    keys, table = state_keys(states), np.zeros((blocks**2, len(states)), np.int32)
    before, table[:] = to_lanes(states), np.arange(len(states))
    for index, (block, target) in enumerate(all_moves(blocks)):
        heed_deadline()
        _move_all(rows := before.copy(), blocks, block, target, unpile)
        changed = from_words(np.bitwise_or.reduce(rows ^ before, axis=1), len(states))
        after = from_lanes(rows, *states.shape)[changed]
        table[index, changed] = keys.searchsorted(state_keys(after))
    return table


def fewest_moves(goal: Array, unpile: bool) -> Array:
    """The exact distance to `goal` from each of `all_states`."""
    reached = (all_states(len(goal)) == goal).all(axis=1)
    distance = np.zeros(len(reached), np.int16)
    while not reached.all():
        heed_deadline()
        distance += ~reached
        reached = reached | reached[successors(len(goal), unpile)].any(axis=0)
    return distance
