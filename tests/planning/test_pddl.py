"""The reader and the plan checker, on a domain that is not Blocks World."""

import contextlib
import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
from unified_planning.io import PDDLReader

import evoblocks
from evoblocks import InputError
from evoblocks.planning.pddl.plan import Execution, check_plan
from evoblocks.planning.pddl.problem import read_problem
from tests.support import GREEDY, PROGRAMS

DOMAIN = """(define (domain post)
 (:requirements :strips :typing :equality :negative-preconditions :action-costs)
 (:types van parcel - thing place)
 (:constants depot - place)
 (:predicates (at ?t - thing ?p - place) (in ?x - parcel ?v - van) (full ?v - van))
 (:functions (total-cost) - number (miles ?a ?b - place) - number)
 (:action drive :parameters (?v - van ?a ?b - place)
  :precondition (and (at ?v ?a) (not (= ?a ?b)))
  :effect (and (not (at ?v ?a)) (at ?v ?b) (increase (total-cost) (miles ?a ?b))))
 (:action load :parameters (?x - parcel ?v - van ?p - place)
  :precondition (and (at ?x ?p) (at ?v ?p) (not (full ?v)))
  :effect (and (not (at ?x ?p)) (in ?x ?v) (full ?v) (increase (total-cost) 1)))
 (:action unload :parameters (?x - parcel ?v - van)
  :precondition (and (in ?x ?v) (at ?v depot))
  :effect (and (at ?x depot) (not (in ?x ?v)) (not (full ?v)))))"""
PROBLEM = """(define (problem p)
 (:domain post)
 (:objects v - van
  x y - parcel town - place)
 (:init (at v depot) (at x town) (at y town)
  (= (total-cost) 0) (= (miles depot town) 5) (= (miles town depot) 7))
 (:goal (and (not (at x town)) (at v depot)))
 (:metric minimize (total-cost)))"""
PLAN = [
    ("drive", "v", "depot", "town"),
    ("load", "x", "v", "town"),
    ("drive", "v", "town", "depot"),
]


def read(folder, domain=DOMAIN, problem=PROBLEM):
    (folder / "domain.pddl").write_bytes(domain.encode())
    (folder / "p.pddl").write_bytes(problem.encode())
    return read_problem(folder / "p.pddl")


def test_a_plan_has_its_cost_or_its_fault(tmp_path):
    problem = read(tmp_path)
    assert check_plan(problem, PLAN) == 13
    for plan, cause in (
        (PLAN[:2], r"p.pddl:7: the plan does not bring about \(at v depot\)"),
        ([("drive", "x", "town", "depot")], "step 1: x is not of type van"),
        ([("drive", "v", "depot", "depot")], r"needs \(not \(= depot depot\)\)"),
        ([*PLAN[:2], ("load", "y", "v", "town")], r"step 3: it needs \(not \(full v\)\)"),
        ([("fly", "v")], "no such action"),
    ):
        with pytest.raises(InputError, match=cause):
            check_plan(problem, plan)
    with pytest.raises(InputError, match=r"cost \(miles town depot\) has no value"):
        check_plan(read(tmp_path, problem=PROBLEM.replace("(= (miles town depot) 7)", "")), PLAN)


@pytest.fixture(scope="module")
def theirs():
    reader = PDDLReader()
    return reader, reader.parse_problem_string(DOMAIN, PROBLEM)


STEPS = [
    *itertools.product(["drive"], "v", ["depot", "town"], ["depot", "town"]),
    *itertools.product(["load"], "xy", "v", ["depot", "town"]),
    *itertools.product(["unload"], "xy", "v"),
]


@settings(max_examples=40)
@given(steps=st.lists(st.sampled_from(STEPS), max_size=4), known=st.integers(0, 3))
def test_the_checker_agrees_with_an_independent_validator(tmp_path, theirs, steps, known):
    (reader, parsed), plan = theirs, PLAN[:known] + steps
    validator = SequentialPlanValidator()
    validator.skip_checks = True  # it declines problems that leave some costs undefined
    text = "\n".join(f"({' '.join(step)})" for step in plan)
    result, cost = validator.validate(parsed, reader.parse_plan_string(parsed, text)), None
    with contextlib.suppress(InputError):
        cost = check_plan(read(tmp_path), plan)
    assert (cost is not None) == (result.status == ValidationResultStatus.VALID)
    assert cost is None or [cost] == list(result.metric_evaluations.values())


