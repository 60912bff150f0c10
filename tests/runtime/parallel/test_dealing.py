"""The default: this process works too, and others join it by a fixed rule."""

import functools
import itertools
import operator
import os
import signal
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks import RunError, Workers, run_study, teleo_reactive
from evoblocks.core.mapping import long_running, mostly_compiled
from evoblocks.core.portable import portable
from evoblocks.runtime.parallel.dealing import Deal
from evoblocks.runtime.parallel.workers import ALONE
from tests.support import wait_until


class Simulated:
    """A pool whose workers do each step of their work only when `collect` is called."""

    def __init__(self, workers, fates):
        self.workers, self.fates, self.warm = [None] * workers, fates, False
        self.queued, self.taken, self.replies, self.numbers = {}, {}, {}, itertools.count()

    def submit(self, function, item):
        self.queued[number := next(self.numbers)] = item
        return number

    def collect(self, wait_ms):
        fate = next(self.fates, "finish")
        if fate == "take" and self.queued:
            number = min(self.queued)
            self.taken[number] = self.queued.pop(number)
        elif fate in ("finish", "fail") and self.taken:
            item, self.warm = self.taken.pop(number := min(self.taken)), True
            self.replies.update({number: -item} if fate == "finish" else {})
        elif fate == "lost":
            raise RunError("no worker is left")

    def unanswered(self, numbers):
        return sum(number in self.queued or number in self.taken for number in numbers)

    def recall(self, number):
        return self.queued.pop(number, None) is not None

    def result(self, number):
        return self.replies.pop(number)

    def abandon(self, numbers):
        for number, place in itertools.product(numbers, (self.queued, self.taken, self.replies)):
            place.pop(number, None)


FATES = st.lists(st.sampled_from(["take", "take", "finish", "fail", "wait", "lost"]))


@given(st.integers(0, 4), st.integers(1, 12), FATES, st.booleans())
def test_results_come_in_order_whatever_the_workers_do(workers, tasks, fates, long):
    pool = Simulated(workers, iter(fates))
    assert list(Deal(pool, operator.neg, range(tasks), long).results()) == [
        -n for n in range(tasks)
    ]
    assert not pool.queued


def test_a_worker_starts_after_so_many_tasks_and_no_sooner():
    with Workers(2, if_faster=True) as workers:
        for _ in range(ALONE // 4):
            assert list(workers.map(abs, range(4))) == [0, 1, 2, 3] and workers._pool is None
        assert list(workers.map(abs, range(4))) == [0, 1, 2, 3] and workers._pool is not None


def test_a_worker_starts_sooner_for_slow_tasks(monkeypatch):
    monkeypatch.setattr("evoblocks.runtime.parallel.workers.SECONDS_ALONE", 0.01)
    interval = sys.getswitchinterval()
    with Workers(2, if_faster=True) as workers:
        assert list(workers.map(time.sleep, [0.02] * 3)) == [None] * 3
        assert workers._pool is not None
    assert sys.getswitchinterval() == interval


@pytest.mark.parametrize("count", [None, 2])
def test_light_work_starts_no_worker(count):
    with Workers(count, if_faster=True) as workers:
        assert set(workers.map(lambda _: os.getpid(), range(ALONE))) == {os.getpid()}
        assert workers._pool is None


def test_compiled_work_runs_in_threads_of_this_process():
    task = mostly_compiled(lambda _: (os.getpid(), threading.current_thread().name))
    with Workers(2, if_faster=True) as workers:
        first, *rest = workers.map(task, range(4))
    assert first == (os.getpid(), "MainThread")
    assert all(pid == os.getpid() and thread != "MainThread" for pid, thread in rest)


@long_running
def once_helped(path, there, number):
    """Task 0 ends only when a worker has begun task 1, on which the worker calls `there`."""
    if number == 0:
        wait_until(path.exists)
    elif not path.exists():
        path.touch()
        there()
    return os.getpid()


@pytest.fixture
def two():
    """New for each test: `once_helped` would wait for ever on a worker that another had hurt."""
    with Workers(2, if_faster=True) as workers:
        yield portable(workers.map)


def is_helped(map_):
    task = long_running(lambda _: time.sleep(0.05) or os.getpid())
    mine, *others = map_(task, range(4))
    return mine == os.getpid() and set(others) != {mine}


def test_a_real_worker_does_its_part(two):
    assert wait_until(lambda: is_helped(two))


@pytest.mark.parametrize(
    "fault",
    [
        lambda: 1 / 0,
        lambda: os.kill(os.getpid(), signal.SIGKILL),
        lambda: os.kill(os.getpid(), signal.SIGSTOP),
    ],
    ids=["error", "killed", "frozen"],
)
def test_what_goes_wrong_on_a_worker_is_done_here(two, tmp_path, monkeypatch, fault):
    monkeypatch.setattr("evoblocks.runtime.parallel.pool.FROZEN_SECONDS", 0.7)
    pids = list(two(functools.partial(once_helped, tmp_path / "begun", fault), range(2)))
    assert pids[0] == os.getpid() and len(pids) == 2 and (tmp_path / "begun").exists()
    assert wait_until(lambda: is_helped(two))  # by the same worker, or by its successor


@pytest.mark.parametrize("command", [[sys.executable, "-c", "exit(1)"], ["./no-such-python"]])
def test_the_run_goes_on_alone_if_no_worker_can_start(monkeypatch, command):
    monkeypatch.setattr("evoblocks.runtime.parallel.launch.WORKER", command)
    task = long_running(lambda number: time.sleep(0.02) or -number)
    with Workers(2, if_faster=True) as workers:

        def alone():
            assert list(workers.map(task, range(4))) == [0, -1, -2, -3]
            return not workers._pool.workers

        assert wait_until(alone) and alone()


def test_a_tasks_own_error_is_raised(two):
    with pytest.raises(ZeroDivisionError):
        list(two(long_running(lambda number: 1 / number), [2, 1, 0]))


def test_work_that_cannot_travel_is_done_here(two):
    lock = threading.Lock()
    task = long_running(lambda number: (lock.locked(), number))
    assert list(two(task, range(3))) == [(False, 0), (False, 1), (False, 2)]


@pytest.mark.parametrize(
    ("run_seconds", "study_seconds", "batches"),
    [(999, 999, [1, 1, 1, 1]), (999, 1e-9, [1, 1, 2]), (0, 999, [1, 4])],
)
def test_a_study_is_spread_only_once_it_proves_long(
    tmp_path, monkeypatch, run_seconds, study_seconds, batches
):
    monkeypatch.setattr("evoblocks.runtime.study.BRIEF_SECONDS", run_seconds)
    monkeypatch.setattr("evoblocks.runtime.study.BRIEF_STUDY_SECONDS", study_seconds)
    monkeypatch.setattr("evoblocks.runtime.study.SLICE_SECONDS", 999)
    monkeypatch.setattr("evoblocks.runtime.figures.canvas.save_figures", lambda *_: None)
    seen = []

    def map_(function, items):
        seen.append(len(items))
        return map(function, items)

    settings = {"a": lambda seed: teleo_reactive(blocks=3, seed=seed, generations=2)}
    assert len(run_study(settings, range(4), name="s", out=tmp_path, map_=map_).runs) == 4
    assert seen == batches
