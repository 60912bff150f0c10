import dataclasses
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.blocks.lanes import to_lanes
from evoblocks.blocks.table import all_states, read_state
from evoblocks.blocks.teleo import interpreter
from evoblocks.blocks.teleo.interpreter import DESCRIBED_BONUS, LISTED_BONUS, run_programs
from evoblocks.blocks.teleo.language import grammar, rule_variation
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.blocks.teleo.trace import trace
from evoblocks.core.chance import seeding_global_random, stream
from evoblocks.rules.packed import pack
from tests import models
from tests.support import LISTING_2

TABLE_1 = np.array([read_state("0 1 2 | 3"), read_state("0 1 | 3 2")])
LISTING_1 = [  # Srinivasan's best programs of generations 1 to 3
    "(If (On 2 1) (Move 2 3) (If (Not (On 2 -1)) (Move 2 0) (If (Or F F) (Move 2 -1)"
    " (If T noAction null))))",
    "(If (On 3 0) (Move 3 2) (If (Or (On 2 1) (And F (Or (And (Not F) (And F F)) (Not (Or T F)))))"
    " (Move 3 1) (If (Not T) (Move 1 1) (If F noAction null))))",
    "(If (Not (On 3 2)) (Move 2 -1) (If (Or (Or (Or T F) (And T F)) (On -1 2)) (Move 2 0)"
    " (If (On 2 1) (Move 3 0) (If T noAction null))))",
]


@st.composite
def programs(draw, semantics):
    """Arbitrary trees, and lists of conjunctions, joined into one."""
    blocks, seed = draw(st.integers(2, 4)), draw(st.integers(0, 10**6))
    parts = rule_variation(blocks, True, 0, 999).initial(2, stream(seed)).unpack()
    with seeding_global_random(stream(seed)):
        trees = [evoblocks.generate(grammar(blocks).pset, 2, 5) for _ in range(2)]
    parts = draw(st.permutations([*parts, *map(grammar(blocks).encode, trees)]))
    codes = np.concatenate([*(part[:-1] for part in parts), parts[0][-1:]])
    return TeleoProgram(
        codes, np.array(draw(models.states(blocks)), np.int16), semantics, draw(st.booleans())
    )


def results(program, states, **terms):
    found = run_programs(
        pack([program.codes]), to_lanes(states), len(states), program.evaluation._replace(**terms)
    )
    return [table[0].tolist() for table in found]


@given(programs("paper"))
def test_paper_semantics_and_both_errors_agree_with_the_model(program):
    states, rules, goal = (
        all_states(program.blocks),
        list(models.rules_of(program.tree)),
        tuple(program.goal),
    )
    ends, moves = zip(
        *(models.run_paper(rules, tuple(s), program.unpile) for s in states.tolist()), strict=True
    )
    assert results(program, states)[:2] == [
        [models.missing_blocks(end, goal) for end in ends],
        list(moves),
    ]
    assert results(program, states, graded=True)[0] == [
        models.graded_error(end, goal) for end in ends
    ]
    assert tuple(trace(program, states[-1]).states[-1]) == ends[-1]


@given(programs("tr"))
def test_nilssons_semantics_agree_with_the_model(program):
    states, rules = all_states(program.blocks), list(models.rules_of(program.tree))
    runs = [models.run_nilsson(rules, tuple(state), program.unpile) for state in states.tolist()]
    resting = [end for end, _, _ in runs if end is not None]
    if resting:  # a goal that the program does reach from somewhere
        program = dataclasses.replace(program, goal=np.array(resting[-1], np.int16))
    goal, (errors, moves, _) = tuple(program.goal), results(program, states)
    strict = results(program, states, regression=True)[0]
    for (end, length, indices), error, taken, strict_error in zip(
        runs, errors, moves, strict, strict=True
    ):
        assert (
            error > 0
            if end is None
            else (error, taken) == (models.missing_blocks(end, goal), length)
        )
        assert (strict_error == 0) == (end == goal and indices == sorted(indices, reverse=True))
    assert trace(program, states[-1]).solved == (runs[-1][0] == goal)


