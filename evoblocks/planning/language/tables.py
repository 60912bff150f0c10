"""The facts of one problem, indexed for joins, in a single array that kernels call `memory`.

A hash table leads from a pattern to its cells. For the fact at(t, p), the patterns at(t, p),
at(t, _), at(_, p) and at(_, _) each count the facts that fit them. A pattern with one place left
open, such as at(t, ?), has a row: the bit set of the objects that can fill it. So memory grows
with the facts, whatever their arity.
"""

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.planning.language.words import GOAL, GOAL_NOT, MAX_ARITY, VARIABLES, WANTED

# The head of the memory: sizes, counters, and where its other parts start.
OBJECTS, WIDTH, SHIFT, SLOTS, SLOTS_LEFT, FREE, FULL, UNMET, STATE, WORK = range(10)
INDEX, NOTHING, EVERYTHING, CANDIDATES, QUEUE, SPARE, TOWERS, TRAIL, TRAIL_END = range(10, 19)
FACT_SIZE = 2 + MAX_ARITY  # a word, its arity, its objects
FACT = 19
VALUES = FACT + FACT_SIZE
BLAME = VALUES + len(VARIABLES)
CHOSEN = BLAME + len(VARIABLES)
HEAD = CHOSEN + len(VARIABLES)

COUNT = -1  # in place of an open place
EDGE = -1  # in place of an arity: the fact is (word, EDGE, from, to, owner)
FAR = 1 << 40
_ODD = np.int64(-0x61C8864680B583EB)


def new_memory(objects: int, slots: int, towers: Array, changes: int) -> Array:
    """Room for a power of two of `slots`, and for a trail of so many changes."""
    width = objects // 64 + 1
    sizes = {
        INDEX: 2 * slots,
        NOTHING: width + 2,
        EVERYTHING: width,
        CANDIDATES: width * len(VARIABLES),
        QUEUE: objects,
        SPARE: objects + 3,
        TOWERS: towers.size,
        TRAIL: changes * FACT_SIZE,
        FREE: cells_for(objects, slots),
    }
    memory = np.zeros(HEAD + sum(sizes.values()), np.int64)
    memory[list(sizes)] = HEAD + np.cumsum([0, *sizes.values()])[:-1]
    memory[[OBJECTS, WIDTH, SLOTS, SLOTS_LEFT]] = objects, width, slots, slots // 2
    memory[SHIFT], memory[TRAIL_END] = 65 - slots.bit_length(), memory[TRAIL]
    memory[memory[TOWERS] : memory[TRAIL]] = towers.ravel()
    memory[memory[EVERYTHING] :][:width] = [-1] * (width - 1) + [(1 << objects % 64) - 1]
    return memory


