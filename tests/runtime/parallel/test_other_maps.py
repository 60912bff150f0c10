"""The stock ways to a cluster give the same results as one process."""

import contextvars
import os
import pickle
import shutil
import subprocess
import sys
import time

import pytest

from evoblocks.core.deadline import OutOfTime, heed_deadline, within
from evoblocks.core.portable import portable
from tests.support import outcome_of

JOBS = """
import evoblocks
from evoblocks.runtime.figures import canvas

def work(name, map_):
    canvas.save_figures = lambda *_: None
    experiment = evoblocks.hayek4(seed=1, max_instances=3000)
    evoblocks.evolve(experiment, name="run", out=name, map_=map_)
    settings = {"a": lambda seed: evoblocks.teleo_reactive(blocks=3, seed=seed)}
    evoblocks.run_study(settings, [1, 2], name="study", out=name, map_=map_)
"""
UNDER_SCOOP = """
import os, time
from scoop import futures

def process(_):
    time.sleep(0.05)
    return os.getpid()

if __name__ == "__main__":
    while len(set(futures.map(process, range(8)))) < 2:  # until the other worker has joined
        pass
    work("there", futures.map)
"""
FOLDERS = ("runs/run", "runs/study/runs/a-1", "runs/study/runs/a-2")


def results(folder):
    return [outcome_of(folder / each) for each in FOLDERS]


def work(folder, map_):
    names = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "evoblocks.runtime.figures.canvas.save_figures", None
        )  # so that it is put back
        exec(JOBS, names)
        names["work"](folder, map_)
    return results(folder)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return work(tmp_path_factory.mktemp("alone"), map)


def test_a_dask_executor(alone, tmp_path):
    distributed = pytest.importorskip("distributed")
    shape = {"n_workers": 1, "threads_per_worker": 2, "local_directory": tmp_path}
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(host="127.0.0.1", **shape, **quiet) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert work(tmp_path, client.get_executor().map) == alone


def test_scoops_own_launcher(alone, tmp_path):
    """It listens on every interface, so it runs in a network of its own, with loopback alone."""
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "ip link set lo up"]).returncode:
        pytest.skip("needs unshare and ip, and the right to make a network namespace")
    (tmp_path / "script.py").write_text(JOBS + UNDER_SCOOP)
    launch = 'ip link set lo up && "$0" -m scoop --hosts 127.0.0.1 -n 2 script.py'
    done = subprocess.run(
        [*isolated, launch, sys.executable],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    assert results(tmp_path / "there") == alone


def far_away(function, items):
    """Like a process pool: plain pickle both ways, and none of the caller's context."""

    def sent(thing):
        return pickle.loads(pickle.dumps(thing))  # noqa: S301

    return (sent(contextvars.Context().run(*sent((function, item)))) for item in items)


def test_lambdas_travel_both_ways_by_plain_pickle():
    results = portable(far_away)(lambda f: lambda: f() + 1, [lambda: 1, lambda: 5])
    assert [result() for result in results] == [2, 6]


def test_the_deadline_travels_with_a_task():
    def slow(_):
        for _ in range(3000):
            time.sleep(0.01)
            heed_deadline()

    with pytest.raises(OutOfTime), within(0.05):
        list(portable(far_away)(slow, [1]))
