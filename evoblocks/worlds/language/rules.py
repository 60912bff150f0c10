"""Rules as tuples, and as the flat table of numbers that kernels and checkpoints hold.

In a table, a rule is its action, its number of entries, and the four numbers of each entry. A plain
test is one entry. A weighted sum is an entry for each of its terms, and then one that either tests
the total or makes it a part of the action.
"""

import functools
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, brief, inlined, kernel
from evoblocks.core.stored import require
from evoblocks.worlds.features import BOOLEAN, CATEGORY, Schema

OPERATORS = ("==", "!=", "<=", ">=", "<", ">")
EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, MORE = range(6)
TERM, OUTPUT = 6, 7  # in a table, in the place of an operator
CONSTANT, TOTAL = -1, -2  # in the place of a feature
_HASH_FACTOR = np.int64(0x2545F4914F6CDD1D)
Terms = tuple[tuple[int, float], ...]  # features, each with its weight


class Comparison(NamedTuple):
    """With `terms`, it compares their sum with the constant, and `feature` is the first."""

    feature: int
    operator: int
    other: int  # a feature, or CONSTANT
    constant: float = 0.0
    terms: Terms = ()


class WeightedSum(NamedTuple):
    terms: Terms
    constant: float = 0.0

    def plus(self, other: "WeightedSum", factor: float = 1.0) -> "WeightedSum":
        """This sum and `factor` times the other, with one term for each feature."""
        weights = dict(self.terms)
        for feature, weight in other.terms:
            weights[feature] = weights.get(feature, 0.0) + factor * weight
        return WeightedSum(tuple(weights.items()), self.constant + factor * other.constant)

    def compared(self, operator: int, other: "WeightedSum") -> Comparison | None:
        """The test, with its features on the left and its number on the right; if it has any."""
        if not self.terms:
            return other.compared(mirrored(operator), self) if other.terms else None
        terms, constant = self.plus(other, -1)
        return sum_test(terms, operator, 0.0 - constant)


class FeatureRule(NamedTuple):
    """Where actions are continuous, `action` is 0 and `outputs` has a sum for each part."""

    tests: tuple[Comparison, ...]
    action: int
    outputs: tuple[WeightedSum, ...] = ()

    @property
    def has_sums(self) -> bool:
        return bool(self.outputs) or any(test.terms for test in self.tests)


def sum_test(terms: Terms, operator: int, constant: float) -> Comparison:
    """The test of a sum of at least one term. A feature by itself gets a plain test."""
    is_plain = len(terms) == 1 and terms[0][1] == 1
    return Comparison(terms[0][0], operator, CONSTANT, constant, () if is_plain else terms)


def mirrored(operator: int) -> int:
    """The operator that says the same with its two sides exchanged."""
    return operator ^ (operator > UNEQUAL)


Rules = tuple[FeatureRule, ...]  # the last has no tests, so some rule always acts


@functools.lru_cache(maxsize=2**14)
def _packed(rule: FeatureRule) -> bytes:
    entries: list[Sequence[float]] = []
    for feature, operator, other, constant, terms in rule.tests:
        entries += [(place, TERM, CONSTANT, weight) for place, weight in terms]
        entries.append((feature, operator, TOTAL if terms else other, constant))
    for terms, constant in rule.outputs:
        entries += [(place, TERM, CONSTANT, weight) for place, weight in terms]
        entries.append((0, OUTPUT, TOTAL, constant))
    numbers = [rule.action, len(entries), *(each for entry in entries for each in entry)]
    return struct.pack(f"{len(numbers)}d", *numbers)


def table_of(rules: Sequence[FeatureRule]) -> Array:
    return np.frombuffer(bytearray().join(map(_packed, rules)))


@functools.lru_cache(maxsize=2**14)
def _unpacked(packed: bytes) -> FeatureRule:
    action, _, *rest = struct.unpack(f"{len(packed) // 8}d", packed)
    tests, outputs, terms = [], [], list[tuple[int, float]]()
    for at in range(0, len(rest), 4):
        (feature, operator, other), constant = map(int, rest[at : at + 3]), rest[at + 3]
        if operator == TERM:
            terms.append((feature, constant))
            continue
        if operator == OUTPUT:
            outputs.append(WeightedSum(tuple(terms), constant))
        else:
            tests.append(Comparison(feature, operator, max(other, CONSTANT), constant, (*terms,)))
        terms = []
    return FeatureRule(tuple(tests), int(action), tuple(outputs))


