"""The facts of one problem, indexed for joins, in a single array that kernels call `memory`.

A hash table leads from a pattern to its cells. For the fact at(t, p), the patterns at(t, p),
at(t, _), at(_, p) and at(_, _) each count the facts that fit them. A pattern with one place left
open, such as at(t, ?), has a row: the bit set of the objects that can fill it. So memory grows
with the facts, whatever their arity.
"""

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.language.words import GOAL, GOAL_NOT, MAX_ARITY, VARIABLES, WANTED

# The head of the memory: sizes, counters, and where its other parts start.
OBJECTS, WIDTH, SHIFT, SLOTS, SLOTS_LEFT, FREE, FULL, UNMET, STATE, WORK = range(10)
INDEX, NOTHING, EVERYTHING, CANDIDATES, QUEUE, SPARE, TOWERS, TRAIL, TRAIL_END = range(10, 19)
FACT_SIZE = 2 + MAX_ARITY  # a word, its arity, its objects
ROLLOUTS, FACT = 19, 20
VALUES = FACT + FACT_SIZE
BLAME = VALUES + len(VARIABLES)
CHOSEN = BLAME + len(VARIABLES)
HEAD = CHOSEN + len(VARIABLES)

COUNT = -1  # in place of an open place
EDGE = -1  # in place of an arity: the fact is (word, EDGE, from, to, owner)
GATE = -2  # likewise: it is (word, GATE, whether it must hold, a table, its constants or -1)
EDGES_INTO, DISTANCES, GATES, OPEN_PLACES = range(4)  # the tables of a path word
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
        SPARE: objects + 4,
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
def scrambled(key: int) -> int:
    """A state's hash joins those of its facts by XOR, so these must show no pattern."""
    key = extended(key ^ (key >> 29), 0)
    return key ^ (key >> 32)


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
def enter(memory: Array, key: int, size: int) -> int:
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


@inlined
def fact_key(memory: Array) -> int:
    """The key of the fact at FACT, whose cell says if it is true."""
    return _key(memory, memory[FACT], (1 << memory[FACT + 1]) - 1, COUNT)


@kernel
def _count(memory: Array, word: int, places: int) -> int:
    return memory[find(memory, _key(memory, word, places, COUNT))]


@kernel
def _tally(memory: Array, word: int, change: int) -> None:
    """Add the objects at FACT to a word's facts, or with a `change` of -1 take them out."""
    arity = memory[FACT + 1]
    for places in range(1 << arity):
        cell = enter(memory, _key(memory, word, places, COUNT), 1)
        memory[cell] += change
        if memory[cell] == (change > 0):  # the first has come, or the last has gone
            for place in range(arity):
                if places >> place & 1:
                    row = enter(memory, _key(memory, word, places, place), memory[WIDTH])
                    item = memory[FACT + 2 + place]
                    memory[row + (item >> 6)] ^= 1 << (item & 63)


@inlined
def graph_key(word: int, table: int, first: int, second: int) -> int:
    """The key of a cell in one of the tables that a path word has in place of patterns."""
    return extended(extended(extended(0, table_in_kernel(word, 0, table)), first), second)


@inlined
def _add_gate(memory: Array, word: int) -> None:
    """A gate's cells hold the key of a row, and -1 if the row is of the places that it shuts."""
    key, number = extended(0, memory[FACT + 3]), 0
    for place in range(FACT + 4, FACT + FACT_SIZE):
        if memory[place] >= 0:
            key = extended(key, memory[place])
    while find(memory, graph_key(word, GATES, number, 0)) != memory[NOTHING]:
        number += 1
    cell = enter(memory, graph_key(word, GATES, number, 0), 2)
    memory[cell], memory[cell + 1] = key, memory[FACT + 2] - 1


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
            key = graph_key(word, EDGES_INTO, facts[number, 4], facts[number, 3])
            row, part = enter(memory, key, memory[WIDTH] + 2) + 2, origin >> 6
            memory[row + part] |= 1 << (origin & 63)
            # Two cells bound the words in use, from either end: a node has few neighbours.
            memory[row - 2] = max(memory[row - 2], memory[WIDTH] - part)
            memory[row - 1] = max(memory[row - 1], part + 1)
        elif arity == GATE:
            _add_gate(memory, word)
        elif not _count(memory, word, (1 << arity) - 1):
            _tally(memory, word, 1)


@kernel
def flip(memory: Array) -> None:
    """Make the fact at FACT true if it is false, and else false. What is wanted follows."""
    word, whole = memory[FACT], (1 << memory[FACT + 1]) - 1
    change = 1 - 2 * _count(memory, word, whole)
    _tally(memory, word, change)
    memory[STATE] ^= scrambled(fact_key(memory))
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
