"""Weighted sums and continuous actions: every form of a program acts as a plain model does."""

import contextlib
import math
import operator

import numpy as np
import pytest
from deap import gp
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.worlds.continuous import ArrayForm
from evoblocks.worlds.features import Feature, Schema
from evoblocks.worlds.language import rules as language
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import FeatureRule, WeightedSum, sum_test
from evoblocks.worlds.language.sums import Rounding, fewest_digits, with_fewer_terms
from evoblocks.worlds.language.trees import FeatureEncoding
from evoblocks.worlds.tuning.constants import Constants
from tests.support import exported

COMPARE = (operator.eq, operator.ne, operator.le, operator.ge, operator.lt, operator.gt)
NAMES = {"x": "number", "clipped": "number", "a # b": "integer", "on": "boolean"}
FEATURES = [Feature(name, kind, (n,)) for n, (name, kind) in enumerate(NAMES.items())]
BOUNDS = {"push": (-1, 0.4), "'\n": (0, math.inf)}
SCHEMAS = [
    Schema(FEATURES, evoblocks.ContinuousActions(BOUNDS)),
    Schema(FEATURES, evoblocks.ContinuousActions(BOUNDS, ArrayForm("float32", (2, 1)))),
    Schema(FEATURES, {"a": 0, "b": 1}),
]
TEXT = """vocabulary: features
array: float32 2
feature x number = observation[0]
feature v number = observation[1]
feature sky category = observation[2] of "sun"
action push from -1 to 1
action turn from -inf to 2
x + 0.4 * v > 0 and sky == "sun" -> push = -2 * x - v + 0.5, turn = 1
otherwise -> push = 0, turn = -x
"""

numbers = st.sampled_from([1.0, -1.0, 0.0, 1e-7, 2e20]) | st.floats(-9, 9).map(lambda x: x + 0.0)
terms = st.dictionaries(st.integers(0, 3), numbers).map(lambda weights: tuple(weights.items()))
tests = st.builds(sum_test, terms.filter(lambda each: len(each) > 1), st.integers(0, 5), numbers)
outputs = st.tuples(*[st.builds(WeightedSum, terms, numbers)] * 2)
drawn_rules = st.lists(st.tuples(st.lists(tests, max_size=2), outputs), min_size=1, max_size=3)
observations = st.tuples(numbers.map(np.float32), numbers, st.integers(-3, 3), st.booleans())


def rules_of(drawn, schema):
    return language.closed(
        [
            FeatureRule(tuple(tests), *((0, sums) if schema.continuous else (n % 2,)))
            for n, (tests, sums) in enumerate(drawn)
        ]
    )


def plain_action(rules, observation):
    def total(terms):
        result = 0.0
        for feature, weight in terms:
            result += weight * float(observation[feature])
        return result

    for tests, action, sums in rules:
        if all(COMPARE[test.operator](total(test.terms), test.constant) for test in tests):
            values = [total(terms) + constant for terms, constant in sums]
            return np.clip(values, *zip(*BOUNDS.values(), strict=True)) if sums else action


@settings(max_examples=80)
@given(drawn_rules, st.sampled_from(SCHEMAS), st.lists(observations, min_size=1, max_size=5))
def test_every_form_of_a_program_with_sums_acts_as_the_plain_model(drawn, schema, seen):
    rules = rules_of(drawn, schema)
    program, table = FeatureProgram(rules, schema, Origin()), language.table_of(rules)
    language.validate_table(table, schema)
    loaded, encoding = evoblocks.read_tr(str(program)), FeatureEncoding(schema)
    assert loaded.rules == language.rules_in(table) == rules
    assert language.rules_in(encoding.encode_checked(program.tree)) == rules
    rows = np.array(seen, float)
    for observation, fired in zip(seen, language.fired_at(rules, rows, schema), strict=True):
        expected = plain_action(rules, observation)
        assert np.array_equal(plain_action(rules[fired:], observation), expected)
        if schema.continuous:
            expected = schema.continuous.action(expected)
        for policy in (program, loaded, exported(loaded)):
            assert type(policy(observation)) is type(expected)
            assert np.array_equal(policy(observation), expected)
    if schema.continuous:
        values = language.outputs_at(rules, rows, schema)
        assert np.array_equal(values, [plain_action(rules, each) for each in seen])


