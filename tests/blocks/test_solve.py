import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from unified_planning.engines import SequentialPlanValidator, ValidationResultStatus
from unified_planning.io import PDDLReader

import evoblocks
from tests import models
from tests.support import GREEDY, LISTING_2, PROGRAMS

PLAIN = (PROGRAMS / "domain.pddl").read_text()
TYPED = re.sub(
    r"(?<=:parameters )\((.*)\)|(?<=:predicates ).*",
    lambda found: re.sub(r"(\?\w+)\)", r"\1 - block)", found[0]),
    PLAIN.replace(":strips)", ":strips :typing) (:types block robot)"),
)
ROBOT = (
    TYPED.replace(
        "(handempty))\n  (:action pick", "(handempty ?r - robot) (may ?b - block))\n  (:action pick"
    )
    .replace("(handempty)", "(handempty ?r)")
    .replace("- block)\n    :pre", "- block ?r - robot)\n    :pre")
    .replace(":precondition (and", ":precondition (and (may ?b)")
)
LEARNING = (
    PLAIN.replace("handempty", "arm-empty")
    .replace("ontable", "on-table")
    .replace("pick-up", "pickup")
)
NO_ARM = """(define (domain blocks) (:requirements :strips :equality :negative-preconditions)
 (:predicates (clear ?a) (on-table ?a) (on ?a ?b))
 (:action shift :parameters (?to ?it ?from)
  :precondition (and (clear ?it) (clear ?to) (on ?it ?from) (not (= ?it ?to)))
  :effect (and (on ?it ?to) (clear ?from) (not (on ?it ?from)) (not (clear ?to))))
 (:action lower :parameters (?it ?from) :precondition (and (clear ?it) (on ?it ?from))
  :effect (and (on-table ?it) (clear ?from) (not (on ?it ?from))))
 (:action raise :parameters (?it ?to) :precondition (and (clear ?it) (clear ?to) (on-table ?it))
  :effect (and (on ?it ?to) (not (on-table ?it)) (not (clear ?to)))))"""
DIALECTS = {  # the domain, its word for the table, its empty hand, and what follows the objects
    "plain": (PLAIN, "ontable", "(handempty)", ""),
    "typed": (TYPED, "ontable", "(handempty)", "- block"),
    "robot": (ROBOT, "ontable", "(handempty rob)", "- block rob - robot"),
    "learning": (LEARNING, "on-table", "(arm-empty)", "- object"),
    "no arm": (NO_ARM, "on-table", "", ""),
}


def facts(state, table, held=None):
    for block, lower in enumerate(state):
        if block == held:
            yield f"(holding b{block})"
            continue
        yield f"({table} b{block})" if lower < 0 else f"(on b{block} b{lower})"
        if block not in state:
            yield f"(clear b{block})"


def problem_text(objects, init, goal):
    return (
        f"(define (problem p) (:domain blocks) (:objects {objects})\n"
        f"(:init {init})\n(:goal (and {goal})))"
    )


def solve(folder, problem, domain=PLAIN, program=None):
    (folder / "domain.pddl").write_text(domain)
    (folder / "deep").mkdir(exist_ok=True)
    (folder / "deep/p.pddl").write_bytes(problem.encode())
    return evoblocks.solve(program or evoblocks.read_tr(GREEDY), folder / "deep/p.pddl")


def assert_valid(domain, problem, plan):
    reader = PDDLReader()
    parsed = reader.parse_problem_string(domain, problem)
    result = SequentialPlanValidator().validate(
        parsed, reader.parse_plan_string(parsed, "\n".join(plan))
    )
    assert result.status == ValidationResultStatus.VALID


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=15)
@given(start=models.states(5), goal=models.states(5), data=st.data())
def test_plans_pass_an_independent_validator(tmp_path, dialect, start, goal, data):
    domain, table, empty, types = DIALECTS[dialect]

    def loose(state):
        alone = [block for block in range(5) if state[block] < 0 and block not in state]
        return data.draw(st.sampled_from([None, *alone])) if empty else None

    held, names = loose(start), [f"b{block}" for block in range(5)]
    init = [*facts(start, table, held), empty * (held is None)]
    init += [f"(may {name})" for name in names] * (dialect == "robot")
    wanted_held = loose(goal)
    wanted = [fact for fact in facts(goal, table, wanted_held) if not data.draw(st.booleans())]
    whole = set(facts(goal, table, wanted_held)) | ({empty} if wanted_held is None else set())
    for other in data.draw(st.lists(models.states(5), max_size=3)):
        untrue = {*facts(other, table, loose(other)), empty} - whole - {""}
        wanted += [f"(not {fact})" for fact in sorted(untrue) if data.draw(st.booleans())]
    problem = problem_text(f"{' '.join(names)} {types}", " ".join(init), " ".join(wanted))
    plan = solve(tmp_path, problem, domain)
    assert_valid(domain, problem, plan)
    retyped = "\ufeff; A comment (\r\n" + problem.upper().replace("\n", " ;; )\r\n")
    assert solve(tmp_path, retyped, domain) == plan


