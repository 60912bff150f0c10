"""The rules and terms that tuners start from, and when one starts afresh."""

import random

import numpy as np
import pytest

import evoblocks
from evoblocks.worlds.language.files import rules_for
from evoblocks.worlds.language.rules import fired_at, outputs_at, terms_of
from evoblocks.worlds.survey import surveyed
from evoblocks.worlds.tuning.layouts import Layouts
from evoblocks.worlds.tuning.rivals import RivalTuners, TuningState
from tests.worlds.samples import Puck

SURVEY = surveyed(Puck())
SCHEMA, ROWS = SURVEY.schema, SURVEY.rows


def layouts(seed, most_rules=5):
    return Layouts(SURVEY, most_rules, random.Random(seed))


@pytest.mark.parametrize("seed", range(5))
def test_splits_try_every_feature_and_give_both_rules_some_states(seed):
    splits = [layouts(seed).split(seed + n) for n in range(len(SCHEMA.features) + 1)]
    plain = [rules for rules in splits if len(rules[0].tests[0].terms) == 1]
    assert {rules[0].tests[0].feature for rules in plain} == set(range(len(SCHEMA.features)))
    assert all(set(fired_at(rules, ROWS, SCHEMA)) == {0, 1} for rules in plain)


def test_a_split_keeps_to_the_most_rules():
    assert len(layouts(0, most_rules=1).split(0)) == 1


def test_merging_drops_the_rule_that_matters_least():
    text = "x > 100 -> push = 1\nx > 0 -> push = -1\notherwise -> push = -4 * speed"
    rules = rules_for(SCHEMA, text=text, file="mine.tr")
    merged = layouts(0).merged(rules, ROWS)
    assert len(merged) == 2 and terms_of(merged) > terms_of(rules)
    assert np.array_equal(outputs_at(merged, ROWS, SCHEMA), outputs_at(rules, ROWS, SCHEMA))


def test_an_action_that_is_always_clipped_is_sometimes_made_gentler():
    rules = rules_for(SCHEMA, text="otherwise -> push = -6000 * x - 4000 * speed", file="mine.tr")
    before = outputs_at(rules, ROWS, SCHEMA)
    varied = [outputs_at(layouts(seed).varied(rules, ROWS), ROWS, SCHEMA) for seed in range(20)]
    gentle = [each for each in varied if np.mean(np.abs(each) < 1) >= 0.5]
    assert 0 < len(gentle) < len(varied)
    assert all(np.array_equal(np.sign(each), np.sign(before)) for each in gentle)


def test_close_to_the_target_a_scout_begins_afresh_in_every_other_round():
    task = evoblocks.teleo_reactive(world=Puck(), target_return=-1.0).task
    rivals = RivalTuners(task, task.survey, TuningState(first_return=-20), np.random.default_rng(0))
    rivals.begin_from(champion := rules_for(SCHEMA, text="otherwise -> push = -x", file="mine.tr"))
    close = rivals.tuners[0]._replace(returns=np.array([-1.5]), lengths=np.array([20.0]))
    rivals.tuners = [close] * len(rivals.tuners)
    assert not any(rivals.tuners[place].scouts for place in rivals.due(2, champion))
    assert [rivals.tuners[place].scouts for place in rivals.due(3, champion)] == [False, True]
