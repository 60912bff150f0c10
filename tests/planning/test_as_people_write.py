"""Domains and training sets with the habits of real ones."""

from pathlib import Path

import pytest

import evoblocks

FERRY = """(define (domain ferry) (:requirements :strips :action-costs)
(:predicates (at ?p) (lane ?p ?q) (calm ?p)) (:functions (total-cost) - number)
(:action sail :parameters (?p ?q) :precondition (and (at ?p) (lane ?p ?q))
 :effect (and (at ?q) (not (at ?p)) (increase (total-cost) 2))))"""
TRIP = "(define (problem trip) (:domain ferry) (:objects x y) (:init (at x) {}) (:goal (at y)))"
pytestmark = pytest.mark.usefixtures("cli")


def plan(problem="p.pddl"):
    Path(problem).write_text(TRIP.format("(lane x y)"))
    Path("p.tr").write_text("domain: domain.pddl\n(If T (sail ?a ?b) null)")
    return evoblocks.solve(evoblocks.load_program("p.tr"), problem)


@pytest.mark.parametrize(
    ("old", "new"),
    [("(:action", "; travers\xe9e\n(:action"), ("increase (total-cost)", "increase total-cost")],
)
def test_what_other_planners_read_is_read(old, new):
    Path("domain.pddl").write_bytes(FERRY.replace(old, new).encode("latin-1"))
    assert plan() == ["(sail x y)"]


def test_a_problems_own_domain_file_comes_first():
    Path("domain.pddl").write_text(FERRY)
    Path("p07-domain.pddl").write_text(FERRY.replace("(lane ?p ?q))", "(lane ?p ?q) (calm ?q))"))
    with pytest.raises(evoblocks.NoPlan):
        plan("p07.pddl")


def trained(domain, problems, **settings):
    Path("domain.pddl").write_text(domain)
    Path("train").mkdir()
    for number, problem in enumerate(problems):
        Path(f"train/{number}.pddl").write_text(problem)
    search = evoblocks.teleo_reactive(domain="domain.pddl", train="train", seed=1, **settings)
    return evoblocks.evolve(search, workers=1)


def test_a_training_problem_with_an_unreachable_goal_is_named():
    lanes = "(lane x y)", "(lane y x)", "(lane x y) (lane y x)"
    run = trained(FERRY, [TRIP.format(each) for each in lanes], polish=1)
    assert run.solved and run.summary["verification"]["impossible"] == [
        str(Path.cwd() / "train/1.pddl")
    ]


def test_a_plan_that_must_be_long_is_no_failure():
    odometer = """(define (domain odometer)
    (:predicates (one ?d) (above ?d ?e) (unit ?d) (on ?d) (free))
    (:action tick :parameters (?d) :precondition (and (free) (unit ?d))
     :effect (and (on ?d) (not (free))))
    (:action roll :parameters (?d ?e) :precondition (and (on ?d) (one ?d) (above ?d ?e))
     :effect (and (on ?e) (not (on ?d)) (not (one ?d))))
    (:action rest :parameters (?d) :precondition (and (on ?d) (not (one ?d)))
     :effect (and (one ?d) (free) (not (on ?d)))))"""
    problems = [
        f"(define (problem p) (:domain odometer) (:objects {' '.join('abcdefgh'[:n])})"
        " (:init (free) (unit a)"
        f" {' '.join(map('(above {} {})'.format, 'abcdefg', 'bcdefgh'[: n - 1]))})"
        f" (:goal (one {'abcdefgh'[n - 1]})))"
        for n in (3, 8)
    ]
    run = trained(odometer, problems, generations=20, polish=1, population=20)
    assert run.solved and run.row["generation"] < 20