def cells_for(objects: int, slots: int) -> int:
    return slots * (objects // 128 + 2)


def table_of(word: int, places: int, open_place: int) -> int:
    """The number of the patterns of a word that name these `places`, given as bits."""
    return (word << 9) + (places << 3) + open_place + 2


table_in_kernel = inlined(table_of)


@inlined
def extended(key: int, number: int) -> int:
    """A key is 0, extended by a table and then by each object that the pattern names."""
    return (key + number + 1) * _ODD  # type: ignore[return-value]


@inlined
def _slot(memory: Array, key: int) -> int:
    last, index = memory[SLOTS] - 1, memory[INDEX]
    slot = (key >> memory[SHIFT]) & last
    while memory[index + 2 * slot] != key and memory[index + 2 * slot + 1]:
        slot = (slot + 1) & last
    return index + 2 * slot


@inlined
def find(memory: Array, key: int) -> int:
    """Where the pattern's cells are. One that was never entered has zeros."""
    cell = memory[_slot(memory, key) + 1]
    return cell if cell else memory[NOTHING]


@kernel
def _enter(memory: Array, key: int, size: int) -> int:
    """Like `find`, but makes the cells. With no room it gives spare ones, and sets FULL."""
    slot = _slot(memory, key)
    if not memory[slot + 1]:
        if not memory[SLOTS_LEFT] or memory[FREE] + size > len(memory):
            memory[FULL], memory[WORK] = 1, -1
            return memory[SPARE]
        memory[slot], memory[slot + 1] = key, memory[FREE]
        memory[FREE] += size
        memory[SLOTS_LEFT] -= 1
    return memory[slot + 1]


@inlined
def _key(memory: Array, word: int, places: int, open_place: int) -> int:
    """Of a pattern that the fact at FACT fits."""
    key = extended(0, table_in_kernel(word, places, open_place))
    for place in range(memory[FACT + 1]):
        if places >> place & 1 and place != open_place:
            key = extended(key, memory[FACT + 2 + place])
    return key


@kernel
def _count(memory: Array, word: int, places: int) -> int:
    return memory[find(memory, _key(memory, word, places, COUNT))]


@kernel
def _tally(memory: Array, word: int, change: int) -> None:
    """Add the objects at FACT to a word's facts, or with a `change` of -1 take them out."""
    arity = memory[FACT + 1]
    for places in range(1 << arity):
        cell = _enter(memory, _key(memory, word, places, COUNT), 1)
        memory[cell] += change
        if memory[cell] == (change > 0):  # the first has come, or the last has gone
            for place in range(arity):
                if places >> place & 1:
                    row = _enter(memory, _key(memory, word, places, place), memory[WIDTH])
                    item = memory[FACT + 2 + place]
                    memory[row + (item >> 6)] ^= 1 << (item & 63)


@inlined
def _edges_into(word: int, owner: int, end: int) -> int:
    return extended(extended(extended(0, table_in_kernel(word, 0, 0)), owner), end)


@kernel
def load(memory: Array, facts: Array) -> None:
    """Enter those of the facts that are new. No derived word follows them."""
    for number in range(len(facts)):
        if memory[FULL]:
            return
        for place in range(FACT_SIZE):
            memory[FACT + place] = facts[number, place]
        word, arity, origin = facts[number, 0], facts[number, 1], facts[number, 2]
        if arity == EDGE:
            key = _edges_into(word, facts[number, 4], facts[number, 3])
            row, part = _enter(memory, key, memory[WIDTH] + 2) + 2, origin >> 6
            memory[row + part] |= 1 << (origin & 63)
            # Two cells bound the words in use, from either end: a node has few neighbours.
            memory[row - 2] = max(memory[row - 2], memory[WIDTH] - part)
            memory[row - 1] = max(memory[row - 1], part + 1)
        elif not _count(memory, word, (1 << arity) - 1):
            _tally(memory, word, 1)


@kernel
def flip(memory: Array) -> None:
    """Make the fact at FACT true if it is false, and else false. What is wanted follows."""
    word, whole = memory[FACT], (1 << memory[FACT + 1]) - 1
    change = 1 - 2 * _count(memory, word, whole)
    _tally(memory, word, change)
    key = _key(memory, word, whole, COUNT)
    key = extended(key ^ (key >> 29), 0)
    memory[STATE] ^= key ^ (key >> 32)
    if _count(memory, word + GOAL, whole):
        _tally(memory, word + WANTED, -change)
        memory[UNMET] -= change
    if _count(memory, word + GOAL_NOT, whole):
        _tally(memory, word + GOAL_NOT + 1, change)
        memory[UNMET] += change


@inlined
def make(memory: Array, truth: int) -> None:
    """Give the fact at FACT this truth, and note a change on the trail."""
    if _count(memory, memory[FACT], (1 << memory[FACT + 1]) - 1) != truth:
        flip(memory)
        for place in range(FACT_SIZE):
            memory[memory[TRAIL_END] + place] = memory[FACT + place]
        memory[TRAIL_END] += FACT_SIZE


@inlined
def rewind(memory: Array) -> None:
    while memory[TRAIL_END] > memory[TRAIL]:
        memory[TRAIL_END] -= FACT_SIZE
        for place in range(FACT_SIZE):
            memory[FACT + place] = memory[memory[TRAIL_END] + place]
        flip(memory)


@kernel
def update_placed(memory: Array) -> None:
    """TOWERS lists (placed_p, p, x, y): the y that the goal puts under x, and last -1 for x itself.

    Lower objects come first, so one pass will do.
    """
    memory[FACT + 1], placed = 1, True
    for at in range(memory[TOWERS], memory[TRAIL], 4):
        word, predicate, under = memory[at], memory[at + 1], memory[at + 3]
        if under >= 0:
            memory[FACT + 2] = under
            placed = placed and _count(memory, word, 1) > 0
            continue
        memory[FACT + 2] = memory[at + 2]
        placed = placed and _count(memory, predicate + WANTED, 1) == 0
        placed = placed and _count(memory, predicate, 1) == _count(memory, predicate + GOAL, 1)
        if placed != (_count(memory, word, 1) > 0):
            _tally(memory, word, 1 if placed else -1)
        placed = True


@kernel
def distances(memory: Array, word: int, owner: int, target: int) -> int:
    """Where each object's distance to the target is listed. It is found when first asked for."""
    key = extended(extended(extended(0, table_in_kernel(word, 0, 1)), owner), target)
    start = find(memory, key)
    if start != memory[NOTHING]:
        return start
    start, queue = _enter(memory, key, memory[OBJECTS]), memory[QUEUE]
    for item in range(memory[OBJECTS]):
        memory[start + item] = FAR
    memory[start + target], memory[queue], end = 0, target, queue + 1
    while queue < end:
        near = memory[queue]
        row = find(memory, _edges_into(word, owner, near)) + 2
        for part in range(memory[WIDTH] - memory[row - 2], memory[row - 1]):
            bits = memory[row + part]
            while bits:
                item = 64 * part + lowest_bit(bits)
                bits &= bits - 1
                if memory[start + item] == FAR:
                    memory[start + item], memory[end] = memory[start + near] + 1, item
                    end += 1
        queue += 1
    return start
