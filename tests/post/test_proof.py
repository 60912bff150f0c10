"""The prover is held against concrete games, which share no code with it."""

import itertools
import json
import random
import re
from pathlib import Path

import pytest

from evoblocks import read_post, replay, verify
from evoblocks.post.proof.cases import Work
from evoblocks.post.proof.matching import Pattern
from evoblocks.post.proof.prover import Doubt, Proof, prove
from evoblocks.post.proof.shapes import COPIED, Shape
from evoblocks.post.proof.turns import NO_RULE, edges
from evoblocks.post.reduction import mended, proved_and_reduced
from tests import models

SOLVER = [
    "(x0)(x0)(x1)(x2) -> *",
    "(x0y0x1)(x0)(x2y0)(x3) -> g2d1",
    "(x0y0x1)(x0)(x2)(x3y0) -> g3d1",
    "(x0y0x1)(x0)(x2)(x3y0x4) -> g3d2",
    "(x0y0x1)(x0)(x2y0x3)(x4) -> g2d3",
    "(x0)(x1y0)(x2)(x3) -> g1d3",
]
BY_HAND = [  # it lets go of the world with a block in the hand
    "y0(x0y0x1)(x0)(x2)(x3) -> d1",
    "y0(x0)(x1)(x2)(x3) -> d3",
    "(x0y0x1)(x0)(x2y0x3)(x4) -> g2",
    *SOLVER[:1],
    *SOLVER[3:4],
    "(x0)(x1)(x2)(x3) -> g1",
]


def program(*rules, colours=3):
    return read_post("\n".join([f"colours: {colours}", *rules]))


def mutants(count, seed):
    """One rule is edited, and takes the place of the original or stands beside it."""
    rng = random.Random(seed)
    for _ in range(count):
        rules = list(rng.choice([SOLVER, SOLVER, BY_HAND]))
        place = rng.randrange(len(rules))
        left, right = (re.findall(r"\w\d|\S", side) for side in rules[place].split("->"))
        for _ in range(rng.randint(1, 2)):
            at = rng.choice([at for at, token in enumerate(left) if token != "("])
            new = rng.choices(["x0", "x1", "x2", "x4", "y0", "y1", "a", "b"], k=rng.randint(0, 1))
            if rng.random() < 0.2:
                right.insert(rng.randint(0, len(right)), rng.choice("gd") + rng.choice("123"))
            else:
                left[at : at + (left[at] != ")" and rng.random() < 0.5)] = new
        if rng.random() < 0.3:
            del rules[place]
        rules.insert(rng.randint(0, place), f"{''.join(left)} -> {''.join(right)}")
        yield rules


def test_no_mutant_is_both_proved_and_failed_by_the_exhaustive_check():
    proved = failed = 0
    for rules in mutants(120, seed=1):
        mutant = program(*rules)
        sound = verify(mutant, up_to=4)["passed"]
        found = prove(mutant.rules)
        if isinstance(found, Proof):
            assert verify(mutant, up_to=5)["passed"], rules
        proved, failed = proved + isinstance(found, Proof), failed + (not sound)
    assert min(proved, failed) > 30
    assert proved + failed > 115  # few are left in doubt


def all_worlds(size):
    for goal in map("".join, itertools.product("abc", repeat=size)):
        for order in sorted(set(map("".join, itertools.permutations(goal)))):
            for first, second in itertools.combinations_with_replacement(range(size + 1), 2):
                yield "", goal, order[:first], order[first:second], order[second:]


def shape_and_measures(world, detail):
    hand, goal, target, *spares = world
    if goal == target:
        return COPIED, [0] * 6
    right = next(n for n in range(len(goal)) if goal[n] != target[n : n + 1])
    needed, to_place, wrong = goal[right], len(goal) - right, len(target) - right
    lengths = [min(right, detail), min(to_place - 1, detail), min(wrong, 1 + detail)]
    covers = [len(stack) - 1 - stack.rfind(needed) for stack in spares]
    for stack, cover in zip(spares, covers, strict=True):
        lengths += [min(cover, 1), min(stack.rfind(needed), detail)]
    held = 0 if not hand else 1 if hand == needed else 2
    return Shape(held, tuple(lengths)), [to_place, wrong, *covers, *map(len, spares)]


@pytest.mark.parametrize("detail", [0, 1])
def test_every_concrete_turn_is_an_edge(detail):
    worlds = [world for size in (1, 2, 3) for world in all_worlds(size)]
    worlds += random.Random(0).sample(list(all_worlds(5)), 1500)
    for texts in [SOLVER, BY_HAND, *mutants(24 - 18 * detail, seed=2)]:
        work, claimed = Work(10**7), {}
        for edge, _ in edges([Pattern(rule, work) for rule in program(*texts).rules], detail, work):
            claimed.setdefault(edge[:3], set()).add(edge.trends)
        rules = [models.post_rule(text) for text in texts]
        waiting, seen = list(worlds), set(worlds)
        for world in waiting:
            rule, after, done = models.take_turn(rules, world)
            source, before = shape_and_measures(world, detail)
            target, later = shape_and_measures(after, detail)
            if rule is None or done:
                fault = source, NO_RULE if rule is None else rule, None
                assert (done and target == COPIED) or fault in claimed, (texts, world)
                continue
            changes = [(new > old) - (new < old) for old, new in zip(before, later, strict=True)]
            assert any(
                all(change <= trend for change, trend in zip(changes, trends, strict=True))
                for trends in claimed.get((source, rule, target), ())
            ), (texts, world)
            if after[0] and after not in seen:
                seen.add(after)
                waiting.append(after)


