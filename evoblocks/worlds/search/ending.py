"""Conclude a search for a policy: choose the program to save, check it, and say what found it."""

import numpy as np

from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Report
from evoblocks.search import evidence, final_check
from evoblocks.search.experiment import Conclusion
from evoblocks.search.samples import EXAM_STEPS, MOST_EXAMINED
from evoblocks.worlds.language.program import FeatureProgram
from evoblocks.worlds.language.rules import Rules, has_sums, terms_of
from evoblocks.worlds.language.surveyed_task import SurveyedTask
from evoblocks.worlds.search.front import add_front
from evoblocks.worlds.search.state import AUCTION, START, PolicyState

FINDERS = {  # in the order of their numbers
    "lexicase": "Found by lexicase GP",
    "auction": "Found by the economy",
    "tuning": "Found by tuning with CMA-ES",
    "imitation": "Found by imitation",
    "start": "This is the program that the run started from, pruned",
}
LAST_PRUNING_STEPS = 20_000


class PolicyEnding:
    def __init__(
        self, task: SurveyedTask, state: PolicyState, rng: np.random.Generator, map_: Map
    ) -> None:
        self._task, self._state, self._rng, self._map = task, state, rng, map_
        self._length = state.standing.length

    def _count(self, steps: float, fewest: int, most: int) -> int:
        """How many episodes take so many steps. Long ones may be fewer than the `fewest`."""
        fewest = int(np.clip(fewest * 400 / self._length, fewest // 2, fewest))
        return int(np.clip(steps / self._length, fewest, most))

    def conclusion(self, model: FeatureProgram, start: Rules | None, stalled: bool) -> Conclusion:
        task, state, rng, map_ = self._task, self._state, self._rng, self._map
        rules = state.best if state.has_accepted else self._pruned()
        is_start = start is not None and (rules == start or self._is_behind(rules, start))
        rules = start if start and is_start else rules
        # A program that misses its goal need not play on, least of all when the budget is spent.
        first = self._count(EXAM_STEPS, 100, final_check.CHECKED_EPISODES)
        if state.has_accepted and task.goal.target_return is None:
            first = final_check.CHECKED_EPISODES
        report = final_check.checked(task, rules, rng, map_, first)
        report["terms"] = terms_of(rules)
        self._credit(report, is_start)
        reached = final_check.add_outcome(report, task, state.standing, rules, stalled, rng, map_)
        if report.get("stopped") == "converged":
            model = model.with_rules(rules)
            model.origin = model.origin._replace(maximise=True)
        if reached or "stopped" in report or not state.done:  # or else the search goes on
            front = add_front(report, task, state, rules, rng, map_)
            report.front = tuple(map(model.with_rules, front))
        return Conclusion(model.with_rules(rules), report, reached)

    def _pruned(self) -> Rules:
        state, standing = self._state, self._state.standing
        if standing.refining and standing.gained_in <= standing.examined_in:
            return state.best
        steps = EXAM_STEPS / (2 if state.finder == AUCTION else 8)  # a table has rarer rules
        cases = self._task.cases(self._count(steps, 50, MOST_EXAMINED), self._rng)
        exam = self._task.exam(state.best, cases, self._map, self._length)
        exam.prune(LAST_PRUNING_STEPS + 2 * exam.steps * has_sums(state.best))
        # With sums, any change alters every episode, and so few of those can hide a large loss.
        is_unsure = has_sums(state.best) and exam.program != state.best
        if is_unsure and self._is_behind(exam.program, state.best, errors=1):
            return state.best
        return exam.program

    def _is_behind(self, rules: Rules, other: Rules, errors: float = 0) -> bool:
        """Whether the `other` does better on fresh episodes, by over so many standard errors."""
        task = self._task
        cases = task.cases(self._count(EXAM_STEPS, 100, MOST_EXAMINED), self._rng)
        old, new, _ = task.paired_results(other, rules, cases, self._map, self._length)
        gains = evidence.gains_between(task.scores(old), task.scores(new))
        return evidence.is_clearly_better(gains, errors)

    def _credit(self, report: Report, is_start: bool) -> None:
        state = self._state
        finder = state.accepted.finder if state.has_accepted else state.finder
        winner, text = list(FINDERS.items())[START if is_start else finder]
        refined, shortened = (
            state.refined and not is_start,
            state.accepted.shortened and not is_start,
        )
        later = ["refined by hill climbing"] * refined
        later += ["shortened by GP"] * (shortened and finder == AUCTION)
        later += ["shortened"] * (shortened and finder > AUCTION)
        text = ", and ".join([text, *later]) + "."
        if is_start:
            text = "The search found nothing better than the program that it started from."
        figures = {"found_by": winner, "refined": refined, "shortened": shortened}
        report.add("search", Evidence.SAMPLED, True, text, **figures)
