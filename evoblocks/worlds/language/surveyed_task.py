"""The task that a search for a policy is given: a world, its goal and its survey."""

from typing import Any

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.search.task import Goal
from evoblocks.worlds.language.exam import TracedExam
from evoblocks.worlds.language.rules import Rules
from evoblocks.worlds.language.task import FeatureTask
from evoblocks.worlds.survey import Survey


class SurveyedTask(FeatureTask):
    """A task whose exams can prune and refine rules."""

    def __init__(
        self, world: Any, goal: Goal, survey: Survey, most_rules: int, tuning: bool
    ) -> None:
        super().__init__(world, goal, survey.behaviour, survey.schema, most_rules)
        schema, self.survey = survey.schema, survey
        has_numbers = not schema.discrete and len(survey.addable) and len(schema.actions) > 1
        self.seeks_sums = tuning and bool(schema.continuous or has_numbers)

    def exam(self, program: Rules, cases: Array, map_: Map, length: float) -> TracedExam:
        return TracedExam(self, self.survey, program, cases, map_, length)
