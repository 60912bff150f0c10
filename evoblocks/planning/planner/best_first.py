"""Greedy best-first search on the length of relaxed plans, as a kernel that can be resumed.

A state is estimated only when it is taken from a queue, where it waited under its parent's
estimate (Richter and Helmert, 2009). Three queues take turns. One has every action, one has those
of the parent's relaxed plan, and one has those that bring about a literal for the first time at so
low an estimate (Katz and others, 2017). A node keeps only the facts that it changed.

A *serial* search seeks one goal at a time: it ranks states by their unmet goals, and then by a
relaxed plan for the nearest one, which is far quicker to find. That plan cannot tell that another
goal has been put out of reach, so each state with a new fewest unmet goals is checked in full.
"""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.planner.relaxed import (
    MISSING,
    POSSIBLE,
    UNREACHED,
    USED,
    Relaxation,
    relaxed_plan,
    unmet_goals,
)

FOUND, EXHAUSTED, NO_ROOM, PAUSED, WANTS_POLICY = range(5)
# A node. Its ACTION is a ground one; or -k for k steps of the policy. Its changes end at LAST.
PARENT, DEPTH, ACTION, LAST, ESTIMATE = range(5)
EVERY, PREFERRED, NOVEL = QUEUES = range(3)
# The counters. STEPS is how far the policy may go, if there is one; ASKED is how far it should now.
NODES, CHANGES, HERE, HASH, LOWEST, WORK, STEPS, ASKED, SERIAL, SIZES = range(10)
TURNS = SIZES + len(QUEUES)
DEAD = -1  # in place of the estimate of a node from which no plan leads
A_GOAL = 1024  # what an unmet goal adds to a serial estimate
BOOST = 1000  # turns for the preferred queue, after each new lowest estimate


class Frontier(NamedTuple):
    counters: Array
    state: Array  # that of the node HERE
    reached: Array  # the state in which the policy ended
    lowest: Array  # for each literal, the lowest estimate at which an action could bring it about
    nodes: Array
    changes: Array
    seen: Array  # a hash table of states
    heaps: Array  # [queue, place]: a priority with the parent, and an action
    graph: Array
    marks: Array
    of_literals: Array
    of_actions: Array