def test_blocks_named_like_keywords_and_bystanders_left_alone(tmp_path):
    init = "(ontable or) (on on or) (clear on) (ontable p) (on q p) (clear q) (handempty)"
    plan = solve(tmp_path, problem_text("on or p q", init, "(on or on)"))
    assert plan == ["(unstack on or)", "(put-down on)", "(pick-up or)", "(stack or on)"]
    assert solve(tmp_path, problem_text("on or p q", init, "")) == []


FLAT = "(ontable a) (ontable b) (ontable c) (clear a) (clear b) (clear c) (handempty)"


@pytest.mark.parametrize(
    ("init", "goal", "cause"),
    [
        (FLAT, "(on a b) (on b a)", "goal is impossible: a cycle"),
        (FLAT, "(on a a)", "goal is impossible: a cycle"),
        (FLAT, "(on a c) (on b c)", "goal is impossible: a and b are both on c"),
        (FLAT, "(on a b) (ontable a)", "goal is impossible: a is both on b and on the table"),
        (FLAT, "(on a b) (clear b)", "goal is impossible: b is clear, yet a is on it"),
        (FLAT, "(holding a) (handempty)", "goal is impossible: the hand is empty"),
        (FLAT, "(on a b) (not (on a b))", "goal is impossible: it wants .* both true and false"),
        (FLAT, "(= a b)", r"goal is impossible: no action brings about \(= a b\)"),
        (FLAT, "(not (clear a)) (not (clear b)) (not (clear c)) (handempty)", "no arrangement"),
        (FLAT, "(on a d)", r"'d', in \(on a d\), is not among the objects"),
        (FLAT, "(at a b)", "no predicate 'at'"),
        (FLAT, "(or (on a b) (on b a))", "only conjunctions"),
        (FLAT + "(on a b)", "", "start is contradictory: a is both"),
        (FLAT.replace("(ontable c)", ""), "", "start is contradictory: c is nowhere"),
        (FLAT.replace("(clear c)", ""), "", "start is contradictory: nothing is on c"),
        (
            FLAT.replace("(handempty)", ""),
            "(on a b)",
            r"does not allow \(pick-up a\).*\(handempty\)",
        ),
        (FLAT, "(on a b", "truncated"),
    ],
)
def test_a_bad_problem_gets_its_cause(tmp_path, init, goal, cause):
    with pytest.raises(evoblocks.InputError, match=cause):
        solve(tmp_path, problem_text("a b c", init, goal))


