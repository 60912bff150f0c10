"""`Workers.map`: the built-in `map`, on as many processes as are worth starting."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evoblocks.core.deadline import within
from evoblocks.core.errors import InputError
from evoblocks.runtime.parallel.dealing import Deal
from evoblocks.runtime.parallel.hosts import MAX_WORKERS, EveryCore, cores, read_hosts

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import WorkerPool

# A run does so many tasks in Python by itself, or so many seconds of them. A shorter run would not
# repay a worker.
ALONE, SECONDS_ALONE = 40, 1.0


class Workers:
    """A context manager that starts SCOOP when it is first needed, and stops it on the way out.

    With neither `count` nor `hosts`, this process is one of the workers. The machine's other cores
    then take compiled work in threads, and work in Python after 40 tasks or a second of it.

    Args:
        count: The number of workers; with `hosts`, the most that are taken from that file.
        hosts: A SCOOP host file. Its machines are reached over ssh.
        if_faster: Without `hosts`, share work by that same rule, among up to `count` workers.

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
        self._pool: WorkerPool | None = None
        self._tasks, self._seconds = 0, 0.0
        self._compiled: set[object] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.close()
            self._pool = None

    def map(self, function: Callable[..., Any], items: Iterable[Any]) -> Iterator[Any]:
        """The results of a pure `function` on `items`, in order. A task's error is raised here.

        Raises RunError if a worker cannot start, or if none is left; but where this process is one
        of the workers, it goes on alone.
        """
        items = list(items)
        if (self.hosts == ["localhost"] and not self._may_grow) or len(items) < 2:
            return map(function, items)
        if not self._automatic:
            return self._started(function).map(function, items)
        spread = self._in_threads if hasattr(_inner(function), "mostly_compiled") else self._dealt
        return spread(function, items)

    def _in_threads(self, function: Callable[..., Any], items: list[Any]) -> Iterator[Any]:
        kind = getattr(_inner(function), "__code__", type(_inner(function)))
        if kind not in self._compiled:  # in the main thread, where Ctrl-C can stop the compiling
            yield function(items.pop(0))
            self._compiled.add(kind)
        with ThreadPoolExecutor(len(self.hosts)) as threads:
            yield from threads.map(function, items)

    def _dealt(self, function: Callable[..., Any], items: list[Any]) -> Iterator[Any]:
        long = hasattr(_inner(function), "long_running")
        while items and not long and self._tasks < ALONE and self._seconds < SECONDS_ALONE:
            with within(math.inf) as watch:  # it leaves compiling out
                result = function(items.pop(0))
            self._tasks, self._seconds = self._tasks + 1, self._seconds + watch.seconds
            yield result
        if items:
            self._tasks = ALONE
            pool = self._started(function)
            pool.grow(min(len(self.hosts), len(items)) - 1)
            yield from Deal(pool, function, items, long).results()

    def _started(self, function: Callable[..., Any]) -> "WorkerPool":
        if self._pool is None:
            from evoblocks.runtime.parallel.pool import WorkerPool  # most runs never need ZeroMQ

            preload = getattr(_inner(function), "__module__", None) or ""
            self._pool = WorkerPool([] if self._automatic else self.hosts, preload, self._most)
        return self._pool


def _inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a `portable.Call` calls, without the arguments that are bound to it."""
    function = getattr(function, "function", function)
    return function.func if isinstance(function, functools.partial) else function
