"""Draw and edit rules. Edits aim at one state: a new test is true there."""

import math
import random
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed
from evoblocks.core.kernel import Array
from evoblocks.rules.operators import BORROW, DELETE, MOVE, capped_list, rearranged_list
from evoblocks.rules.packed import Packed, pack
from evoblocks.worlds.features import BOOLEAN, CATEGORY, INTEGER, NUMBER
from evoblocks.worlds.language.rules import (
    AT_LEAST,
    AT_MOST,
    CONSTANT,
    EQUAL,
    LESS,
    MORE,
    UNEQUAL,
    Comparison,
    FeatureRule,
    Rules,
    WeightedSum,
    closed,
    constant_rule,
    firing,
    rules_in,
    sum_test,
    table_of,
    without_test,
)
from evoblocks.worlds.survey import Survey

MAX_TESTS, MAX_RULES = 24, 60
Row = list[float]


class RuleEdits:
    """The edits, drawn from `rng`. A state is given as its row of features."""

    def __init__(self, survey: Survey, rng: random.Random) -> None:
        self._rng, self._spread = rng, (survey.highest - survey.lowest).tolist()
        self._lowest, self._highest = survey.lowest.tolist(), survey.highest.tolist()
        self._kinds = [each.kind for each in survey.schema.features]
        self._actions, self._box = len(survey.schema.actions), survey.schema.continuous
        self._addable = survey.addable.tolist()
        self._alike: dict[str, list[int]] = {}
        for place, kind in enumerate(self._kinds):
            self._alike.setdefault(kind, []).append(place)
        self._words = [set(each.name.lower().split("_")) for each in survey.schema.features]

    def _partner(self, feature: int) -> int:
        """A feature to compare with. Names that share a word, as x and key_x do, are likelier."""
        alike, words = self._alike[self._kinds[feature]], self._words
        if self._rng.random() < 0.7:
            alike = [n for n in alike if n != feature and words[n] & words[feature]] or alike
        return self._rng.choice(alike)

    def _any_action(self) -> FeatureRule:
        """A rule with no tests. Each part of a continuous action is an end or the middle."""
        if self._box is None:
            return FeatureRule((), self._rng.randrange(self._actions))
        sides = np.array([self._rng.randint(-1, 1) for _ in self._box.names])
        return constant_rule(self._box.middle + sides * self._box.reach)

    def _with_other_action(self, rule: FeatureRule, row: Row) -> FeatureRule:
        rng = self._rng
        if self._box is None or rng.random() < 0.2:
            return self._any_action()._replace(tests=rule.tests)
        outputs, part = list(rule.outputs), rng.randrange(len(rule.outputs))
        outputs[part] = self._nudged(outputs[part], float(self._box.reach[part]) or 1.0, row)
        return rule._replace(outputs=tuple(outputs))

    def _nudged(self, total: WeightedSum, scale: float, row: Row) -> WeightedSum:
        """With its constant or one weight moved. `scale` is the usual size of its value."""
        rng, weights = self._rng, dict(total.terms)
        step = rng.gauss(0, scale * 10 ** rng.uniform(-1.5, 0.5))
        if not self._addable or rng.random() < 0.3:
            return total._replace(constant=round(total.constant + step, _digits(scale)) + 0.0)
        feature = rng.choice([*weights] if weights and rng.random() < 0.6 else self._addable)
        spread = self._scale(feature, row) / 2
        weights[feature] = round(weights.get(feature, 0) + step / spread, _digits(scale / spread))
        return total._replace(terms=tuple(term for term in weights.items() if term[1]))

    def specific(self, row: Row) -> FeatureRule:
        """A rule for this state alone."""
        tests = (
            Comparison(place, EQUAL, CONSTANT, value)
            for place, value in enumerate(row[: len(self._kinds)])
            if math.isfinite(value) and (value >= 0 or self._kinds[place] != CATEGORY)
        )
        return FeatureRule(tuple(tests), self._rng.randrange(self._actions))

    def fresh(self, row: Row) -> FeatureRule:
        rng, count = self._rng, 1
        while count < min(len(self._kinds), MAX_TESTS) and rng.random() < 0.55:
            count += 1
        rule = self._any_action()
        for feature in rng.sample(range(len(self._kinds)), count):
            rule = self._narrowed(rule, feature, row)
        return rule

    def varied(self, rule: FeatureRule, row: Row) -> FeatureRule:
        rng = self._rng
        while True:
            choice = rng.random()
            if choice < 0.45:
                rule = self._narrowed(rule, rng.randrange(len(self._kinds)), row)
            elif choice < 0.7 and rule.tests:
                rule = without_test(rule, rng.randrange(len(rule.tests)))
            else:
                rule = self._with_other_action(rule, row)
            if rng.random() < 0.55:
                return rule

    def edited(self, parent: Rules, row: Row, acting: int, donor: Rules) -> Rules:
        """One edit of `parent`, whose rule number `acting` fires in this state."""
        rng, rules = self._rng, list(parent)
        choice, place = rng.random(), rng.randrange(len(rules))
        room, acting = len(rules) < MAX_RULES, acting if acting >= 0 else len(rules) - 1
        if choice < 0.35 and room:
            new = self.fresh(row) if rng.random() < 0.6 else self.varied(rules[acting], row)
            rules.insert(rng.randint(0, acting), new)
        elif choice < 0.5:
            rules[acting] = self.varied(rules[acting], row)
            rules.append(self._any_action())
        elif choice < 0.56 and room and len(donor) > 1:
            return self.crossed(parent, donor)
        elif choice < 0.61 and len(rules) > 2:
            rules[:-1] = rearranged_list(MOVE, rules[:-1], (), self._stream())
        elif choice < 0.88 and rules[place].tests:
            rules[place] = self._adjusted(rules[place], row)
        elif len(rules) > 1:
            rules = rearranged_list(DELETE, rules, (), self._stream())
        return closed(rules)

    def crossed(self, mother: Rules, father: Rules) -> Rules:
        rules = rearranged_list(BORROW, mother[:-1], father[:-1], self._stream())
        return (*rules[: MAX_RULES - 1], mother[-1])

    def capped(self, rules: Rules, most: int) -> Rules:
        return rules if len(rules) <= most else closed(capped_list(rules, most, self._stream()))

    def _stream(self) -> Array:
        return np.array([self._rng.getrandbits(64)], np.uint64)

    def _adjusted(self, rule: FeatureRule, row: Row) -> FeatureRule:
        """With one test moved a little, or dropped."""
        rng = self._rng
        test = rule.tests[place := rng.randrange(len(rule.tests))]
        kind, rest = self._kinds[test.feature], without_test(rule, place)
        if test.terms:
            scale = max(abs(weight) * self._scale(feature, row) for feature, weight in test.terms)
            terms, constant = self._nudged(
                WeightedSum(test.terms, test.constant), scale / 8 or 1, row
            )
            is_sum = len(terms) > 1
            if is_sum and terms[0] != test.terms[0]:  # the first weight only sets the scale
                return rule
            return _with_test(rest, sum_test(terms, test.operator, constant)) if is_sum else rest
        if kind not in (NUMBER, INTEGER) or rng.random() < 0.2:
            return rest
        if test.other != CONSTANT:
            return _with_test(rest, test._replace(operator=rng.randrange(MORE + 1)))
        if kind == INTEGER:
            return _with_test(rest, test._replace(constant=test.constant + rng.choice((-1, 1))))
        scale = self._scale(test.feature, row)
        moved = test.constant + rng.gauss(0, scale * 10 ** rng.uniform(-2, -0.7))
        return _with_test(rest, test._replace(constant=round(moved, _digits(scale)) + 0.0))

    def _scale(self, feature: int, row: Row) -> float:
        size = abs(row[feature]) if math.isfinite(row[feature]) else 0.0
        return max(self._spread[feature], size / 100) or 1.0

    def _narrowed(self, rule: FeatureRule, feature: int, row: Row) -> FeatureRule:
        rng, kind, value = self._rng, self._kinds[feature], row[feature]
        other = self._partner(feature)
        if other != feature and rng.random() < {BOOLEAN: 0.05, NUMBER: 0.15}.get(kind, 0.5):
            first, second = sorted((feature, other))
            if kind in (BOOLEAN, CATEGORY):
                operator = EQUAL if value == row[other] else UNEQUAL
            elif value == row[other]:
                operator = rng.choice((EQUAL, EQUAL, AT_MOST, AT_LEAST))
            elif row[first] < row[second]:
                operator = rng.choice((LESS, LESS, AT_MOST))
            else:
                operator = rng.choice((MORE, MORE, AT_LEAST))
            return _with_test(rule, Comparison(first, operator, second))
        if kind == CATEGORY and value < 0:
            return rule
        if math.isinf(value):  # a test that sets it apart from all the finite readings
            scale, above = self._scale(feature, row), value > 0
            bound = self._highest[feature] + scale if above else self._lowest[feature] - scale
            bound = round(bound, _digits(scale) - 2) + 0.0
            return _with_test(rule, Comparison(feature, MORE if above else LESS, CONSTANT, bound))
        operator = rng.choice((AT_MOST, AT_LEAST))
        if kind in (BOOLEAN, CATEGORY):
            operator = EQUAL
        elif rng.random() < 0.25 and (value or kind == NUMBER):  # its sign
            operator, value = (MORE if value > 0 else LESS if value else AT_MOST), 0.0
        elif kind == NUMBER:
            scale = self._scale(feature, row)
            slack = max(0.3 * rng.random() * rng.random(), 0.005) * scale
            value = round(value + (slack if operator == AT_MOST else -slack), _digits(scale)) + 0.0
        elif rng.random() < 0.5:
            operator = EQUAL
        return _with_test(rule, Comparison(feature, operator, CONSTANT, value))


