"""The weighted sums of a program: list them, replace them, and make them simpler.

Here a test of numbers counts as a sum too, which is compared with 0. So `x > 3` is the sum `x - 3`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.worlds.features import BOOLEAN, INTEGER, NUMBER, Schema
from evoblocks.worlds.language.rules import (
    AT_LEAST,
    AT_MOST,
    CONSTANT,
    EQUAL,
    LESS,
    MORE,
    Comparison,
    FeatureRule,
    Rules,
    WeightedSum,
    closed,
    fired_at,
    mirrored,
    sum_test,
)

TEST = -1  # in the place of a part of the action
FEWEST_ROWS = 10  # fewer say too little about the states in which a sum counts
FINEST = 0.004  # the tolerance with which a tuned program is first written


class Site(NamedTuple):
    """A sum, the number of its rule, and the `part` of the action that it gives, or TEST."""

    total: WeightedSum
    rule: int
    part: int


def _as_sum(test: Comparison, schema: Schema) -> WeightedSum | None:
    if test.operator < AT_MOST or not (test.terms or schema.features[test.feature].kind == NUMBER):
        return None
    if test.other != CONSTANT:
        return WeightedSum(((test.feature, 1.0),)).plus(WeightedSum(((test.other, 1.0),)), -1)
    return WeightedSum(test.terms or ((test.feature, 1.0),), -test.constant)


def sites_of(rules: Rules, schema: Schema) -> list[Site]:
    sites = []
    for number, rule in enumerate(rules):
        sums = (_as_sum(test, schema) for test in rule.tests)
        sites += [Site(each, number, TEST) for each in sums if each]
        sites += [Site(each, number, part) for part, each in enumerate(rule.outputs)]
    return sites


def with_sums(rules: Rules, sums: Sequence[WeightedSum], schema: Schema) -> Rules:
    """The program with these sums at its sites, in order. A test with no term left is settled."""
    left, changed = iter(sums), []
    for rule in rules:
        tests, possible = [], True
        for test in rule.tests:
            if _as_sum(test, schema) is None:
                tests.append(test)
                continue
            terms, constant = next(left)
            if terms:
                tests.append(Comparison(terms[0][0], test.operator, CONSTANT, 0 - constant, terms))
            else:
                possible &= _is_true(constant, test.operator)
        outputs = tuple(next(left) for _ in rule.outputs)
        changed += [FeatureRule(tuple(tests), rule.action, outputs)] * possible
    return closed(changed)


def _is_true(total: float, operator: int) -> bool:
    return {AT_MOST: total <= 0, AT_LEAST: total >= 0, LESS: total < 0, MORE: total > 0}[operator]


def finite(rows: Array) -> Array:
    """With 0 for each infinite feature, which would spoil any mean or spread."""
    return np.nan_to_num(rows, posinf=0, neginf=0)


def values_of(total: WeightedSum, rows: Array) -> Array:
    features = finite(rows[:, [feature for feature, _ in total.terms]])
    return features @ [weight for _, weight in total.terms] + total.constant


def rows_by_site(rules: Rules, sites: Sequence[Site], rows: Array, schema: Schema) -> list[Array]:
    """For each site, the features of those states in which its sum is worked out."""
    fired, features = fired_at(rules, rows, schema), finite(rows[:, : len(schema.features)])
    chosen = (fired >= site.rule if site.part == TEST else fired == site.rule for site in sites)
    return [features[each] if each.sum() >= FEWEST_ROWS else features for each in chosen]


class Rounding:
    """Writes the sums of a program with fewer digits, and in their plainest form.

    A *tolerance* is how far rounding one number may move its sum, as a share of how much that sum
    varies over the states in `rows`.
    """

    def __init__(self, rules: Rules, rows: Array, schema: Schema) -> None:
        self._rules, self._schema, self.sites = rules, schema, sites_of(rules, schema)
        samples = rows_by_site(rules, self.sites, rows, schema)
        self._moments = [(each.mean(axis=0), each.std(axis=0)) for each in samples]

    def rounded(self, tolerance: float, drops: bool = True, only: int | None = None) -> Rules:
        """With `drops`, a term may be rounded away. With `only`, no other site changes."""
        sums = [
            self._rounded(place, tolerance, drops) if only in (None, place) else site.total
            for place, site in enumerate(self.sites)
        ]
        return plainest(with_sums(self._rules, sums, self._schema), self._schema)

    def _rounded(self, place: int, tolerance: float, drops: bool) -> WeightedSum:
        (total, _, part), (means, spreads) = self.sites[place], self._moments[place]
        terms = sorted(term for term in total.terms if term[1])
        effects = [abs(weight) * spreads[feature] for feature, weight in terms]
        unit, slack, box = 1.0, math.hypot(*effects), self._schema.continuous
        if part == TEST and terms:  # a test means the same at any scale
            terms.insert(0, terms.pop(int(np.argmax(effects))))
            unit = abs(terms[0][1])
        elif box:
            slack = max(slack, 0.3 * box.reach[part])
        slack, constant, kept = (
            tolerance * slack / unit,
            total.constant / unit,
            list[tuple[int, float]](),
        )
        for feature, weight in ((feature, weight / unit) for feature, weight in terms):
            allowed = slack / spreads[feature] if spreads[feature] else abs(weight)
            is_needed = not drops or (part == TEST and not kept)
            short = fewest_digits(weight, min(allowed, abs(weight) / 2) if is_needed else allowed)
            constant += (weight - short) * means[feature]
            kept += [(feature, short)] * bool(short)
        constant = fewest_digits(constant, slack)
        if box and part != TEST and not kept:
            constant = float(np.clip(constant, *box.bounds[part]))
        return WeightedSum(tuple(kept), constant)


def fewest_digits(value: float, slack: float) -> float:
    """The number with the fewest digits that is within `slack` of `value`."""
    if abs(value) <= slack:
        return 0.0
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 7))
    return next((each for each in shorter if abs(each - value) <= slack), float(value))


def plainest(rules: Rules, schema: Schema) -> Rules:
    """With each test of a sum written plainly where that says the same, or else settled."""
    changed = []
    for rule in rules:
        tests = [_plainest(test, schema) for test in rule.tests]
        if not any(test is False for test in tests):
            changed.append(
                rule._replace(tests=tuple(t for t in tests if isinstance(t, Comparison)))
            )
    return closed(changed)


def _plainest(test: Comparison, schema: Schema) -> Comparison | bool:
    if not test.terms or test.operator < AT_MOST:
        return test
    terms, operator, constant = test.terms, test.operator, test.constant
    if terms[0][1] < 0:
        terms, operator, constant = tuple((f, -w) for f, w in terms), mirrored(operator), -constant
    (feature, weight), constant = terms[0], constant + 0.0
    kind = schema.features[feature].kind
    if len(terms) == 2 and (weight, terms[1][1], constant, kind) == (1, -1, 0, NUMBER):
        return Comparison(feature, operator, terms[1][0])
    if len(terms) == 1 and kind == BOOLEAN:
        holds = [bool(_is_true(value - constant, operator)) for value in (0, weight)]
        is_settled = holds[0] == holds[1]
        return holds[0] if is_settled else Comparison(feature, EQUAL, CONSTANT, float(holds[1]))
    if terms == ((feature, 1),) and kind == INTEGER and constant % 1:
        if operator in (AT_LEAST, MORE):
            return Comparison(feature, AT_LEAST, CONSTANT, float(math.ceil(constant)))
        return Comparison(feature, AT_MOST, CONSTANT, float(math.floor(constant)))
    return sum_test(terms, operator, constant)


def with_fewer_terms(rules: Rules, rows: Array, schema: Schema) -> Iterator[Rules]:
    """The programs that lack one term.

    Its mean over the states in `rows` is added to the sum's constant. In a second program, the
    other terms also take over what least squares can predict of it.
    """
    sites = sites_of(rules, schema)
    sums = [site.total for site in sites]
    for place, sample in enumerate(rows_by_site(rules, sites, rows, schema)):
        terms, constant = sums[place]
        for feature, weight in terms:
            rest = WeightedSum(tuple(term for term in terms if term[0] != feature), constant)
            for others in dict.fromkeys([(), tuple(other for other, _ in rest.terms)]):
                total = rest.plus(least_squares(sample, others, sample[:, feature]), weight)
                yield with_sums(rules, [*sums[:place], total, *sums[place + 1 :]], schema)


def least_squares(rows: Array, features: Sequence[int], targets: Array) -> WeightedSum:
    """The sum of these features that comes closest to the `targets`. Its weights stay modest."""
    columns = rows[:, list(features)]
    means, spreads = columns.mean(axis=0), columns.std(axis=0)
    scaled = (columns - means) / (spreads := np.where(spreads > 0, spreads, 1))
    squares = scaled.T @ scaled + 1e-6 * len(rows) * np.eye(len(features))
    weights = np.linalg.solve(squares, scaled.T @ targets) / spreads
    terms = tuple(zip(features, weights.tolist(), strict=True))
    return WeightedSum(terms, float(targets.mean() - weights @ means))
