"""Which instance comes next: sizes around a centre that rises as the economy learns."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from evoblocks.core.chance import below, happens, new_seed, uniform
from evoblocks.core.kernel import Array, Record, copy_terms, inlined, kernel, record
from evoblocks.core.stored import copy_fields, stored, within_range
from evoblocks.search.cases import CASE, validate_cases

REMEMBERED_FAILURES = 64
COURSE = record(
    largest_size="i8",
    max_centre="i8",
    window="i8",
    raise_above="f8",
    lower_below="f8",
    replay_share="f8",
    skip_disturbed="?",
    centre_only="?",  # every instance has the centre's size, in place of the bell curve
    centre="i8",  # the paper's c; 0 until the first success
    counted="i8",  # instances of the centre's size since it last moved
    recently_solved="i8",
    failures="i8",
    on_course="?",  # the instance in play was drawn from the bell curve
)


@stored("Curriculum")
class Curriculum(NamedTuple):
    course: Array  # one COURSE
    recent: Array  # a ring of the last outcomes at the centre
    failures: Array  # a ring of cases that a champion failed
    tried: Array  # by size, since the tallies were last cleared
    solved: Array
    rng: Array


class CurriculumSettings(Protocol):
    """Settings may also have any of the other terms in COURSE. A term that they lack is 0."""

    @property
    def max_centre(self) -> int: ...

    @property
    def window(self) -> int: ...


def new_curriculum(settings: CurriculumSettings, largest_size: int, rng: Array) -> Curriculum:
    course = np.zeros(1, COURSE)
    copy_terms(course, settings)
    course["largest_size"] = largest_size
    course["max_centre"] = min(settings.max_centre, largest_size)
    tried, solved = (np.zeros(largest_size + 1, np.int64) for _ in range(2))
    failures = np.zeros(REMEMBERED_FAILURES, CASE)
    return Curriculum(course, np.zeros(settings.window, np.int8), failures, tried, solved, rng)


def validate_curriculum(curriculum: Curriculum, fresh: Curriculum) -> None:
    terms = "largest_size max_centre window raise_above lower_below replay_share skip_disturbed"
    copy_fields(curriculum.course, fresh.course, f"{terms} centre_only")
    course = curriculum.course[0]
    within_range(course["centre"], 0, course["max_centre"], "centre")
    for name in ("counted", "recently_solved", "failures"):
        within_range(course[name], 0, 2**62, name)
    validate_cases(curriculum.failures[: course["failures"]], course["largest_size"])


@inlined
def _spread(course: Record) -> float:
    return course.centre / 10 + 2


@kernel
def capital(course: Record) -> float:
    """The paper's W: a little more than the largest size that is being presented."""
    if course.centre == 0:
        return 0.0
    return min(course.centre + 3 * _spread(course), course.largest_size) + 1.0


@kernel
def draw_size(course: Record, rng: Array) -> int:
    """A size from the paper's bell curve, cut at three standard deviations."""
    if course.centre == 0 or course.centre_only:
        return max(course.centre, 1)
    spread = _spread(course)
    largest = min(int(course.centre + 3 * spread), course.largest_size)
    while True:
        size = 1 + below(rng, largest)
        if uniform(rng) < math.exp(-((size - course.centre) ** 2) / (2 * spread**2)):
            return size


@kernel
def next_case(curriculum: Curriculum) -> tuple[int, int]:
    """The size and seed of the next instance."""
    course, rng = curriculum.course[0], curriculum.rng
    course.on_course = False
    if course.failures and happens(rng, course.replay_share):
        case = curriculum.failures[below(rng, min(course.failures, REMEMBERED_FAILURES))]
        return case.size, case.seed
    course.on_course = True
    return draw_size(course, rng), new_seed(rng)


@kernel
def note_outcome(curriculum: Curriculum, size: int, solved: bool, disturbed: bool) -> None:
    course = curriculum.course[0]
    curriculum.tried[size] += 1
    curriculum.solved[size] += solved
    if course.centre == 0:
        course.centre = int(solved)
    elif course.on_course and size == course.centre and not (disturbed and course.skip_disturbed):
        place = course.counted % course.window
        if course.counted >= course.window:
            course.recently_solved -= curriculum.recent[place]
        curriculum.recent[place] = solved
        course.recently_solved += solved
        course.counted += 1
        if course.counted >= course.window:
            _move_centre(course)


@inlined
def _move_centre(course: Record) -> None:
    share = course.recently_solved / course.window
    if share > course.raise_above and course.centre < course.max_centre:
        course.centre += 1
    elif share < course.lower_below and course.centre > 1:
        course.centre -= 1
    else:
        return
    course.counted = course.recently_solved = 0


def remember_failures(curriculum: Curriculum, cases: Array) -> None:
    course = curriculum.course[0]
    for case in cases[:8]:  # a few from each audit, so that the ring spans several
        curriculum.failures[course["failures"] % REMEMBERED_FAILURES] = case
        course["failures"] += 1


def score(tried: Array, solved: Array) -> float:
    """The paper's score, sqrt(2 sum p(i) i): about n when all sizes up to n are solved."""
    return math.sqrt(2 * float(np.arange(len(tried)) @ (solved / np.maximum(tried, 1))))
