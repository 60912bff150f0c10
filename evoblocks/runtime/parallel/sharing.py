"""One map, shared: this process works from its front, and a pool's workers from its back."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import Pool

WARMING_SECONDS = 1.0  # what a new worker takes to load its kernels and its world


class Share:
    """The tasks of a map that are offered to workers.

    One that is late, fails there or cannot travel is done here after all. So a worker that is
    starting or frozen holds nothing up for long, and a run works wherever one process would.
    """

    def __init__(self, pool: "Pool", function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self._pool, self._function, self._items = pool, function, items
        self._numbers: dict[int, int] = {}  # the pool's, by place in the map
        self._back = len(items)
        self.returned = self.missed = 0
        self.overhead = 0.0  # seconds spent sending and waiting

    def offer(self, front: int) -> None:
        """Give the workers their part of what is left. The task at the `front` stays here."""
        start = time.perf_counter()
        self._pool.collect(0)
        workers, out = len(self._pool.workers), self._pool.unanswered(self._numbers.values())
        part = (self._back - front + out) * workers // (workers + 1)
        try:
            for place in range(self._back - 1, max(front, self._back - 1 - part + out), -1):
                self._numbers[place] = self._pool.submit(self._function, self._items[place])
                self._back = place
        except Exception:  # pickling raises all kinds, as for a world that holds an open file
            self._back, self.missed = 0, self.missed + 1
        self.overhead += time.perf_counter() - start

    def claim(self, place: int, longest: float) -> list[Any]:
        """A worker's result for this place, or none. `longest` is the most a task took here."""
        if (number := self._numbers.get(place)) is None:
            return []
        results = [] if self._pool.recall(number) else self._awaited(number, longest)
        del self._numbers[place]
        return results

    def _awaited(self, number: int, longest: float) -> list[Any]:
        start, results, pool = time.perf_counter(), [], self._pool
        pool.collect(0)
        # Each result that is in has saved the time of a task, which may be staked on this one.
        saved = self.returned + len(self._numbers) - pool.unanswered(self._numbers.values())
        patience = longest * (saved + (pool.warm or longest > WARMING_SECONDS))
        while pool.unanswered([number]) and time.perf_counter() - start < patience:
            pool.collect(1)
        with contextlib.suppress(Exception):  # the task's own error will come again here
            results = pool.results(number)
        self.returned, self.missed = self.returned + len(results), self.missed + (not results)
        self.overhead += time.perf_counter() - start
        return results

    def close(self) -> None:
        self._pool.abandon(self._numbers.values())