def rules_in(table: Array) -> Rules:
    rules, at = [], 0
    while at < len(table):
        end = at + 2 + 4 * int(table[at + 1])
        rules.append(_unpacked(table[at:end].tobytes()))
        at = end
    return tuple(rules)


def validate_table(table: Array, schema: Schema) -> None:
    """Raises Damaged unless `table` holds whole rules of this schema."""
    require(np.isfinite(table), "number in a rule")
    at = 0
    while at + 1 < len(table) and table[at + 1] >= 0:
        at += 2 + 4 * int(table[at + 1])
    require(at == len(table), "length of a rule")
    rules = rules_in(table)
    require(np.array_equal(table_of(rules), table), "number in a rule")
    parts = len(schema.action_names) if schema.continuous else 0
    for _, action, outputs in rules:
        require(0 <= action < max(len(schema.actions), 1) and len(outputs) == parts, "action")
        require(all(can_be_added(each.terms, schema) for each in outputs), "term")
    require(all(is_sound(test, schema) for rule in rules for test in rule.tests), "test")


def can_be_added(terms: Terms, schema: Schema) -> bool:
    return all(
        0 <= place < len(schema.features)
        and schema.features[place].kind != CATEGORY
        and math.isfinite(weight)
        for place, weight in terms
    )


def is_sound(test: Comparison, schema: Schema) -> bool:
    features = schema.features
    if test.terms:
        is_whole = test.other == CONSTANT and test.feature == test.terms[0][0]
        is_whole &= 0 <= test.operator <= MORE and math.isfinite(test.constant)
        return is_whole and can_be_added(test.terms, schema)
    if not (0 <= test.feature < len(features) and CONSTANT <= test.other < len(features)):
        return False
    kind = features[test.feature].kind
    if not 0 <= test.operator <= (UNEQUAL if kind in (BOOLEAN, CATEGORY) else MORE):
        return False
    if test.other != CONSTANT:
        return (kind == CATEGORY) == (features[test.other].kind == CATEGORY)
    if kind in (BOOLEAN, CATEGORY):
        count = 2 if kind == BOOLEAN else len(schema.symbols)
        return 0 <= test.constant < count and test.constant % 1 == 0
    return math.isfinite(test.constant)


def closed(rules: Sequence[FeatureRule]) -> Rules:
    """Up to the first rule that always holds. If none does, the last is made to."""
    for place, rule in enumerate(rules):
        if not rule.tests:
            return tuple(rules[: place + 1])
    return (*rules[:-1], rules[-1]._replace(tests=()))


@inlined
def holds(table: Array, at: int, row: Array) -> bool:
    """Whether the rule that begins `at` this place holds of the features in `row`."""
    total = 0.0
    for test in range(at + 2, at + 2 + 4 * int(table[at + 1]), 4):
        left, operator, other = row[int(table[test])], table[test + 1], int(table[test + 2])
        right = table[test + 3] if other < 0 else row[other]
        if operator == TERM:
            total += right * left
            continue
        if other == TOTAL:
            if operator == OUTPUT:
                break
            left, total = total, 0.0
        if left == right:
            true = operator == EQUAL or operator == AT_MOST or operator == AT_LEAST
        elif left < right:
            true = operator == UNEQUAL or operator == AT_MOST or operator == LESS
        elif left > right:
            true = operator == UNEQUAL or operator == AT_LEAST or operator == MORE
        else:
            true = operator == UNEQUAL
        if not true:
            return False
    return True


@inlined
def applies(table: Array, at: int, row: Array, features: int) -> bool:
    """Whether the rule holds, and no mask after the row's `features` forbids its action."""
    allowed = len(row) == features or row[features + int(table[at])] != 0
    return allowed and holds(table, at, row)


@inlined
def _first_allowed(row: Array, features: int) -> int:
    for action in range(len(row) - features):
        if row[features + action] != 0:
            return action
    return 0


@brief
def firing(table: Array, row: Array, features: int) -> int:
    """The number of the first rule that applies. If all are masked, -1 less an allowed action."""
    at = number = 0
    while at < len(table):
        if applies(table, at, row, features):
            return number
        at += 2 + 4 * int(table[at + 1])
        number += 1
    return -1 - _first_allowed(row, features)


@kernel
def choose_all(table: Array, rows: Array, features: int, actions: Array) -> None:
    """The action for each of `rows`."""
    for place in range(len(rows)):
        at, row = 0, rows[place]
        while at < len(table) and not applies(table, at, row, features):
            at += 2 + 4 * int(table[at + 1])
        actions[place] = int(table[at]) if at < len(table) else _first_allowed(row, features)


