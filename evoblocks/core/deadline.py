"""A time limit that long loops heed. It can stop work, but never changes what the work finds."""

import contextlib
import contextvars
import math
import time
from collections.abc import Iterator

from numba.core import event


class OutOfTime(Exception):
    """The work under way has passed its deadline, and is dropped."""


class Stopwatch(event.Listener):
    """Counts the seconds since it was made, less those spent compiling."""

    def __init__(self, limit: float) -> None:
        self.limit = limit
        self._start, self._paused_at, self._compiling = time.perf_counter(), 0.0, 0

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @property
    def compiling(self) -> bool:
        return self._compiling > 0

    def on_start(self, happening: event.Event) -> None:
        if not self._compiling:
            self._paused_at = time.perf_counter()
        self._compiling += 1

    def on_end(self, happening: event.Event) -> None:
        self._compiling -= 1
        if not self._compiling:
            self.excuse(time.perf_counter() - self._paused_at)

    def excuse(self, seconds: float) -> None:
        self._start = min(self._start + seconds, time.perf_counter())


_RUNNING: contextvars.ContextVar[tuple[Stopwatch, ...]] = contextvars.ContextVar("", default=())


@contextlib.contextmanager
def within(seconds: float) -> Iterator[Stopwatch]:
    """In this context, `heed_deadline` raises once so many seconds have passed."""
    watch = Stopwatch(seconds)
    outer = _RUNNING.set((*_RUNNING.get(), watch))
    try:
        with event.install_listener("numba:compile", watch):
            yield watch
    finally:
        _RUNNING.reset(outer)


def heed_deadline() -> None:
    for watch in _RUNNING.get():
        if watch.seconds > watch.limit:
            raise OutOfTime


def seconds_left() -> float:
    return min((watch.limit - watch.seconds for watch in _RUNNING.get()), default=math.inf)


def excuse(seconds: float) -> None:
    """Do not count these seconds, which another process spent compiling for this one."""
    for watch in _RUNNING.get():
        watch.excuse(seconds)