class PolicyVariation(NamedTuple):
    """The same edits for a toolbox, aimed at the states of the survey. A genome is a table."""

    survey: Survey
    crossover: float = 0.1
    max_nodes: int = MAX_RULES * (2 + 4 * MAX_TESTS)
    single_rule: bool = False

    def mutating(self) -> "PolicyVariation":
        return self._replace(crossover=0.0)

    def initial(self, count: int, rng: Array) -> Packed:
        chance, rows = random.Random(new_seed(rng)), self.survey.rows.tolist()
        edits = RuleEdits(self.survey, chance)
        states = (chance.choices(rows, k=chance.randint(2, 4)) for _ in range(count))
        return pack([table_of(closed([edits.fresh(row) for row in each])) for each in states])

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        chance, children = random.Random(new_seed(rng)), []
        edits, features = RuleEdits(self.survey, chance), len(self.survey.schema.features)
        for pair in parents:
            mother, father = (rules_in(population.genome(each)) for each in pair)
            if chance.random() < self.crossover:
                children.append(edits.crossed(mother, father))
            else:
                row = self.survey.rows[chance.randrange(len(self.survey.rows))]
                acting = firing(table_of(mother), row, features)
                children.append(edits.edited(mother, row.tolist(), acting, father))
        return pack(list(map(table_of, children)))


def _with_test(rule: FeatureRule, new: Comparison) -> FeatureRule:
    """It takes the place of any test of the same things, but for the other end of a range."""
    kept = [
        test
        for test in rule.tests
        if (test.feature, test.other, test.terms) != (new.feature, new.other, new.terms)
        or (
            new.other == CONSTANT
            and min(test.operator, new.operator) >= AT_MOST
            and (test.operator - new.operator) % 2
        )
    ]
    return rule._replace(tests=tuple(sorted([*kept, new]))) if len(kept) < MAX_TESTS else rule


def _digits(scale: float) -> int:
    """Constants are kept to a hundredth or a thousandth of a feature's range, to be readable."""
    return 2 - math.floor(math.log10(scale))