@brief
def steer(table: Array, row: Array, bounds: Array, values: Array) -> int:
    """Fill `values` with the outputs of the first rule that holds, and return its number."""
    at = number = part = 0
    while not holds(table, at, row):
        at += 2 + 4 * int(table[at + 1])
        number += 1
    total = 0.0
    for entry in range(at + 2, at + 2 + 4 * int(table[at + 1]), 4):
        if table[entry + 1] == TERM:
            total += table[entry + 3] * row[int(table[entry])]
            continue
        if table[entry + 1] == OUTPUT:
            total += table[entry + 3]
            total = total if total > bounds[part, 0] else bounds[part, 0]  # as does NaN
            values[part] = total if total < bounds[part, 1] else bounds[part, 1]
            part += 1
        total = 0.0
    return number


@kernel
def steer_all(table: Array, rows: Array, bounds: Array, values: Array) -> None:
    for place in range(len(rows)):
        steer(table, rows[place], bounds, values[place])


@kernel
def fire_all(table: Array, rows: Array, features: int, numbers: Array) -> None:
    for place in range(len(rows)):
        numbers[place] = firing(table, rows[place], features)


def action_of(rules: Rules, number: int) -> int:
    """For a number that `firing` gave."""
    return rules[number].action if number >= 0 else -1 - number


def actions_at(rules: Rules, rows: Array, schema: Schema) -> Array:
    """A number for the action at each row. For a continuous action, it is a hash of the values."""
    if schema.continuous:
        bits = (outputs_at(rules, rows, schema) + 0.0).view(np.int64)
        return (bits ^ (bits >> 29)) @ (_HASH_FACTOR ** np.arange(1, bits.shape[1] + 1))
    actions = np.empty(len(rows), np.int64)
    choose_all(table_of(rules), rows, len(schema.features), actions)
    return actions


def outputs_at(rules: Rules, rows: Array, schema: Schema) -> Array:
    """The continuous action at each row."""
    assert schema.continuous
    values = np.empty((len(rows), len(schema.action_names)))
    steer_all(table_of(rules), rows, schema.continuous.bounds, values)
    return values


def distance_between(old: Rules, new: Rules, rows: Array, schema: Schema) -> float:
    """The share of the states in which they act otherwise; or by what share of the range."""
    if box := schema.continuous:
        gaps = np.abs(outputs_at(old, rows, schema) - outputs_at(new, rows, schema))
        return float(np.mean(gaps / np.where(box.reach > 0, box.reach, 1)))
    return float(np.mean(actions_at(old, rows, schema) != actions_at(new, rows, schema)))


def fired_at(rules: Rules, rows: Array, schema: Schema) -> Array:
    """What `firing` gives for each row."""
    numbers = np.empty(len(rows), np.int64)
    fire_all(table_of(rules), rows, len(schema.features), numbers)
    return numbers


def size_of(rules: Rules) -> int:
    """What a search keeps small: the rules, the plain tests, and the terms of sums."""
    return len(rules) + sum(map(_parts_of, rules))


def _parts_of(rule: FeatureRule) -> int:
    tests = sum([len(test.terms) or 1 for test in rule.tests])
    return tests + sum([len(each.terms) for each in rule.outputs])


def terms_of(rules: Rules) -> int:
    """How often a feature is used, in a test or in an action."""
    paired = sum(test.other != CONSTANT for rule in rules for test in rule.tests)
    return size_of(rules) - len(rules) + paired


def has_sums(rules: Rules) -> bool:
    return any(rule.has_sums for rule in rules)


def without_test(rule: FeatureRule, place: int) -> FeatureRule:
    return FeatureRule(rule.tests[:place] + rule.tests[place + 1 :], rule.action, rule.outputs)


def with_fewer_rules(rules: Rules) -> list[Rules]:
    """The programs that lack one rule."""
    return [closed(rules[:n] + rules[n + 1 :]) for n in range(len(rules)) if len(rules) > 1]


def constant_rule(values: Array) -> FeatureRule:
    """The rule that always gives this continuous action."""
    return FeatureRule((), 0, tuple(WeightedSum((), value + 0.0) for value in values.tolist()))


def blind_programs(schema: Schema) -> list[Rules]:
    """The programs that ignore what they see. For continuous actions, the middle and the ends."""
    if (box := schema.continuous) is None:
        return [(FeatureRule((), action),) for action in range(len(schema.actions))]
    return [(constant_rule(box.middle + side * box.reach),) for side in (0, -1, 1)]
