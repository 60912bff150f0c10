"""Lexicase GP on rules over features, in a way that spends few steps in the world.

Each parent plays the generation's fresh episodes. A child plays only those in which it would act
otherwise, and is dropped after a few in which it does no better.
"""

import copy
import functools
import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.language import Language
from evoblocks.rules.packed import Packed
from evoblocks.rules.program import Program
from evoblocks.search.aimed import AimedEvolution
from evoblocks.search.breeder import Breeder
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Row
from evoblocks.search.world import RETURN
from evoblocks.worlds.features import CATEGORY
from evoblocks.worlds.language.notation import constant_of
from evoblocks.worlds.language.rules import (
    CONSTANT,
    Rules,
    actions_at,
    closed,
    firing,
    rules_in,
    size_of,
    table_of,
)
from evoblocks.worlds.language.task import EpisodePlayer, FeatureTask, Trace, joined_rows
from evoblocks.worlds.language.trees import FeatureEncoding
from evoblocks.worlds.language.variation import PolicyVariation, RuleEdits
from evoblocks.worlds.survey import Survey

CHILDREN = 7  # of each parent
# Of one episode: whether it was solved, its return, the states that it saw, and less its failure.
Grade = tuple[float, float, float, float]


class PolicyGeneration(NamedTuple):
    population: Packed
    cases: Array
    most_rules: int
    rng: Array
    number: int = 0
    effort: int = 0


class PolicyEditor:
    """The engine's `Editor` for rules over features."""

    def __init__(self, task: FeatureTask, survey: Survey, cases: Array, most_rules: int) -> None:
        self._task, self._survey, self._cases = task, survey, cases.tolist()
        self._most_rules, self.work = most_rules, 0

    def begin(self, rng: random.Random) -> "PolicyEditor":
        editor = copy.copy(self)
        editor._start(rng)
        return editor

    def _start(self, rng: random.Random) -> None:
        self._rng, self._edits = rng, RuleEdits(self._survey, rng)
        self._player = EpisodePlayer(self._task, roughly=True)

    def rules(self, genome: Array) -> Rules:
        return self._edits.capped(rules_in(genome), self._most_rules)

    def genome(self, rules: Rules) -> Array:
        return table_of(rules)

    def _grade(self, trace: Trace) -> Grade:
        """Of two failures with one return, the better has seen more states."""
        episode = trace.episode
        explores = self._task.schema.discrete and not episode.solved
        seen = len(set(map(bytes, trace.rows))) if explores else 0
        return episode.claimed * self._task.return_column, episode.reward, seen, -episode.failed

    def take_up(self, parent: Rules) -> list[Grade]:
        table, cases = table_of(parent), self._cases
        self._parent, self._aim = parent, 0
        self._traces = [self._player.trace(parent, case, table) for case in cases]
        self._grades = list(map(self._grade, self._traces))
        self._rows, self._starts = joined_rows(self._traces)
        self._actions = actions_at(parent, self._rows, self._task.schema)
        self._twins = self._task.twins(cases, self._traces)
        self.work += len(self._rows)
        return self._grades

    def edited(self, mate: Rules) -> Rules:
        """The edits aim at states of one of the parent's poorer episodes."""
        rng, edits, child = self._rng, self._edits, self._parent
        aim = min(rng.choices(range(len(self._cases)), k=3), key=self._grades.__getitem__)
        rows, self._aim = self._traces[aim].rows, self._twins[aim]
        if rng.random() < 0.08:  # a newcomer, in case the whole population is on a plateau
            child = closed([edits.fresh(rows[rng.randrange(len(rows))].tolist()) for _ in range(2)])
        else:
            while True:
                row = rows[-1 if rng.random() < 0.35 else rng.randrange(len(rows))]
                acting = firing(table_of(child), row, len(self._task.schema.features))
                child = edits.edited(child, row.tolist(), acting, mate)
                if rng.random() < 0.6:
                    break
        return edits.capped(child, self._most_rules)

    def is_novel(self, child: Rules) -> bool:
        differs = actions_at(child, self._rows, self._task.schema) != self._actions
        self._changed = np.logical_or.reduceat(differs, self._starts)
        return bool(self._changed.any()) or size_of(child) < size_of(self._parent)

    def graded(self, child: Rules) -> tuple[Rules, list[Grade]] | None:
        own, distinct = self._grades, list(dict.fromkeys(self._twins))
        order = [n for n in self._rng.sample(distinct, len(distinct)) if self._changed[n]]
        order.sort(key=lambda n: n != self._aim)
        grades, wins, losses, table = list(own), 0, 0, table_of(child)
        for count, place in enumerate(order, 1):
            trace = self._player.trace(child, self._cases[place], table)
            self.work += len(trace.fired)
            grades[place] = self._grade(trace)
            wins += grades[place] > own[place]
            losses += grades[place] < own[place]
            if losses >= 2 + 2 * wins or (count == 5 and not wins):
                return None if losses else (child, own)  # on a plateau it lives
        return child, [grades[twin] for twin in self._twins]


class PolicyEvolution(AimedEvolution[PolicyGeneration]):
    """Its `breeder` holds the `pset` and the `toolbox` of a world with features."""

    children, attempts = CHILDREN, 4

    def __init__(
        self,
        task: FeatureTask,
        survey: Survey,
        population: int,
        program: Callable[[Array], Program],
        cases: Array,
    ) -> None:
        self._task, self._survey, self.parents = task, survey, max(population // (1 + CHILDREN), 2)
        edits, schema = RuleEdits(survey, random.Random(0)), survey.schema
        tests = [test for row in survey.rows.tolist() for test in edits.fresh(row).tests]
        numbers: list[Any] = [
            constant_of(test, schema)
            for test in tests
            if test.other == CONSTANT and schema.features[test.feature].kind != CATEGORY
        ]
        language = Language(FeatureEncoding(schema, numbers), PolicyVariation(survey), program)
        self.breeder = Breeder(language, None, functools.partial(_lost_return, task, cases))

    def editor(self, state: PolicyGeneration) -> PolicyEditor:
        return PolicyEditor(self._task, self._survey, state.cases, state.most_rules)

    def scores_of(self, state: PolicyGeneration, grades: Array, work: int) -> Scores:
        """Errors are ranks, since a grade has several parts. `hits` holds the mean returns."""

        def ranks(values: Array) -> Array:
            return np.unique(-values, axis=0, return_inverse=True)[1].ravel()

        errors, means = np.column_stack([*map(ranks, grades.swapaxes(0, 1))]), grades.mean(axis=1)
        return Scores(errors, ranks(means), means[:, 1], work)

    def reviewed(
        self, state: PolicyGeneration, scores: Scores, map_: Map
    ) -> tuple[PolicyGeneration, Scores, Row]:
        return state, scores, {"training_return": float(scores.hits[scores.totals.argmin()])}


def _lost_return(task: FeatureTask, cases: Array, population: Packed) -> tuple[Array, Array]:
    """For a toolbox's `evaluate`: less the return, in each of some episodes and in the mean."""
    programs = map(rules_in, population.unpack())
    errors = -np.array([task.results(rules, cases)[:, RETURN] for rules in programs])
    return errors, errors.mean(axis=1)
