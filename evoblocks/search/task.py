"""What a search in a user's world is asked for, and how its programs are played and ranked."""

import functools
import math
import random
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, long_running, one_thread_at_a_time
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.search.checker import Behaviour
from evoblocks.search.evidence import reaches, share_interval
from evoblocks.search.world import (
    ABANDONED,
    CLAIMED,
    FAILURE,
    RETURN,
    STEPS,
    SUCCESS,
    Episode,
    World,
    knows_success,
    play,
    require_success,
)

Candidate = TypeVar("Candidate")  # a program, in whatever form its search holds it
Part = TypeVar("Part")
PART_STEPS, MOST_PARTS = 2000, 8  # of the episodes that go to a worker together
LONG_STEPS = 200_000  # so many take longer than starting a worker does
START_STEPS = 5  # starting an episode takes about as long as so many steps
ABANDONING = 1e-3  # costs this much beyond the worst steps, so that playing on is always better


class Goal(NamedTuple):
    """What ends a run. With neither a return nor a share, it seeks the highest return."""

    target_return: float | None = None  # a mean return, at the largest size
    share: float | None = None  # of the episodes, that must succeed
    # Nobody said that the world has a goal, so it has one only if it reports one.
    presumed: bool = False

    @property
    def exists(self) -> bool:
        return self.target_return is not None or self.share is not None


def goal_for(
    world: World, target_return: float | None, maximise: bool, share: float | None = None
) -> Goal:
    """What the user asked for, or else the world's own goal, or else to succeed every time."""
    if maximise and (target_return, share) != (None, None):
        raise InputError("maximise asks for no goal, so it does not go with a target")
    if share is not None:
        require_success(world)
    if maximise or (target_return, share) != (None, None):
        return Goal(target_return, share)
    if (own := getattr(world, "target_return", None)) is not None:
        return Goal(float(own))
    has_goal = getattr(world, "has_goal", None) if knows_success(world) else False
    return Goal() if has_goal is False else Goal(share=1.0, presumed=has_goal is None)


class Task(HoldsFunctions, Generic[Candidate]):
    """A world and a goal. Every stage of a search asks its task which program is better.

    A *case* names an instance by its size and its seed. Playing some cases gives *results*: a table
    with an `Episode` in each row. This class plays any function from an observation to an action,
    and a language may play its own programs faster in a subclass.

    Args:
        world: The world.
        goal: What ends the run.
        behaviour: What a random walk showed of the world.
        blind: Policies that ignore what they see. A program must beat one to have learned anything.
    """

    def __init__(
        self, world: Any, goal: Goal, behaviour: Behaviour, blind: Sequence[Any] = ()
    ) -> None:
        self.world, self.goal, self.behaviour, self.blind = world, goal, behaviour, blind
        # Success comes before return only where the world says SOLVED, or the user gave a share.
        success = [] if goal.share is None else [CLAIMED if goal.presumed else SUCCESS]
        self._columns = [*success, RETURN, FAILURE]
        self._signs = [1] * len(success) + [1, -1]
        self.return_column = len(success)  # in `scores`
        self.on_return = goal.share is None or getattr(world, "judged_on_return", False)
        self.on_return |= goal.target_return is not None

    def cases(self, count: int, rng: np.random.Generator, training: bool = False) -> Array:
        """Half are of the largest size, and half of any. A return is measured at the largest."""
        largest = self.world.largest_size
        sizes = rng.integers(1, largest + 1, count)
        sizes[:: 1 if self.on_return and not training else 2] = largest
        return np.column_stack([sizes, rng.integers(2**62, size=count)])

    def size(self, program: Any) -> int:
        """Of two programs that do equally well, the smaller is better."""
        return len(program)

    def episodes(self, program: Any, cases: Array, roughly: bool) -> list[Episode]:
        """With `roughly`, a subclass may foresee how an episode will end, and stop it early."""
        return [self.scored(play(self.world, program, *case), case[0]) for case in cases.tolist()]

    def scored(self, episode: Episode, size: int) -> Episode:
        """Giving up is charged as the worst steps, or it would be best wherever steps cost."""
        if not episode.abandoned:
            return episode
        left = self.world.limit(size) - episode.actions
        reward = episode.reward + left * self.behaviour.worst_reward - ABANDONING
        return episode._replace(reward=reward)

    def results(
        self, program: Any, cases: Array, map_: Map = map, length: float = 0, roughly: bool = False
    ) -> Array:
        """Play the cases. `length` is the steps expected in each, by which the work is spread."""
        task = functools.partial(self.episodes, program, roughly=roughly)
        return np.array([e for part in in_parts(task, cases, length, map_) for e in part], float)

    def paired_results(
        self, old: Candidate, new: Candidate, cases: Array, map_: Map, length: float
    ) -> tuple[Array, Array, int]:
        """The results of two programs on the same cases, and the steps that it took."""
        first, second = (self.results(each, cases, map_, length) for each in (old, new))
        return first, second, steps_in(first) + steps_in(second)

    def scores(self, results: Array) -> Array:
        """The measures that rank programs, the most important first. More is better."""
        return results[:, self._columns] * self._signs

    def meets_goal(self, results: Array, errors: float) -> bool:
        """`errors` is how many standard errors a mean or a share must exceed its target by."""
        return (
            self.goal.exists
            and self.meets_return(results, errors)
            and self.meets_share(results, errors)
        )

    def meets_return(self, results: Array, errors: float) -> bool:
        if (target := self.goal.target_return) is None:
            return True
        return not results[:, ABANDONED].any() and reaches(results[:, RETURN], target, errors)

    def meets_share(self, results: Array, errors: float) -> bool:
        solved, total = int(results[:, SUCCESS].sum()), len(results)
        if self.goal.share is None or solved == total:
            return True
        return self.goal.share < 1 and share_interval(solved, total, errors)[0] >= self.goal.share

    def exam(self, program: Candidate, cases: Array, map_: Map, length: float) -> "Exam[Candidate]":
        return Exam(program, self.results(program, cases, map_, length))


class Exam(Generic[Candidate]):
    """A program and its results on fresh cases. A language's subclass may improve it on those.

    Attributes:
        program: The program as it now stands.
        results: Its results.
        steps: The steps that the exam has taken in the world.
        negligible: The loss of return that a language may ignore when it rounds numbers.
    """

    negligible = 0.0

    def __init__(self, program: Candidate, results: Array) -> None:
        self.program, self.results, self.steps = program, results, steps_in(results)

    def prune(self, steps: float) -> None:
        """Delete what the program is not measurably worse without, in about so many `steps`."""

    def refine(self, steps: float, price: float, rng: random.Random) -> None:
        """Keep edits that clearly raise the results. Each new rule must gain its `price`."""


def steps_in(results: Array) -> int:
    return int(results[:, STEPS].sum())


def in_parts(task: Callable[[Array], Part], cases: Array, length: float, map_: Map) -> list[Part]:
    """Run a task that plays episodes on parts of the cases. Light work stays whole."""
    count = min(MOST_PARTS, len(cases), math.ceil(len(cases) * (length + START_STEPS) / PART_STEPS))
    if count < 2:
        return [_alone(task, cases)]
    part = _alone_for_long if len(cases) * length > LONG_STEPS else _alone
    return list(map_(functools.partial(part, task), np.array_split(cases, count)))


def _alone(task: Callable[[Array], Part], cases: Array) -> Part:
    with one_thread_at_a_time():
        return task(cases)


@long_running
def _alone_for_long(task: Callable[[Array], Part], cases: Array) -> Part:
    return _alone(task, cases)