def new_frontier(relaxation: Relaxation, size: int, policy_steps: int, serial: bool) -> Frontier:
    """A search of about `size` bytes at most. The system lends memory only once it is written."""
    ground, counters = relaxation.ground, np.zeros(TURNS + len(QUEUES), np.int64)
    slots = 1 << min(max(size // 100, 16).bit_length() - 1, 27)
    counters[[LOWEST, STEPS, SERIAL]] = UNREACHED, policy_steps, serial
    return Frontier(
        counters,
        ground.start.copy(),
        ground.start.copy(),
        np.full(ground.literals, UNREACHED, np.int32),
        np.zeros((slots // 2, ESTIMATE + 1), np.int32),
        np.zeros(min(size // 32, 1 << 30) + ground.literals, np.int32),
        np.zeros(slots, np.int64),
        np.zeros((len(QUEUES), size // 72 + 2, 2), np.int64),
        ground.graph,
        ground.marks,
        relaxation.of_literals,
        relaxation.of_actions,
    )


@kernel
def _push(frontier: Frontier, queue: int, priority: int, action: int) -> None:
    """Queue an action of the node HERE. Among equals, the older parent goes first."""
    heap, counters = frontier.heaps[queue], frontier.counters
    key, place = priority << 32 | counters[HERE], counters[SIZES + queue]
    counters[SIZES + queue] += 1
    while place and heap[(place - 1) >> 1, 0] > key:
        above = (place - 1) >> 1
        heap[place, 0], heap[place, 1], place = heap[above, 0], heap[above, 1], above
    heap[place, 0], heap[place, 1] = key, action


@inlined
def _pop(frontier: Frontier, queue: int) -> tuple[int, int]:
    """The first parent in a queue, and its action."""
    heap, size = frontier.heaps[queue], frontier.counters[SIZES + queue] - 1
    frontier.counters[SIZES + queue] = size
    parent, action, place = heap[0, 0] & 0xFFFFFFFF, heap[0, 1], 0
    while 2 * place + 1 < size:
        below = 2 * place + 1
        if below + 1 < size and heap[below + 1, 0] < heap[below, 0]:
            below += 1
        if heap[below, 0] >= heap[size, 0]:
            break
        heap[place, 0], heap[place, 1], place = heap[below, 0], heap[below, 1], below
    heap[place, 0], heap[place, 1] = heap[size, 0], heap[size, 1]
    return parent, action


@inlined
def _toggle(frontier: Frontier, fact: int) -> None:
    frontier.state[2 * fact] ^= 1
    frontier.state[2 * fact + 1] ^= 1
    frontier.counters[HASH] ^= frontier.marks[fact]


@kernel
def visit(frontier: Frontier, node: int) -> None:
    """Go to a node, by the changes on the way through the ancestor that it shares with HERE."""
    nodes, one, other = frontier.nodes, frontier.counters[HERE], node
    while one != other:
        if nodes[one, DEPTH] < nodes[other, DEPTH]:
            one, other = other, one
        for fact in frontier.changes[nodes[one - 1, LAST] : nodes[one, LAST]]:
            _toggle(frontier, fact)
        frontier.counters[WORK] += 10
        one = np.int64(nodes[one, PARENT])
    frontier.counters[HERE] = node


@inlined
def _change(frontier: Frontier, fact: int) -> None:
    _toggle(frontier, fact)
    frontier.changes[frontier.counters[CHANGES]] = fact
    frontier.counters[CHANGES] += 1


@inlined
def _is_new(frontier: Frontier) -> bool:
    """Note the present state, and say whether it had not been seen."""
    seen, mark = frontier.seen, frontier.counters[HASH] | 1
    slot = (mark >> 8) & (len(seen) - 1)
    while seen[slot] and seen[slot] != mark:
        slot = (slot + 1) & (len(seen) - 1)
    new, seen[slot] = seen[slot] == 0, mark
    return new


@inlined
def _take(frontier: Frontier, action: int) -> bool:
    """Go on from HERE to a new node; or stay, if the state that follows has been seen."""
    counters, graph, nodes = frontier.counters, frontier.graph, frontier.nodes
    first = counters[CHANGES]
    if action < 0:
        for fact in range(len(frontier.marks)):
            if frontier.state[2 * fact] != frontier.reached[2 * fact]:
                _change(frontier, fact)
    elif counters[NODES]:
        effects = len(frontier.state) + 2 * frontier.of_actions.shape[1] + 1 + action
        for literal in graph[graph[effects] : graph[effects + 1]]:
            if not frontier.state[literal]:
                _change(frontier, literal >> 1)
    if not _is_new(frontier):
        for fact in frontier.changes[first : counters[CHANGES]]:
            _toggle(frontier, fact)
        counters[CHANGES] = first
        return False
    node, parent = counters[NODES], counters[HERE]
    nodes[node, PARENT], nodes[node, DEPTH] = parent, nodes[parent, DEPTH] + 1
    nodes[node, ACTION], nodes[node, LAST] = action, counters[CHANGES]
    counters[NODES], counters[HERE] = node + 1, node
    return True


@inlined
def _queue_actions(frontier: Frontier, estimate: int, possible: int) -> None:
    graph, gives = frontier.graph, len(frontier.state)
    if frontier.counters[STEPS]:
        _push(frontier, PREFERRED, 2 * estimate - 1, -frontier.counters[STEPS])
    for action in frontier.of_actions[POSSIBLE, :possible]:
        _push(frontier, EVERY, 2 * estimate, action)
        if frontier.of_actions[MISSING, action] == USED:
            _push(frontier, PREFERRED, 2 * estimate, action)
        novel = False
        for literal in graph[graph[gives + action] : graph[gives + action + 1]]:
            if not frontier.state[literal] and estimate < frontier.lowest[literal]:
                frontier.lowest[literal], novel = estimate, True
        if novel:
            _push(frontier, NOVEL, 2 * estimate, action)


@inlined
def _next_queue(counters: Array) -> int:
    best = EVERY
    for queue in range(PREFERRED, NOVEL + 1):
        if counters[SIZES + queue] and counters[TURNS + queue] <= counters[TURNS + best]:
            best = queue
    counters[TURNS + best] += 1
    return best


@kernel
def _relaxed(frontier: Frontier, one_goal: bool) -> tuple[int, int, int]:
    size = len(frontier.state) + frontier.of_actions.shape[1]
    found = relaxed_plan(
        frontier.state, frontier.graph, frontier.of_literals, frontier.of_actions, one_goal
    )
    frontier.counters[WORK] += (size >> 2 if one_goal else size) + 10 * found[2]
    return found


@inlined
def _bury(frontier: Frontier) -> None:
    """HERE is a dead end. Find its first ancestor that is one, and mark all that come from that."""
    nodes, dead, living = frontier.nodes, frontier.counters[HERE], 0  # the last is a depth
    while nodes[dead, DEPTH] > living + 1:
        middle, node = (nodes[dead, DEPTH] + living) // 2, dead
        while nodes[node, DEPTH] > middle:
            node = np.int64(nodes[node, PARENT])
        visit(frontier, node)
        if _relaxed(frontier, False)[1]:
            dead = node
        else:
            living = middle
    nodes[dead, ESTIMATE] = DEAD
    for node in range(dead + 1, frontier.counters[NODES]):
        if nodes[nodes[node, PARENT], ESTIMATE] == DEAD:
            nodes[node, ESTIMATE] = DEAD


@kernel
def explore(frontier: Frontier, until: int) -> int:
    """Search until the WORK has come to this, and say why it stopped. A goal that is FOUND is HERE.

    After WANTS_POLICY, the caller follows the policy from HERE for up to ASKED steps, sets ASKED
    to the steps taken, and puts the state that they led to in `reached`.
    """
    counters, nodes, heaps = frontier.counters, frontier.nodes, frontier.heaps
    while counters[ASKED] or counters[WORK] < until:
        action, counters[ASKED] = -counters[ASKED], 0
        if counters[NODES] and not action:
            if not counters[SIZES + EVERY]:
                return EXHAUSTED
            parent, action = _pop(frontier, _next_queue(counters))
            if nodes[parent, ESTIMATE] == DEAD:
                continue
            visit(frontier, parent)
            if action < 0:
                counters[ASKED] = -action
                return WANTS_POLICY
        room = len(frontier.changes) - counters[CHANGES]
        if counters[NODES] == len(nodes) or room < 2 * len(frontier.marks):
            return NO_ROOM
        counters[WORK] += 30
        parent = counters[HERE]
        if not _take(frontier, action):
            continue
        unmet = unmet_goals(frontier.state, frontier.graph, frontier.of_actions.shape[1])
        if not unmet:
            return FOUND
        if counters[SERIAL] and unmet < counters[LOWEST] // A_GOAL and _relaxed(frontier, False)[1]:
            _bury(frontier)
            continue
        estimate, lost, possible = _relaxed(frontier, counters[SERIAL] > 0)
        if counters[SERIAL]:
            estimate = min(A_GOAL * unmet + min(estimate, A_GOAL - 1), UNREACHED - 1)
        for queue in range(len(heaps)):
            if counters[SIZES + queue] + possible + 2 > heaps.shape[1]:
                return NO_ROOM
        node = counters[HERE]
        nodes[node, ESTIMATE] = estimate
        if action < -1 and (lost or estimate >= nodes[parent, ESTIMATE]):
            counters[HERE] = parent  # the policy made no progress, but perhaps it did at first
            _push(frontier, PREFERRED, 2 * nodes[parent, ESTIMATE] - 1, -(-action // 2))
            counters[HERE] = node
        if not lost:
            if estimate < counters[LOWEST]:
                counters[LOWEST] = estimate
                counters[TURNS + PREFERRED] -= BOOST
            _queue_actions(frontier, estimate, possible)
    return PAUSED
