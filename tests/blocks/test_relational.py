import random
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.blocks.relational import checks, interpreter
from evoblocks.blocks.relational.language import BINARY, UNARY, grammar, rule_variation
from evoblocks.blocks.table import random_states
from evoblocks.core.chance import stream
from evoblocks.rules.packed import pack
from tests import models
from tests.support import GREEDY, ROOT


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
        assert resting == (outcome in (interpreter.AT_GOAL, interpreter.STALLED))
        assert (outcome == interpreter.AT_GOAL) == (resting and state == goal)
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


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([9, 40, 64]))
def test_one_word_and_the_binder_make_the_same_moves(seed, blocks):
    drawn = rule_variation(0, 200).initial(4, stream(seed)).unpack()
    ending = evoblocks.read_tr(GREEDY).codes
    programs = pack([np.concatenate([first[:-1], ending]) for first in drawn])
    problems = checks.random_problems([blocks, 65], np.random.default_rng(seed))
    narrow = interpreter.one_size(problems.starts[:1, :blocks], problems.goals[:1, :blocks])
    results = (
        interpreter.run_programs(programs, each, interpreter.Limits())
        for each in (problems, narrow)
    )
    assert next(results)[:, 0].tolist() == next(results)[:, 0].tolist()


def test_more_blocks_than_a_word_holds():
    start, goal = map(tuple, random_states(70, 2, np.random.default_rng(0)).tolist())
    text = GREEDY.replace(
        "(If (And (Clear X) (And (Not", "(If (And (And (Clear X) (Not (Above X Y))) (And (Not"
    )
    assert_follows_the_model(evoblocks.read_tr(text).codes, start, goal, ticks=12)


def outcomes_in_scenes(width, programs, problems):
    sizes, *states = problems
    padded = (np.pad(each, [(0, 0), (0, width - each.shape[1])]) for each in states)
    limits = interpreter.Limits(moves=4, work=10**4)
    return interpreter.run_programs(programs, interpreter.Problems(sizes, *padded), limits).tolist()


def moving_programs(rng, count):
    """Random rules that can make their move, so that runs are long, above the greedy ones."""

    def literal():
        name = rng.choice([*UNARY, *BINARY])
        atom = f"({name} {' '.join(rng.sample('XYZ', 1 + (name in BINARY)))})"
        return atom if rng.random() < 0.7 else f"(Not {atom})"

    def rule():
        block = rng.choice("XXYZ")
        condition = f"(And (Clear {block}) (Not (OnTable {block})))"
        for _ in range(rng.randint(1, 4)):
            condition = f"(And {literal()} {condition})"
        return f"(If {condition} (Move {block} table) "

    body = GREEDY.partition("\n")[2]
    texts = (rule() + rule() + rule() + body + ")))" for _ in range(count))
    return [evoblocks.read_tr(text).codes for text in texts]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 50, interpreter.SLICE]))
def test_remembering_failures_and_pausing_change_no_move(seed, work):
    """A scene of over 64 blocks remembers; one of 64 tries everything, as the model does."""
    drawn = rule_variation(0, 200).initial(10, stream(seed)).unpack()
    programs = pack([*drawn, *moving_programs(random.Random(seed), 10 if work < 99 else 200)])
    problems = checks.random_problems([4, 7, 12, 30], np.random.default_rng(seed))
    plain = outcomes_in_scenes(64, programs, problems)
    with mock.patch.object(interpreter, "SLICE", work):
        assert outcomes_in_scenes(130, programs, problems) == plain


def test_remembering_across_words_agrees_with_trying_afresh():
    start, goal = random_states(150, 2, np.random.default_rng(0))
    for codes in moving_programs(random.Random(0), 12):
        state = start.copy()
        for _, block, _, target in interpreter.plan(codes, start, goal)[0].tolist():
            afresh = interpreter.next_states(codes, state[None], goal)[0]
            state[block] = target
            assert (afresh == state).all()


@pytest.mark.parametrize("height", [2, 40, 2000])
def test_the_work_of_a_large_plan_is_in_proportion_to_its_blocks(height):
    generator, blocks = np.random.default_rng(0), 2000
    start, goal = states = np.full((2, blocks), -1)
    for state in states:
        for tower in generator.permutation(blocks).reshape(-1, height):
            state[tower[1:]] = tower[:-1]
    codes = evoblocks.load_program(ROOT / "runs/reference-relational").codes
    with (
        mock.patch.object(interpreter, "SLICE", blocks),
        mock.patch.object(interpreter, "heed_deadline") as after_each_slice,
    ):
        assert interpreter.plan(codes, start, goal)[1] == interpreter.AT_GOAL
    assert 1 < after_each_slice.call_count < 60  # tries and tests for each block


def test_repeated_rules_cost_no_work_and_keep_their_numbers():
    idle = "(If (And (On X Y) (On Y X)) noAction (If (And (Clear X) (Not (Clear X))) noAction "
    program = evoblocks.read_tr(idle * 3000 + GREEDY.partition("\n")[2] + "))" * 3000)
    assert evoblocks.verify(program, up_to=3)["passed"]
    assert evoblocks.replay(program, start="0 | 1", goal="0 1").frames[0].rule == 6000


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
    assert len(checks.simplify(evoblocks.read_tr(padded)).codes) == len(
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
