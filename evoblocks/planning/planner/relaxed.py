"""Plans in which no action undoes anything (Hoffmann and Nebel's FF).

They guide a search, and in training they grade a failure and suggest rules.
"""

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.planner.grounding import GroundProblem

LOST = 20  # the steps charged for a goal that is out of reach
UNREACHED = 1 << 30  # the cost of such a literal
COST, SUPPORTER, QUEUE, IS_GOAL = range(4)  # the rows of `of_literals`
# The rows of `of_actions`. An action of the relaxed plan has USED in place of its missing needs.
NEEDS, MISSING, POSSIBLE = range(3)
USED = -1


class Relaxation:
    """After `estimate`, each literal has a `cost`, and the action that is its `supporter` or -1."""

    def __init__(self, ground: GroundProblem) -> None:
        self.ground, self._possible = ground, 0
        self.of_literals = np.zeros((4, ground.literals), np.int32)
        self.of_literals[IS_GOAL, ground.goals] = 1
        self.of_actions = np.zeros((3, ground.actions), np.int32)
        needs = ground.literals + ground.actions
        self.of_actions[NEEDS] = np.diff(ground.graph[needs : needs + ground.actions + 1])
        self.cost, self.supporter = self.of_literals[:2]

    def estimate(self, state: Array) -> int:
        """The length of a relaxed plan from this state."""
        steps, lost, self._possible = relaxed_plan(
            state, self.ground.graph, self.of_literals, self.of_actions, False
        )
        return steps + LOST * lost

    def keep_relevant(self) -> None:
        """From now on, leave out the actions that bring about nothing that the goal can need."""
        needed = np.zeros(self.ground.literals, np.uint8)
        needed[self.ground.goals] = 1
        kept = np.zeros(self.ground.actions, np.uint8)
        _mark_relevant(self.ground.graph, needed, kept)
        self.of_actions[NEEDS, kept == 0] = UNREACHED

    def possible(self) -> Array:
        """The actions that could be taken in the state last estimated."""
        return self.of_actions[POSSIBLE, : self._possible]


@kernel
def _mark_relevant(graph: Array, needed: Array, kept: Array) -> None:
    gives, needs, changed = len(needed), len(needed) + len(kept), True
    while changed:
        changed = False
        for action in range(len(kept)):
            for effect in graph[graph[gives + action] : graph[gives + action + 1]]:
                if needed[effect] and not kept[action]:
                    kept[action], changed = 1, True
                    for literal in graph[graph[needs + action] : graph[needs + action + 1]]:
                        needed[literal] = 1


@inlined
def unmet_goals(state: Array, graph: Array, actions: int) -> int:
    goals, unmet = len(state) + 2 * actions, 0
    for literal in graph[graph[goals] : graph[goals + 1]]:
        unmet += state[literal] == 0
    return unmet


@kernel
def relaxed_plan(
    state: Array, graph: Array, of_literals: Array, of_actions: Array, one_goal: bool
) -> tuple[int, int, int]:
    """How many steps it has, how many goals are out of reach, and how many actions are possible.

    With `one_goal`, it is a plan for only the first of the unmet goals that comes within reach.
    """
    cost, supporter, queue = of_literals[COST], of_literals[SUPPORTER], of_literals[QUEUE]
    missing, gives, end, possible = of_actions[MISSING], len(state), 0, 0
    needs = gives + len(missing)
    for literal in range(len(state)):
        cost[literal], supporter[literal] = 0 if state[literal] else UNREACHED, -1
    for literal in range(len(state)):
        if graph[literal] < graph[literal + 1] and state[literal]:
            queue[end] = literal
            end += 1
    for action in range(len(missing)):
        missing[action] = of_actions[NEEDS, action]
    done, true, unmet = 0, end, unmet_goals(state, graph, len(missing))
    wanted = min(unmet, 1) if one_goal else unmet
    while done < end and (done < true or wanted > 0):
        literal = queue[done]
        done += 1
        for action in graph[graph[literal] : graph[literal + 1]]:
            missing[action] -= 1
            if missing[action]:
                continue
            price = 1
            for each in graph[graph[needs + action] : graph[needs + action + 1]]:
                price += cost[each]
            if price == 1:
                of_actions[POSSIBLE, possible] = action
                possible += 1
            price = min(price, UNREACHED - 1)
            for effect in graph[graph[gives + action] : graph[gives + action + 1]]:
                if price < cost[effect]:
                    if cost[effect] == UNREACHED:
                        queue[end] = effect
                        end += 1
                        wanted -= of_literals[IS_GOAL, effect]
                    cost[effect], supporter[effect] = price, action
    # Walk back from the goals, which are listed as if they were the needs of one more action.
    done, end, action = 0, 0, len(missing)
    while True:
        for literal in graph[graph[needs + action] : graph[needs + action + 1]]:
            if 0 < cost[literal] < UNREACHED and missing[supporter[literal]] != USED:
                missing[supporter[literal]], queue[end] = USED, supporter[literal]
                end += 1
        if done == end:
            return end, max(wanted, 0), possible
        action = queue[done]
        done += 1
