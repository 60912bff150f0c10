import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.core.chance import stream
from evoblocks.relational import checks, interpreter
from evoblocks.relational.language import grammar, rule_variation
from evoblocks.worlds.table import random_states
from tests import models
from tests.support import GREEDY


def assert_follows_the_model(codes, state, goal, ticks):
    rules, seen = list(models.rules_of(grammar().decode(codes))), []
    steps, outcome = interpreter.plan(codes, np.array(state), np.array(goal))
    for _, block, source, target in steps.tolist()[:ticks]:
        assert state[block] == source
        seen.append(state)
        state = models.relational_tick(rules, state, goal)
        assert state == (*seen[-1][:block], target, *seen[-1][block + 1 :]) != seen[-1]
    if len(steps) <= ticks:
        resting = models.relational_tick(rules, state, goal) == state
        assert resting == (outcome in (interpreter.SOLVED, interpreter.STALLED))
        assert (outcome == interpreter.SOLVED) == (resting and state == goal)
        assert outcome != interpreter.LOOPED or state in seen


@settings(max_examples=400)
@given(
    st.integers(1, 6).flatmap(lambda n: st.tuples(models.states(n), models.states(n))),
    st.integers(0, 10**6),
)
def test_bindings_and_moves_agree_with_the_model(problem, seed):
    random.seed(seed)
    drawn = grammar().encode(evoblocks.generate(grammar().pset, 2, 5))
    evolved = rule_variation(0, 200).initial(1, stream(seed)).codes
    ending = evoblocks.read_tr(GREEDY).codes
    for first in (drawn, evolved):
        assert_follows_the_model(np.concatenate([first[:-1], ending]), *problem, ticks=40)


def test_more_blocks_than_a_word_holds():
    start, goal = map(tuple, random_states(70, 2, np.random.default_rng(0)).tolist())
    text = GREEDY.replace(
        "(If (And (Clear X) (And (Not", "(If (And (And (Clear X) (Not (Above X Y))) (And (Not"
    )
    assert_follows_the_model(evoblocks.read_tr(text).codes, start, goal, ticks=12)


def test_verify_counts_every_pair_and_finds_the_smallest_failure():
    assert (
        evoblocks.verify(evoblocks.read_tr(GREEDY), up_to=4)["exhaustive"]["solved"]
        == 1 + 9 + 169 + 5329
    )
    report = evoblocks.verify(evoblocks.read_tr(GREEDY.replace("(Not (OnTable X))", "T")), up_to=3)
    assert not report["passed"]
    assert report["smallest_failure"]["cause"] == "stalls"


def test_simplify_drops_what_changes_no_move():
    padded = GREEDY.replace("(Clear Y)", "(And (Clear Y) (Clear Y))").replace(
        "null", "(If (On X X) noAction null)"
    )
    assert len(checks.simplify(evoblocks.read_tr(padded).codes)) == len(
        evoblocks.read_tr(GREEDY).codes
    )


def test_a_program_recovers_where_a_fixed_plan_does_not():
    calm, rough = (
        evoblocks.verify(evoblocks.read_tr(GREEDY), up_to=1, disturb=p)["disturbed"]
        for p in (0, 0.2)
    )
    assert calm["program"] == calm["fixed_plan"] == {"solved": 2000, "extra_moves": 0}
    assert rough["program"]["solved"] == 2000 > 2 * rough["fixed_plan"]["solved"]
    assert rough["program"]["extra_moves"] > 0
    with pytest.raises(evoblocks.InputError, match="from 0 to 1"):
        evoblocks.verify(evoblocks.read_tr(GREEDY), disturb=2)
