"""Propose a rule from samples of what other actions would have gained.

A sample is a state, another action than the program's, and its *advantage*: how much the return of
the episode rose when that action was taken once. One set of samples tells of every rule at once,
which matters in a noisy world, where a single rule needs thousands of episodes to show its worth.
"""

import random
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.worlds.features import BOOLEAN, CATEGORY, NUMBER, Schema
from evoblocks.worlds.language.rules import (
    AT_LEAST,
    AT_MOST,
    CONSTANT,
    EQUAL,
    Comparison,
    FeatureRule,
)

LEVELS = 32  # the most thresholds that are tried on one feature
RESTARTS, SWEEPS, MOST_FEATURES = 6, 3, 12
TEST_COST = 0.35  # in standard errors, so that a test must earn its place
Bounds = dict[int, tuple[int, int]]  # for some features, the lowest and the highest level allowed


class Advantages(NamedTuple):
    rows: Array
    actions: Array
    gains: Array

    def only(self, kept: Array) -> "Advantages":
        return Advantages(*(column[kept] for column in self))


def best_rule(samples: Advantages, schema: Schema, rng: random.Random) -> FeatureRule | None:
    """The rule whose samples have the highest total gain, less its noise; or None if none gains."""
    best, found = 0.0, None
    for action in np.unique(samples.actions).tolist():
        rows, _, gains = samples.only((samples.actions == action) & (samples.gains != 0))
        if not (gains > 0).any():
            continue
        search = _BoxSearch(rows, gains, schema, rng)
        score, bounds = max((search.climb() for _ in range(RESTARTS)), key=lambda each: each[0])
        if score > best and bounds:
            best, found = score, FeatureRule(search.tests(bounds), action)
    return found


class _BoxSearch:
    """Seeks an interval for each feature, by choosing the best for one while the others stay."""

    def __init__(self, rows: Array, gains: Array, schema: Schema, rng: random.Random) -> None:
        self._gains, self._rng, self._kinds = gains, rng, [each.kind for each in schema.features]
        chosen = rng.sample(range(len(self._kinds)), min(len(self._kinds), MOST_FEATURES))
        self._starts = {n: _level_starts(rows[:, n], self._kinds[n]) for n in chosen}
        self._levels = {
            n: np.searchsorted(starts[1:], rows[:, n], "right")
            for n, starts in self._starts.items()
        }

    def climb(self) -> tuple[float, Bounds]:
        """It starts around a sample that gained, since most of the space loses."""
        seed, features = self._rng.choice(np.flatnonzero(self._gains > 0)), list(self._levels)
        self._rng.shuffle(features)
        bounds = {n: (self._levels[n][seed] - 2, self._levels[n][seed] + 2) for n in features[:3]}
        score = 0.0
        for feature in features * SWEEPS:
            bounds.pop(feature, None)
            score, interval = self._best_interval(feature, bounds)
            if self._tests_of(feature, interval):
                bounds[feature] = interval
        return score, bounds

    def _best_interval(self, feature: int, others: Bounds) -> tuple[float, tuple[int, int]]:
        inside, count = np.ones(len(self._gains), bool), len(self._starts[feature])
        for other, (low, high) in others.items():
            inside &= (self._levels[other] >= low) & (self._levels[other] <= high)
        levels, gains = self._levels[feature][inside], self._gains[inside]
        lows, highs = np.triu_indices(count)
        total, squares = (
            (sums := np.append(0.0, np.bincount(levels, each, count).cumsum()))[highs + 1]
            - sums[lows]
            for each in (gains, gains**2)
        )
        tests = (lows > 0).astype(int) + (highs < count - 1)
        if self._kinds[feature] in (BOOLEAN, CATEGORY):  # one value, or any
            total[(lows < highs) & (tests > 0)], tests = -np.inf, tests.clip(0, 1)
        tests += sum(len(self._tests_of(*each)) for each in others.items())
        scores = total - (1 + TEST_COST * tests) * np.sqrt(squares.clip(0))
        best = int(scores.argmax())
        return float(scores[best]), (int(lows[best]), int(highs[best]))

    def _tests_of(self, feature: int, interval: tuple[int, int]) -> list[Comparison]:
        starts, (low, high), kind = self._starts[feature].tolist(), interval, self._kinds[feature]
        tests = [(AT_LEAST, starts[low])] if low > 0 else []
        if high < len(starts) - 1:
            tests.append((AT_MOST, starts[high + 1] - (kind != NUMBER)))
        if tests and kind in (BOOLEAN, CATEGORY):
            tests = [(EQUAL, starts[max(low, 0)])]
        return [Comparison(feature, operator, CONSTANT, value) for operator, value in tests]

    def tests(self, bounds: Bounds) -> tuple[Comparison, ...]:
        return tuple(test for each in sorted(bounds.items()) for test in self._tests_of(*each))


def _level_starts(values: Array, kind: str) -> Array:
    """The least value of each level, in order. They are round, and hold about equally many."""
    starts = np.unique(values[np.isfinite(values) & ((values >= 0) | (kind != CATEGORY))])
    if len(starts) > LEVELS and kind != CATEGORY:
        starts = np.quantile(
            values[np.isfinite(values)], np.arange(LEVELS) / LEVELS, method="lower"
        )
    if kind == NUMBER and len(starts) > 1 and np.ptp(starts):
        starts = starts.round(2 - int(np.floor(np.log10(np.ptp(starts))))) + 0.0
    return np.unique(starts)[: 8 * LEVELS] if len(starts) else np.zeros(1)
