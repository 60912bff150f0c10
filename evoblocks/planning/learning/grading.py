"""Grade policies on training cases, and edit them where they go wrong."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.planning.language.binder import planned_rules
from evoblocks.planning.language.rollout import AT_GOAL, TOO_LONG, TOO_SLOW
from evoblocks.planning.language.rules import Rules, size_of
from evoblocks.planning.language.solving import attempt, scene_for
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.learning.case import UNSOLVED, TrainingCase
from evoblocks.planning.learning.course import Course, course_of
from evoblocks.planning.learning.edits import aimed_edit, blind_edit
from evoblocks.rules.operators import BORROW, rearranged_list
from evoblocks.rules.packed import Packed, pack
from evoblocks.rules.sexpression import MAX_NODES

BLIND_SHARE = 0.3
TAX = 0.002  # a rule or a test must save this share of the steps
WORK_IN_A_STEP = 3000  # so much matching counts as one step
LONG_PLAN = 20_000  # steps, up to which a rollout that neither loops nor stalls is followed
LONG_WORK = 2 * 10**7  # and the matching that it may start with
REMEMBERED = 2000  # programs whose grades a process keeps


class Score(NamedTuple):
    failed: list[int]
    cost: float

    def beats(self, other: "Score") -> bool:
        return (len(self.failed), self.cost) < (len(other.failed), other.cost)


def graded(course: Course, rules: Rules, cases: Sequence[int]) -> list[int]:
    """Two errors for each case. A parent is graded in every generation, so they are remembered."""
    known = _known_grades(course, rules)
    if missing := [number for number in cases if number not in known]:
        code = planned_rules(course.vocabulary, rules)
        known |= {number: course[number].grade(rules, code)[:2] for number in missing}
    return [error for number in cases for error in known[number]]


def _known_grades(course: Course, rules: Rules) -> dict[int, tuple[int, int]]:
    known = course.grades[rules] = course.grades.pop(rules, {})
    if len(course.grades) > REMEMBERED:
        del course.grades[next(iter(course.grades))]
    return known


def errors_on(parcel: bytes, cases: Sequence[int], population: Packed) -> tuple[Array, Array]:
    """For a toolbox's `evaluate`: each plan's length, or a large number where there is none."""
    course = course_of(parcel)
    programs = (decode(codes, course.vocabulary) for codes in population.unpack())
    errors = np.array([graded(course, rules, cases)[::2] for rules in programs])
    return errors, errors.mean(axis=1)


class DomainEditor:
    """The engine's `Editor` for a domain. While `polishing`, it seeks shorter plans."""

    _course: Course
    _rng: random.Random

    def __init__(self, parcel: bytes, cases: Sequence[int], polishing: bool) -> None:
        self._parcel, self._cases, self._polishing, self.work = parcel, cases, polishing, 0

    def begin(self, rng: random.Random) -> "DomainEditor":
        editor = DomainEditor(self._parcel, self._cases, self._polishing)
        editor._course, editor._rng = course_of(self._parcel), rng
        return editor

    def rules(self, genome: Array) -> Rules:
        return self._course.decoded(genome.tobytes())

    def genome(self, rules: Rules) -> Array:
        return encode(rules, self._course.vocabulary)

    def take_up(self, parent: Rules) -> list[int]:
        self._parent, errors = parent, graded(self._course, parent, self._cases)
        self._failed = [c for c, e in zip(self._cases, errors[::2], strict=True) if e >= UNSOLVED]
        return errors

    def edited(self, mate: Rules) -> Rules:
        rules, rng = self._parent, self._rng
        if rules and rng.random() < BLIND_SHARE:
            return blind_edit(rules, mate, self._course.vocabulary, rng)
        case = self._course[rng.choice(self._failed or self._cases)]
        while edit := aimed_edit(rules, case, rng, 0.1 if self._polishing else 0.4):
            rules, grade = edit
            if grade.solved or rng.random() < 0.5:
                break
        return rules

    def is_novel(self, child: Rules) -> bool:
        return True

    def graded(self, child: Rules) -> tuple[Rules, list[int]]:
        """Until all is solved, the rules that never fire are left out."""
        code, fired, errors = planned_rules(self._course.vocabulary, child), 0, list[int]()
        known = _known_grades(self._course, child)
        for number in self._cases:
            grade = self._course[number].grade(child, code)
            known[number], fired = grade[:2], fired | grade.rollout.fired
            errors += grade[:2]
        if not self._polishing:
            child = tuple(rule for number, rule in enumerate(child) if fired >> number & 1)
        return child, errors


class DomainVariation(NamedTuple):
    """The same edits for a toolbox, which has no generation's cases to go by."""

    parcel: bytes
    cases: Sequence[int]
    crossover: float = 0.1
    max_nodes: int = MAX_NODES
    single_rule: bool = False

    def mutating(self) -> "DomainVariation":
        return self._replace(crossover=0.0)

    def initial(self, count: int, rng: Array) -> Packed:
        nothing = pack([encode((), course_of(self.parcel).vocabulary)])
        return self.mutating().breed(nothing, np.zeros((count, 2), int), rng)

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        chance, children = random.Random(new_seed(rng)), []
        editor = DomainEditor(self.parcel, self.cases, polishing=False).begin(chance)
        for pair in parents:
            mother, father = (editor.rules(population.genome(each)) for each in pair)
            if chance.random() < self.crossover:
                child = tuple(dict.fromkeys(rearranged_list(BORROW, mother, father, rng)))
            else:
                editor.take_up(mother)
                child = editor.edited(father)
            children.append(editor.genome(child))
        return pack(children)


def cost_on(case: TrainingCase, rules: Rules, code: Array, patient: bool) -> float | None:
    """That of the rules' plan and of matching them, or None if they fail.

    A plan that is only long is no failure, so if `patient`, a long rollout is followed further.
    If it goes on even then, with no loop, the cost is infinite.
    """
    outcome, steps, *_ = case.follow(code)
    matching = case.work_done / WORK_IN_A_STEP
    if outcome == AT_GOAL:
        return case.cost_of_rollout(rules, steps) + matching
    if outcome in (TOO_LONG, TOO_SLOW) and patient:
        scene = scene_for(case.vocabulary, case.problem, rules, case.names)
        longer = attempt(scene, rules, LONG_PLAN, LONG_WORK)
        if longer.outcome == AT_GOAL:
            return case.cost(longer.steps) + matching * len(longer.steps) / (steps + 1)
        if longer.outcome == TOO_LONG:
            return math.inf
    return None


def score(task: tuple[bytes, Rules, Sequence[int], int]) -> Score:
    """How the rules do on these cases. It stops once more than so many have failed."""
    parcel, rules, cases, most = task
    course, failed, total = course_of(parcel), list[int](), 0.0
    code = planned_rules(course.vocabulary, rules)
    for number in cases:
        heed_deadline()
        cost = cost_on(course[number], rules, code, patient=not failed)
        if cost is not None and cost < math.inf:
            total += cost
        elif not course.has_no_plan(number):
            failed.append(number)
            if len(failed) > most:
                break
    return Score(failed, (total + 1) * (1 + TAX * size_of(rules)))
