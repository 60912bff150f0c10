"""Tournament and lexicase selection, compiled. Lower errors are better."""

import numpy as np

from evoblocks.core.chance import below
from evoblocks.core.kernel import Array, kernel


def tournament(totals: Array, size: int, count: int, rng: Array) -> Array:
    chosen = np.zeros(count, np.int64)
    _tournament(np.ascontiguousarray(totals, np.float64), size, chosen, rng)
    return chosen


@kernel
def _tournament(totals: Array, size: int, chosen: Array, rng: Array) -> None:
    for index in range(len(chosen)):
        best = below(rng, len(totals))
        for _ in range(size - 1):
            rival = below(rng, len(totals))
            if totals[rival] < totals[best]:
                best = rival
        chosen[index] = best


def lexicase(errors: Array, sizes: Array, count: int, rng: Array) -> Array:
    """Filter by the cases in random order. Among equals, the shorter of two drawn wins."""
    errors = np.ascontiguousarray(errors, np.float32)
    # Individuals with equal errors stand or fall together, so filter one of each kind.
    rows = errors.view(np.dtype((np.void, errors.strides[0])))[:, 0]
    _, first, kind, members = np.unique(
        rows, return_index=True, return_inverse=True, return_counts=True
    )
    by_case = np.ascontiguousarray(errors[first].T)
    cases = np.flatnonzero(by_case.min(axis=1) < by_case.max(axis=1))
    chosen, starts = np.zeros(count, np.int64), np.concatenate([[0], np.cumsum(members)])
    _lexicase(by_case, cases, starts, np.zeros(len(first), np.uint32), chosen, rng)
    return np.lexsort((sizes, kind))[chosen]


@kernel
def _lexicase(
    by_case: Array, cases: Array, starts: Array, pool: Array, chosen: Array, rng: Array
) -> None:
    """Choose places in a list sorted by kind, then size; kind k begins at starts[k]."""
    for index in range(len(chosen)):
        left = len(pool)
        for place in range(left):
            pool[place] = place
        for used in range(len(cases)):
            if left == 1:
                break
            other = used + below(rng, len(cases) - used)
            cases[used], cases[other] = cases[other], cases[used]
            errors = by_case[cases[used]]
            least = errors[pool[0]]
            for candidate in pool[:left]:
                least = min(least, errors[candidate])
            kept = 0
            for candidate in pool[:left]:
                pool[kept] = candidate
                kept += errors[candidate] == least
            left = kept
        members = starts[pool[0] + 1] - starts[pool[0]]
        chosen[index] = starts[pool[0]] + min(below(rng, members), below(rng, members))