@pytest.mark.parametrize(
    "test",
    [
        "x+0.4*v>0",
        "X + v*0.4 > 0",
        "x > -0.4 * v",
        "0 < x + .4 * v",
        "x +0.2*v + 1 > 1 -0.2 * v",
        "  1. x + 0.4 * v > 0",
    ],
)
def test_a_sum_as_people_type_it(test):
    assert str(evoblocks.read_tr(TEXT.replace("x + 0.4 * v > 0", test))) == str(
        evoblocks.read_tr(TEXT)
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.4 * v", "x * v", ":8:9: a feature can be multiplied only by a number"),
        ("0.4 * v", "sky", "a category cannot be part of a sum"),
        ("x + 0.4 * v > 0", "1 + 1 > 0", "a test needs a feature"),
        ("x + 0.4 * v > 0", "x + v", "compare a sum with"),
        ("0.4 * v", "1e200 * 1e200 * v", "too large"),
        (", turn = 1", "", "no value for 'turn'"),
        ("turn = 1", "push = 1", "given twice"),
        ("-1 to 1", "1 to -1", "must be .lowest, highest."),
        ("turn from -inf to 2", "turn = 2", "either every action"),
        ("float32 2", "float32 3", "does not have 2 parts"),
        ("float32", "object", "the type of an array"),
    ],
)
def test_a_mistake_in_a_sum_is_named(old, new, message):
    with pytest.raises(evoblocks.InputError, match=message):
        evoblocks.read_tr(TEXT.replace(old, new))


@settings(max_examples=200)
@given(st.integers(21, len(TEXT)), st.integers(0, 9), st.text("*+-=<>, \n.10exv", max_size=4))
def test_a_garbled_file_with_sums_loads_or_is_refused(at, cut, junk):
    with contextlib.suppress(evoblocks.InputError):
        program = evoblocks.read_tr(TEXT[:at] + junk + TEXT[at + cut :])
        assert str(evoblocks.read_tr(str(program))) == str(program)
        assert callable(exported(program))


def test_a_tree_that_a_user_writes_becomes_sums():
    encoding = FeatureEncoding(SCHEMAS[0])
    text = "If(More(Times(Plus(x, 1), 2), on), Output(Times(x, x), Plus(x, x)), Middle)"
    table = encoding.encode_checked(gp.PrimitiveTree.from_string(text, encoding.pset))
    first, last = FeatureProgram(language.rules_in(table), SCHEMAS[0], Origin()).lines()
    assert first == '2 * x - on > -2 -> push = 0, "\'\\n" = 2 * x'
    assert last.startswith("otherwise -> push = -0.3")


ROWS = np.random.default_rng(0).normal(size=(300, 4)) * [1, 10, 0, 0] + [5, 0, 0, 0]
ROWS[:, 2], ROWS[:, 3] = np.arange(300) % 7, np.arange(300) % 2


def rounded(test, tolerance):
    rules = (FeatureRule((test,), 0), FeatureRule((), 1))
    shorter = Rounding(rules, ROWS, SCHEMAS[2]).rounded(tolerance)
    return FeatureProgram(shorter, SCHEMAS[2], Origin()).lines()[0].removesuffix(" -> a")


def test_rounding_prefers_few_digits_and_plain_tests():
    assert [fewest_digits(0.4372, slack) for slack in (0.5, 0.05, 0.005)] == [0, 0.4, 0.44]
    assert rounded(sum_test(((0, -2.02), (1, 0.0811)), language.MORE, -10), 0.05) == (
        "x - 0.04 * clipped < 5"
    )
    assert rounded(sum_test(((1, 0.001), (0, 3.0)), language.MORE, 15.1), 0.1) == "x > 5"
    assert (
        rounded(sum_test(((2, 2.0), (0, 0.001)), language.MORE, 5), 0.01) == r'$"a \u0023 b" >= 3'
    )
    assert rounded(sum_test(((3, -2.0), (0, 0.001)), language.MORE, -1), 0.01) == "not on"
    assert rounded(sum_test(((3, 2.0), (0, 0.001)), language.MORE, -5), 0.01) == "otherwise"


def test_a_dropped_term_is_made_up_for_by_one_that_predicts_it():
    rows = ROWS.copy()
    rows[:, 1] = 3 * rows[:, 0] + 1
    sums = WeightedSum(((0, 0.01), (1, 0.02))), WeightedSum(())
    rules = (FeatureRule((), 0, sums),)
    shorter = list(with_fewer_terms(rules, rows, SCHEMAS[0]))
    assert {language.terms_of(each) for each in shorter} == {1}
    assert min(language.distance_between(rules, s, rows, SCHEMAS[0]) for s in shorter) < 1e-6


@given(drawn_rules)
def test_a_program_survives_its_vector(drawn):
    rules = rules_of(drawn, SCHEMAS[0])
    constants = Constants(rules, SCHEMAS[0], ROWS.mean(axis=0), ROWS.std(axis=0))
    again = language.table_of(constants.rules(constants.vector())) if len(constants) else ()
    table = language.table_of(rules)
    assert np.allclose(again, table, atol=1e-9 * max(1, np.abs(table).max()))
