"""What each release stored opens, and trains on."""

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import evoblocks
from evoblocks.runtime.records.folder import RunFolder
from tests.runtime.records.unfinished import RUNS, RUNS_SINCE_FORMAT_2
from tests.support import outcome_of

STORED = Path(__file__).parent / "format1" / "runs"
MAKERS = RUNS | RUNS_SINCE_FORMAT_2
FOLDERS = pytest.mark.parametrize(
    "stored",
    sorted(Path(__file__).parent.glob("format*/runs/*")),
    ids=lambda path: f"{path.parents[1].name}-{path.name}",
)


@FOLDERS
def test_an_unfinished_run_trains_on(cli, monkeypatch, stored):
    monkeypatch.setattr("evoblocks.runtime.run.Run.save_plots", lambda self: None)
    make, budget, _ = MAKERS[name := stored.name]
    folder = shutil.copytree(stored, Path("runs", name))
    before = json.loads((folder / "summary.json").read_text())
    old_log = outcome_of(folder)[1]["log.csv"]
    last = old_log[-1]
    more = 2 + int(
        last["generation"] if budget == "generations" else last.get("instances", last["effort"])
    )
    config = json.loads((folder / "config.json").read_text())
    if before["command"] in ("tr_gp", "hayek") and not (config.get("world") or "domain" in name):
        flag = "--" + budget.replace("_", "-")
        assert cli(before["command"], "--resume", name, flag, more, "--workers", 1)[0] in (0, 1)
    else:
        evoblocks.evolve(make(**{budget: more}), name=name, resume=True, workers=1)
    log = outcome_of(folder)[1]["log.csv"]
    assert len(log) > len(old_log)
    assert all(old.items() <= new.items() for old, new in zip(old_log, log, strict=False))
    assert json.loads((folder / "summary.json").read_text())["effort"] > before["effort"]
    kept = json.loads((folder / "config.json").read_text())
    moved = {budget, "domain", "train", "versions"}
    assert not [
        k
        for k in config.keys() & kept.keys() - moved
        if str(kept[k]) not in (str(config[k]), "None")
    ]
    assert cli("plot", name)[0] == 0


def resumed(name, **budget):
    make, _, _ = MAKERS[name]
    return evoblocks.Run(make(**budget), RunFolder(Path("runs", name)))


@FOLDERS
def test_an_edited_checkpoint_is_refused_or_harmless(cli, stored):
    """Kernels check their bounds in the tests, so a bad index that got through would raise."""
    name = stored.name
    path, rng, refused = Path("runs", name, "checkpoint.npz"), random.Random(name), 0
    with np.load(stored / "checkpoint.npz") as saved:
        whole = dict(saved)
    shutil.copytree(stored, path.parent)
    for _ in range(12):
        arrays, key = dict(whole), rng.choice(sorted(whole.keys() - {"outline"}))
        arrays[key] = part = whole[key].copy()
        if part.dtype.names:
            part = part[rng.choice([n for n in part.dtype.names if part[n].dtype.kind == "i"])]
        if part.dtype.kind == "i" and rng.random() < 0.8:
            part[...] = rng.choice([-100, 100, np.iinfo(part.dtype).max])
        else:
            arrays[key] = rng.choice([arrays[key][1:], np.zeros(3), arrays[key][None]])
        np.savez(path, **arrays)
        try:
            run = resumed(name)
        except evoblocks.InputError as error:
            assert "damaged" in str(error)
            refused += 1
        else:
            run.close()
            if not name.startswith(
                ("hayek-e", "own", "gym", "rule", "policy", "domain")
            ):  # their steps are long
                run.step()
    assert refused >= 4


def test_a_config_of_0_1_0_loads_with_its_idle_and_retired_parameters(cli):
    for name, command in ("teleo-idle-flag", "tr_gp"), ("hayek", "hayek"):
        assert cli(command, "--config", STORED / name / "config.json", "--name", name)[0] == 1
    config = json.loads(Path("runs/hayek/config.json").read_text())
    assert (config["max_agents"], config["epsilon"]) == (100, 0.03)


def test_a_stored_run_keeps_its_defaults_but_not_against_the_users_word(cli):
    shutil.copytree(STORED / "hayek", "runs/hayek")
    for _ in range(2):
        run = resumed("hayek")
        run.save()
        run.close()
        assert run.experiment.settings.epsilon == 0.03
    with pytest.raises(evoblocks.InputError, match=r"epsilon = 0\.03"):
        resumed("hayek", epsilon=0.1)
