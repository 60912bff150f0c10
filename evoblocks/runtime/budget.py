"""Hold steps and the final check to `max_seconds`. The clock stops a run, but never steers it."""

import contextlib

from evoblocks.core.deadline import OutOfTime, heed_deadline, within
from evoblocks.core.mapping import Map
from evoblocks.core.portable import portable
from evoblocks.rules.report import Report
from evoblocks.search.experiment import Conclusion, Experiment, State, Step

STEP_GRACE, CHECK_GRACE = 2.0, 10.0  # seconds past the budget
CHECK_SHARE = 0.25  # of a long run's time, that its check may take past the budget


def is_over(experiment: Experiment[State], state: State, seconds: float) -> bool:
    """Whether the goal is reached or a budget spent. A run tries at least one step."""
    late = seconds > 0 and seconds >= experiment.settings.max_seconds
    return experiment.finished(state) or late or (experiment.exhausted(state) and state.effort > 0)


def step_in_time(
    experiment: Experiment[State], state: State, seconds: float, map_: Map
) -> tuple[Step[State] | None, float, bool]:
    """The next step or None if it was dropped, its seconds, and whether it holds a solver."""
    with within(_left(experiment, seconds) + STEP_GRACE) as watch, contextlib.suppress(OutOfTime):
        step = experiment.advance(state, portable(map_))
        return step, watch.seconds, experiment.has_solver(step.state)
    heed_deadline()  # it may have been the caller's own
    return None, watch.seconds, False


def conclusion_in_time(
    experiment: Experiment[State], state: State, seconds: float, map_: Map
) -> tuple[Conclusion, State | None, float]:
    """The conclusion, whose report is empty if the check was cut short or there is no program.

    If it belies a search that had finished: the state to go on from, and the seconds that it took.
    """
    if not state.effort:
        return Conclusion(experiment.start_program, Report(), False), None, 0.0
    grace = max(CHECK_GRACE, CHECK_SHARE * seconds)
    with within(_left(experiment, seconds) + grace) as watch, contextlib.suppress(OutOfTime):
        conclusion = experiment.conclude(state, portable(map_))
        if conclusion.outcome != "budget" or not experiment.finished(state):
            return conclusion, None, 0.0
        if spent := getattr(conclusion.report, "effort", 0):  # a user's report may be a dict
            state = state._replace(effort=state.effort + spent)
        return conclusion, experiment.doubted(state), watch.seconds
    heed_deadline()
    return Conclusion(experiment.program(state), Report(), False), None, 0.0


def _left(experiment: Experiment[State], seconds: float) -> float:
    return max(experiment.settings.max_seconds - seconds, 0.0)
