"""`Workers.map`: the built-in `map`, on as many processes as are worth starting."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evoblocks.core.errors import InputError
from evoblocks.runtime.parallel.hosts import MAX_WORKERS, EveryCore, cores, read_hosts
from evoblocks.runtime.parallel.sharing import Share

if TYPE_CHECKING:
    from evoblocks.runtime.parallel.pool import Pool

WORTH_SENDING = 0.002  # seconds in a task; sending one costs under a millisecond
# Above that, so that tasks which vary around it do not start a worker and then leave it idle.
HEAVY = 0.005
WORTH_STARTING = 0.5  # seconds spent in heavy tasks
STAKE = 0.2  # seconds that workers may lose on one kind of work, before it stays here


class Workers:
    """A context manager that starts SCOOP when it is first needed, and stops it on the way out.

    With neither `count` nor `hosts`, this process is one of the workers, and the machine's other
    cores join it where that is faster. The choice goes by the clock, which is safe: tasks are pure.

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
        self._compiled: set[object] = set()
        self._gains: dict[object, float] = collections.defaultdict(float)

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
        kind = getattr(_inner(function), "__code__", type(_inner(function)))
        spread = self._in_threads if hasattr(_inner(function), "mostly_compiled") else self._shared
        return spread(function, items, kind)

    def _in_threads(
        self, function: Callable[..., Any], items: list[Any], kind: object
    ) -> Iterator[Any]:
        if kind not in self._compiled:  # in the main thread, where Ctrl-C can stop the compiling
            yield function(items.pop(0))
            self._compiled.add(kind)
        with ThreadPoolExecutor(len(self.hosts)) as threads:
            yield from threads.map(function, items)

    def _shared(
        self, function: Callable[..., Any], items: list[Any], kind: object
    ) -> Iterator[Any]:
        """Work through the tasks here. Once they have proved heavy, workers may take some."""
        certain = hasattr(_inner(function), "long_running")
        with contextlib.closing(Share(function, items)) as share:
            for wanted in range(len(items)):
                while (
                    wanted not in share.results and (place := share.next_here(wanted)) is not None
                ):
                    last = self._task_seconds.get(kind, 0.0)
                    worth = last > WORTH_SENDING and self._heavy_seconds > WORTH_STARTING
                    if share.undealt and (certain or (worth and self._gains[kind] > -STAKE)):
                        pool = self._started(function)
                        pool.grow(min(len(self.hosts) - 1, share.undealt))
                        share.offer(pool)
                    self._task_seconds[kind] = seconds = share.do(place)
                    self._heavy_seconds += seconds if last > HEAVY else 0  # not a first call
                yield share.results.pop(wanted)
        self._gains[kind] += share.gain

    def _started(self, function: Callable[..., Any]) -> "Pool":
        if self._pool is None:
            from evoblocks.runtime.parallel.pool import Pool  # most runs never need ZeroMQ

            preload = getattr(_inner(function), "__module__", None) or ""
            self._pool = Pool([] if self._automatic else self.hosts, preload, self._most)
        return self._pool


def _inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """What a `portable.Call` calls, without the arguments that are bound to it."""
    function = getattr(function, "function", function)
    return function.func if isinstance(function, functools.partial) else function
