"""A pool of SCOOP workers that outlives any of them that dies or freezes."""

import collections
import dataclasses
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import cloudpickle

from evoblocks.core.deadline import excuse, heed_deadline
from evoblocks.core.errors import RunError
from evoblocks.core.version import VERSION
from evoblocks.runtime.parallel import tasks
from evoblocks.runtime.parallel.hosts import MAX_WORKERS, EveryCore
from evoblocks.runtime.parallel.launch import Launched
from evoblocks.runtime.parallel.wire import Hub, Pulse

POLL_MS = 100
FROZEN_SECONDS = 3.0  # without a pulse
START_SECONDS, REMOTE_START_SECONDS = 7, 120  # more, before the first pulse
LOGINS = 5  # at a time on one host: a default sshd drops some once 10 are under way
RESTARTS = 3  # of a worker that ends by itself; one that is killed is always replaced


@dataclasses.dataclass(frozen=True)
class _Place:
    """Where a worker is wanted, and what became of those before it."""

    host: str
    failures: int = 0
    freezes: int = 0


class _Worker(Launched):
    def __init__(self, place: _Place, name: str, orders: dict[str, object]) -> None:
        super().__init__(place.host, orders | {"name": name})
        self.place, self.name = place, name
        self.pulse: Pulse | None = None
        self.silence = 0.0

    @property
    def frozen(self) -> bool:
        # A long call that holds the GIL is silent too, so each successor gets twice the time.
        patience = FROZEN_SECONDS * 2**self.place.freezes
        if self.pulse is None:
            patience += REMOTE_START_SECONDS if self.remote else START_SECONDS
        return self.silence > patience


