"""A pool of SCOOP workers that outlives the death of any of them."""

import collections
import contextlib
import itertools
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import evoblocks
from evoblocks.core.errors import RunError
from evoblocks.parallel import tasks
from evoblocks.parallel.wire import Hub

POLL_MS = 100
START_SECONDS = 120  # for the first worker to call back
RESTARTS = 3  # of a worker that ends by itself; one that is killed is always replaced
# Host key checking is left to the user's own ssh settings. A silent host is dropped in 4 s.
SSH = ["ssh", "-T", "-oBatchMode=yes", "-oServerAliveInterval=1", "-oServerAliveCountMax=3"]
WORKER = [sys.executable, "-P", "-m", "evoblocks.parallel.worker"]


class _Worker:
    def __init__(self, host: str, name: str, orders: dict[str, Any], restarts: int = 0) -> None:
        self.host, self.name, self.restarts = host, name, restarts
        remote = host != "localhost"
        command = (
            [*SSH, "-oConnectTimeout=15", "--", host, shlex.join(WORKER)] if remote else WORKER
        )
        self._output = tempfile.TemporaryFile()
        try:
            self.process = subprocess.Popen(
                command,
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=self._output,
                stderr=self._output,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # Ctrl-C is for the run alone
            )
        except OSError as error:
            raise RunError(f"cannot start {command[0]}: {error.strerror}") from None
        assert self.process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # already dead, which the next poll will see
            line = json.dumps(orders | {"name": name, "remote": remote}) + "\n"
            self.process.stdin.write(line.encode())

    def last_words(self) -> str:
        self._output.seek(0)
        lines = self._output.read().decode(errors="replace").strip().splitlines()
        return lines[-1] if lines else f"exit status {self.process.returncode}"

    def stop(self) -> None:
        self.process.kill()
        self.process.communicate()
        self._output.close()


class Pool:
    """One worker for each entry of `hosts`. A task may run twice, so it must be pure."""

    def __init__(self, hosts: Sequence[str], preload: str = "") -> None:
        self.hub = Hub(beyond_this_machine=any(host != "localhost" for host in hosts))
        self._orders = {
            "ticket": self.hub.ticket,
            "version": evoblocks.__version__,
            "preload": preload,
        }
        self._names, self._numbers = map("worker-{}".format, itertools.count()), itertools.count()
        self._dead: list[str] = []
        self._started, self._heard = time.monotonic(), False
        self.workers: list[_Worker] = []
        try:
            for host in hosts:
                self.workers.append(_Worker(host, next(self._names), self._orders))
        except BaseException:
            self.close()
            raise

    def ready(self) -> bool:
        """Whether every worker has called in."""
        self._replace_the_dead()
        self._heard = self._heard or self.hub.idle_workers() >= len(self.workers)
        return self._heard

    def map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        while not self.ready():
            if time.monotonic() - self._started > START_SECONDS:
                raise RunError(f"a worker has not called back on port {self.hub.ticket.port}")
            time.sleep(0.02)
        waiting = {next(self._numbers): tasks.wrap(function, item) for item in items}
        for number, call in waiting.items():
            self.hub.line.submit(number, tasks.perform, call)
        replies: dict[int, bytes] = {}
        losses: collections.Counter[int] = collections.Counter()
        for due in list(waiting):
            while due not in replies:
                for number, reply in self.hub.line.results(POLL_MS):
                    if waiting.pop(number, None) is not None:
                        replies[number] = reply
                self._replace_the_dead()
                self._resend_lost(waiting, losses)
            yield tasks.unwrap(replies.pop(due))

    def _resend_lost(self, waiting: dict[int, bytes], losses: collections.Counter[int]) -> None:
        for name in self._dead:
            for number in waiting.keys() & self.hub.tasks_lost_with(name):
                losses[number] += 1
                if losses[number] > RESTARTS + len(self.workers):
                    raise RunError("a task kills every worker that takes it")
                self.hub.line.submit(number, tasks.perform, waiting[number])

    def _replace_the_dead(self) -> None:
        for worker in [each for each in self.workers if each.process.poll() is not None]:
            why = f"the worker on {worker.host} ended: {worker.last_words()}"
            worker.stop()
            self.workers.remove(worker)
            self._dead.append(worker.name)
            killed = worker.process.returncode < 0
            if not self._heard and not killed:  # a mistake in the set-up, which should be seen
                raise RunError(why)
            restarts = 0 if killed else worker.restarts + 1
            if restarts <= RESTARTS:
                self.workers.append(_Worker(worker.host, next(self._names), self._orders, restarts))
            elif not self.workers:
                raise RunError(why)

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()
        self.workers = []
        self.hub.close()
