"""The default T-R search ends with a short program that says when it is done."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks import InputError, Run, evolve, read_tr, teleo_reactive, verify
from evoblocks.blocks.table import all_states, single_tower
from evoblocks.blocks.teleo.language import rule_variation
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import joined
from evoblocks.core.chance import stream
from evoblocks.rules.operators import capped
from evoblocks.rules.parts import join_rules, split_rules
from tests.support import exported


@pytest.mark.parametrize("goal", ["0 1 2 3", "2 0 | 3 1"])
def test_the_program_is_short_and_rests_by_a_rule(goal):
    run = evolve(teleo_reactive(goal=goal, seed=3), workers=1)
    program = read_tr(str(run.program))
    assert run.solved and verify(program).passed
    assert len(program) <= 9
    assert program.simplified().rests_by_rule
    assert program(program.goal.tolist()) == []


def test_a_solver_in_hand_is_only_replaced_by_a_shorter_one():
    run, lengths = Run(teleo_reactive(blocks=3, seed=1, shorten=40)), []
    while not run.over:
        run.step()
        if run.solved:
            assert verify(run.program).passed
            lengths.append(len(run.program))
    assert lengths == sorted(lengths, reverse=True)
    assert lengths.count(lengths[-1]) == 41


def test_a_users_first_generation_is_not_cut():
    solver = evolve(teleo_reactive(seed=1, shorten=0), workers=1).program
    assert len(solver) > 9
    experiment = teleo_reactive(seed=1, generations=1)
    experiment.toolbox.register("individual", lambda: solver.tree)
    assert evolve(experiment, workers=1).solved


def test_shorten_is_refused_where_it_would_do_nothing():
    with pytest.raises(InputError, match="shorten"):
        teleo_reactive(optimal=True, shorten=5)


@given(st.integers(0, 10**6), st.integers(0, 7))
def test_capping_only_deletes_rules(seed, most):
    population = rule_variation(3, True, 0.0, 200).initial(5, stream(seed))
    shorter = capped(population, most, stream(seed, 1))
    for before, after in zip(population.unpack(), shorter.unpack(), strict=True):
        rules, kept = split_rules(before), split_rules(after)
        assert len(kept) == min(len(rules), most)
        remaining = iter(rules)
        assert all(any(np.array_equal(rule, each) for each in remaining) for rule in kept)


def test_growth_joins_the_rules_of_one_action_and_keeps_the_regression_property():
    run = evoblocks.evolve(evoblocks.teleo_reactive(blocks=5, regression=True, seed=1))
    assert run.solved
    actions = [line.rpartition(" -> ")[2] for line in run.program.lines()]
    assert len(actions) <= 27
    assert all(first != second for first, second in itertools.pairwise(actions))
    policy = exported(run.program)
    assert all(policy(state) == run.program(state) for state in all_states(5).tolist())


@given(st.integers(0, 10**6))
def test_joining_changes_no_move(seed):
    programs = rule_variation(3, True, 0.0, 200).initial(9, stream(seed)).unpack()
    codes = join_rules(rule for each in programs for rule in split_rules(each))
    program, states = TeleoProgram(codes, single_tower(3)), all_states(3)
    assert (joined(program).tick()(states) == program.tick()(states)).all()
