"""`max_seconds` holds inside a step and inside the final check, and never steers a run."""

import csv
import json
import time
from pathlib import Path

import pytest

import evoblocks
from evoblocks.blocks.searches.stacking import Stacking
from evoblocks.core import deadline
from tests.support import outcome_of

JOB = ("tr_gp", "--blocks", 3, "--seed", 1, "--workers", 1, "--shorten", 0)


@pytest.fixture
def stall(monkeypatch):
    """Make a method of the experiment endless, on a clock that jumps a second at each look."""
    ahead = [0.0]

    class Clock:
        @staticmethod
        def perf_counter():
            return time.process_time() / 100 + ahead[0]

    def patch(method, when=lambda state: True):
        original = getattr(Stacking, method)

        def endless(self, state, map_):
            for _ in range(10_000 * when(state)):
                ahead[0] += 1
                deadline.heed_deadline()
            return original(self, state, map_)

        monkeypatch.setattr(Stacking, method, endless)
        return lambda: monkeypatch.setattr(Stacking, method, original)

    monkeypatch.setattr(deadline, "time", Clock)
    monkeypatch.setattr("evoblocks.runtime.figures.canvas.save_figure", lambda *_: None)
    patch.ahead = ahead
    return patch


def summary_of(name):
    return json.loads(Path("runs", name, "summary.json").read_text())


@pytest.mark.parametrize("steps", [0, 1])
def test_a_dropped_step_costs_its_seconds_and_changes_nothing(cli, stall, steps):
    cli(*JOB, "--name", "whole")
    mend = stall("advance", lambda state: state.number == steps)
    status, output, error = cli(*JOB, "--name", "a", "--max-seconds", 20)
    summary = summary_of("a")
    assert (status, error, summary["outcome"], summary["checked"]) == (1, "", "budget", steps > 0)
    assert 22 <= summary["seconds"] < 23
    assert ("no program yet" in output) == (steps == 0) != Path("runs/a/best.tr").exists()
    assert "--resume runs/a --max-seconds 4" in output
    assert cli("plot", "a")[0] == (0 if steps else 2)
    mend()
    assert cli("tr_gp", "--resume", "a", "--max-seconds", 44)[0] == 0
    assert outcome_of("runs/a") == outcome_of("runs/whole")


def test_a_check_that_is_cut_short_claims_nothing(cli, stall):
    cli(*JOB, "--name", "whole")
    mend = stall("conclude")
    status, output, _ = cli(*JOB, "--name", "a", "--max-seconds", 20)
    summary = summary_of("a")
    assert (status, summary["outcome"], summary["verification"]) == (1, "budget", {})
    assert stall.ahead == [30]
    assert "was not checked" in output
    assert output.endswith("--resume runs/a --max-seconds 60\n")
    assert len(outcome_of("runs/a")[0]) > len(outcome_of("runs/whole")[0])  # not simplified
    assert cli("verify", "runs/a")[0] == 0
    mend()
    assert cli("tr_gp", "--resume", "a", "--max-seconds", 60)[0] == 0
    assert outcome_of("runs/a") == outcome_of("runs/whole")


def test_a_run_with_no_step_is_empty_but_usable(stall):
    stall("advance")
    run = evoblocks.evolve(evoblocks.teleo_reactive(blocks=3, max_seconds=1), workers=1)
    assert (run.solved, run.program, run.figures()) == (False, None, {})
    assert len(run.logbook) == len(run.hall_of_fame) == 0


def test_a_deadline_of_the_callers_own_is_not_swallowed(stall):
    stall("advance")
    with pytest.raises(deadline.OutOfTime), deadline.within(5):
        evoblocks.evolve(evoblocks.teleo_reactive(blocks=3), workers=1)
    assert stall.ahead == [5]


def study(folder, seconds=20, seeds=(1, 2)):
    def make(seed):
        return evoblocks.teleo_reactive(blocks=3, seed=seed, max_seconds=seconds)

    return evoblocks.run_study({"a": make}, seeds, name="s", out=folder)


@pytest.mark.parametrize("method", ["advance", "conclude"])
def test_a_study_keeps_to_each_runs_budget(tmp_path, stall, method):
    mend = stall(method)
    result = study(tmp_path)
    assert stall.ahead[0] <= 60
    assert [(row["solved"], row["best"] is None) for row in result.runs] == [
        (0, method == "advance")
    ] * 2
    assert "2 of 2 runs were not checked" in result.table
    mend()
    assert "| a | 2/2 |" in study(tmp_path, 60).table


def test_a_study_trusts_neither_old_verdicts_nor_text_in_its_files(tmp_path, stall):
    before = study(tmp_path).runs
    old, edited = (tmp_path / f"runs/s/runs/a-{seed}/summary.json" for seed in (1, 2))
    summary = json.loads(old.read_text()) | {"outcome": "budget"}
    del summary["checked"]  # as 0.1.0 wrote it
    old.write_text(json.dumps(summary))
    edited.write_text(edited.read_text().replace("programs evaluated", "=1+1"))
    assert study(tmp_path).runs == before
    cells = csv.reader((tmp_path / "runs/s/runs.csv").read_text().splitlines())
    assert all(cell[0].isalnum() for row in cells for cell in row if cell)
    with pytest.raises(evoblocks.InputError, match="whole numbers"):
        study(tmp_path, seeds=["=1"])