def test_an_addition_overrides_a_deletion(tmp_path):
    domain = DOMAIN.replace("(not (= ?a ?b))", "").replace("(miles ?a ?b))))", "1)))")
    execution = Execution(read(tmp_path, domain))
    execution.take(("drive", "v", "depot", "depot"))
    assert execution.holds(("at", "v", "depot"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (":strips", ":open-world", "domain.pddl:2: the requirement :open-world is not supported"),
        ("(:constants", "(:constant", "domain.pddl:4: unknown section ':constant'"),
        ("(:constants", "(:types) (:constants", "domain.pddl:4: the section :types is given twice"),
        ("(:action load", "(:derived (p) (q)) (:action load", "domain.pddl:10: derived predicates"),
        ("(:action load", "(:durative-action load", "domain.pddl:10: durative actions"),
        ("(:action load", "(:action drive", "domain.pddl:10: the action drive is declared twice"),
        (":effect (and (at", ":vars (?z) :effect (and (at", "domain.pddl:15: unknown part of an"),
        (
            ":effect (and (at",
            ":effect () :effect (and (at",
            "domain.pddl:15: the action unload has",
        ),
        ("thing place)", "thing place thing - van)", "domain.pddl:3: the type .* its own subtype"),
        ("depot - place", "depot - site", "domain.pddl:4: the type site is not declared"),
        ("(full ?v - van)", "(full ?v) (full)", "domain.pddl:5: the predicate full is declared tw"),
        ("(?v - van ?a ?b", "(?v - van ?a ?a", r"domain.pddl:7: \?a is declared twice"),
        ("(?v - van ?a ?b", "(v - van ?a ?b", "domain.pddl:7: expected a variable"),
        ("(at ?v depot)", "(at ?w depot)", r"domain.pddl:14: '\?w', .* not among the parameters"),
        ("(at ?v depot)", "(at ?v town)", "domain.pddl:14: 'town', .* not among the parameters"),
        ("(at ?v depot)", "(near ?v)", "domain.pddl:14: the domain has no predicate 'near'"),
        ("(at ?v depot)", "(at ?v)", r"domain.pddl:14: \(at \?v\) needs 2 arguments"),
        ("(at ?v depot)", "(full ?x)", "domain.pddl:14: .* is of type parcel, not van"),
        ("(at ?v depot)", "(exists (?p) (at ?v ?p))", r"domain.pddl:14: quantifiers \(exists\)"),
        ("(at ?v depot)", "(imply (full ?v) (full ?v))", "domain.pddl:14: disjunctions"),
        ("(at ?v depot)", "(not (and (full ?v)))", "domain.pddl:14: negated conjunctions"),
        ("(at ?v depot)", "(< (total-cost) 9)", r"domain.pddl:14: numeric fluents \(<\)"),
        ("(at ?x depot)", "(when (full ?v) (full ?v))", "domain.pddl:15: conditional effects"),
        ("(at ?x depot)", "(increase (miles depot depot) 1)", "domain.pddl:15: numeric fluents"),
        ("(at ?x depot)", "(= ?x ?v)", "domain.pddl:15: equality can only be tested"),
        ("(total-cost) 1)", "(total-cost) -1)", "domain.pddl:12: a cost must be a number of 0"),
        ("place) - number", "place) - place", "domain.pddl:6: functions whose values are objects"),
        ("(:domain post)", "(:domain blocks)", "p.pddl:2: the problem is for the domain blocks"),
        ("x y - parcel", "x y v - parcel", "p.pddl:4: v is declared twice"),
        ("x y - parcel", "x y depot - parcel", "p.pddl:4: depot is a constant"),
        ("x y - parcel", "x y - letter", "p.pddl:4: the type letter is not declared"),
        ("x y - parcel", "x y\x1b - parcel", r"p.pddl:4: expected a name, not 'y\\x1b'"),
        ("(at y town)", "(at town y)", "p.pddl:5: town, .* is of type place, not thing"),
        ("(at y town)", "(not (at x town))", "p.pddl:5: the start is contradictory"),
        ("(at y town)", "(= x y)", "p.pddl:5: equality can only be tested"),
        ("(at y town)", "(at 10 (full v))", "p.pddl:5: timed facts"),
        ("(at y town)", "(= (total-cost) 1)", "p.pddl:6: .* has two values"),
        ("(:goal", "(:constraints (always (full v))) (:goal", "p.pddl:7: constraints"),
        ("(:goal (and", "(:goal (and (preference a (full v))", "p.pddl:7: preferences"),
        ("minimize", "maximize", r"p.pddl:8: \(:metric maximize .* is not supported"),
        ("(total-cost)))", "(total-cost))) (:goal)", r"p.pddl:8: \(:goal\) is outside"),
    ],
    ids=lambda text: text[:25],
)
def test_nothing_is_ignored(tmp_path, old, new, message):
    in_domain = message.startswith("domain")
    assert old in (DOMAIN if in_domain else PROBLEM)
    files = (
        (DOMAIN.replace(old, new), PROBLEM) if in_domain else (DOMAIN, PROBLEM.replace(old, new))
    )
    with pytest.raises(InputError, match=message):
        read(tmp_path, *files)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", " ; \f ) \u2028 ( \x85 :goal\r"),
        ("(define", "(in-package :pddl) (define"),
        (" ?", "?"),
        (" - ", " -"),
        ("?t - thing", "?t - (either van parcel)"),
        (":strips", ":adl"),
        ("(in ?x - parcel ?v - van)", "(in ?same ?same)"),
        ("(domain post)", "(domain post-with-costs)"),
        ("town - place", "town depot - place - van"),
        ("(at y town)", "(at y town) (at y town) (not (full v))"),
    ],
    ids=range(10),
)
def test_other_spellings_mean_the_same(tmp_path, old, new):
    assert old in DOMAIN + PROBLEM
    clean, other = (
        read(tmp_path),
        read(tmp_path, DOMAIN.replace(old, new), PROBLEM.replace(old, new)),
    )
    assert (other.objects, other.init, other.goal) == (clean.objects, clean.init, clean.goal)
    assert other.domain.actions == clean.domain.actions


