"""The default: this process works too, and others join it only where that is faster."""

import functools
import os
import signal
import sys
import threading
import time
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks import Workers, run_study, teleo_reactive
from evoblocks.core.mapping import long_running, mostly_compiled
from evoblocks.runtime.parallel.portable import portable
from evoblocks.runtime.parallel.workers import HEAVY, STAKE
from tests.support import wait_until


class Simulated:
    """A pool and a clock. A task takes a tenth of a second here, and `pace` times that there."""

    TASK = 0.1

    def __init__(self, pace=1.0, sending=0.0, starting=0.0, long=0):
        self.now, self.pace, self.sending, self.starting = 0.0, pace, sending, starting
        self.workers, self.queue, self.calls, self.due = [], {}, [], {}
        self.long, self.arrivals = long, []

    def cost(self, number):
        return self.TASK * (10 if number < self.long else 1)

    def task(self, number):
        self.now += self.cost(number)
        return -number

    def seconds_for(self, maps, tasks, count=2, then=None):
        with pytest.MonkeyPatch.context() as patch:
            clock = types.SimpleNamespace(perf_counter=lambda: self.now)
            patch.setattr("evoblocks.runtime.parallel.sharing.time", clock)
            patch.setattr("evoblocks.runtime.parallel.sharing.Share._pickled", b"")
            patch.setattr("evoblocks.runtime.parallel.pool.Pool", lambda *_: self)
            workers = Workers(count, if_faster=True)
            for _ in range(maps):
                for number, result in zip(
                    range(tasks), workers.map(self.task, range(tasks)), strict=True
                ):
                    assert result == -number
                    self.arrivals.append(self.now)
            if then:
                then(workers)
        return self.now

    def grow(self, count):
        self.workers += [self.now + self.starting] * (count - len(self.workers))  # when it is free

    def submit(self, function, item):
        self.now += self.sending
        self.calls.append(item)
        self.queue[len(self.calls) - 1] = self.now
        return len(self.calls) - 1

    def collect(self, wait_ms):
        self.now += wait_ms / 1000
        while self.queue and (free := min(self.workers)) <= self.now:
            number = min(self.queue)
            begun = max(free, self.queue.pop(number))
            self.due[number] = begun + self.pace * self.cost(self.calls[number])
            self.workers[self.workers.index(free)] = self.due[number]

    @property
    def warm(self):
        return any(due <= self.now for due in self.due.values())

    def unanswered(self, numbers):
        return sum(number in self.queue or self.due[number] > self.now for number in numbers)

    def recall(self, number):
        self.collect(0)
        return self.queue.pop(number, None) is not None

    def result(self, number):
        if self.unanswered([number]):
            raise KeyError(number)
        return self.pace * self.cost(self.calls[number]), -self.calls[number]

    def abandon(self, numbers):
        assert not list(numbers)


@pytest.mark.parametrize(("count", "tasks"), [(2, 4), (2, 2), (4, 8), (64, 8)])
def test_this_process_takes_an_equal_part_and_no_worker_starts_in_vain(count, tasks):
    pool, working = Simulated(), min(count, tasks)
    assert pool.seconds_for(200, tasks, count) == pytest.approx(20 * tasks / working, rel=0.05)
    assert len(pool.workers) == working - 1


def test_tasks_too_light_to_start_a_worker_go_to_one_that_has_started():
    light, pool = Simulated(), Simulated(long=1)
    light.TASK = pool.TASK = 0.6 * HEAVY
    light.seconds_for(500, 8)
    assert not light.workers

    def lighter(workers):
        pool.long, start = 0, pool.now
        for _ in range(100):
            assert list(workers.map(pool.task, range(8))) == [-n for n in range(8)]
        assert pool.now - start == pytest.approx(100 * 4 * pool.TASK, rel=0.2)

    pool.seconds_for(500, 8, then=lighter)


def test_long_tasks_at_the_front_go_to_different_hands():
    assert Simulated(long=2).seconds_for(100, 10) == pytest.approx(100 * 2.8 / 2, rel=0.05)


def test_the_results_of_long_tasks_are_not_held_back():
    pool = Simulated(long=100)
    pool.seconds_for(1, 100)
    assert all(at <= number / 2 + 4 for number, at in enumerate(pool.arrivals))


@given(st.floats(0.5, 1000), st.floats(0, 1000), st.integers(2, 9), st.integers(1, 30))
def test_a_slow_or_late_worker_costs_a_few_tasks_at_most(pace, starting, tasks, maps):
    seconds = Simulated(pace, starting=starting).seconds_for(maps, tasks)
    assert seconds <= (maps * tasks + 2) * Simulated.TASK + STAKE


def test_nothing_waits_for_a_worker_that_has_yet_to_finish_a_task():
    assert Simulated(pace=1000).seconds_for(10, 4) == pytest.approx(40 * Simulated.TASK)


def test_work_that_costs_more_to_send_than_to_do_stays_here():
    pool = Simulated(sending=0.13)
    assert pool.seconds_for(50, 2) <= 100 * Simulated.TASK + STAKE + 0.13
    assert 1 < len(pool.calls) < 10


def test_other_work_gets_a_trial_of_its_own():
    pool = Simulated(sending=0.13)

    def other_work(workers):
        sent = len(pool.calls)
        assert list(workers.map(pool.task, range(3))) == [0, -1, -2] and len(pool.calls) == sent
        assert list(workers.map(lambda n: pool.task(n), range(3))) == [0, -1, -2]
        assert len(pool.calls) > sent

    pool.seconds_for(50, 2, then=other_work)


@pytest.mark.parametrize("count", [None, 2])
def test_light_work_starts_no_worker(count):
    with Workers(count, if_faster=True) as workers:
        assert set(workers.map(lambda _: os.getpid(), range(100))) == {os.getpid()}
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
