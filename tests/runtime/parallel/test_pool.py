import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
import zmq

from evoblocks import RunError, Workers
from evoblocks.core.deadline import OutOfTime, within
from evoblocks.runtime.parallel.pool import WorkerPool
from evoblocks.runtime.parallel.wire import Hub
from tests.support import wait_until


@pytest.fixture(scope="module")
def shared_pool():
    with contextlib.closing(WorkerPool(["localhost"] * 2)) as started:
        yield started


@pytest.fixture
def pool(shared_pool):
    """With both workers idle, whatever the last test did to them."""
    wait_until(lambda: shared_pool.ready() and shared_pool.hub.idle_workers() == 2)
    return shared_pool


def test_results_come_in_order_from_other_processes(pool):
    results = list(
        pool.map(lambda n: (time.sleep(0.05 * (n % 2)), n * n, os.getpid())[1:], range(8))
    )
    assert [square for square, _ in results] == [n * n for n in range(8)]
    assert {pid for _, pid in results} == {worker.process.pid for worker in pool.workers}


def test_only_one_port_listens_and_only_on_loopback(pool):
    processes = [psutil.Process(), *(psutil.Process(worker.process.pid) for worker in pool.workers)]
    listening = [c.laddr for p in processes for c in p.net_connections() if c.status == "LISTEN"]
    assert [(ip.removeprefix("::ffff:"), port) for ip, port in listening] == [
        ("127.0.0.1", pool.hub.ticket.port)
    ]


def test_the_port_is_closed_even_in_the_middle_of_a_handshake(monkeypatch):
    asked = threading.Event()

    def slow(hub, domain, key):
        asked.set()
        time.sleep(0.1)
        return True

    monkeypatch.setattr(Hub, "callback", slow)
    hub, order = Hub(beyond_this_machine=False), []
    stop = hub._guard.stop
    hub._guard.stop = lambda: (order.append(hub._broker.task_socket.closed), stop())
    assert asked.wait(120)
    hub.close()
    assert order == [True]  # the keys are checked for as long as the port is open
    assert hub.ticket.port not in [each.laddr.port for each in psutil.Process().net_connections()]


def test_the_secret_is_on_no_command_line_and_in_no_environment(pool):
    for worker in pool.workers:
        process = psutil.Process(worker.process.pid)
        assert pool.hub.ticket.secret_key not in " ".join(
            [*process.cmdline(), *process.environ().values()]
        )


class Marker:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("keys", ["none", "own", "the run's"])
def test_only_a_peer_with_the_secret_gets_anything_unpickled(pool, tmp_path, keys):
    ticket = pool.hub.ticket
    with zmq.Context() as context, context.socket(zmq.DEALER) as peer:
        peer.linger = 0
        if keys != "none":
            right = ticket.public_key.encode(), ticket.secret_key.encode()
            peer.curve_publickey, peer.curve_secretkey = (
                zmq.curve_keypair() if keys == "own" else right
            )
            peer.curve_serverkey = ticket.server_key.encode()
        peer.connect(f"tcp://127.0.0.1:{ticket.port}")
        peer.send_multipart(
            [b"SU", pickle.dumps(Marker(tmp_path / "unpickled"))]
        )  # a status update
        if keys == "the run's":  # which shows that the other two cases would notice
            wait_until((tmp_path / "unpickled").exists)
        time.sleep(0.5)
    assert (tmp_path / "unpickled").exists() == (keys == "the run's")
    assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_an_idle_worker_is_killed_and_the_work_goes_on(pool):
    victim = pool.workers[0].process
    victim.kill()
    assert list(pool.map(abs, range(-6, 0))) == [6, 5, 4, 3, 2, 1]
    wait_until(lambda: pool.ready() and victim not in [each.process for each in pool.workers])
    assert len(pool.workers) == 2


def test_a_busy_worker_is_killed_and_its_task_is_done_again(pool, tmp_path):
    def die_once(number):
        if number == 2 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return -number

    assert list(pool.map(die_once, range(5))) == [0, -1, -2, -3, -4]
    assert (tmp_path / "died").exists()


def freeze_once(path):
    def task(number):
        if number < 2 and not (path / str(number)).exists():
            (path / str(number)).touch()
            os.kill(os.getpid(), signal.SIGSTOP)
        return -number

    return task


@pytest.mark.parametrize("numbers", [[1, 2, 3], [0, 1, 2, 3]], ids=["one", "all"])
def test_frozen_workers_cost_only_time(pool, tmp_path, monkeypatch, numbers):
    monkeypatch.setattr("evoblocks.runtime.parallel.pool.FROZEN_SECONDS", 0.7)
    before = [worker.process for worker in pool.workers]
    assert list(pool.map(freeze_once(tmp_path), numbers)) == [-n for n in numbers]
    assert any(process.returncode == -signal.SIGKILL for process in before)


def test_a_deadline_ends_the_wait_and_abandoned_tasks_do_not_block_the_next_map(pool):
    with pytest.raises(OutOfTime), within(0.2):
        list(pool.map(time.sleep, [9999] * 6))
    with within(120):
        assert list(pool.map(abs, [-1, -2, -3])) == [1, 2, 3]


def test_the_time_that_a_worker_compiles_is_not_counted(pool):
    def compile_for(seconds):
        from numba.core import event

        with event.trigger_event("numba:compile"):
            time.sleep(seconds)

    start = time.perf_counter()
    with within(120) as watch:
        list(pool.map(compile_for, [1.3]))
    assert watch.seconds < time.perf_counter() - start - 0.1


def test_an_error_in_a_worker_arrives_with_its_traceback(pool):
    def faulty(number):
        return 1 / number

    with pytest.raises(ZeroDivisionError) as caught:
        list(pool.map(faulty, [1, 0, 2]))
    assert "in faulty" in str(caught.value.__cause__)
    assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_a_task_that_kills_every_worker_is_an_error():
    with Workers(2) as workers, pytest.raises(RunError, match="kills every worker"):
        list(workers.map(lambda n: n or os.kill(os.getpid(), signal.SIGKILL), [0, 1]))


def test_no_worker_outlives_a_run_that_is_killed(tmp_path):
    script = "import time, evoblocks\nlist(evoblocks.Workers(2).map(time.sleep, [99, 99]))"
    with subprocess.Popen([sys.executable, "-c", script]) as run:
        wait_until(
            lambda: sum(bool(c.net_connections()) for c in psutil.Process(run.pid).children()) == 2
        )
        children = psutil.Process(run.pid).children()
        run.kill()

    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert wait_until(lambda: all(map(gone, children)), 20)
