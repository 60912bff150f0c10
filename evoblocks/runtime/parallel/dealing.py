"""Deal the tasks of one map between this process and a pool's workers."""

import collections
import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import cloudpickle

from evoblocks.core.errors import RunError

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import WorkerPool

SWITCH_SECONDS = 1e-4


@contextlib.contextmanager
def _switching_often() -> Iterator[None]:
    """The broker is a thread here. It waits for the GIL a dozen times for each task it passes on.

    Beside a task in Python, each wait would last 5 ms, and the workers would stand idle.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_SECONDS)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


class Deal:
    """Tasks go out in order, so that long ones at the front go to different processes.

    One that no worker has taken, that fails there or that cannot travel is done here after all. So
    a run works wherever one process would.

    With `long`, a task takes far longer than a worker takes to start.
    """

    def __init__(
        self, pool: "WorkerPool", function: Callable[[Any], Any], items: Sequence[Any], long: bool
    ) -> None:
        self._pool, self._function, self._items, self._long = pool, function, items, long
        self._undealt, self._travels = collections.deque(range(len(items))), True
        self._sent: dict[int, int] = {}  # the pool's number for each place in the map

    def results(self) -> Iterator[Any]:
        done: dict[int, Any] = {}
        try:
            for wanted in range(len(self._items)):
                while wanted not in done:
                    if (place := self._next_here(wanted)) is None:
                        done[wanted] = self._from_worker(wanted)
                    else:
                        self._offer()
                        with _switching_often():
                            done[place] = self._function(self._items[place])
                yield done.pop(wanted)
        finally:
            self._pool.abandon(self._sent.values())

    def _next_here(self, wanted: int) -> int | None:
        """The place of a task for this process, or None if the `wanted` result comes first."""
        if wanted in self._sent and not self._pool.unanswered([self._sent[wanted]]):
            return None
        # Taking long tasks back keeps their results in order, so a study saves them as they come.
        for place, number in self._sent.items() if self._long or not self._undealt else ():
            if self._pool.recall(number):
                del self._sent[place]
                return place
        return self._undealt.popleft() if self._undealt else None

    @functools.cached_property
    def _pickled(self) -> bytes:
        return cloudpickle.dumps(self._function)

    def _offer(self) -> None:
        """Give the workers their part of what is left, counting the task in hand here."""
        self._collect(0)
        workers, out = len(self._pool.workers), self._pool.unanswered(self._sent.values())
        part = (1 + len(self._undealt) + out) * workers // (workers + 1)
        try:
            for _ in range(min(part - out, len(self._undealt)) if self._travels else 0):
                number = self._pool.submit(self._pickled, self._items[self._undealt[0]])
                self._sent[self._undealt.popleft()] = number
        except Exception:  # pickling raises all kinds, as for a world that holds an open file
            self._travels = False

    def _from_worker(self, place: int) -> Any:
        """A worker's first task also loads its kernels, so only a long one is worth the wait."""
        pool, number = self._pool, self._sent[place]
        self._collect(0)
        while (pool.warm or self._long) and pool.unanswered([number]) and not pool.recall(number):
            self._collect(1)
        del self._sent[place]
        with contextlib.suppress(Exception):  # it is late, or its own error will come again here
            return pool.result(number)
        return self._function(self._items[place])

    def _collect(self, wait_ms: int) -> None:
        try:
            self._pool.collect(wait_ms)
        except RunError:  # no worker is left, or a task kills each one: the rest is done here
            self._pool.abandon(self._sent.values())
