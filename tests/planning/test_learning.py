"""Learning a policy for a domain."""

import itertools
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks.core.stored import Damaged
from evoblocks.planning.language.tables import FULL, STATE
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.learning.walks import thinned
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.problem import read_problem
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
    flags = (*FLAGS, "--selection", "auction", "--max-agents", 12, "--seed", 1, "--workers", 1)
    status, out, _ = cli("tr_gp", *flags, "--name", "whole")
    assert status == 0
    assert "9 of 9 problems that it trained on" in out and "Found by the economy" in out
    assert cli("tr_gp", *flags, "--name", "parts", "--max-instances", 1)[0] == 1
    cli("tr_gp", "--resume", "parts", "--max-instances", 10**6, "--workers", 1)
    assert outcome_of(tmp_path / "runs/parts") == outcome_of(tmp_path / "runs/whole")
    run = evoblocks.Run(evoblocks.teleo_reactive(**FILES, selection="auction", bids="fixed"))
    run.step()
    books, accounts = run.state.markets[0].ledger.books[0], run.state.markets[0].ledger.accounts
    assert books["rewards"] > 0
    assert accounts["wealth"].sum() + books["root_wealth"] == pytest.approx(
        books["rewards"] - books["taxes"]
    )


def test_a_position_that_runs_out_of_room_is_asked_again_in_the_same_state():
    random.seed(1)
    economy = evoblocks.teleo_reactive(**FILES, selection="auction")
    here = economy.world.draw(9, random.Random(1))
    for _ in range(3):
        if rule := economy.agents.guess(here):
            economy.world.act(here, rule)
    state, here.case.memory[FULL] = int(here.case.memory[STATE]), 1
    assert here.taken
    assert here.asked(lambda: (here.case.full, here.case.memory[STATE])) == (False, state)


def plain(value):
    return [*map(plain, value)] if isinstance(value, tuple) else np.asarray(value).tolist()


def test_a_step_is_pure_and_the_same_on_any_map():
    experiment = evoblocks.teleo_reactive(**FILES, seed=2, population=60)
    state = experiment.advance(experiment.start(), map).state
    before, here = pickled(state), experiment.advance(state, map).state
    with ThreadPoolExecutor(2) as pool:
        there = experiment.advance(state, lambda task, items: pool.map(task, pickled(items))).state
    assert plain(here) == plain(there) and plain(state) == plain(before)
    for damage in ({"cases": state.cases + 999}, {"best": state.best[1:]}):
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


def doors_of(problem):
    return {atom[1:] for atom in problem.init if atom[0] == "door"}


def rooms_reached(doors, room):
    reached = {room}
    while more := {end for origin, end in doors if origin in reached} - reached:
        reached |= more
    return reached


def library_case(doors, domain):
    rooms = sorted({room for door in doors for room in door} | {"r0"})
    text = (
        f"(define (problem p) (:domain library) (:objects {' '.join(rooms)} - room b - book) (:init"
        f" {' '.join(f'(door {a} {b})' for a, b in doors)} (robot-in r0) (lying b r0) (tray-free))"
        " (:goal (shelved b r0)))"
    )
    vocabulary = Vocabulary(read_domain("domain.pddl", domain))
    problem = read_problem("p.pddl", vocabulary.domain, text)
    return TrainingCase(vocabulary, problem, range(len(vocabulary.words)), list(problem.objects))


ROOM = st.sampled_from([f"r{number}" for number in range(6)])


@given(st.sets(st.tuples(ROOM, ROOM)), st.sets(st.tuples(ROOM, ROOM), max_size=3), st.randoms())
def test_a_thinned_map_is_a_forest_that_leads_wherever_the_whole_did(two_way, one_way, chance):
    doors = two_way | {door[::-1] for door in two_way} | one_way
    case = library_case(sorted(doors), FILES["domain"].read_text())
    left = doors_of(thinned(case.problem, case.facts, case.words, chance))
    assert left <= doors
    assert all(rooms_reached(left, room) == rooms_reached(doors, room) for room, _ in doors)
    roads = {(a, b) for a, b in left if a != b and (b, a) in left}
    assert all(b not in rooms_reached(roads - {(a, b)}, a) for a, b in roads)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("(robot-in ?from) (door ?from ?to))", "(robot-in ?from) (door ?from ?to) (dark ?to))"),
        ("(not (robot-in ?from))", "(not (robot-in ?from)) (not (tray-free))"),
        ("(robot-in ?r) (dark ?r))", "(robot-in ?r) (dark ?r) (door ?r ?r))"),
    ],
)
def test_a_map_is_left_whole_where_a_detour_might_not_do(old, new):
    domain, doors = FILES["domain"].read_text(), list(itertools.permutations(["r0", "r1", "r2"], 2))
    assert old in domain
    case = library_case(doors, domain.replace(old, new))
    assert doors_of(thinned(case.problem, case.facts, case.words, random.Random(0))) == set(doors)
