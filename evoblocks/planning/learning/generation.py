"""The state of the lexicase search, and what a better policy or an exam changes in it."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import stored, upgrades
from evoblocks.planning.language.binder import planned_rules
from evoblocks.planning.language.rollout import AT_GOAL
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.learning.course import course_of
from evoblocks.planning.learning.grading import Score
from evoblocks.planning.learning.training import NEVER, Training
from evoblocks.planning.planner.grounding import TooManyActions, refuse_too_many_actions
from evoblocks.rules.grammar import CODE
from evoblocks.rules.operators import NULL
from evoblocks.rules.packed import Packed

OWN_FAILURE = 10**6  # to fail a case of the user's own is worse than to fail any that exams added


@stored("DomainGeneration", growing="cases best extra graduate")
class DomainGeneration(NamedTuple):
    rng: Array
    population: Packed  # the parents of the next generation
    cases: Array
    best: Array
    files: int  # a hash of the domain and the problems
    best_failures: int = NEVER
    best_cost: float = 0.0
    number: int = 0
    effort: int = 0
    reviewed: int = 0  # the generation of the last review
    fewest_failures: int = NEVER  # since the population started
    gained: int = 0  # the generation in which that last fell
    solved: bool = False  # the best policy solves every case, and it or a forebear passed an exam
    extra: Array = np.zeros(0, np.int64)  # the cases that exams have added
    exams: int = 0  # that are used up
    graduate: Array = np.array([NULL], CODE)  # the last policy that passed one
    polished: int = 0  # generations
    passed: bool = False  # the best policy has passed the last exam, which ends the run


@upgrades("DomainGeneration")
def _of_format_2(fields: dict[str, Any]) -> DomainGeneration:
    """It held the trees end to end, with errors that are now found again."""
    codes = fields["population"]
    population = Packed(codes, np.append(0, np.flatnonzero(codes == NULL) + 1))
    kept = {name: fields[name] for name in fields.keys() & DomainGeneration._fields}
    state = DomainGeneration(**kept)._replace(population=population, graduate=kept["best"])
    polished = state.number - state.gained if state.solved else 0
    return state._replace(polished=polished, best_failures=state.best_failures and NEVER)


def with_best(
    state: DomainGeneration, training: Training, rules: Rules, score: Score
) -> DomainGeneration:
    """The rules become the best if their score on all the cases is better."""
    failures = sum(OWN_FAILURE if case in training.all else 1 for case in score.failed)
    if (failures, score.cost) >= (state.best_failures, state.best_cost):
        return state
    best = encode(rules, training.vocabulary)
    return state._replace(best=best, best_failures=failures, best_cost=score.cost)


def unsolved(state: DomainGeneration) -> DomainGeneration:
    return state._replace(solved=False, passed=False, best_failures=NEVER, fewest_failures=NEVER)


def graduated(
    state: DomainGeneration, training: Training, rules: Rules, solved: list[int]
) -> DomainGeneration:
    """The rules have passed an exam. Its made problems become cases, which polishing must not lose.

    Those that are too large or too long to train on are left out.
    """
    course, extra = course_of(training.parcel), state.extra.tolist()
    code = planned_rules(training.vocabulary, rules)
    for number in solved:
        if number not in course.held_out and course[number].follow(code).outcome == AT_GOAL:
            with contextlib.suppress(TooManyActions):
                refuse_too_many_actions(training.vocabulary, course[number].problem)
                extra.append(number)
    state = state._replace(graduate=encode(rules, training.vocabulary), exams=state.exams + 1)
    state = state._replace(extra=np.array(extra, np.int64), best_failures=NEVER, solved=True)
    return with_best(state, training, *training.pruned(rules, extra))


def sent_back(
    state: DomainGeneration,
    training: Training,
    rules: Rules,
    failed: list[int],
    rivals: Iterable[Array],
    map_: Map,
) -> tuple[DomainGeneration, Score]:
    """The problems on which the rules failed an exam become cases, so the best is chosen anew."""
    extra = [*state.extra.tolist(), *failed]
    state = unsolved(state._replace(extra=np.array(extra, np.int64), exams=state.exams + 1))
    others = [decode(each, training.vocabulary) for each in (state.best, state.graduate, *rivals)]
    for each in [*dict.fromkeys(each for each in others if each and each != rules), rules]:
        state = with_best(state, training, each, score := training.score(each, extra, map_))
    return state, score
