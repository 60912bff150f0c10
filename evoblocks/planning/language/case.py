"""A training problem, with its objects in one order: what rules are graded on and drawn from."""

import collections
import functools
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.kernel import Array
from evoblocks.planning.language.binder import BEFORE
from evoblocks.planning.language.relaxed import Relaxation
from evoblocks.planning.language.rollout import AT_GOAL, TOO_SLOW
from evoblocks.planning.language.scene import Rollout, Scene
from evoblocks.planning.language.tables import STATE, WORK
from evoblocks.planning.language.words import Kind, Vocabulary
from evoblocks.planning.pddl.model import Problem

UNSOLVED = 100_000  # more than any plan that training allows
REMEMBERED = 20_000  # estimates
_OF_A_PREDICATE = (Kind.GOAL, Kind.WANTED, Kind.GOAL_NOT, Kind.UNWANTED, Kind.PLACED)


class Grade(NamedTuple):
    """Two errors, which are the plan's length if there is one; and what else a rollout left."""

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

    @functools.cached_property
    def relaxation(self) -> Relaxation:
        return Relaxation(self)

    def follow(self, code: Array, steps: int = UNSOLVED) -> Rollout:
        return self.run(code, steps, self.work)

    @property
    def work_done(self) -> int:
        """By the last rollout."""
        return self.work - int(self.memory[WORK])

    def estimate(self) -> int:
        """How far the present state is from the goal."""
        if (state := int(self.memory[STATE])) not in self._estimates:
            if len(self._estimates) > REMEMBERED:
                self._estimates.clear()
            self._estimates[state] = self.relaxation.estimate(self.memory)
        return self._estimates[state]

    def grade(self, code: Array) -> Grade:
        rollout = self.follow(code)
        end = int(self.trace[rollout.steps, BEFORE])
        if rollout.outcome == AT_GOAL:
            return Grade(rollout.steps, rollout.steps, rollout, end)
        if rollout.outcome == TOO_SLOW:
            return Grade(2 * UNSOLVED, 2 * UNSOLVED, rollout, end)
        return Grade(UNSOLVED + self.estimate(), UNSOLVED + rollout.fewest_unmet, rollout, end)

    @functools.cached_property
    def sorts(self) -> dict[tuple[int, int], set[int]]:
        """The objects that can stand at each place of each word. They serve as types."""
        sorts = collections.defaultdict(set)
        for word, _, fact in self.relaxation.literals:
            for place, item in enumerate(fact):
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
