"""Made problems, the exam, costs, and a run that begins from a program."""

import json
import random
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.planning.learning.growing import grown
from evoblocks.planning.learning.likeness import Likeness, Sketch
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.pddl.writing import problem_text
from evoblocks.planning.planner import grounding
from tests.planning.test_binder import random_problem
from tests.planning.test_learning import FLAGS, LIBRARY, QUICK, doors_of, rooms_reached

PACK = """(define (domain pack) (:predicates (heavier ?a ?b) (loose ?a) (packed ?a) (top ?a))
  (:action put :parameters (?under ?item)
    :precondition (and (top ?under) (loose ?item) (heavier ?under ?item))
    :effect (and (packed ?item) (top ?item) (not (top ?under)) (not (loose ?item)))))"""
POST = """(define (domain post) (:requirements :action-costs)
  (:predicates (new ?a) (stamped ?a) (sent ?a)) (:functions (total-cost) (fare ?a))
  (:action courier :parameters (?a) :precondition (new ?a)
    :effect (and (sent ?a) (not (new ?a)) (increase (total-cost) (fare ?a))))
  (:action stamp :parameters (?a) :precondition (new ?a)
    :effect (and (stamped ?a) (not (new ?a)) (increase (total-cost) 1)))
  (:action mail :parameters (?a) :precondition (stamped ?a)
    :effect (and (sent ?a) (not (stamped ?a)) (increase (total-cost) 0.5))))"""


@pytest.fixture(autouse=True)
def _no_plots(monkeypatch):
    monkeypatch.setattr(evoblocks.Run, "save_plots", lambda run: None)


def folder_of(path, domain, problems):
    """Each problem is its objects, its start and its goal. Returns the flags that name them."""
    (path / "train").mkdir()
    (path / "domain.pddl").write_text(domain)
    for number, parts in enumerate(problems):
        text = "(define (problem p) (:objects {}) (:init {}) (:goal (and {})))"
        (path / f"train/p{number}.pddl").write_text(text.format(*map(" ".join, parts)))
    return "--domain", path / "domain.pddl", "--train", path / "train"


def packing(count):
    items = [f"i{number}" for number in range(count)]
    order = [f"(heavier {a} {b})" for n, a in enumerate(items) for b in items[n + 1 :]]
    start = [*order, "(top i0)", *(f"(loose {item})" for item in items[1:])]
    return items[::-1], start, [f"(packed {item})" for item in items[1:]]


def posting(count):
    items = [f"i{number}" for number in range(count)]
    start = [f"(new {item}) (= (fare {item}) 9)" for item in items]
    return items, start, [f"(sent {item})" for item in items]


def report_of(path):
    return json.loads((path / "summary.json").read_text())["verification"]


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_a_made_problem_keeps_the_rules_that_the_domain_leaves_unsaid(chance):
    problems = [read_problem(file) for file in problem_files(LIBRARY / "training")]
    sketches = list(map(Sketch.of, problems))
    likeness, source = Likeness(problems[0].domain, sketches), chance.randrange(len(problems))
    made = grown(sketches[source], 3, likeness, chance).problem(problems[source])
    rooms, books = (sorted(made.objects_of(frozenset({kind}))) for kind in ("room", "book"))
    assert len(made.objects) > len(problems[source].objects)
    assert sum(atom[0] == "robot-in" for atom in made.init) == 1
    assert sorted(atom[1] for atom in made.init if atom[0] == "lying") == books
    assert sorted(atom[1] for _, atom in made.goal) == books
    assert {door[::-1] for door in doors_of(made)} == doors_of(made)
    assert rooms_reached(doors_of(made), rooms[0]) == set(rooms)


@settings(max_examples=40)
@given(st.randoms(use_true_random=True))
def test_a_problem_made_in_any_domain_is_sound_pddl(chance):
    problem = random_problem(chance)
    sketch = Sketch.of(problem)
    made = grown(sketch, 2, Likeness(problem.domain, [sketch]), chance).problem(problem)
    again = read_problem("made", problem.domain, problem_text(made, "made"))
    assert Sketch.of(again) == Sketch.of(made)


