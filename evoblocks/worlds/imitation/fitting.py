"""Fit rules to examples, each of which is a state and the action to take there.

A program begins as one rule. The rule that mends the most of its mistakes is then put in front of
it, for as long as that is worth its size.
"""

import random
from collections.abc import Iterator

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.worlds.features import BOOLEAN, CATEGORY
from evoblocks.worlds.imitation.regression import clipped_fit, separators
from evoblocks.worlds.language.advantages import Advantages, best_rule
from evoblocks.worlds.language.rules import (
    AT_MOST,
    CONSTANT,
    EQUAL,
    MORE,
    Comparison,
    FeatureRule,
    Rules,
    actions_at,
    blind_programs,
    fired_at,
    outputs_at,
    size_of,
)
from evoblocks.worlds.language.sums import FINEST, Rounding
from evoblocks.worlds.language.surveyed_task import SurveyedTask
from evoblocks.worlds.language.variation import MAX_RULES, RuleEdits

MOST_EXAMPLES = 4000
MOST_SWITCHES = 2
PRICE = 0.003  # the share of the examples that each rule, test and term must get right
MOST_ACTIONS, EDITS = 6, 300  # that are tried for each new rule
MOST_REGIONS, LEAST_GAIN = 4, 0.2  # for continuous actions; the share of the error that one removes
CUTS, MOST_CUT_FEATURES = (0.1, 0.3, 0.5, 0.7, 0.9), 24


def fitted(task: SurveyedTask, rows: Array, actions: Array, rng: random.Random) -> list[Rules]:
    """Programs that fit ever more closely, from the shortest on."""
    if task.schema.discrete:
        rows, actions = _commonest(rows, actions)
    kept = sorted(rng.sample(range(len(rows)), min(len(rows), MOST_EXAMPLES)))
    rows, actions = rows[kept], actions[kept]
    fit = _RegionFit if task.schema.continuous else _ChoiceFit
    programs = fit(task, rows, actions, rng).programs()
    return [Rounding(rules, rows, task.schema).rounded(FINEST) for rules in programs]


