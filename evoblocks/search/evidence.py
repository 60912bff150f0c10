"""What a sample of episodes shows: confidence bounds, and comparisons on the same episodes.

Two programs are compared by their *gains*: a table with a row for each episode, and a column for
each measure by which programs are ranked, the most important first. A gain is how much better the
new program did than the old one. Playing both on the same episodes removes most of the noise.
"""

import math
import statistics

import numpy as np

from evoblocks.core.kernel import Array

ONE_SIDED_95 = 1.6448536269514722  # standard errors
ROUNDING = 1e-9  # relative to the size of the numbers


def standard_error(values: Array) -> float:
    return float(values.std()) / math.sqrt(max(len(values) - 1, 1))


def reaches(values: Array, target: float, errors: float) -> bool:
    """Whether the mean exceeds `target` by so many standard errors, or every value reaches it."""
    least = max(values.mean() - errors * standard_error(values), values.min())
    return bool(least >= target - ROUNDING * max(abs(target), 1))


def share_interval(count: int, total: int, errors: float) -> tuple[float, float]:
    """Wilson's interval for a share, so many standard errors to each side."""
    centre, whole = count + errors**2 / 2, total + errors**2
    spread = errors * math.sqrt(count * (total - count) / total + errors**2 / 4)
    return max((centre - spread) / whole, 0.0), min((centre + spread) / whole, 1.0)


def errors_after(failures: int) -> float:
    """The standard errors that a test demands, when it has been failed so many times.

    The chances of passing by luck add up to 5%, however often the test is repeated.
    """
    return -statistics.NormalDist().inv_cdf(0.05 / ((failures + 1) * (failures + 2)))


def gains_between(new: Array, old: Array) -> Array:
    """The differences, without those that only come from adding rewards in another order."""
    gains = new - old
    gains[np.abs(gains) <= ROUNDING * np.abs(old)] = 0
    return gains


def is_ahead(gains: Array) -> bool:
    """Whether the new program did better on this sample, by however little."""
    return gains.sum(axis=0).tolist() > [0.0] * gains.shape[1]


def is_clearly_better(gains: Array, errors: float, least: float = 0.0) -> bool:
    """Whether a mean gain exceeds `least`, and zero by so many standard errors.

    No more important measure may have fallen.
    """
    for column in gains.T:
        mean = column.mean()
        if mean < 0 or mean > max(errors * standard_error(column), least):
            return bool(mean > 0)
    return False


def is_measurably_worse(gains: Array) -> bool:
    """Whether the losses outweigh the gains by more than chance explains.

    Between equal programs, chance brings as much of each. So the noise is estimated from the
    gains alone, and a program that sometimes loses and never gains is worse.
    """
    for column in gains.T:
        if _outweighs(-column) or _outweighs(column):
            return bool(column.sum() < 0)
    return False


def _outweighs(gains: Array) -> bool:
    losses = gains[gains < 0]
    return bool(gains.sum() > ONE_SIDED_95 * math.sqrt(2 * losses @ losses))
