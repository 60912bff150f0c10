"""Search for a plan, with a policy as a guide or with none."""

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.planning.language import tables
from evoblocks.planning.language.binder import planned_rules
from evoblocks.planning.language.rollout import RECENT
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.scene import Scene
from evoblocks.planning.language.solving import steps_in
from evoblocks.planning.pddl.model import Atom
from evoblocks.planning.planner import best_first
from evoblocks.planning.planner.best_first import (
    ACTION,
    ASKED,
    HERE,
    LOWEST,
    NO_ROOM,
    PARENT,
    PAUSED,
    WANTS_POLICY,
    WORK,
    explore,
    new_frontier,
    visit,
)
from evoblocks.planning.planner.grounding import read_state, write_state
from evoblocks.planning.planner.relaxed import Relaxation

# Work is counted in the ground actions and literals that an estimate goes over.
TURN = 2_000_000
ROLLOUT_WORK = 20_000_000  # of the binder, for one run of the policy
RAREST_TURN = 8  # a search that gains nothing comes to wait so many times as long for a turn


class PlanSearch:
    """One search, of at most `size` bytes. With `rules`, each state also tries following them."""

    def __init__(
        self,
        scene: Scene,
        relaxation: Relaxation,
        size: int,
        rules: Rules = (),
        serial: bool = False,
    ) -> None:
        self._scene, self._ground, self._rules = scene, relaxation.ground, rules
        self._code = planned_rules(scene.vocabulary, rules, large=True)
        self._frontier = new_frontier(
            relaxation, size, min(scene.steps, RECENT) if rules else 0, serial
        )
        self.counters = self._frontier.counters

    def go_on(self, work: int) -> int:
        """Search for about so much more work. The result is one of those of `explore`."""
        until = int(self.counters[WORK]) + work
        while (outcome := explore(self._frontier, until)) == WANTS_POLICY:
            self.counters[ASKED] = self._follow(int(self.counters[ASKED]))
            read_state(self._scene.memory, self._ground.facts, self._frontier.reached)
            matching = ROLLOUT_WORK - int(self._scene.memory[tables.WORK])
            self.counters[WORK] += 3 * matching + 4 * self._ground.literals + 20_000
            heed_deadline()
        return outcome

    def _follow(self, steps: int) -> int:
        """Follow the policy from the search's present state, and return how many steps it took."""
        scene = self._scene
        while True:
            write_state(scene.memory, self._ground.facts, self._frontier.state)
            scene.forget()
            taken = 0 if scene.full else scene.go_on(self._code, steps, ROLLOUT_WORK).steps
            if not scene.full:
                return taken
            scene.enlarge()

    def plan(self) -> list[Atom]:
        """The steps to the node that the search is at."""
        nodes, path, steps = self._frontier.nodes, [int(self.counters[HERE])], list[Atom]()
        while path[-1]:
            path.append(int(nodes[path[-1], PARENT]))
        for node in reversed(path[:-1]):
            if (action := int(nodes[node, ACTION])) < 0:
                visit(self._frontier, int(nodes[node, PARENT]))
                steps += steps_in(self._scene, self._rules, self._follow(-action))
            else:
                schema, objects, _ = self._ground.action(action)
                name = self._ground.vocabulary.schemas[schema].name
                steps.append((name, *(self._ground.names[each] for each in objects)))
        return steps


def search(
    scene: Scene, relaxation: Relaxation, rules: Rules, size: int, most_work: float = np.inf
) -> tuple[int, list[Atom]]:
    """Search until a plan is FOUND, none is left to find, or the work or `size` bytes are used up.

    Up to three searches take turns: the guided one, a plain one in case the policy leads astray,
    and a serial one where there are several goals.
    """
    kinds = dict.fromkeys([(rules, False), ((), False), ((), len(relaxation.ground.goals) > 1)])
    rivals = [PlanSearch(scene, relaxation, size // len(kinds), *kind) for kind in kinds]
    waits, clocks = np.ones(len(rivals)), np.zeros(len(rivals))
    while np.isfinite(clocks.min()) and sum(each.counters[WORK] for each in rivals) < most_work:
        heed_deadline()
        rival = rivals[turn := int(clocks.argmin())]
        lowest, work = rival.counters[[LOWEST, WORK]]
        outcome = rival.go_on(TURN)
        if outcome not in (PAUSED, NO_ROOM):
            return outcome, rival.plan() if outcome == best_first.FOUND else []
        gained = rival.counters[LOWEST] < lowest
        waits[turn] = 1 if gained else min(waits[turn] * 1.05, RAREST_TURN)
        clocks[turn] += (
            np.inf if outcome == NO_ROOM else waits[turn] * (rival.counters[WORK] - work)
        )
    return NO_ROOM, []
