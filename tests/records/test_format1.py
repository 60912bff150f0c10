"""What 0.1.0 stored opens, and trains on."""

import json
import shutil
from pathlib import Path

import pytest

import evoblocks
from tests.records.unfinished import RUNS
from tests.support import outcome_of

STORED = Path(__file__).parent / "format1" / "runs"


@pytest.mark.parametrize("name", RUNS)
def test_an_unfinished_run_trains_on(cli, monkeypatch, name):
    monkeypatch.setattr("evoblocks.experiments.run.Run.save_plots", lambda self: None)
    make, budget, value = RUNS[name]
    folder = shutil.copytree(STORED / name, Path("runs", name))
    before = json.loads((folder / "summary.json").read_text())
    old_log, more = outcome_of(folder)[1]["log.csv"], value + min(2 * value, 20_000)
    if before["command"] in ("tr_gp", "hayek"):
        flag = "--" + budget.replace("_", "-")
        assert cli(before["command"], "--resume", name, flag, more, "--workers", 1)[0] in (0, 1)
    else:
        evoblocks.evolve(make(**{budget: more}), name=name, resume=True, workers=1)
    log = outcome_of(folder)[1]["log.csv"]
    assert len(log) > len(old_log)
    assert all(old.items() <= new.items() for old, new in zip(old_log, log, strict=False))
    assert json.loads((folder / "summary.json").read_text())["effort"] > before["effort"]
    assert cli("plot", name)[0] == 0