def _commonest(rows: Array, actions: Array) -> tuple[Array, Array]:
    """Each state once, with the action that was taken there most often."""
    pairs, counts = np.unique(np.column_stack([rows, actions]), axis=0, return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    states, first = np.unique(pairs[:, :-1], axis=0, return_index=True)
    return states, pairs[first, -1].astype(int)


class _Fit:
    def __init__(self, task: SurveyedTask, rows: Array, actions: Array, rng: random.Random) -> None:
        self._task, self._schema, self._rng = task, task.schema, rng
        self._rows, self._actions = np.ascontiguousarray(rows), actions
        addable = task.survey.addable
        self._addable = addable[np.isfinite(rows[:, addable]).all(axis=0)]
        if not task.seeks_sums:
            self._addable = addable[:0]


class _ChoiceFit(_Fit):
    """For a list of actions."""

    def programs(self) -> Iterator[Rules]:
        rules: Rules = (FeatureRule((), int(np.bincount(self._actions).argmax())),)
        yield rules
        while True:
            grown = [(rule, *rules) for rule in self._proposals(rules)]
            grown = [max(grown, key=self._worth, default=rules), *self._with_switches(rules)]
            fitting = [each for each in grown if len(each) <= min(self._task.most_rules, MAX_RULES)]
            best = self._climbed(max(map(self._refitted, fitting or [rules]), key=self._worth))
            if self._worth(best) <= self._worth(rules):
                return
            yield (rules := best)

    def _worth(self, rules: Rules) -> float:
        """With discrete features there is no noise to fit, so one state is worth a rule."""
        price = 0.1 if self._schema.discrete else PRICE * len(self._rows)
        right = actions_at(rules, self._rows, self._schema) == self._actions
        return float(right.sum() - price * size_of(rules))

    def _proposals(self, rules: Rules) -> Iterator[FeatureRule]:
        right = actions_at(rules, self._rows, self._schema) == self._actions
        missed = np.bincount(self._actions[~right], minlength=1)
        for action in np.argsort(-missed, kind="stable")[: min(MOST_ACTIONS, np.sum(missed > 0))]:
            heed_deadline()
            gains = (self._actions == action).astype(float) - right
            samples = Advantages(self._rows, np.full(len(gains), action), gains)
            if rule := best_rule(samples.only(gains != 0), self._schema, self._rng):
                yield rule
            yield from self._by_sums(gains, int(action))

    def _with_switches(self, rules: Rules) -> list[Rules]:
        """With a rule for the rarer value of a feature that has two. It may free the others."""
        grown = []
        for feature in self._addable.tolist() * (len(rules) > 2):
            values, counts = np.unique(column := self._rows[:, feature], return_counts=True)
            if len(values) == 2:
                action = int(np.bincount(self._actions[column == values[counts.argmin()]]).argmax())
                operator = MORE if counts.argmin() else AT_MOST
                test = Comparison(
                    feature, operator, CONSTANT, float(values.mean()), ((feature, 1.0),)
                )
                grown.append((FeatureRule((test,), action), *rules))
        return self._rng.sample(grown, min(len(grown), MOST_SWITCHES))

    def _refitted(self, rules: Rules) -> Rules:
        """Each rule is fitted again to the examples that it now decides, given all the others."""
        for place in [*range(len(rules) - 1)] * bool(len(self._addable)):
            heed_deadline()
            above, rule, below = rules[:place], rules[place], rules[place + 1 :]
            reached = fired_at(rules, self._rows, self._schema) >= place
            right = actions_at(below, self._rows, self._schema) == self._actions
            gains = reached * ((self._actions == rule.action).astype(float) - right)
            others = [(*above, each, *below) for each in self._by_sums(gains, rule.action)]
            rules = max([rules, *others], key=self._worth)
        return rules

    def _by_sums(self, gains: Array, action: int) -> Iterator[FeatureRule]:
        """Rules that hold where this action gains, and not where it loses."""
        rows, wanted = self._rows[gains != 0], gains[gains != 0] > 0
        for terms, constant in separators(rows, self._addable, wanted):
            yield FeatureRule((Comparison(terms[0][0], MORE, CONSTANT, -constant, terms),), action)

    def _climbed(self, rules: Rules) -> Rules:
        """GP's own edits, aimed at examples that the rules get wrong."""
        edits, worth = RuleEdits(self._task.survey, self._rng), self._worth(rules)
        wrong = None
        for _ in range(EDITS * (1 + 4 * self._schema.discrete)):
            heed_deadline()
            if wrong is None:
                wrong = np.flatnonzero(actions_at(rules, self._rows, self._schema) != self._actions)
            row = self._rows[self._rng.choice(wrong) if len(wrong) else 0]
            acting = int(fired_at(rules, row[None], self._schema)[0])
            child = edits.edited(rules, row.tolist(), acting, ())
            if len(child) <= self._task.most_rules and (new := self._worth(child)) >= worth:
                rules, worth, wrong = child, new, None
        return rules


class _RegionFit(_Fit):
    """For continuous actions. Each rule takes a region of the states, and has its own sums."""

    def programs(self) -> Iterator[Rules]:
        yield (rules := self._refitted(blind_programs(self._schema)[0], sparse=True))
        while len(rules) < min(self._task.most_rules, MOST_REGIONS):
            grown = (
                self._refitted((rules[-1]._replace(tests=(test,)), *rules), sparse=False)
                for test in self._cuts()
            )
            best = self._refitted(min(grown, key=self._error, default=rules), sparse=True)
            if self._error(best) >= (1 - LEAST_GAIN) * self._error(rules) - 1e-6:
                return
            yield (rules := best)

    def _cuts(self) -> Iterator[Comparison]:
        features = self._schema.features
        for place in self._rng.sample(range(len(features)), min(len(features), MOST_CUT_FEATURES)):
            column = self._rows[:, place]
            values = np.unique(column[np.isfinite(column)]).tolist()
            if features[place].kind in (BOOLEAN, CATEGORY):
                yield from (Comparison(place, EQUAL, CONSTANT, v) for v in values[:20] if v >= 0)
                continue
            for share in CUTS if values else ():
                operator = AT_MOST if share <= 0.5 else MORE
                yield Comparison(place, operator, CONSTANT, values[int(share * len(values))])

    def _error(self, rules: Rules) -> float:
        box = self._schema.continuous
        assert box
        gaps = outputs_at(rules, self._rows, self._schema) - self._actions
        return float(np.mean((gaps / np.where(box.reach > 0, box.reach, 1)) ** 2))

    def _refitted(self, rules: Rules, sparse: bool) -> Rules:
        box = self._schema.continuous
        assert box
        heed_deadline()
        fired, changed = fired_at(rules, self._rows, self._schema), list(rules)
        for number in np.unique(fired).tolist():
            rows, actions = self._rows[fired == number], self._actions[fired == number]
            outputs = (
                clipped_fit(rows, self._addable, targets, bounds, sparse)
                for targets, bounds in zip(actions.T, box.bounds, strict=True)
            )
            changed[number] = rules[number]._replace(outputs=tuple(outputs))
        return tuple(changed)
