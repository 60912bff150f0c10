"""One map, shared between this process and a pool's workers."""

import collections
import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import cloudpickle

from evoblocks.core.errors import RunError

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import Pool

WARMING_SECONDS = 1.0  # what a new worker takes to load its kernels and its world
# After so long a task, one that was sent in vain costs little. Taking it back keeps the results in
# order, so that a study can save them as they come.
LONG_SECONDS = 0.2


class Share:
    """Deals a map's tasks out in order, so that long ones at its front go to different hands.

    One that is late, fails there or cannot travel is done here after all. So a worker that is
    starting or frozen holds nothing up for long, and a run works wherever one process would.
    """

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._function, self._items = function, items
        self._undealt = collections.deque(range(len(items)))
        self._numbers: dict[int, int] = {}  # the pool's, by place in the map
        self._pool: Pool
        self.results: dict[int, Any] = {}
        self._seconds: list[float] = []  # of each task done here
        self._returned, self._travels = 0, True
        self.gain = 0.0  # seconds that workers saved, less those spent sending and waiting

    @functools.cached_property
    def _pickled(self) -> bytes:
        return cloudpickle.dumps(functools.partial(_timed, self._function))

    @property
    def undealt(self) -> int:
        return len(self._undealt)

    def next_here(self, wanted: int) -> int | None:
        """The place of a task for this process; or None, once a worker's result is `wanted`'s."""
        if wanted not in self._numbers or self._pool.unanswered([self._numbers[wanted]]):
            in_order = self._seconds and self._seconds[-1] > LONG_SECONDS
            for place, number in self._numbers.items() if in_order or not self._undealt else ():
                if self._pool.recall(number):
                    del self._numbers[place]
                    return place
            if self._undealt:
                return self._undealt.popleft()
        self._await(wanted)
        return None if wanted in self.results else wanted

    def do(self, place: int) -> float:
        """Do a task here, and return its seconds."""
        seconds, self.results[place] = _timed(self._function, self._items[place])
        self._seconds.append(seconds)
        return seconds

    def offer(self, pool: "Pool") -> None:
        """Give the workers their part of what is left, counting the task in hand here."""
        start, self._pool = time.perf_counter(), pool
        self._collect(0)
        workers, out = len(pool.workers), pool.unanswered(self._numbers.values())
        part = (1 + self.undealt + out) * workers // (workers + 1)
        try:
            for _ in range(min(part - out, self.undealt) if self._travels else 0):
                number = pool.submit(self._pickled, self._items[self._undealt[0]])
                self._numbers[self._undealt.popleft()] = number
        except Exception:  # pickling raises all kinds, as for a world that holds an open file
            self._travels = False
        self.gain -= time.perf_counter() - start

    def _await(self, place: int) -> None:
        start, pool, number = time.perf_counter(), self._pool, self._numbers[place]
        self._collect(0)
        # Each result that is in has saved the time of a task, which may be staked on this one.
        saved = self._returned + len(self._numbers) - pool.unanswered(self._numbers.values())
        longest = max(self._seconds)
        patience = longest * (saved + (pool.warm or longest > WARMING_SECONDS))
        while pool.unanswered([number]) and time.perf_counter() - start < patience:
            self._collect(1)
        with contextlib.suppress(Exception):  # it is late, or its own error will come again here
            seconds, self.results[place] = pool.result(number)
            self._returned += 1
            self.gain += min(seconds, longest)  # a worker's own time may include its warming up
        del self._numbers[place]
        self.gain -= time.perf_counter() - start

    def _collect(self, wait_ms: int) -> None:
        with contextlib.suppress(RunError):  # a worker is lost for good: its part is done here
            self._pool.collect(wait_ms)

    def close(self) -> None:
        if self._numbers:
            self._pool.abandon(self._numbers.values())


def _timed(function: Callable[[Any], Any], item: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(item)
    return time.perf_counter() - start, result
