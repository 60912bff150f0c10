"""The work that is spread: each task is a pure function of what it carries."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.deadline import heed_deadline
from evoblocks.planning.language.binder import planned_rules
from evoblocks.planning.language.case import UNSOLVED
from evoblocks.planning.language.edits import aimed_edit, blind_edit
from evoblocks.planning.language.rollout import AT_GOAL
from evoblocks.planning.language.rules import Rules, size_of
from evoblocks.planning.learning.course import Course, course_of

BLIND_SHARE = 0.3
TAX = 0.002  # a rule or a test must save this share of the steps
WORK_IN_A_STEP = 3000  # so much matching counts as one step


class Graded(NamedTuple):
    rules: Rules
    errors: list[int]  # two for each case


class Brood(NamedTuple):
    parcel: bytes
    cases: list[int]
    parents: list[tuple[Graded, Rules]]  # each with a mate
    polishing: bool
    seed: int


class Score(NamedTuple):
    failed: list[int]
    cost: float

    def beats(self, other: "Score") -> bool:
        return (len(self.failed), self.cost) < (len(other.failed), other.cost)


def graded(course: Course, rules: Rules, cases: Sequence[int], trim: bool = False) -> Graded:
    """With `trim`, the rules that never fire are left out."""
    code, fired = planned_rules(course.vocabulary, rules), 0
    errors: list[int] = []
    for number in cases:
        grade = course[number].grade(code)
        errors += grade[:2]
        fired |= grade.rollout.fired
    if trim:
        rules = tuple(rule for number, rule in enumerate(rules) if fired >> number & 1)
    return Graded(rules, errors)


def breed(brood: Brood) -> list[Graded]:
    """A child of each parent, where an edit was found."""
    course, chance, children = course_of(brood.parcel), random.Random(brood.seed), []
    for parent, mate in brood.parents:
        heed_deadline()
        if (rules := _child(course, brood, parent, mate, chance)) != parent.rules:
            children.append(graded(course, rules, brood.cases, trim=not brood.polishing))
    return children


def _child(
    course: Course, brood: Brood, parent: Graded, mate: Rules, chance: random.Random
) -> Rules:
    rules, errors = parent
    if rules and chance.random() < BLIND_SHARE:
        return blind_edit(rules, mate, course.vocabulary, chance)
    failed = [
        case for case, error in zip(brood.cases, errors[::2], strict=True) if error >= UNSOLVED
    ]
    case = course[chance.choice(failed or brood.cases)]
    while edit := aimed_edit(rules, case, chance, 0.1 if brood.polishing else 0.4):
        rules, grade = edit
        if grade.solved or chance.random() < 0.5:
            break
    return rules


def score(task: tuple[bytes, Rules, Sequence[int], int]) -> Score:
    """How the rules do on these cases. It stops once more than so many have failed."""
    parcel, rules, cases, most = task
    course, failed, steps = course_of(parcel), [], 0.0
    code = planned_rules(course.vocabulary, rules)
    for number in cases:
        heed_deadline()
        rollout = course[number].follow(code)
        if rollout.outcome == AT_GOAL:
            steps += rollout.steps + course[number].work_done / WORK_IN_A_STEP
        else:
            failed.append(number)
            if len(failed) > most:
                break
    return Score(failed, (steps + 1) * (1 + TAX * size_of(rules)))
