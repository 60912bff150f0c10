"""Race rival searches: give each its share of the work, and spread their turns in one map."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, mostly_compiled


class Contender(NamedTuple):
    """A search's entry in one round of a race.

    Attributes:
        turn: A pure function that does about one round's work, and returns what the search has
            become. It may run on a worker.
        share: How many turns the search is due in a round, up to 1. With 0 it waits.
        cost: Given a turn's result, how many turns' work it took.
        spreads: The turn runs here and takes a map, by which it spreads its own work.
        compiled: The turn spends its time in kernels, so that a thread will do for it.
    """

    turn: Callable[..., Any]
    share: float = 1.0
    cost: Callable[[Any], float] = lambda result: 1.0
    spreads: bool = False
    compiled: bool = False


def race(
    contenders: Sequence[Contender], map_: Map, credit: Array | None = None
) -> tuple[dict[int, Any], Array]:
    """Run one round, in which at least one search takes a turn.

    Args:
        contenders: The searches.
        map_: Spreads their turns.
        credit: The turns that each is owed, as the last round returned it.

    Returns:
        The result of each turn by its contender's place, and the new credit.
    """
    shares = np.array([each.share for each in contenders])
    credit = np.zeros(len(shares)) if credit is None or len(credit) != len(shares) else credit
    rounds = min(
        math.floor(-owed / share) + 1 for owed, share in zip(credit, shares, strict=True) if share
    )
    credit = credit + max(rounds, 1) * shares
    due = np.flatnonzero((credit > 0) & (shares > 0)).tolist()
    waiting = [place for place in due if not contenders[place].spreads]
    results: dict[int, Any] = {}

    def with_waiting_turns(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        """One map for both, so that no worker stands idle while the other kind is finished."""
        places, waiting[:] = waiting[:], []
        tasks = [contenders[place].turn for place in places]
        compiled = places and all(contenders[place].compiled for place in places)
        tasks += [functools.partial(function, item) for item in items]
        done = list(map_(_call_compiled if compiled else _call, tasks))
        results.update(zip(places, done, strict=False))
        return done[len(places) :]

    for place in due:
        if contenders[place].spreads:
            results[place] = contenders[place].turn(with_waiting_turns)
    if waiting:
        with_waiting_turns(_call, ())
    for place in due:  # work that was not used is not saved up
        credit[place] = min(credit[place] - contenders[place].cost(results[place]), 0.0)
    return dict(sorted(results.items())), credit


def should_restart(idle: float, patience: float, restarts: int) -> bool:
    """Whether a search that has done `idle` work since its last gain should start afresh.

    Each fresh start waits longer, or a problem that takes long to learn would never be learned. A
    `patience` of 0 means never.
    """
    return 0 < patience * (1 + restarts / 10) < idle


def _call(task: Callable[[], Any]) -> Any:
    return task()


@mostly_compiled
def _call_compiled(task: Callable[[], Any]) -> Any:
    return task()
