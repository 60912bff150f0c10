"""A policy's file, and the tools on it."""

import contextlib
import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.planning.language.reading import PolicyText
from evoblocks.planning.language.trees import decode, encode
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.program import DomainPolicy
from tests.planning.test_binder import random_problem, random_rule
from tests.support import ROOT, pickled

LIBRARY = ROOT / "examples" / "library"
BY_HAND, BRANCH = LIBRARY / "by-hand.tr", LIBRARY / "testing" / "branch.pddl"
HEADER = f"domain: {LIBRARY / 'domain.pddl'}\n"


def test_unified_planning_accepts_the_plan():
    from unified_planning.engines.plan_validator import SequentialPlanValidator
    from unified_planning.io import PDDLReader

    plan = evoblocks.solve(policy := evoblocks.load_program(BY_HAND), BRANCH)
    problem = (reader := PDDLReader()).parse_problem(str(LIBRARY / "domain.pddl"), str(BRANCH))
    steps = reader.parse_plan_string(problem, "\n".join(plan))
    assert SequentialPlanValidator().validate(problem, steps).status.name == "VALID"
    assert policy(BRANCH) == plan[0]


def test_a_saved_policy_holds_its_domain(cli, tmp_path):
    text = str(evoblocks.load_program(BY_HAND))
    (tmp_path / "saved.tr").write_text("\ufeff" + text.upper().replace("\n", "\r\n"))
    assert str(evoblocks.load_program(tmp_path / "saved.tr")) == text
    assert str(pickled(evoblocks.read_tr(text))) == text
    shutil.copy(BRANCH, tmp_path)
    assert cli("solve", "saved.tr", "branch.pddl") == cli("solve", BY_HAND, BRANCH)


def test_show_explains_each_derived_word(cli):
    status, out, _ = cli("show", BY_HAND)
    assert status == 0
    assert "3. wanted_shelved(?a, _) -> take(?a, ?b)" in out
    assert "closer_go(x, y, z): y is fewer steps of go from z" in out
    assert "wanted_shelved(x, y): " in out and "carrying(x)" not in out


def test_verify_and_replay(cli):
    status, out, _ = cli("verify", BY_HAND, LIBRARY, "--json", "--workers", 1)
    assert (status, json.loads(out)["problems"]["solved"]) == (0, 12)
    steps = json.loads(out)["problems"]["steps"][str(BRANCH)]
    status, out, _ = cli("replay", BY_HAND, BRANCH)
    assert (status, out.count("rule ")) == (0, steps)


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("null", "stalls at the start: no rule applies; the goal still needs (shelved book1 "),
        ("(If T (go ?a ?b) null)", "loops: step "),
    ],
)
def test_a_failure_says_where(cli, tmp_path, rules, cause):
    (tmp_path / "poor.tr").write_text(HEADER + rules)
    status, out, errors = cli("solve", "poor.tr", BRANCH)
    assert (status, out, errors.count("\n")) == (1, "", 1) and cause in errors
    status, out, _ = cli("verify", "poor.tr", BRANCH)
    assert status == 1 and "Solves 0 of 1" in out and cause in out


def test_the_domain_by_the_problem_is_the_one_that_counts(cli, tmp_path):
    shutil.copy(BRANCH, tmp_path)
    domain = (LIBRARY / "domain.pddl").read_text()
    (tmp_path / "domain.pddl").write_text(domain.replace("(tray-free) (not (carr", "(not (carr"))
    assert cli("solve", BY_HAND, "branch.pddl")[:2] == (1, "")
    (tmp_path / "domain.pddl").write_text(domain.replace("carrying", "holding"))
    status, _, errors = cli("solve", BY_HAND, "branch.pddl")
    assert status == 2 and "does not fit" in errors and "carrying" in errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("verify", BY_HAND), "name their folder"),
        (("verify", BY_HAND, "."), "holds no problem"),
        (("verify", BY_HAND, LIBRARY, "--up-to", 3), "would do nothing"),
        (("verify", ROOT / "runs/reference-tr", LIBRARY), "only a policy"),
        (("replay", BY_HAND), "on a PDDL problem"),
        (("replay", BY_HAND, BRANCH, "--save", "a.gif"), "cannot be drawn"),
    ],
)
def test_what_does_not_suit_a_policy_is_refused(cli, arguments, cause):
    status, _, errors = cli(*arguments)
    assert status == 2 and cause in errors


