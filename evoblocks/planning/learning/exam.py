"""An exam: problems that a policy has not trained on, each of which is known to have a plan."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.mapping import Map
from evoblocks.planning.language.binder import planned_rules
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.learning.course import MADE, course_of
from evoblocks.planning.learning.grading import cost_on

PARTS = 4  # tasks
MOST_FAILURES = 2  # after which a task gives up


class Marks(NamedTuple):
    """Cases, by number."""

    solved: list[int]
    failed: list[int]


def examined(parcel: bytes, rules: Rules, number: int, trained: Sequence[int], map_: Map) -> Marks:
    """The exam of this `number`. It leaves out the held-out cases that have been `trained` on."""
    held = course_of(parcel).held_out
    made = range(held.stop + number * MADE, held.stop + (number + 1) * MADE)
    cases = [case for case in (*held, *made) if case not in trained]
    parts = list(map_(_marks, [(parcel, rules, cases[part::PARTS]) for part in range(PARTS)]))
    return Marks(*(sorted(itertools.chain(*lists)) for lists in zip(*parts, strict=True)))


def _marks(task: tuple[bytes, Rules, Sequence[int]]) -> Marks:
    parcel, rules, cases = task
    course, marks, undecided = course_of(parcel), Marks([], []), 0
    code = planned_rules(course.vocabulary, rules)
    for number in cases:
        heed_deadline()
        given = number in course.held_out
        failures = sum(case not in course.held_out for case in marks.failed)
        if failures and failures + undecided // 4 >= MOST_FAILURES:
            break
        if not given and not course.is_new(number):
            continue
        if (cost := cost_on(course[number], rules, code, patient=True)) == math.inf and not given:
            continue  # a plan that is only long is no failure
        if cost is not None and cost < math.inf:
            marks.solved.append(number)
        elif (
            solvable := not course.has_no_plan(number) if given else course[number].has_plan(rules)
        ):
            marks.failed.append(number)
        else:
            undecided += solvable is None
    return marks
