"""Every state of a very small problem, with its true distance from the goal.

A relaxed plan cannot see that a step uses something up. These distances can.
"""

import random

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.planner.grounding import GroundProblem
from evoblocks.planning.planner.relaxed import UNREACHED

MAX_STATES, MAX_EDGES, MAX_WORK = 1 << 15, 1 << 20, 2 * 10**7  # work is states times actions


class StateSpace:
    """A state is known by its hash, as in a scene. If it is not `whole`, nothing is known."""

    def __init__(self, ground: GroundProblem) -> None:
        room = min(MAX_STATES, MAX_WORK // (ground.actions + ground.literals))
        states = np.zeros((room + 1, ground.literals), np.uint8)
        states[0] = ground.start
        hashes, table = np.zeros(room + 1, np.int64), np.zeros(4 * MAX_STATES, np.int32)
        starts, edges = np.zeros(room + 2, np.int32), np.zeros((MAX_EDGES, 2), np.int32)
        count = _list(
            ground.graph, ground.actions, ground.marks, states, hashes, table, starts, edges
        )
        self.whole = count > 0
        self._starts, self._edges = starts[: count + 1].copy(), edges[: starts[count]].copy()
        self._distances = np.where(states[:count, ground.goals].all(axis=1), 0, UNREACHED)
        _measure(self._starts, self._edges, self._distances)
        self._numbers = dict(zip(hashes[:count].tolist(), range(count), strict=True))
        self.size = self._edges.nbytes + 100 * count  # bytes

    def distances(self, states: list[int]) -> Array:
        """UNREACHED for a dead end."""
        return self._distances[[self._numbers[state] for state in states]]

    def plan(self, state: int, chance: random.Random) -> list[int]:
        """The actions of one of the shortest plans from a state."""
        number, actions = self._numbers[state], []
        while 0 < (distance := self._distances[number]) < UNREACHED:
            edges = self._edges[self._starts[number] : self._starts[number + 1]]
            number, action = chance.choice(edges[self._distances[edges[:, 0]] < distance].tolist())
            actions.append(action)
        return actions


@inlined
def _all_hold(graph: Array, at: int, state: Array) -> bool:
    for literal in graph[graph[at] : graph[at + 1]]:
        if not state[literal]:
            return False
    return True


@kernel
def _list(
    graph: Array,
    actions: int,
    marks: Array,
    states: Array,
    hashes: Array,
    table: Array,
    starts: Array,
    edges: Array,
) -> int:
    """Fill in the states and, for each, the edges that leave it: their ends and their actions.

    Returns the number of states, or 0 if there is no room. The `table` finds a state by its hash.
    """
    needs, count, done, edge = states.shape[1] + actions, 1, 0, 0
    table[0] = 1
    while done < count:
        for action in range(actions):
            if not _all_hold(graph, needs + action, states[done]):
                continue
            if count == len(states) or edge == len(edges):
                return 0
            after, mark, effects = states[count], hashes[done], needs + actions + 1 + action
            for literal in range(len(after)):
                after[literal] = states[done, literal]
            for literal in graph[graph[effects] : graph[effects + 1]]:
                if not after[literal]:
                    after[literal], after[literal ^ 1] = 1, 0
                    mark ^= marks[literal >> 1]
            slot = mark & (len(table) - 1)
            while table[slot] and hashes[table[slot] - 1] != mark:
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                hashes[count] = mark
                count += 1
                table[slot] = count
            edges[edge, 0], edges[edge, 1] = table[slot] - 1, action
            edge += 1
        done += 1
        starts[done] = edge
    return count


@kernel
def _measure(starts: Array, edges: Array, distances: Array) -> None:
    """Lower each state's distance to one more than its best successor's, until none changes."""
    changed = True
    while changed:
        changed = False
        for state in range(len(distances) - 1, -1, -1):
            for edge in range(starts[state], starts[state + 1]):
                if distances[edges[edge, 0]] + 1 < distances[state]:
                    distances[state], changed = distances[edges[edge, 0]] + 1, True