def test_the_exam_finds_what_tiny_problems_hide_and_a_denial_mends_it(cli, tmp_path):
    flags = folder_of(tmp_path, PACK, map(packing, (2, 3, 3)))
    (tmp_path / "start.txt").write_text("1. heavier(?b, _) -> put(?a, ?b)\n2. T -> put(?a, ?b)")
    (tmp_path / "large.pddl").write_text(
        "(define (problem p) (:objects {}) (:init {}) (:goal (and {})))".format(
            *map(" ".join, packing(30))
        )
    )
    assert cli("verify", "start.txt", "train", "--workers", 1)[0] == 0
    flags += ("--start-from", "start.txt", *QUICK)
    status, out, _ = cli("tr_gp", *flags, "--name", "cut", "--generations", 1)
    assert status == 1 and "likeliest cause: the training problems are too small" in out
    for name, text in report_of(tmp_path / "runs/cut")["exam"]["problems"].items():
        (tmp_path / f"{name}.pddl").write_text(text)
        assert [cli("solve", "runs/cut", f"{name}.pddl", *s)[0] for s in ([], ["--search"])] == [
            1,
            0,
        ]
    status, out, _ = cli("tr_gp", "--resume", "cut", "--generations", 300, "--workers", 1)
    assert status == 0 and "not (" in out and "better than the program that it started from" in out
    assert cli("solve", "runs/cut", "large.pddl")[0] == 0


def test_polishing_lowers_the_cost_though_the_plan_grows(cli, tmp_path):
    flags = folder_of(tmp_path, POST, map(posting, (1, 2, 3)))
    (tmp_path / "dear.txt").write_text("1. T -> courier(?a)")
    assert cli("solve", "dear.txt", "train/p2.pddl")[1].endswith("; cost = 27 (general cost)\n")
    flags += ("--start-from", "dear.txt", "--seed", 1, "--polish", 8, "--workers", 1)
    assert cli("tr_gp", *flags, "--name", "run")[0] == 0
    assert cli("solve", "runs/run", "train/p2.pddl")[1].endswith("; cost = 4.5 (general cost)\n")


def test_a_run_never_ends_worse_than_its_start(cli, tmp_path):
    (tmp_path / "pasted").write_text(cli("show", LIBRARY / "by-hand.tr")[1])
    start = json.loads(cli("verify", "pasted", FLAGS[3], "--domain", FLAGS[1], "--json")[1])
    flags = ("--start-from", "pasted", "--generations", 1, "--name", "run")
    assert cli("tr_gp", *FLAGS, *QUICK, *flags)[0] == 0
    end = json.loads(cli("verify", "runs/run", FLAGS[3], "--json")[1])
    assert sum(end["problems"]["costs"].values()) <= sum(start["problems"]["costs"].values())
    (tmp_path / "pasted").write_text("1. T -> take(?a, ?b)\n2. carying(?a) -> go(?b, ?c)")
    status, _, errors = cli("tr_gp", *FLAGS, "--start-from", "pasted")
    assert status == 2 and "pasted:2:4: unknown condition 'carying'" in errors


def test_a_training_problem_with_no_plan_is_named_and_left_out(cli, tmp_path):
    items, start, goal = packing(3)
    lacking = items, [fact for fact in start if fact != "(heavier i1 i2)"], goal
    flags = folder_of(tmp_path, PACK, [lacking, packing(2), packing(4)])
    status, out, _ = cli("tr_gp", *flags, *QUICK, "--generations", 1, "--name", "run")
    assert "Left out 1 of the problems" in out
    assert report_of(tmp_path / "runs/run")["impossible"] == [str(tmp_path / "train/p0.pddl")]
    shutil.rmtree(tmp_path / "train")
    status, _, errors = cli("tr_gp", *folder_of(tmp_path, PACK, [lacking, packing(2)]))
    assert status == 2 and "p0.pddl: the goal is impossible" in errors


def test_a_training_problem_with_too_many_ground_actions_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(grounding, "MAX_ACTIONS", 20)
    status, _, errors = cli("tr_gp", *folder_of(tmp_path, PACK, [packing(6), packing(8)]))
    assert status == 2 and "p1.pddl:1: over the limit of 20 ground actions" in errors


def test_the_same_seed_makes_the_same_problem():
    problems = [read_problem(file) for file in problem_files(LIBRARY / "training")]
    sketches = list(map(Sketch.of, problems))
    likeness = Likeness(problems[0].domain, sketches)
    made = [grown(sketches[3], 2, likeness, random.Random(seed)) for seed in (1, 1, 2)]
    assert made[0] == made[1] != made[2]
