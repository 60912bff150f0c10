"""Grounding, the search and true distances against plain models; and `--search` as it is used."""

import contextlib
import copy
import itertools
import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.planning.language.solving import scene_for
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.learning.walks import wandered
from evoblocks.planning.pddl.plan import Execution, check_plan, refuse_impossible_goal
from evoblocks.planning.planner import fallback, guided
from evoblocks.planning.planner.best_first import EXHAUSTED, FOUND, NO_ROOM
from evoblocks.planning.planner.grounding import GroundProblem
from evoblocks.planning.planner.relaxed import UNREACHED, Relaxation
from evoblocks.planning.planner.solvable import is_impossible
from evoblocks.planning.planner.state_space import StateSpace
from tests.planning.test_binder import random_problem, random_rule
from tests.support import ROOT

LIBRARY = ROOT / "examples" / "library"
BY_HAND, BRANCH = LIBRARY / "by-hand.tr", LIBRARY / "testing" / "branch.pddl"
POOR = f"domain: {LIBRARY / 'domain.pddl'}\n1. T -> take(?a, ?b)\n2. T -> go(?a, ?b)\n"
MOST_STATES = 150


def plain_states(problem):
    """The steps from the start to each state, and to the nearest goal; or None if too many."""
    steps = [
        (action.name, *objects)
        for action in problem.domain.actions.values()
        for objects in itertools.product(*map(problem.objects_of, action.parameters.values()))
    ]
    queue, depths, nearest = [Execution(problem)], {frozenset(problem.init): 0}, UNREACHED
    for here in queue:
        depth = depths[frozenset(here.state)]
        nearest = nearest if here.unmet else min(nearest, depth)
        for step in steps:
            there = copy.copy(here)
            there.state, there.unmet, there.steps = set(here.state), set(here.unmet), []
            if there._try(step) is None and frozenset(there.state) not in depths:
                depths[frozenset(there.state)] = depth + 1
                queue.append(there)
        if len(queue) > MOST_STATES:
            return None, None
    return depths, nearest


@settings(max_examples=80)
@given(st.randoms(use_true_random=True))
def test_every_search_agrees_with_a_plain_one(chance):
    problem = random_problem(chance)
    vocabulary, names = Vocabulary(problem.domain), list(problem.objects)
    if chance.random() < 0.7:  # so that most have a plan
        walk = Execution(problem)
        for _ in range(30):
            action = chance.choice(list(problem.domain.actions.values()))
            walk._try((action.name, *chance.choices(names, k=len(action.parameters))))
        changed = sorted(walk.state ^ set(problem.init))[:4]
        problem.goal[:] = [problem.goal[0]._make((a in walk.state, a)) for a in changed]
    with contextlib.suppress(evoblocks.InputError):
        depths = None
        refuse_impossible_goal(problem)
        depths, nearest = plain_states(problem)
    if depths is None:
        return
    rules = tuple(random_rule(chance, vocabulary, 3) for _ in range(2))
    scene = scene_for(vocabulary, problem, rules)
    scene._slots = 2  # so that it must grow
    scene.enlarge()
    relaxation = Relaxation(ground := GroundProblem(scene))
    for kind in ((rules, False), ((), False), ((), True)):
        search = guided.PlanSearch(scene, relaxation, 10**6, *kind)
        assert search.go_on(10**12) == (FOUND if nearest < UNREACHED else EXHAUSTED)
        if nearest < UNREACHED:
            check_plan(problem, search.plan())
    assert is_impossible(scene) == (nearest == UNREACHED)
    space = StateSpace(ground)
    assert (len(space._numbers), *space.distances([0])) == (len(depths), nearest)
    assert len(space.plan(0, chance)) == nearest % UNREACHED
    elsewhere = wandered(TrainingCase(vocabulary, problem, (), names), chance)
    assert frozenset(elsewhere.init) in depths
    assert frozenset(problem.init) in plain_states(elsewhere)[0]


@pytest.fixture
def poor(tmp_path):
    (tmp_path / "poor.tr").write_text(POOR)
    return tmp_path / "poor.tr"