@settings(max_examples=120)
@given(st.sampled_from(["tr", "paper"]).flatmap(programs))
def test_simplifying_keeps_ends_moves_and_regression(program):
    states = [tuple(state) for state in all_states(program.blocks).tolist()]

    def runs(each):
        run = models.run_nilsson if each.semantics == "tr" else models.run_paper
        rules = list(models.rules_of(each.tree))
        return [run(rules, state, each.unpile) for state in states]

    def regresses(run):
        return run[0] == tuple(program.goal) and run[2] == sorted(run[2], reverse=True)

    before = runs(program)
    if ends := [run[0] for run in before if run[0] is not None]:  # a goal that it often reaches
        program = dataclasses.replace(program, goal=np.array(max(ends, key=ends.count), np.int16))
    simple = simplify(program)
    assert len(simple.codes) <= len(program.codes)
    for old, new in zip(before, runs(simple), strict=True):
        assert old[:2] == new[:2]
        assert program.semantics == "paper" or regresses(new) >= regresses(old)


def test_a_rule_stays_if_regression_needs_it_from_only_some_states():
    program = evoblocks.read_tr(
        "(If (On 2 1) noAction (If (And (On 1 0) (On 2 -1)) (Move 2 1)"
        " (If (On 1 -1) (Move 1 0) (If T (Move 2 1) null))))"
    )
    assert 0 < (regressing := evoblocks.verify(program)["regression"]) < 13
    assert evoblocks.verify(simplify(program))["regression"] >= regressing


@pytest.mark.parametrize("semantics", ["tr", "paper"])
def test_thousands_of_repeated_rules_become_one(semantics):
    text = "(If (On 1 0) (Move 1 -1) " * 14_000 + "null" + ")" * 14_000
    program = evoblocks.read_tr(text, blocks=4, semantics=semantics)
    assert simplify(program).lines() == ["On(1, 0) -> Move(1, table)"]


@settings(max_examples=30)
@given(st.sampled_from(["tr", "paper"]).flatmap(programs))
def test_work_in_slices_gives_the_same_results(program):
    states = np.tile(all_states(program.blocks), (50, 1))

    def found():
        after, moves = interpreter.Stepper(program.codes, program.evaluation).step(to_lanes(states))
        return results(program, states), after.tolist(), moves.tolist()

    whole = found()
    with mock.patch.object(interpreter, "SLICE", 1):
        assert found() == whole


def test_table_1_has_inherent_fitness_3_and_2():
    assert results(evoblocks.read_tr("null", blocks=4), TABLE_1)[0] == [4 - 3, 4 - 2]


def test_listing_1_solves_what_the_paper_says_and_only_one_bonus_fits_it():
    listing = [evoblocks.read_tr(text, blocks=4, semantics="paper") for text in LISTING_1]
    solved = [[error == 0 for error in results(program, TABLE_1)[0]] for program in listing]
    assert solved == [[False, False], [True, False], [True, True]]

    def raw(bonus):
        found = [results(program, TABLE_1, bonus=bonus) for program in listing]
        return [sum(errors) - sum(bonuses) for errors, _, bonuses in found]

    assert raw(LISTED_BONUS) == [2, 2, 0] != raw(DESCRIBED_BONUS)


def test_listing_2():
    program = evoblocks.load_program(LISTING_2)
    assert evoblocks.verify(program)["exhaustive"] == {"solved": 73, "total": 73}
    assert (
        evoblocks.verify(evoblocks.load_program(LISTING_2, semantics="tr"))["exhaustive"]["solved"]
        == 0
    )
    assert len(simplify(program).codes) < len(program.codes) / 3


def test_a_move_that_does_nothing_stalls_and_the_smallest_failure_is_shown():
    report = evoblocks.verify(evoblocks.read_tr("(If T (Move 0 -1) (If T (Move 1 0) null))"))
    assert report["exhaustive"] == {"solved": 1, "total": 3}
    assert report["smallest_failure"] == "0 | 1"


def test_past_eight_blocks_it_samples_and_says_so():
    report = evoblocks.verify(evoblocks.read_tr("null", blocks=12))
    assert "exhaustive" not in report
    assert report["sampled"] == {"solved": 0, "total": 100_000}
