"""How many episodes the judge plays, as trials and in an exam.

Each sample is given a number of steps, so it has fewer episodes where they are long.
"""

from typing import Any

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.search import evidence
from evoblocks.search.standing import Standing, has_goal
from evoblocks.search.task import Task, steps_in
from evoblocks.search.world import RETURN, SUCCESS

FIRST_TRIALS, TRIALS, TRIAL_STEPS = 25, 200, 25_000
EXAM_STEPS, MOST_EXAMINED = 80_000, 10_000
CLOSER_LOOK = 3  # times as many episodes, where the usual number cannot tell
RESOLUTION = 0.01  # an exam's standard error, as a share of the champion's lead over blind play
BAD_LUCK = 1.5  # standard errors by which a small sample may flatter or wrong a program
PROMISING = 0.5  # standard errors over the target, from which an undecided exam goes on
EXTRA_TIMES, EXTRA_STEPS = 4, 400_000  # for so many times its own episodes, and steps, at most


def trial_count(task: Task[Any], length: float) -> int:
    """The most trials, when an episode has this `length`."""
    if not task.on_return:  # each rare failure counts
        return TRIALS
    return int(np.clip(TRIAL_STEPS / max(length, 1), FIRST_TRIALS, TRIALS))


def allowed_miss(task: Task[Any], standing: Standing) -> float:
    """The standard errors by which the trials may miss a target, and still earn an exam."""
    are_few = trial_count(task, standing.length) < TRIALS
    return BAD_LUCK if are_few and task.goal.target_return is not None else 0.0


def exam_size(task: Task[Any], standing: Standing) -> int:
    trials, returns = trial_count(task, standing.length), standing.results[:, RETURN]
    usual = int(np.clip(EXAM_STEPS / standing.length, trials, MOST_EXAMINED))
    if trials < TRIALS:  # long episodes are dear, so it has just enough to show that it passes
        target = task.goal.target_return
        if target is None or returns.mean() < target:
            return usual
        noise = (BAD_LUCK + evidence.errors_after(standing.failed_exams)) * returns.std()
        needed = (noise / max(returns.mean() - target, noise / 100)) ** 2 if noise else 0
        return int(min(max(needed, trials * (1 + standing.failed_exams)), CLOSER_LOOK * usual))
    if has_goal(task, standing) or standing.results[:, SUCCESS].all() or not standing.lead:
        return usual
    needed = (returns.std() / (RESOLUTION * standing.lead)) ** 2
    most = min(CLOSER_LOOK * usual, EXAM_STEPS / standing.length) if standing.refining else usual
    return int(np.clip(needed, 2 * TRIALS, max(most, 2 * TRIALS)))


def extra_count(task: Task[Any], results: Array, errors: float) -> int:
    """How many more episodes would decide an exam that is over its target, but not clearly."""
    target, returns = task.goal.target_return, results[:, RETURN]
    if target is None or not task.meets_goal(results, PROMISING):
        return 0
    needed = ((errors + BAD_LUCK) * returns.std() / max(returns.mean() - target, 1e-9)) ** 2
    most = min(EXTRA_TIMES, EXTRA_STEPS / steps_in(results)) * len(results)
    return int(min(max(needed - len(results), len(results)), most))
