"""Koza's operators on code arrays: typed growth, subtree crossover and subtree mutation."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Array, copy, inlined, kernel
from evoblocks.rules.grammar import Tables, subtree_end
from evoblocks.rules.packed import Packed, room_for, span, trimmed

LEAF_SHARE = 0.1  # of crossover points, as in ECJ's koza.params
GROWN_HEIGHT = 4  # ECJ grows to depth 5, counting the root
NO_ROOM = -1


class SubtreeVariation(NamedTuple):
    tables: Tables
    crossover: float
    mutation: float
    max_height: int
    max_nodes: int
    single_rule: bool = False
    insertion: float = 0.0  # share of mutations in which the old subtree is kept inside the new

    def mutating(self) -> "SubtreeVariation":
        return self._replace(crossover=0.0, mutation=1.0)

    def initial(self, count: int, rng: Array) -> Packed:
        population = room_for(count, count * min(self.max_nodes, 256))
        _grow_all(self, population, self._stack(), rng)
        return trimmed(population)

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        """One child for each row of `parents`, a mother and a father."""
        room = np.minimum(population.sizes[parents].sum(axis=1) + 256, self.max_nodes)
        children = room_for(len(parents), room.sum())
        _breed_all(self, population, parents, room, children, self._stack(), rng)
        return trimmed(children)

    def _stack(self) -> Array:
        return np.empty((self.max_nodes * self.tables.arguments.shape[1] + 1, 2), np.int64)


@kernel
def _grow_all(variation: SubtreeVariation, population: Packed, stack: Array, rng: Array) -> None:
    room = len(population.codes) // (len(population.starts) - 1)
    for index in range(len(population.starts) - 1):
        start, size = population.starts[index], NO_ROOM
        while size == NO_ROOM:
            out = population.codes[start : start + room]
            size = _grow(
                variation.tables, 0, min(GROWN_HEIGHT, variation.max_height), out, stack, rng
            )
        population.starts[index + 1] = start + size


@kernel
def _grow(tables: Tables, kind: int, height: int, out: Array, stack: Array, rng: Array) -> int:
    """Write a random tree of this type to `out`, and return its size or NO_ROOM."""
    stack[0, 0], stack[0, 1] = kind, height
    size, waiting = 0, 1
    while waiting:
        if size == len(out):
            return NO_ROOM
        waiting -= 1
        kind, height = stack[waiting, 0], stack[waiting, 1]
        producers = tables.producers[kind, : tables.producer_count[kind]]
        fitting = 0
        for code in producers:
            fitting += tables.height[code] <= max(height, tables.height[producers[0]])
        code = producers[below(rng, fitting)]
        out[size] = code
        size += 1
        for place in range(tables.arity[code] - 1, -1, -1):
            stack[waiting, 0], stack[waiting, 1] = tables.arguments[code, place], height - 1
            waiting += 1
    return size


@kernel
def _breed_all(
    variation: SubtreeVariation,
    population: Packed,
    parents: Array,
    room: Array,
    children: Packed,
    stack: Array,
    rng: Array,
) -> None:
    for index in range(len(parents)):
        mother = population.codes[span(population, parents[index, 0])]
        start = children.starts[index]
        child, size = children.codes[start : start + room[index]], NO_ROOM
        if happens(rng, variation.crossover):
            father = population.codes[span(population, parents[index, 1])]
            size = _cross(variation.tables, mother, father, child, rng)
        elif happens(rng, variation.mutation / (1 - variation.crossover)):
            inserts = variation.insertion > 0 and happens(rng, variation.insertion)
            size = _mutate(variation.tables, mother, child, inserts, stack, rng)
        if size == NO_ROOM or _height(child[:size], variation.tables, stack) > variation.max_height:
            size = copy(child, 0, mother, 0, len(mother))
        children.starts[index + 1] = start + size


@inlined
def _cross(tables: Tables, mother: Array, father: Array, child: Array, rng: Array) -> int:
    cut = _pick_point(tables, mother, rng)
    kind, graft = tables.returns[mother[cut]], -1
    for _ in range(32):
        point = _pick_point(tables, father, rng)
        if tables.returns[father[point]] == kind:
            graft = point
            break
    if graft < 0:
        return NO_ROOM
    cut_end = subtree_end(mother, cut, tables.arity)
    graft_end = subtree_end(father, graft, tables.arity)
    if len(mother) - (cut_end - cut) + (graft_end - graft) > len(child):
        return NO_ROOM
    size = copy(child, copy(child, 0, mother, 0, cut), father, graft, graft_end)
    return copy(child, size, mother, cut_end, len(mother))


@inlined
def _mutate(
    tables: Tables, mother: Array, child: Array, inserts: bool, stack: Array, rng: Array
) -> int:
    cut = _pick_point(tables, mother, rng)
    cut_end = subtree_end(mother, cut, tables.arity)
    gap = child[cut : len(child) - (len(mother) - cut_end)]
    grown = _grow(tables, tables.returns[mother[cut]], GROWN_HEIGHT, gap, stack, rng)
    if grown == NO_ROOM:
        return NO_ROOM
    if inserts:
        grown = _graft(tables, mother[cut:cut_end], gap, grown, stack[:, 0], rng)
    copy(child, 0, mother, 0, cut)
    return copy(child, cut + grown, mother, cut_end, len(mother))


@inlined
def _graft(tables: Tables, old: Array, new: Array, size: int, spare: Array, rng: Array) -> int:
    """Put `old` in the place of a random subtree of its type in new[:size], if it fits there."""
    place = places = 0
    for at in range(1, size):
        if tables.returns[new[at]] == tables.returns[old[0]]:
            places += 1
            place = at if below(rng, places) == 0 else place
    end = subtree_end(new, place, tables.arity)
    if not places or size - (end - place) + len(old) > len(new):
        return size
    rest = copy(spare, 0, new, end, size)
    return copy(new, copy(new, place, old, 0, len(old)), spare, 0, rest)


@inlined
def _pick_point(tables: Tables, codes: Array, rng: Array) -> int:
    leaf = len(codes) == 1 or happens(rng, LEAF_SHARE)
    while True:
        point = below(rng, len(codes))
        if (tables.arity[codes[point]] == 0) == leaf:
            return point


@inlined
def _height(codes: Array, tables: Tables, stack: Array) -> int:
    depths = stack[:, 0]
    depths[0] = highest = 0
    waiting = 1
    for code in codes:
        waiting -= 1
        depth = depths[waiting]
        highest = max(highest, depth)
        for place in range(tables.arguments.shape[1]):  # a fixed count spares a mispredicted branch
            depths[waiting + place] = depth + 1
        waiting += tables.arity[code]
    return highest
