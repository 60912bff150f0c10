"""Learning a policy for a domain."""

import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evoblocks
from evoblocks.core.stored import Damaged
from evoblocks.languages.lifted.tables import FULL, STATE
from tests.support import ROOT, outcome_of, pickled

LIBRARY = ROOT / "examples" / "library"
FILES = {"domain": LIBRARY / "domain.pddl", "train": LIBRARY / "training"}
FLAGS = ("--domain", FILES["domain"], "--train", FILES["train"])
QUICK = ("--seed", 1, "--polish", 2, "--workers", 1)


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(evoblocks.Run, "save_plots", lambda run: None)


def test_it_learns_resumes_and_solves_larger_problems(cli, tmp_path):
    status, out, _ = cli("tr_gp", *FLAGS, *QUICK, "--name", "whole")
    assert status == 0
    assert "9 of 9 problems that it trained on" in out and "of 1 problems that were held out" in out
    report = json.loads((tmp_path / "runs/whole/summary.json").read_text())["verification"]
    assert not report["training"]["steps"].keys() & report["held_out"]["steps"].keys()
    assert cli("verify", "runs/whole", LIBRARY / "testing", "--workers", 1)[0] == 0
    cli("tr_gp", *FLAGS, *QUICK, "--name", "parts", "--generations", 1)
    cli("tr_gp", "--resume", "parts", "--generations", 1000, "--workers", 1)
    assert outcome_of(tmp_path / "runs/parts") == outcome_of(tmp_path / "runs/whole")


def test_rules_that_bid_learn_resume_and_conserve_money(cli, tmp_path):
    flags = (*FLAGS, "--selection", "auction", "--seed", 1, "--workers", 1)
    status, out, _ = cli("tr_gp", *flags, "--name", "whole")
    assert status == 0
    assert "9 of 9 problems that it trained on" in out and "Found by the economy" in out
    assert cli("tr_gp", *flags, "--name", "parts", "--max-instances", 1)[0] == 1
    cli("tr_gp", "--resume", "parts", "--max-instances", 10**6, "--workers", 1)
    assert outcome_of(tmp_path / "runs/parts") == outcome_of(tmp_path / "runs/whole")
    run = evoblocks.Run(evoblocks.teleo_reactive(**FILES, selection="auction", bids="fixed"))
    run.step()
    books, accounts = run.state.ledger.books[0], run.state.ledger.accounts
    assert books["rewards"] > 0
    assert accounts["wealth"].sum() + books["root_wealth"] == pytest.approx(
        books["rewards"] - books["taxes"]
    )


def test_a_position_that_runs_out_of_room_is_asked_again_in_the_same_state():
    random.seed(1)
    economy = evoblocks.teleo_reactive(**FILES, selection="auction")
    here = economy.world.draw(9, random.Random(1))
    for _ in range(3):
        if rule := economy._any_action(here):
            economy.world.act(here, rule)
    state, here.case.memory[FULL] = int(here.case.memory[STATE]), 1
    assert here.taken
    assert here.asked(lambda: (here.case.full, here.case.memory[STATE])) == (False, state)


def test_a_step_is_pure_and_the_same_on_any_map():
    experiment = evoblocks.teleo_reactive(**FILES, seed=2, population=60)
    state = experiment.advance(experiment.start(), map).state
    before, here = pickled(state), experiment.advance(state, map).state
    with ThreadPoolExecutor(2) as pool:
        there = experiment.advance(state, lambda task, items: pool.map(task, pickled(items))).state
    assert all(map(np.array_equal, here, there)) and all(map(np.array_equal, state, before))
    for damage in ({"cases": state.cases + 999}, {"best": state.best[1:]}, {"errors": state.cases}):
        with pytest.raises(Damaged):
            experiment.restore(state._replace(**damage))


def test_a_run_is_not_resumed_on_other_problems(cli, tmp_path):
    shutil.copytree(FILES["train"], tmp_path / "mine")
    cli("tr_gp", *FLAGS[:3], "mine", *QUICK, "--name", "run", "--generations", 1)
    (tmp_path / "mine/p03.pddl").unlink()
    status, _, errors = cli("tr_gp", "--resume", "run", "--generations", 2)
    assert status == 2 and "have changed" in errors


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (FLAGS[:2], "give both"),
        (("--held-out", 0.2), "give both"),
        ((*FLAGS, "--selection", "tournament"), "must be one of lexicase, auction"),
        ((*FLAGS, "--epsilon", 1), "epsilon would do nothing"),
        ((*FLAGS, "--selection", "auction", "--polish", 1), "polish would do nothing"),
        ((*FLAGS, "--blocks", 5), "blocks would do nothing"),
        ((*FLAGS[:3], "nowhere"), "there is no folder"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(cli, tmp_path, flags, cause):
    status, _, errors = cli("tr_gp", *flags)
    assert (status, list(tmp_path.iterdir())) == (2, []) and cause in errors
