"""A training problem, with its objects in one order: what rules are graded on and drawn from."""

import collections
import functools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.kernel import Array
from evoblocks.planning.language.binder import BEFORE
from evoblocks.planning.language.rollout import AT_GOAL, TOO_SLOW
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.scene import Rollout, Scene
from evoblocks.planning.language.solving import scene_for, steps_in
from evoblocks.planning.language.tables import STATE, UNMET, WORK
from evoblocks.planning.language.words import Kind, Vocabulary
from evoblocks.planning.pddl.model import Atom, Problem
from evoblocks.planning.pddl.plan import cost_of
from evoblocks.planning.planner.grounding import GroundProblem
from evoblocks.planning.planner.relaxed import Relaxation
from evoblocks.planning.planner.solvable import has_plan
from evoblocks.planning.planner.state_space import StateSpace

UNSOLVED = 100_000  # more than any plan that training allows
REMEMBERED = 20_000  # estimates
MANY_ACTIONS = 200_000  # past which a relaxed plan is too slow to find for every failure
COST_STEPS = 16  # where actions have costs, an error counts a usual one as so many
FREE_STEP = 0.01  # of a usual cost, which is added to every step, so that free ones are not wasted
_OF_A_PREDICATE = (Kind.GOAL, Kind.WANTED, Kind.GOAL_NOT, Kind.UNWANTED, Kind.PLACED)


class Grade(NamedTuple):
    """Two errors, which tell the plan's cost if there is one; and what else a rollout left."""

    distance: int
    unmet: int
    rollout: Rollout
    end: int

    @property
    def solved(self) -> bool:
        return self.distance < UNSOLVED


class TrainingCase(Scene):
    def __init__(
        self, vocabulary: Vocabulary, problem: Problem, words: Sequence[int], names: Sequence[str]
    ) -> None:
        size = len(names) + len(problem.goal)
        super().__init__(vocabulary, problem, words, 50 + 12 * size, names)
        self.words, self.work = words, self.steps * (500 + 20 * size)
        self._estimates: dict[int, int] = {}
        self.relaxed: tuple[int, int] | None = None  # the state last relaxed, and its estimate
        self._price = functools.cache(functools.partial(cost_of, problem))

    @functools.cached_property
    def relaxation(self) -> Relaxation:
        return Relaxation(GroundProblem(self))

    @functools.cached_property
    def space(self) -> StateSpace:
        return StateSpace(self.relaxation.ground)

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        ground = self.relaxation.ground.size if "relaxation" in vars(self) else 0
        return self.memory.nbytes + ground + (self.space.size if "space" in vars(self) else 0)

    def follow(self, code: Array, steps: int = UNSOLVED) -> Rollout:
        return self.run(code, steps, self.work)

    @property
    def work_done(self) -> int:
        """By the last rollout."""
        return self.work - int(self.memory[WORK])

    def relax(self) -> int:
        """Have the relaxation hold a plan from the present state, and return its length."""
        if self.relaxed is None or self.relaxed[0] != self.memory[STATE] or self.full:
            steps = self.relaxation.estimate(self.relaxation.ground.state_in(self.memory))
            self.relaxed = None if self.full else (int(self.memory[STATE]), steps)
            return steps
        return self.relaxed[1]

    def estimate(self) -> int:
        """How far the present state is from the goal. A very large case just counts its goals."""
        if self.relaxation.ground.actions > MANY_ACTIONS:
            return int(self.memory[UNMET])
        if (state := int(self.memory[STATE])) not in self._estimates:
            if len(self._estimates) > REMEMBERED:
                self._estimates.clear()
            self._estimates[state] = self.relax()
        return self._estimates[state]

    def has_plan(self, guide: Rules = ()) -> bool | None:
        """What a short search finds, or None if it cannot tell."""
        return has_plan(scene_for(self.vocabulary, self.problem, guide, self.names), guide)

    @functools.cached_property
    def _usual_cost(self) -> float:
        costs = [term for each in self.problem.domain.actions.values() for term in each.costs]
        amounts = [*self.problem.values.values(), *(c for c in costs if not isinstance(c, tuple))]
        return statistics.geometric_mean([each for each in amounts if each > 0] or [1])

    def cost(self, steps: Sequence[Atom]) -> float:
        """Of these steps, in a unit that is about the cost of one."""
        return sum(map(self._price, steps)) / self._usual_cost + FREE_STEP * len(steps)

    def cost_of_rollout(self, rules: Rules, steps: int) -> float:
        """Likewise for the last rollout, which was of these rules."""
        return self.cost(steps_in(self, rules, steps)) if self.problem.domain.has_costs else steps

    def grade(self, rules: Rules, code: Array) -> Grade:
        rollout = self.follow(code)
        end = int(self.trace[rollout.steps, BEFORE])
        if rollout.outcome == AT_GOAL:
            scale = COST_STEPS if self.problem.domain.has_costs else 1
            error = round(min(scale * self.cost_of_rollout(rules, rollout.steps), UNSOLVED - 1))
            return Grade(error, error, rollout, end)
        if rollout.outcome == TOO_SLOW:
            return Grade(2 * UNSOLVED, 2 * UNSOLVED, rollout, end)
        nearest = rollout.fewest_unmet
        if self.space.whole:
            states = self.trace[: rollout.steps + 1, BEFORE].tolist()
            nearest = min(int(self.space.distances(states).min()), UNSOLVED - 1)
        return Grade(UNSOLVED + self.estimate(), UNSOLVED + nearest, rollout, end)

    @functools.cached_property
    def sorts(self) -> dict[tuple[int, int], set[int]]:
        """The objects that can stand at each place of each word. They serve as types."""
        sorts = collections.defaultdict(set)
        for word, arity, *fact in self.relaxation.ground.facts.tolist():
            for place, item in enumerate(fact[:arity]):
                sorts[word, place].add(item)
        for word, (_, kind, arity, source) in enumerate(self.vocabulary.words):
            if kind in _OF_A_PREDICATE:
                for place in range(arity):
                    sorts[word, place] = sorts[self.vocabulary.predicates[source], place]
            elif self.vocabulary.words[word].is_path:
                nodes = {item for edge in self.facts[word] for item in edge[:2]}
                sorts.update({(word, place): nodes for place in range(arity)})
                if (kind, arity) == (Kind.REACH, 3):
                    sorts[word, 2] = {owner for *_, owner in self.facts[word]}
            else:
                for fact in self.facts[word]:
                    for place, item in enumerate(fact):
                        sorts[word, place].add(item)
        return sorts