class WorkerPool:
    """A worker for each entry of `hosts`, up to `most`. A task may run twice, so must be pure."""

    def __init__(self, hosts: Sequence[str], preload: str = "", most: int = MAX_WORKERS) -> None:
        self.hub = Hub(beyond_this_machine=any(host != "localhost" for host in hosts))
        self.workers: list[_Worker] = []
        self._vacant, self._most = [_Place(host) for host in hosts], most
        self._places, self.warm = len(hosts), False  # warm once any task has been done
        self._orders: dict[str, object] = {
            "ticket": self.hub.ticket,
            "version": VERSION,
            "preload": preload,
        }
        self._names, self._numbers = map("worker-{}".format, itertools.count()), itertools.count()
        self._hosts_heard: set[str] = set()
        self._dead: dict[str, bool] = {}  # by name: whether its task may be to blame
        self._waiting: dict[int, bytes] = {}
        self._replies: dict[int, bytes] = {}
        self._abandoned: set[int] = set()
        self._losses: collections.Counter[int] = collections.Counter()
        self._ready, self._tended_at = False, time.monotonic()

    def grow(self, count: int) -> None:
        """Have had at least so many places, by adding some on this machine."""
        self._vacant += [_Place("localhost")] * (count - self._places)
        self._places = max(self._places, count)

    def ready(self) -> bool:
        """Whether all workers have asked for work. They are started and tended by asking this."""
        self._tend()
        everyone = len(self.workers) + len(self._vacant)
        self._ready = self._ready or self.hub.idle_workers() >= everyone
        return self._ready

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        self._wait_for_workers()
        numbered: dict[int, Any] = {}
        pickled = cloudpickle.dumps(function)
        try:
            for item in items:
                numbered[self.submit(pickled, item)] = item
            for number, item in numbered.items():
                while number in self._waiting and not self._all_frozen():
                    self.collect(POLL_MS)
                if number in self._replies:
                    yield self.result(number)
                else:
                    self.abandon([number])
                    yield function(item)
                    self._tend()
        finally:
            self.abandon(numbered)

    def submit(self, function: bytes, item: Any) -> int:
        """Queue a task for the first worker that is free, and return its number."""
        number = next(self._numbers)
        self._waiting[number] = tasks.wrap(function, item)
        self.hub.line.submit(number, tasks.perform, self._waiting[number])
        return number

    def unanswered(self, numbers: Iterable[int]) -> int:
        return sum(number in self._waiting for number in numbers)

    def recall(self, number: int) -> bool:
        """Take a task back, if no worker has taken it."""
        return bool(self.hub.withdraw({number}) and self._waiting.pop(number, None))

    def result(self, number: int) -> Any:
        """Raises the task's error; or KeyError if it is late, and its worker ends it for nobody."""
        self._waiting.pop(number, None)
        return tasks.unwrap(self._replies.pop(number))

    def _wait_for_workers(self) -> None:
        """Wait for all, but not for a straggler."""
        idle, since = 0, time.monotonic()
        while not self.ready() and not self._all_frozen():
            heed_deadline()
            if self.hub.idle_workers() > idle:
                idle, since = self.hub.idle_workers(), time.monotonic()
            self._ready = idle > 0 and time.monotonic() - since > FROZEN_SECONDS
            time.sleep(0.02)

    def _all_frozen(self) -> bool:
        return all(worker.place.freezes and worker.pulse is None for worker in self.workers)

    def collect(self, wait_ms: int) -> None:
        heed_deadline()
        start = time.monotonic()
        for number, reply in self.hub.line.results(wait_ms):
            self._abandoned.discard(number)
            self.warm = True
            if self._waiting.pop(number, None) is not None:
                self._replies[number] = reply
        self._tend()
        if any(each.pulse and each.pulse.compiling and each.silence < 1 for each in self.workers):
            excuse(time.monotonic() - start)

    def abandon(self, numbers: Iterable[int]) -> None:
        """Give these tasks up. A worker that is busy with one is replaced."""
        for number in numbers:
            self._replies.pop(number, None)
            if self._waiting.pop(number, None) is not None:
                self._abandoned.add(number)
        self._abandoned -= self.hub.withdraw(self._abandoned)

    def _tend(self) -> None:
        """Replace the workers that are dead, frozen or busy with a task that nobody wants."""
        # Only time in which we were listening counts as silence: we may have been stopped too.
        waited, self._tended_at = min(time.monotonic() - self._tended_at, 0.25), time.monotonic()
        self._abandoned -= self.hub.withdraw(self._abandoned)
        for worker in list(self.workers):
            self._listen(worker, waited)
            if worker.process.poll() is not None:
                self._mourn(worker)
            elif worker.frozen:
                if worker.remote and worker.host not in self._hosts_heard:
                    port = self.hub.ticket.port
                    raise RunError(
                        f"the worker on {worker.host} has not called back on port {port}"
                    )
                self._retire(worker)
                self._vacant.append(_Place(worker.host, freezes=worker.place.freezes + 1))
            elif self._abandoned & self.hub.tasks_of(worker.name):
                self._retire(worker)
                self._vacant.append(worker.place)
        self._resend_lost()
        self._fill_places()

    def _listen(self, worker: _Worker, waited: float) -> None:
        pulse = self.hub.pulse_of(worker.name)
        worker.silence = worker.silence + waited if pulse == worker.pulse else 0.0
        worker.pulse = pulse
        if pulse is not None:
            self._hosts_heard.add(worker.host)
            if isinstance(worker.host, EveryCore):
                worker.host = str(worker.host)
                worker.place = _Place(worker.host)
                room = self._most - len(self.workers) - len(self._vacant)
                self._vacant += [worker.place] * min(pulse.cores - 1, room)

    def _mourn(self, worker: _Worker) -> None:
        killed, error = worker.process.returncode < 0, self._retire(worker, blame=True)
        if not killed and worker.host not in self._hosts_heard:  # a mistake in the set-up
            raise error
        failures = 0 if killed else worker.place.failures + 1
        if failures <= RESTARTS:
            self._vacant.append(_Place(worker.host, failures))
        elif not self.workers and not self._vacant:
            raise error

    def _retire(self, worker: _Worker, blame: bool = False) -> RunError:
        self.workers.remove(worker)
        self._dead[worker.name] = blame
        return worker.stop()

    def _resend_lost(self) -> None:
        for name, blame in self._dead.items():
            lost = self.hub.forget(name)
            self._abandoned -= lost
            for number in self._waiting.keys() & lost:
                if blame:
                    self._losses[number] += 1
                if self._losses[number] > RESTARTS + len(self.workers) + len(self._vacant):
                    raise RunError("a task kills every worker that takes it")
                self.hub.line.submit(number, tasks.perform, self._waiting[number])

    def _fill_places(self) -> None:
        logins = collections.Counter(
            each.host.rpartition("@")[2] for each in self.workers if each.remote and not each.pulse
        )
        places, self._vacant = self._vacant, []
        for place in places:
            machine = place.host.rpartition("@")[2]
            if place.host == "localhost" or logins[machine] < LOGINS:
                self.workers.append(_Worker(place, next(self._names), self._orders))
                logins[machine] += 1
            else:
                self._vacant.append(place)

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()
        self.workers = []
        self.hub.close()