def test_names_that_clash_are_told_apart(tmp_path):
    text = """(If (And (t' t'') (goal_not_p' ?a)) (p' ?a) (If (a_b ?a) (if' ?a) null))
    (define (domain d) (:constants t) (:predicates (p ?x) (t ?x) (goal_not_p) (a#b ?x))
      (:action if :parameters (?x) :effect (p ?x))
      (:action p :parameters (?x) :effect (not (p ?x))))"""
    (problem := tmp_path / "p.pddl").write_text(
        "(define (problem p) (:objects x y) (:init (t t) (p x) (a#b y)) (:goal (not (p x))))"
    )
    assert evoblocks.solve(evoblocks.read_tr(str(evoblocks.read_tr(text))), problem) == ["(p x)"]


def test_a_domain_over_a_limit_is_refused():
    wide = "(define (domain d) (:predicates (p ?a ?b ?c ?d ?e ?f ?g)))"
    with pytest.raises(evoblocks.InputError, match="d:1: over the limit of 6 arguments of p"):
        Vocabulary(read_domain("d", wide))


@settings(max_examples=60)
@given(st.integers(0, 1500), st.integers(0, 12), st.text("()?_ab #;:\n-", max_size=4))
def test_a_damaged_file_is_read_or_refused(place, cut, inserted):
    text = str(evoblocks.load_program(BY_HAND))
    with contextlib.suppress(evoblocks.InputError):
        policy = evoblocks.read_tr(text[:place] + inserted + text[place + cut :])
        assert str(evoblocks.read_tr(str(policy))) == str(policy)


@pytest.mark.parametrize("name", ["pasted.tr", "pasted.txt"])
def test_rules_load_just_as_they_are_printed(cli, tmp_path, name):
    shown = cli("show", BY_HAND)[1]
    for text in (shown, shown.partition("\n\n")[0], HEADER + shown):
        (tmp_path / name).write_text("\ufeff" + text.replace("\n", "\r\n"))
        assert cli("solve", name, BRANCH) == cli("solve", BY_HAND, BRANCH)
        assert cli("replay", name, BRANCH) == cli("replay", BY_HAND, BRANCH)
        assert cli("verify", name, BRANCH, "--workers", 1)[0] == 0
        assert cli("show", name)[1].startswith(shown.partition("\n\n")[0])
        assert evoblocks.load_program(name).lines() == evoblocks.load_program(BY_HAND).lines()


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("1. dark(?a) or tray-free -> light(?a)", "pasted:1:4"),
        ("1. dark(?a -> light(?a)", "pasted:1:12: expected ')'"),
        ("1. not (dark(?a) and not (dark(?b) and T)) -> light(?a)", "rule 1 is too deep"),
    ],
)
def test_a_mistake_in_pasted_rules_is_named(cli, tmp_path, rules, cause):
    (tmp_path / "pasted").write_text(rules)
    status, _, errors = cli("solve", "pasted", BRANCH)
    assert status == 2 and cause in errors


@settings(max_examples=60)
@given(st.randoms(use_true_random=True), st.text("()?_ab ,.1\n->", max_size=4))
def test_any_printed_policy_reads_back_and_a_damaged_one_is_read_or_refused(chance, inserted):
    vocabulary = Vocabulary(random_problem(chance).domain)
    rules = tuple(random_rule(chance, vocabulary, 3) for _ in range(chance.randrange(4)))
    policy = DomainPolicy(encode(rules, vocabulary), vocabulary)
    text = policy.describe()
    assert PolicyText.of(text, "file").codes(vocabulary).tolist() == policy.codes.tolist()
    place = chance.randrange(text.index("\n\n"))
    with contextlib.suppress(evoblocks.InputError):
        damaged = text[:place] + inserted + text[place + chance.randrange(6) :]
        decode(PolicyText.of(damaged, "file").codes(vocabulary), vocabulary)


def test_a_denial_inside_a_denial_from_deap_is_spelled_out():
    policy = evoblocks.load_program(BY_HAND)
    names = "If Not And dark ?b Not And robot-in ?b tray-free light ?a null"
    nested = policy.with_codes(np.array([policy.grammar.code[name] for name in names.split()]))
    assert policy.with_codes(encode(nested.rules, policy.vocabulary)).lines() == [
        "not (dark(?b) and not robot-in(?b)) and not (dark(?b) and not tray-free) -> light(?a)"
    ]
