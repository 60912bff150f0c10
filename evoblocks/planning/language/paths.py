"""Distances in the graph of a path word. Each list of them is found when first asked for."""

from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.planning.language.tables import (
    DISTANCES,
    EDGES_INTO,
    EVERYTHING,
    FAR,
    FULL,
    GATES,
    NOTHING,
    OBJECTS,
    OPEN_PLACES,
    QUEUE,
    ROLLOUTS,
    STATE,
    WIDTH,
    WORK,
    enter,
    extended,
    find,
    graph_key,
    scrambled,
)


@kernel
def _open_places(memory: Array, word: int) -> int:
    """Where the places that pass the word's gates now are, as a bit set.

    The two cells before it hold the state that it was found for, and its hash.
    """
    width = memory[WIDTH]
    places = enter(memory, graph_key(word, OPEN_PLACES, 0, 0), width + 2) + 2
    if memory[places - 1] and memory[places - 2] == memory[STATE]:
        return places
    for part in range(width):
        memory[places + part] = memory[memory[EVERYTHING] + part]
    number, mark = 0, 0
    while True:
        gate = find(memory, graph_key(word, GATES, number, 0))
        if gate == memory[NOTHING]:
            break
        row, number = find(memory, memory[gate]), number + 1
        for part in range(width):
            memory[places + part] &= memory[row + part] ^ memory[gate + 1]
    for part in range(width):
        mark = scrambled(extended(mark, memory[places + part]))
    memory[places - 2], memory[places - 1] = memory[STATE], mark | 1
    return places


@inlined
def _spread(memory: Array, word: int, owner: int, target: int, start: int, places: int) -> int:
    """List the distances at `start`, by a search back from the target through these places.

    Returns how many objects have a way to it.
    """
    for item in range(memory[OBJECTS]):
        memory[start + item] = FAR
    queue = memory[QUEUE]
    memory[start + target], memory[queue], end = 0, target, queue + 1
    while queue < end:
        near = memory[queue]
        queue += 1
        if not memory[places + (near >> 6)] >> (near & 63) & 1:
            continue
        row = find(memory, graph_key(word, EDGES_INTO, owner, near)) + 2
        for part in range(memory[WIDTH] - memory[row - 2], memory[row - 1]):
            bits = memory[row + part]
            while bits:
                item = 64 * part + lowest_bit(bits)
                bits &= bits - 1
                if memory[start + item] == FAR:
                    memory[start + item], memory[end] = memory[start + near] + 1, item
                    end += 1
    return end - memory[QUEUE]


@kernel
def distances(memory: Array, word: int, owner: int, target: int, gated: int) -> int:
    """Where each object's distance to the target is listed.

    The cell before the list tells which places were open, so it is renewed only when they change.
    That counts as work. So that the work does not depend on earlier rollouts, each starts anew.
    """
    places, mark = memory[EVERYTHING], 1
    if gated:
        places = _open_places(memory, word)
        mark = memory[places - 1] + 2 * memory[ROLLOUTS]
    key = graph_key(word, DISTANCES, owner, target)
    start = find(memory, key) + 1
    if memory[start - 1] != mark:
        start = enter(memory, key, memory[OBJECTS] + 1) + 1
        if not memory[FULL]:
            memory[start - 1] = mark
            reached = _spread(memory, word, owner, target, start, places)
            memory[WORK] -= gated * (2 * reached + 4 * memory[WIDTH])
    return start