def test_a_proof_gives_its_argument_and_the_order_of_the_action_count(cli):
    Path("a.post").write_text("\n".join(SOLVER))
    status, output, _ = cli("verify", "a.post")
    assert status == 0
    assert "any number of colours, in O(n^2) actions" in output
    assert "Rule 6 can repeat, but then lowers the number of wrong blocks on stack 1." in output
    slow = program(SOLVER[0], "(x0y0x1)(x0)(x2y0x3)(x4) -> g2d1", SOLVER[3], SOLVER[5])
    assert prove(slow.rules).degree == 3


@pytest.mark.parametrize(
    ("trap", "cause"),
    [
        ("(x0y0y1y1y1y1y1y1y1x1)(x0)(x2y0)(x3) -> g2d3g3d2", "loops"),
        ("(x0x0x0y0y0y1y1y0y1y0y1x0)(x0)(x1)(x2) -> *", "ends with the goal not met"),
        ("(ababbbabab)(x0)(x1)(x2) -> ", "loops"),
    ],
)
def test_a_failure_past_the_exhaustive_check_is_found_and_replays(cli, trap, cause):
    Path("a.post").write_text(str(program(trap, *SOLVER)))
    status, output, _ = cli("verify", "a.post", "--json")
    report = json.loads(output)
    assert (status, report["proof"], report["cause"]) == (1, "refuted", cause)
    assert report["exhaustive"]["solved"] == report["exhaustive"]["total"]
    status, output, _ = cli("replay", "a.post", "--start", report["smallest_failure"])
    assert (status, output.splitlines()[-1]) == (1, f"The instance {cause}.")
    assert cli("verify", "a.post", "--up-to", 3)[0] == 0


def test_a_program_for_its_own_colours_alone_is_not_universal():
    each = [SOLVER[1].replace("y0", colour) for colour in "ab"]
    digging = [SOLVER[4].replace("y0", colour) for colour in "ab"]
    report = verify(narrow := program(*SOLVER[:4], *digging, SOLVER[5], colours=2))
    assert report["exhaustive"]["solved"] == report["exhaustive"]["total"]
    assert report["proof"] == "refuted"
    assert not replay(narrow, start=report["smallest_failure"]).solved
    assert verify(program(*each, *SOLVER, colours=2))["proof"] == "proved"


def test_bounded_work_ends_undecided_with_the_evidence(cli, monkeypatch):
    assert isinstance(prove(program(*SOLVER).rules, allowance=50), Doubt)
    monkeypatch.setattr("evoblocks.post.checks.verdict.prove", lambda rules: prove(rules, 50))
    monkeypatch.setattr("evoblocks.post.proof.refute.BATCHES", 2)
    Path("a.post").write_text("\n".join(SOLVER))
    status, output, _ = cli("verify", "a.post")
    assert status == 1
    assert "Undecided: no failing instance was found" in output
    assert "Solves 500 of 500 random ones of 100 blocks" in output


def test_reduction_leaves_nothing_that_can_go():
    padded = [
        "(x0y0)(x1x2x0)(y0)(x3) -> g2d1*",
        SOLVER[0],
        "(x0y0x1x5)(x0)(x5x2y0)(x3) -> g2d3g3d1",
        *SOLVER[2:],
    ]
    reduced = proved_and_reduced(program(*padded))
    assert len(reduced.rules) == 6
    assert reduced.lines()[1] == SOLVER[1]
    pace = verify(reduced)["sampled"]["100"]["actions_per_block"]
    text = "\n".join(reduced.lines())
    for gone in re.finditer(r".+\n?", text), re.finditer(r"[xygd]\d|\*", text):
        for found in gone:
            shorter = program(text[: found.start()] + text[found.end() :])
            if verify(shorter, up_to=3)["passed"] and isinstance(prove(shorter.rules), Proof):
                assert verify(shorter)["sampled"]["100"]["actions_per_block"] > 1.02 * pace
    assert proved_and_reduced(program(*SOLVER[:-1])) is None


def test_deletion_mends_a_rule_that_says_done_too_soon_on_small_instances():
    hasty = program("(y0y1)(y0)(x2)(x3) -> *", *SOLVER)
    assert proved_and_reduced(hasty) is None
    assert verify(proved_and_reduced(mended(hasty)))["proof"] == "proved"
