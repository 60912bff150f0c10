"""The audit: find the program inside an economy by deleting rules. It never adds or reorders."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array


class Trial(NamedTuple):
    scores: Array  # one for each case; more is better
    fired: Array  # [case, rule]
    work: int = 0  # that it took, in the economy's own unit


TryOut = Callable[[Array, Array], Trial]  # plays the rules that a mask allows, on some cases


class Audit(NamedTuple):
    kept: Array  # a flag for each rule
    cases: Array  # of the last stage
    scores: Array  # on those cases
    score: float  # the mean on the yardstick; minus infinity if it was not worth taking
    work: int
    played: int  # cases


def audit(
    try_out: TryOut,
    kept: Array,
    stages: Iterable[tuple[Array, float]],
    yardstick: Array | None,
    *,
    slack: float = 0.0,
    least: float = -math.inf,
    keep_idle: bool = False,
) -> Audit:
    """Prune on each stage's cases, for as long as the stage's share of them has a positive score.

    What is left is scored on the `yardstick`, unless its mean score is under `least`. With no
    yardstick, the last stage's cases serve.
    """
    spent = [0, 0]

    def counted(mask: Array, cases: Array) -> Trial:
        trial = try_out(mask, cases)
        spent[:] = spent[0] + trial.work, spent[1] + len(cases)
        return trial

    for cases, needed in stages:
        kept, trial = prune(counted, kept, cases, slack)
        if np.mean(trial.scores > 0) < needed:
            break
    if not keep_idle:
        kept &= trial.fired.any(axis=0)
    score = trial.scores.mean()
    if score < least:
        score = -math.inf
    elif yardstick is not None:
        score = counted(kept, yardstick).scores.mean()
    return Audit(kept, cases, trial.scores, float(score), *spent)


def prune(try_out: TryOut, kept: Array, cases: Array, slack: float = 0.0) -> tuple[Array, Trial]:
    """Drop each rule whose removal does not lower the mean score by more than `slack`.

    Rules that never fire are left in: they may take over when a larger sample deletes others.
    """
    kept = kept.copy()
    scores, fired, _ = try_out(kept, cases)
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
                scores[touched], fired[touched], _ = without
                deleted = True
    return kept, Trial(scores, fired)
