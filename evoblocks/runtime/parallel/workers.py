"""`Workers.map`: the built-in `map`, on as many processes as are worth starting."""

import collections
import functools
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evoblocks.core.errors import InputError
from evoblocks.runtime.parallel.hosts import MAX_WORKERS, EveryCore, cores, read_hosts

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import Pool

WORTH_SENDING = 0.008  # seconds in a task; sending one costs about a millisecond
WORTH_STARTING = 2.5  # seconds spent in such tasks
LOSSES = 5  # maps in a row that were slower on the pool, after which that work stays here


class Workers:
    """A context manager that starts SCOOP when it is first needed, and stops it on the way out.

    With neither `count` nor `hosts`, tasks run here until they prove heavy enough for the
    machine's other cores. The choice goes by the clock, which is safe: tasks are pure.

    Args:
        count: The number of workers; with `hosts`, the most that are taken from that file.
        hosts: A SCOOP host file. Its machines are reached over ssh.
        if_faster: Without `hosts`, make that same choice, up to `count` workers.

    Raises:
        InputError: If the count is out of range, or the host file has a mistake.
    """

    def __init__(
        self, count: int | None = None, hosts: str | Path | None = None, *, if_faster: bool = False
    ) -> None:
        if count is not None and not 1 <= count <= MAX_WORKERS:
            raise InputError(f"workers must be from 1 to {MAX_WORKERS}, not {count}")
        self._automatic = hosts is None and (count is None or if_faster)
        self.hosts = ["localhost"] * (count or cores())
        self._most, self._may_grow = count or MAX_WORKERS, False
        if hosts is not None:
            self.hosts = read_hosts(hosts)
            self._may_grow = any(isinstance(host, EveryCore) for host in self.hosts)
            if count is not None and count > len(self.hosts) and not self._may_grow:
                raise InputError(f"{hosts} has places for {len(self.hosts)} workers, not {count}")
            self.hosts = self.hosts[:count]
        self._pool: Pool | None = None
        self._task_seconds: dict[object, float] = {}
        self._heavy_seconds = 0.0
        self._losses: collections.Counter[object] = collections.Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def map(self, function: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results of a pure `function` on `items`, in order. A task's error is raised here.

        Raises RunError if a worker cannot start, or if no worker is left.
        """
        items = list(items)
        if (self.hosts == ["localhost"] and not self._may_grow) or len(items) < 2:
            return map(function, items)
        if self._automatic:
            return self._where_faster(function, items)
        return self._started(function).map(function, items)

    def _where_faster(self, function: Callable[..., Any], items: list[Any]) -> Iterator[Any]:
        kind = getattr(_inner(function), "__code__", type(_inner(function)))
        # The first call stays in the main thread, where Ctrl-C can stop its compiling.
        if kind in self._task_seconds and hasattr(_inner(function), "mostly_compiled"):
            with ThreadPoolExecutor(len(self.hosts)) as threads:
                yield from threads.map(function, items)
            return
        for done, item in enumerate(items):
            heavy = self._task_seconds.get(kind, 0.0) > WORTH_SENDING
            if heavy and done < len(items) - 1 and self._heavy_seconds > WORTH_STARTING:
                pool = self._started(function)
                if pool.ready() and self._losses[kind] < LOSSES:
                    yield from self._on_trial(pool, function, items[done:], kind)
                    return
            seconds, result = _timed(function, item)
            self._task_seconds[kind] = seconds
            self._heavy_seconds += seconds if heavy else 0  # not the call that compiles
            yield result

    def _on_trial(
        self, pool: "Pool", function: Callable[..., Any], items: list[Any], kind: object
    ) -> list[Any]:
        """Map on the pool, and note whether sending the tasks cost more than it saved."""
        start = time.perf_counter()
        seconds, results = zip(*pool.map(functools.partial(_timed, function), items), strict=True)
        lost = time.perf_counter() - start > sum(seconds)
        self._losses[kind] = self._losses[kind] + 1 if lost else 0
        return list(results)

    def _started(self, function: Callable[..., Any]) -> "Pool":
        if self._pool is None:
            from evoblocks.runtime.parallel.pool import Pool  # most runs never need ZeroMQ

            preload = getattr(_inner(function), "__module__", None) or ""
            at_once = max(cores() - 1, 1) if self._automatic else MAX_WORKERS  # the run goes on
            self._pool = Pool(self.hosts, preload, self._most, at_once)
        return self._pool


def _inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a `portable.Call` calls."""
    return getattr(function, "function", function)


def _timed(function: Callable[..., Any], item: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(item)
    return time.perf_counter() - start, result