def test_a_search_gives_a_plan_where_the_policy_fails(cli, poor):
    status, out, errors = cli("solve", poor, BRANCH)
    assert (status, out) == (1, "") and "--search" in errors
    status, out, errors = cli("solve", poor, BRANCH, "--search")
    *plan, cost = out.splitlines()
    assert (status, cost) == (0, f"; cost = {len(plan)} (unit cost)")
    assert errors.startswith("Search was needed, as the policy alone loops")
    assert evoblocks.solve(evoblocks.load_program(poor), BRANCH, search=True) == plan
    status, out, errors = cli("solve", BY_HAND, BRANCH, "--search")
    assert errors.startswith("No search was needed") and out == cli("solve", BY_HAND, BRANCH)[1]


def test_verify_reports_the_policy_and_the_search_apart(cli, poor):
    flags = (LIBRARY / "training", "--workers", 1)
    assert "--search" in cli("verify", poor, *flags)[1]
    status, out, _ = cli("verify", poor, *flags, "--search", "--json")
    report = json.loads(out)
    assert (status, report["problems"]["solved"], report["search"]["solved"]) == (0, 0, 10)
    assert "No search was needed" in cli("verify", BY_HAND, *flags, "--search")[1]


def test_a_guide_that_is_mostly_right_saves_most_of_the_search():
    policy = evoblocks.load_program(BY_HAND)
    problem, rules = policy._problem(BRANCH), policy.rules[:1] + policy.rules[2:]  # with no light
    scene, nodes = scene_for(policy.vocabulary, problem, rules), []
    for guide in (rules, ()):
        search = guided.PlanSearch(scene, Relaxation(GroundProblem(scene)), 10**8, guide)
        assert search.go_on(10**12) == FOUND
        nodes.append(search.counters[0])
    assert 3 * nodes[0] < nodes[1]
    assert guided.search(scene, Relaxation(GroundProblem(scene)), rules, 3000)[0] == NO_ROOM


def test_a_search_that_fails_says_why(cli, poor, tmp_path):
    (tmp_path / "two.pddl").write_text(
        "(define (problem p) (:objects r - room a b - book) (:init (robot-in r) (lying a r)"
        " (lying b r) (tray-free)) (:goal (and (carrying a) (carrying b))))"
    )
    national = LIBRARY / "testing" / "national.pddl"
    for arguments, cause in (
        (["two.pddl"], "no plan exists"),
        ([national, "--max-seconds", 1e-6], "runs out of time after 1e-06 s"),
        ([national, "--max-memory", 1], "runs out of memory at 1 MB"),
    ):
        status, out, errors = cli("solve", poor, *arguments, "--search")
        assert (status, out, errors.count("\n")) == (1, "", 1) and cause in errors


def test_a_problem_too_large_to_ground_is_tried_in_other_orders(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(fallback, "ACTION_BYTES", 10**12)
    (tmp_path / "p.pddl").write_text(
        "(define (problem p) (:objects r - room a b - book) (:init (robot-in r) (lying a r)"
        " (lying b r) (tray-free)) (:goal (carrying b)))"
    )
    (tmp_path / "poor.tr").write_text(POOR)
    assert cli("solve", "poor.tr", "p.pddl", "--search")[1].startswith("(take b r)\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("solve", BY_HAND, BRANCH, "--max-seconds", 5), "would do nothing without search"),
        (("solve", BY_HAND, BRANCH, "--search", "--max-seconds", "nan"), "above 0"),
        (("solve", BY_HAND, BRANCH, "--search", "--max-memory", 0), "above 0"),
        (("solve", ROOT / "runs/reference-tr", BRANCH, "--search"), "from a PDDL domain"),
        (("verify", ROOT / "runs/reference-tr", "--search"), "without a folder"),
    ],
)
def test_bad_budgets_are_refused(cli, arguments, cause):
    status, _, errors = cli(*arguments)
    assert status == 2 and cause in errors


def test_a_walk_leaves_the_start():
    policy = evoblocks.load_program(BY_HAND)
    problem = policy._problem(BRANCH)
    case = TrainingCase(policy.vocabulary, problem, (), list(problem.objects))
    starts = {frozenset(wandered(case, random.Random(seed)).init) for seed in range(5)}
    assert len(starts) > 2 and np.ptp([len(start) for start in starts]) == 0
