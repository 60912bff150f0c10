"""Bounds and comparisons, against plain statistics."""

import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks.search import evidence

SAMPLES = st.lists(st.integers(-50, 50), min_size=2, max_size=40)


@given(SAMPLES)
def test_the_standard_error_is_the_textbooks(values):
    expected = statistics.stdev(values) / len(values) ** 0.5
    assert evidence.standard_error(np.array(values, float)) == pytest.approx(expected)


def test_a_mean_just_under_its_target_passes_a_repeated_test_rarely():
    rng = np.random.default_rng(1)
    passed = [
        any(
            evidence.reaches(rng.normal(size=200), 0.0, evidence.errors_after(failures))
            for failures in range(20)
        )
        for _ in range(1000)
    ]
    assert 0.02 < np.mean(passed) < 0.065


@given(st.integers(1, 500), st.floats(0, 1))
def test_each_end_of_wilsons_interval_is_so_many_errors_away(total, share):
    count = round(share * total)
    for end in evidence.share_interval(count, total, 2.0):
        assert (count / total - end) ** 2 == pytest.approx(4 * end * (1 - end) / total, abs=1e-9)


@given(SAMPLES)
def test_a_program_that_loses_and_never_gains_is_worse(values):
    losses = -np.abs(np.array(values, float))[:, None]
    assert evidence.is_measurably_worse(losses) == losses.any()
    assert not evidence.is_measurably_worse(-losses)
    assert not evidence.is_measurably_worse(np.concatenate([losses, -losses]))


def test_success_comes_before_return():
    gains = np.tile([-1.0, 100.0], (50, 1))
    assert evidence.is_measurably_worse(gains) and not evidence.is_clearly_better(gains, 2)
    assert evidence.is_clearly_better(-gains, 2) and evidence.is_ahead(-gains)
