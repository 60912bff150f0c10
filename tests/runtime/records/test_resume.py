import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from evoblocks.runtime.records.folder import RunFolder
from tests.support import ROOT, outcome_of, wait_until

JOBS = {
    "default": ("tr_gp --blocks 6", "--generations", 7, 15),
    "paper": ("tr_gp --preset paper --blocks 6 --population 100", "--generations", 3, 6),
    "growth": ("tr_gp --blocks 5 --regression", "--generations", 40, 90),
    "relational": ("tr_gp --vocabulary relational --population 30", "--generations", 2, 5),
    "auction": ("tr_gp --selection auction --blocks 5 --bids both", "--max-instances", 1, 3000),
    "hayek": ("hayek", "--max-instances", 3000, 7000),
    "hillclimb": ("hayek --selection hillclimb --cases 4", "--max-instances", 1000, 5000),
}


@pytest.mark.parametrize("job", JOBS)
def test_a_resumed_run_ends_as_an_unbroken_one(cli, monkeypatch, job):
    monkeypatch.setattr("evoblocks.runtime.run.Run.save_plots", lambda self: None)
    command, budget, low, high = JOBS[job]
    cli(*command.split(), "--seed", 5, budget, high, "--name", "whole")
    cli(*command.split(), "--seed", 5, budget, low, "--name", "parts")
    stopped = outcome_of("runs/parts")
    assert cli(command.split()[0], "--resume", "parts", budget, high)[0] == 1
    assert stopped != outcome_of("runs/parts") == outcome_of("runs/whole")


def test_kills_interrupts_workers_and_the_hash_seed_do_not_change_the_result(cli, tmp_path):
    job = ["--seed", "3", "--max-instances", "200000", "--no-mirror"]
    cli("hayek", *job, "--name", "whole", "--workers", 1)
    log, code = (
        tmp_path / "runs/broken/log.csv",
        "import evoblocks.runtime.run as r; r.SAVE_SECONDS = 0",
    )
    start = f"{code}; import sys, evoblocks.cli.learn as l; sys.exit(l.main('hayek', sys.argv[1:]))"
    flags = [*job, "--name", "broken"]
    for number, (sent, status) in enumerate(
        [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
    ):
        size, command = (
            log.stat().st_size if log.exists() else 0,
            [sys.executable, "-c", start, *flags],
        )
        with subprocess.Popen(
            command, env=os.environ | {"PYTHONHASHSEED": str(number)}, stderr=subprocess.PIPE
        ) as run:
            wait_until(lambda size=size: log.exists() and log.stat().st_size > size + 100)
            run.send_signal(sent)
            assert b"Traceback" not in run.stderr.read()
        assert run.returncode == status
        flags = ["--resume", "runs/broken"]
    assert json.loads((log.parent / "summary.json").read_text())["outcome"] == "interrupted"
    (hosts := log.parent.parent / "hosts").write_text("localhost 2")
    cli("hayek", *flags, "--hosts", hosts)
    assert outcome_of("runs/broken") == outcome_of("runs/whole")


@pytest.fixture
def saved(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("evoblocks.runtime.run.Run.save_plots", lambda self: None)
    cli("tr_gp", "--blocks", 6, "--generations", 3, "--seed", 1, "--name", "a")
    return tmp_path / "runs/a"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    "harm", [lambda b: b[: len(b) // 2], lambda b: b[:900] + b"oops" + b[904:], lambda b: b""]
)
def test_a_damaged_checkpoint_gets_one_line_and_spoils_nothing(cli, saved, harm):
    (saved / "checkpoint.npz").write_bytes(harm((saved / "checkpoint.npz").read_bytes()))
    before = contents(saved)
    status, _, error = cli("tr_gp", "--resume", saved, "--generations", 9)
    assert (status, error.count("\n")) == (2, 1)
    assert "damaged" in error
    assert contents(saved) == before


def test_a_full_disk_gets_one_line_and_the_run_can_go_on(cli, saved, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = (saved / "checkpoint.npz").read_bytes()
    with monkeypatch.context() as patched:
        patched.setattr("numpy.lib.format.write_array", full)
        status, _, error = cli("tr_gp", "--resume", saved, "--generations", 6)
    assert (status, error.count("\n")) == (1, 1)
    assert "No space left" in error
    assert (saved / "checkpoint.npz").read_bytes() == before
    cli("tr_gp", "--resume", saved, "--generations", 6)
    cli("tr_gp", "--config", saved / "config.json", "--name", "b")
    assert outcome_of(saved) == outcome_of("runs/b")


def test_two_writers_and_changed_parameters_are_refused(cli, saved):
    other = RunFolder(saved)
    other.lock()
    assert "another process" in cli("tr_gp", "--resume", saved)[2]
    other.unlock()
    assert "only the budget" in cli("tr_gp", "--resume", saved, "--population", 9)[2]
    assert "not a run of hayek" in cli("hayek", "--resume", saved)[2]


def test_a_checkpoint_holds_no_pickle(saved):
    with zipfile.ZipFile(saved / "checkpoint.npz") as zipped:
        assert not any(b"'|O'" in zipped.read(name)[:2000] for name in zipped.namelist())


FINISHED = [*(ROOT / "runs").glob("reference-*"), *Path(__file__).parent.glob("format1/finished/*")]


@pytest.mark.parametrize("folder", sorted(FINISHED), ids=lambda path: "-".join(path.parts[-2:]))
def test_the_committed_finished_runs_still_open_whole(cli, folder):
    shutil.copytree(folder, f"runs/{(name := folder.name)}")
    before, command = outcome_of(f"runs/{name}"), "hayek" if "hayek" in name else "tr_gp"
    assert cli(command, "--resume", name)[0] == 0
    assert outcome_of(f"runs/{name}")[1] == before[1]
    assert cli("verify", f"runs/{name}")[0] == 0