def edited(text, *edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


def test_a_plan_respects_types(tmp_path):
    kinds = ("(:types block robot)", "(:types light heavy - block)")
    domain = edited(
        TYPED, kinds, ("pick-up :parameters (?b - block", "pick-up :parameters (?b - light")
    )
    problem = problem_text("a - heavy b c - light", FLAT, "(on a b)")
    with pytest.raises(evoblocks.InputError, match=r"allow \(pick-up a\).*a is not of type light"):
        solve(tmp_path, problem, domain)
    pick_up = domain[domain.index("(:action pick-up") : domain.index("(:action put-down")]
    hoist = edited(pick_up, ("pick-up", "hoist"), ("light", "heavy"))
    assert solve(tmp_path, problem, edited(domain, (pick_up, pick_up + hoist)))[0] == "(hoist a)"


def test_costs_either_a_package_and_odd_comments(tmp_path):
    domain = '(in-package "PDDL") ; a\fb\u2028(\x85)\n' + edited(
        TYPED,
        ("block robot)", "block ball) (:functions (total-cost) - number)"),
        ("(?b - block)", "(?b - (either block ball))"),
        (":effect (and", ":effect (and (increase (total-cost) 2)"),
    )
    problem = problem_text("a b c - block", FLAT + "(= (total-cost) 0)", "(on a b)")
    problem = problem[:-1] + "(:metric minimize (total-cost)))"
    assert solve(tmp_path, problem, domain) == ["(pick-up a)", "(stack a b)"]


GLUE = "(:action glue :parameters (?a ?b) :effect (on ?a ?b)) (:action stack"


@pytest.mark.parametrize(
    ("domain", "objects", "init", "goal"),
    [
        (edited(PLAIN, ("(:action stack", GLUE)), "", FLAT, "(on a c) (on b c)"),
        (
            edited(PLAIN, ("(holding ?b) (clear ?under))", "(holding ?b))")),
            "",
            FLAT,
            "(on a c) (on b c)",
        ),
        (edited(PLAIN, (" (not (handempty))", "")), "", FLAT, "(holding a) (holding b)"),
        (NO_ARM, "", FLAT.replace("ontable", "on-table").replace("(handempty)", ""), "(on a a)"),
        (
            ROBOT,
            "- block r s - robot",
            FLAT.replace("(handempty)", "(handempty r) (handempty s) (may a) (may b)"),
            "(holding a) (holding b)",
        ),
        (
            edited(
                PLAIN,
                ("(:predicates", "(:predicates (used)"),
                (":effect (and", ":effect (and (used)"),
            ),
            "",
            FLAT,
            "(used)",
        ),
    ],
    ids=["extra action", "weak precondition", "weak effect", "on itself", "two hands", "predicate"],
)
def test_a_possible_goal_is_not_called_impossible(tmp_path, domain, objects, init, goal):
    with pytest.raises(evoblocks.InputError, match=r"p\.pddl:3: (the goal is not an|solve only)"):
        solve(tmp_path, problem_text(f"a b c {objects}", init, goal), domain)


def test_a_goal_of_many_negations(tmp_path):
    names = [f"b{block}" for block in range(300)]
    init = " ".join(facts([-1] * 300, "ontable")) + "(handempty)"
    goal = [f"(not (ontable {name}))" for name in names[1:]]
    goal += [f"(not (on {a} {b}))" for a, b in itertools.pairwise(names)]
    problem = problem_text(" ".join(names), init, " ".join(goal) + "(handempty)")
    assert len(solve(tmp_path, problem)) == 2 * 299


def test_another_domain_is_refused(tmp_path):
    with pytest.raises(evoblocks.InputError, match="not a Blocks World domain"):
        solve(tmp_path, problem_text("a b c", FLAT, ""), PLAIN.replace("(on ", "(craves "))


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        ("(If T (Move X table) null)", "stalls"),
        ("(If (And (On X Y) (Clear X)) (Move X table) (If T (Move X Y) null))", "loops"),
    ],
)
def test_a_program_that_fails_says_how(tmp_path, program, cause):
    with pytest.raises(evoblocks.NoPlan, match=cause):
        solve(tmp_path, problem_text("a b c", FLAT, "(on c b)"), program=evoblocks.read_tr(program))


def test_a_program_for_four_blocks_solves_what_it_fits_and_refuses_the_rest(tmp_path):
    program, init = (
        evoblocks.load_program(LISTING_2),
        " ".join(facts((1, 2, -1, -1), "ontable")) + "(handempty)",
    )
    for order in itertools.islice(itertools.permutations(range(4)), 0, 24, 7):
        problem = problem_text(
            "b0 b1 b2 b3", init, " ".join(f"(on b{a} b{b})" for a, b in itertools.pairwise(order))
        )
        assert_valid(PLAIN, problem, solve(tmp_path, problem, program=program))
    with pytest.raises(evoblocks.InputError, match="for 4 blocks and the problem has 3"):
        solve(tmp_path, problem_text("a b c", FLAT, "(on a b)"), program=program)
    with pytest.raises(evoblocks.InputError, match="builds towers of heights"):
        solve(tmp_path, problem_text("b0 b1 b2 b3", init, "(ontable b0)"), program=program)
