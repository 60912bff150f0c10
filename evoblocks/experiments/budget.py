"""Hold steps and the final check to `max_seconds`. The clock stops a run, but never steers it."""

import contextlib
from typing import Any

from evoblocks.core.deadline import OutOfTime, heed_deadline, within
from evoblocks.core.mapping import Map
from evoblocks.experiments.experiment import Conclusion, Experiment, Step
from evoblocks.parallel.portable import portable

STEP_GRACE, CHECK_GRACE = 2.0, 10.0  # seconds past the budget


def is_over(experiment: Experiment, state: Any, seconds: float) -> bool:
    """Whether the goal is reached or a budget spent. A run tries at least one step."""
    late = seconds > 0 and seconds >= experiment.settings.max_seconds
    return experiment.finished(state) or late or (experiment.exhausted(state) and state.effort > 0)


def step_in_time(
    experiment: Experiment, state: Any, seconds: float, map_: Map
) -> tuple[Step | None, float]:
    """The step after `seconds` of a run, or None if it was dropped; and the seconds it took."""
    with within(_left(experiment, seconds) + STEP_GRACE) as watch, contextlib.suppress(OutOfTime):
        return experiment.advance(state, portable(map_)), watch.seconds
    heed_deadline()  # it may have been the caller's own
    return None, watch.seconds


def conclusion_in_time(experiment: Experiment, state: Any, seconds: float, map_: Map) -> Conclusion:
    """Its report is empty if the check was cut short, or if no step ever left a program."""
    if not state.effort:
        return Conclusion(None, {}, False)
    with within(_left(experiment, seconds) + CHECK_GRACE), contextlib.suppress(OutOfTime):
        return experiment.conclude(state, portable(map_))
    heed_deadline()
    return Conclusion(experiment.program(state), {}, False)


def _left(experiment: Experiment, seconds: float) -> float:
    return max(experiment.settings.max_seconds - seconds, 0.0)
