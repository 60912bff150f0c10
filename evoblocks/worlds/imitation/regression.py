"""Find short weighted sums that fit examples, by adding the most useful feature at each step."""

from collections.abc import Iterator

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.worlds.language.rules import WeightedSum
from evoblocks.worlds.language.sums import least_squares, values_of

MOST_TERMS = 8
RIDGE = 0.01  # keeps weights finite where examples can be told apart perfectly
LEAST_GAIN = 0.002  # the share of the targets' variance that a term must explain
MOST_DENSE = 40  # features in a sum that takes them all


def separators(rows: Array, features: Array, wanted: Array) -> Iterator[WeightedSum]:
    """Ever longer sums that are above 0 in the `wanted` rows. This is logistic regression."""
    if not len(features) or wanted.all() or not wanted.any():
        return
    columns = rows[:, features]
    means, spreads = columns.mean(axis=0), columns.std(axis=0)
    spreads = np.where(spreads > 0, spreads, 1)
    scaled = np.column_stack([np.ones(len(rows)), (columns - means) / spreads])
    chosen, weights = [0], np.zeros(1)
    while True:
        used = scaled[:, chosen]
        for _ in range(8):  # Newton's method
            chances = 0.5 + 0.5 * np.tanh(used @ weights / 2)
            variances = chances * (1 - chances) + 1e-4
            curvature = used.T @ (used * variances[:, None]) + RIDGE * np.eye(len(chosen))
            step = np.linalg.solve(curvature, used.T @ (wanted - chances) - RIDGE * weights)
            weights = weights + step / max(1, np.abs(step).max() / (2 + np.abs(weights).max()))
        if places := [place - 1 for place in chosen[1:]]:
            raw = weights[1:] / spreads[places]
            terms = tuple(zip(features[places].tolist(), raw.tolist(), strict=True))
            yield WeightedSum(terms, float(weights[0] - raw @ means[places]))
        if len(places) == min(MOST_TERMS, len(features)):
            return
        chosen.append(_most_useful(scaled, chosen, wanted - chances, variances))
        weights = np.append(weights, 0.0)


def _most_useful(columns: Array, chosen: list[int], errors: Array, variances: Array) -> int:
    """The column that explains the most of the `errors`, beyond what the chosen ones can."""
    shared = columns.T @ (columns[:, chosen] * variances[:, None])
    explained = np.sum(shared * (shared @ np.linalg.pinv(shared[chosen])), axis=1)
    gains = (errors @ columns) ** 2 / (np.maximum(variances @ columns**2 - explained, 0) + RIDGE)
    gains[chosen] = -1
    return int(gains.argmax())


def clipped_fit(
    rows: Array, features: Array, targets: Array, bounds: Array, sparse: bool
) -> WeightedSum:
    """The sum that comes closest to the `targets` once it is clipped to the `bounds`.

    A target that lies on a bound is met by any value beyond it. So it is moved out to the sum's own
    value, and the sum is fitted again.
    """
    low, high, moved = targets <= bounds[0], targets >= bounds[1], targets
    for _ in range((8 if sparse else 2) if np.any(low | high) else 1):
        is_short = sparse or len(features) > MOST_DENSE
        chosen = _useful(rows[:, features], moved) if is_short else slice(None)
        total = least_squares(rows, features[chosen].tolist(), moved)
        values = values_of(total, rows)
        moved = np.where((low & (values < targets)) | (high & (values > targets)), values, targets)
    return total


def _useful(columns: Array, targets: Array) -> list[int]:
    spreads = columns.std(axis=0)
    scaled = (columns - columns.mean(axis=0)) / np.where(spreads > 0, spreads, 1)
    scaled, chosen = np.column_stack([np.ones(len(targets)), scaled]), [0]
    errors = targets - targets.mean()
    for _ in range(min(2 * MOST_TERMS, columns.shape[1])):
        more = [*chosen, _most_useful(scaled, chosen, errors, np.ones(len(targets)))]
        left = targets - scaled[:, more] @ np.linalg.lstsq(scaled[:, more], targets)[0]
        if errors.var() - left.var() <= LEAST_GAIN * targets.var():
            break
        chosen, errors = more, left
    return sorted(place - 1 for place in chosen[1:])
