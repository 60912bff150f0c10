"""What the judge knows of a search between two rounds, and what follows from that."""

import math
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import require, stored, within_range
from evoblocks.search.task import Candidate, Task
from evoblocks.search.world import STEPS, Episode, knows_success

# Rounds with no gain before a goal counts as out of reach: in a world of chance, and in any other.
CHANCE_PATIENCE, PATIENCE = 150, 600


@stored("Standing")
class Standing(NamedTuple):
    """What the judge remembers from one round of a search to the next."""

    trials: Array = np.zeros((0, 2), np.int64)
    results: Array = np.zeros((0, len(Episode._fields)))  # of the champion, on the trials
    rounds: int = 0
    gained_in: int = 0  # the round of the last clear gain
    examined_in: int = 0
    failed_exams: int = 0
    refining: bool = False  # an exam has refined the champion, so luck must not replace it
    exhausted: bool = False  # the last exam gained nothing, and the champion is still the same
    exam_gained: bool = False  # the last exam did, and so the next may
    graded: bool = False  # some successes have paid more than others
    any_success: bool = False
    any_claim: bool = False  # the world has said SOLVED
    lead: float = 0.0  # of the champion's mean return over the best blind policy's
    settled: bool = False  # the champion has passed its last exam
    outliers: Array = np.zeros(
        (0, 2), np.int64
    )  # cases in which champions did far worse than usual

    @property
    def idle(self) -> int:
        return self.rounds - self.gained_in

    @property
    def length(self) -> float:
        """The mean steps in an episode of the champion's."""
        return max(float(self.results[:, STEPS].mean()), 1.0) if len(self.results) else 1.0

    def doubted(self) -> "Standing":
        """The standing to go on from, when the final check has overruled an exam."""
        return self._replace(
            settled=False,
            exhausted=False,
            failed_exams=self.failed_exams + 1,
            examined_in=self.rounds,
        )


def has_goal(task: Task[Candidate], standing: Standing) -> bool:
    """A goal that was only presumed is real once the world has reported it."""
    return task.goal.exists and (standing.any_claim or not task.goal.presumed)


def is_aimless(task: Task[Candidate], standing: Standing) -> bool:
    """Whether only the return guides the search, so that a curriculum must not wait for success."""
    if not (task.goal.exists and knows_success(task.world)):
        return True
    may_lack_success = task.goal.presumed or task.goal.share is None
    return may_lack_success and task.behaviour.pays and not standing.any_success


def is_by_chance(task: Task[Candidate]) -> bool:
    return not (task.behaviour.deterministic or task.behaviour.loops)


def has_stalled(task: Task[Candidate], standing: Standing, patience: float) -> bool:
    """Whether to give up. `patience` multiplies the usual wait, and 0 means for ever."""
    by_chance = standing.any_success and is_by_chance(task)
    rounds = max(CHANCE_PATIENCE if by_chance else PATIENCE, 2 * standing.gained_in)
    return 0 < patience * rounds <= standing.idle


def restored(task: Task[Candidate], standing: Standing, champion: Candidate) -> Standing:
    """A stored standing. The champion plays its trials again, as the world may have changed."""
    within_range(standing.trials[:, 0], 1, task.world.largest_size, "size of a trial")
    within_range(standing.outliers[:, 0], 1, task.world.largest_size, "size of a trial")
    require(np.append(standing.trials, standing.outliers) >= 0, "trial")
    require(max(standing.gained_in, standing.examined_in) <= standing.rounds, "round")
    require(math.isfinite(standing.lead), "lead")
    if not len(standing.trials):
        return standing._replace(results=Standing().results)
    results, saved = task.results(champion, standing.trials), standing.results
    if results.shape == saved.shape and np.allclose(results[:, :STEPS], saved[:, :STEPS]):
        within_range(saved[:, STEPS:], 0, 2**62, "result")
        return standing
    return standing._replace(results=results)
