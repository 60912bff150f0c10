"""The audit: find the program inside an economy by deleting rules. It never adds or reorders."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array


class Trial(NamedTuple):
    scores: Array  # one for each case; more is better
    fired: Array  # [case, rule]


def prune(
    try_out: Callable[[Array, Array], Trial], kept: Array, cases: Array, slack: float = 0.0
) -> tuple[Array, Trial]:
    """Drop each rule whose removal does not lower the mean score by more than `slack`.

    `try_out(kept, cases)` plays the rules that the mask `kept` allows, first match first.
    Rules that never fire are left in: they may take over when a larger sample deletes others.
    """
    kept = kept.copy()
    scores, fired = try_out(kept, cases)
    deleted = True
    while deleted:
        deleted = False
        for rule in np.flatnonzero(kept):
            touched = np.flatnonzero(fired[:, rule])
            if not len(touched):
                continue
            heed_deadline()
            kept[rule] = False
            # A rule that is needed shows it on a few cases; only the others get the full test.
            for part in (touched[:12], touched) if len(touched) > 24 else (touched,):
                without = try_out(kept, cases[part])
                loss = (scores[part] - without.scores).sum()
                if loss > 1e-9 + (
                    slack * len(cases) if part is touched else abs(scores[part].sum()) / 4
                ):
                    kept[rule] = True
                    break
            else:
                scores[touched], fired[touched] = without
                deleted = True
    return kept, Trial(scores, fired)
