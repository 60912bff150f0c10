"""A domain's training problems as a world, in which an action is a rule that has a binding."""

import random
from collections.abc import Callable
from typing import TypeVar

from evoblocks.core.kernel import Array
from evoblocks.planning.language.binder import bind, planned_rule, planned_rules
from evoblocks.planning.language.rollout import AT_GOAL
from evoblocks.planning.language.rules import LiftedRule
from evoblocks.planning.language.tables import STATE, WORK
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.learning.course import course_of
from evoblocks.planning.learning.training import Training
from evoblocks.search.outcome import FAILED, GOING, SOLVED

Answer = TypeVar("Answer")
MATCHING = 20_000  # work, after which a rule does not bid


class Position:
    """A case, and the steps that it has taken. Only one position of a case is in play at a time."""

    def __init__(self, case: TrainingCase, reward: float) -> None:
        self.case, self.reward, self.taken = case, reward, list[LiftedRule]()
        self.asked(lambda: case.follow(planned_rules(case.vocabulary, ()), 0))
        self.seen = {int(case.memory[STATE])}

    def asked(self, question: Callable[[], Answer]) -> Answer:
        """Asked again with more room if need be, since that must not steer the run."""
        answer, case = question(), self.case
        while case.full:
            case.enlarge()
            case.follow(planned_rules(case.vocabulary, ()), 0)
            for rule in self.taken:
                case.go_on(planned_rule(case.vocabulary, rule), 1, case.work)
            answer = answer if case.full else question()
        return answer

    def binds(self, code: Array) -> bool:
        """If so, the binding is the first step of the case's trace."""
        case = self.case
        case.memory[WORK] = MATCHING
        found = bind(case.memory, code, 0, case.trace[:1])
        return self.asked(lambda: case.full or self.binds(code)) if case.full else found > 0


class DomainWorld:
    """Size s is the problem of that rank. The one reward, for reaching its goal, grows with s."""

    def __init__(self, training: Training) -> None:
        self._training, self.largest_size = training, len(training.files)

    def case(self, size: int, rng: random.Random) -> TrainingCase:
        versions = self._training.versions
        return course_of(self._training.parcel)[(size - 1) * versions + rng.randrange(versions)]

    def draw(self, size: int, rng: random.Random) -> Position:
        return Position(self.case(size, rng), size + 4.0)

    def observe(self, state: Position) -> Position:
        return state

    def act(self, state: Position, action: LiftedRule) -> tuple[Position, float, int]:
        case, code = state.case, planned_rule(state.case.vocabulary, action)
        rollout = state.asked(lambda: case.go_on(code, 1, case.work))
        state.taken.append(action)
        if rollout.outcome == AT_GOAL:
            return state, state.reward, SOLVED
        state.seen.add(int(case.memory[STATE]))
        return state, 0.0, GOING if len(state.seen) > len(state.taken) else FAILED

    def limit(self, size: int) -> int:
        return course_of(self._training.parcel)[(size - 1) * self._training.versions].steps
