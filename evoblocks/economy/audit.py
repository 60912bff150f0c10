"""The audit: find the program inside an economy by deleting rules. It never adds or reorders."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.rules.reducer import Budget, reduced


class Trial(NamedTuple):
    scores: Array  # for each case, one or a row of them, the most important first; more is better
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


class _Subset:
    """Some of an economy's rules, by their numbers. An audit deletes only whole ones."""

    def __init__(self, numbers: Array, dropped: int = -1) -> None:
        self.numbers, self.dropped = numbers, dropped

    def __len__(self) -> int:
        return len(self.numbers)

    def only(self, kept: Array) -> "_Subset":
        return _Subset(self.numbers[kept], self.numbers[kept.argmin()])

    def sites(self) -> Sequence[int]:
        return ()

    def simpler(self, site: int) -> Iterator["_Subset"]:
        return iter(())


def prune(try_out: TryOut, kept: Array, cases: Array, slack: float = 0.0) -> tuple[Array, Trial]:
    """Drop each rule whose removal does not lower the mean score by more than `slack`.

    Rules that never fire are left in: they may take over when a larger sample deletes others.
    """
    kept = kept.copy()
    scores, fired, _ = try_out(kept, cases)
    acted: Any = fired.any(axis=0)

    def is_no_worse(rest: _Subset) -> bool:
        if not acted[rest.dropped]:
            return False
        touched, kept[rest.dropped] = np.flatnonzero(fired[:, rest.dropped]), False
        # A rule that is needed shows it on a few cases; only the others get the full test.
        for part in (touched[:12], touched) if len(touched) > 24 else (touched,):
            without = try_out(kept, cases[part])
            allowed = (
                slack * len(cases) if part is touched else np.abs(scores[part].sum(axis=0)) / 4
            )
            if _exceeds((scores[part] - without.scores).sum(axis=0), allowed):
                kept[rest.dropped] = True
                return False
        scores[touched], fired[touched], _ = without
        fired.any(axis=0, out=acted)
        return True

    reduced(_Subset(np.flatnonzero(kept)), is_no_worse, Budget(), from_top=True, singly=True)
    return kept, Trial(scores, fired)


def _exceeds(loss: Array, allowed: Array | float) -> bool:
    """Where there are several measures, the first that changed decides."""
    if not loss.ndim:
        return bool(loss > allowed + 1e-9)
    first = int(np.argmax(np.abs(loss) > 1e-9))
    return bool((loss > allowed + 1e-9)[first])
