"""Rules that are proposed from samples of what other actions gain."""

import math
import random

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evoblocks.worlds.features import KINDS, Feature, Schema
from evoblocks.worlds.language.advantages import Advantages, best_rule
from evoblocks.worlds.language.rules import FeatureRule, actions_at

SCHEMA = Schema(
    [
        Feature(kind, kind, (place,), values=("a", "b", "c") * (kind == "category"))
        for place, kind in enumerate(sorted(KINDS))
    ],
    {"stay": 0, "go": 1},
)
NUMBERS = st.floats(-9, 9) | st.sampled_from([math.inf, -math.inf])
SAMPLE = st.tuples(
    st.booleans(), st.integers(-1, 2), st.integers(-50, 50), NUMBERS, st.integers(-3, 5)
)


def taken_by(rule, rows):
    return actions_at((rule, FeatureRule((), 0)), rows, SCHEMA) == 1


@given(st.lists(SAMPLE, min_size=1, max_size=80), st.randoms())
def test_any_samples_give_a_sound_rule_or_none(samples, rng):
    table = np.array(samples, float)
    rule = best_rule(Advantages(table[:, :4], np.ones(len(table), int), table[:, 4]), SCHEMA, rng)
    assert rule is None or (rule.tests and all(math.isfinite(t.constant) for t in rule.tests))


def test_a_small_gain_in_a_narrow_region_is_found_under_noise():
    rng, count = np.random.default_rng(1), 20_000
    rows = np.column_stack(
        [rng.integers(top, size=count) for top in (2, 3, 20)] + [rng.random(count)]
    )
    region = (rows[:, 1] == 2) & (rows[:, 2] >= 4) & (rows[:, 2] <= 9)
    gains = np.where(region, 0.4, -0.4) + rng.normal(size=count)
    rule = best_rule(Advantages(rows, np.ones(count, int), gains), SCHEMA, random.Random(1))
    assert (taken_by(rule, rows) == region).all()
