"""Fit our tasks to any `map`: SCOOP's own, Dask's or a process pool's.

Such a map knows nothing of our deadline, and may use plain pickle, which refuses a lambda.
"""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from evoblocks.core.deadline import OutOfTime, heed_deadline, seconds_left, within
from evoblocks.core.mapping import Map
from evoblocks.core.pickling import HoldsFunctions


def portable(map_: Map) -> Map:
    """`map_`, with tasks that travel by value and heed the deadline wherever they run."""

    def mapped(function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        for parcel in map_(Call(function, seconds_left()), [_Parcel(item) for item in items]):
            if parcel is None:
                raise OutOfTime
            heed_deadline()
            yield parcel.content

    return mapped


@dataclasses.dataclass(eq=False, repr=False)
class _Parcel(HoldsFunctions):
    content: Any


@dataclasses.dataclass(eq=False, repr=False)
class Call(HoldsFunctions):
    function: Callable[[Any], Any]
    seconds: float

    def __call__(self, parcel: _Parcel) -> _Parcel | None:
        try:
            with within(self.seconds):
                heed_deadline()
                return _Parcel(self.function(parcel.content))
        except OutOfTime:  # SCOOP would raise a dropped task's error in the next map
            return None
