"""Rules as tuples, and as the flat table of numbers that kernels and checkpoints hold.

In a table, a rule is its action, its number of tests, and the four numbers of each test.
"""

import functools
import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.core.stored import require
from evoblocks.worlds.features import BOOLEAN, CATEGORY, Schema

OPERATORS = ("==", "!=", "<=", ">=", "<", ">")
EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, MORE = range(6)
CONSTANT = -1


class Comparison(NamedTuple):
    feature: int
    operator: int
    other: int  # a feature, or CONSTANT
    constant: float = 0.0


class FeatureRule(NamedTuple):
    tests: tuple[Comparison, ...]
    action: int


Rules = tuple[FeatureRule, ...]  # the last has no tests, so some rule always acts


@functools.lru_cache(maxsize=2**14)
def _packed(rule: FeatureRule) -> bytes:
    numbers = [rule.action, len(rule.tests), *(each for test in rule.tests for each in test)]
    return struct.pack(f"{len(numbers)}d", *numbers)


def table_of(rules: Sequence[FeatureRule]) -> Array:
    return np.frombuffer(bytearray().join(map(_packed, rules)))


@functools.lru_cache(maxsize=2**14)
def _unpacked(packed: bytes) -> FeatureRule:
    action, _, *rest = struct.unpack(f"{len(packed) // 8}d", packed)
    tests = (
        Comparison(int(rest[at]), int(rest[at + 1]), int(rest[at + 2]), rest[at + 3])
        for at in range(0, len(rest), 4)
    )
    return FeatureRule(tuple(tests), int(action))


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
    require(all(0 <= rule.action < len(schema.actions) for rule in rules), "action")
    require(all(is_sound(test, schema) for rule in rules for test in rule.tests), "test")


def is_sound(test: Comparison, schema: Schema) -> bool:
    features = schema.features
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
    return (*rules[:-1], FeatureRule((), rules[-1].action))


@inlined
def holds(table: Array, at: int, row: Array) -> bool:
    """Whether the rule that begins `at` this place holds of the features in `row`."""
    for test in range(at + 2, at + 2 + 4 * int(table[at + 1]), 4):
        left, operator, other = row[int(table[test])], table[test + 1], int(table[test + 2])
        right = table[test + 3] if other == CONSTANT else row[other]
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


@kernel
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


def action_of(rules: Rules, number: int) -> int:
    """For a number that `firing` gave."""
    return rules[number].action if number >= 0 else -1 - number


def actions_at(rules: Rules, rows: Array, schema: Schema) -> Array:
    actions = np.empty(len(rows), np.int64)
    choose_all(table_of(rules), rows, len(schema.features), actions)
    return actions


def size_of(rules: Rules) -> int:
    return len(rules) + sum(len(rule.tests) for rule in rules)


def without_test(rule: FeatureRule, place: int) -> FeatureRule:
    return FeatureRule(rule.tests[:place] + rule.tests[place + 1 :], rule.action)