def damaged(data, text):
    """Some words and lists deleted, repeated or swapped for others; mostly still in balance."""
    for _ in range(data.draw(st.integers(0, 2))):
        pieces = [*re.finditer(r"[^\s()]+", text), *re.finditer(r"\([^()]*\)", text)]
        piece = data.draw(st.sampled_from(pieces))
        odd = ["", "()", "(())", "-", "?", "(", ")", "(not)", "(either)", "(=)", "(increase)"]
        new = data.draw(
            st.sampled_from([*odd, f"{piece[0]} {piece[0]}", f"(not {piece[0]})"])
            | st.sampled_from([each[0] for each in pieces])
            | st.text(st.characters(codec="utf-8"), max_size=3)
        )
        text = text[: piece.start()] + new + text[piece.end() :]
    return text


BLOCKS = [(PROGRAMS / name).read_text() for name in ("domain.pddl", "sussman.pddl")]


@settings(max_examples=250)
@given(files=st.sampled_from([(DOMAIN, PROBLEM), BLOCKS]), data=st.data())
def test_a_damaged_file_is_read_or_gets_one_line_with_its_place(tmp_path, files, data):
    try:
        read(tmp_path, *(damaged(data, text) for text in files))
        evoblocks.solve(evoblocks.read_tr(GREEDY), tmp_path / "p.pddl")
    except InputError as error:
        assert re.match(r".*\.pddl:\d+: ", str(error))
        assert str(error).isprintable()
