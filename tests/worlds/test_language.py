"""Rules over features: the kernel, the file, the export and the tree all say the same."""

import contextlib
import operator
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.rules.grammar import check_types
from evoblocks.rules.markers import Action
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import (
    CONSTANT,
    FeatureRule,
    rules_in,
    table_of,
    validate_table,
)
from evoblocks.worlds.language.trees import FeatureEncoding
from evoblocks.worlds.language.variation import RuleEdits
from evoblocks.worlds.survey import surveyed
from tests.support import exported

COMPARE = (operator.eq, operator.ne, operator.le, operator.ge, operator.lt, operator.gt)
TEXT = """vocabulary: features
feature heat number = observation[0]
feature open boolean = observation[1]
feature sky category = observation[2] of "sun" "rain"
action wait = 0
action go = (1, "far")
heat > -0.5 and not open -> go
sky == "rain" -> go
otherwise -> wait
"""


class Mixed:
    """Features of every kind, with names that would be code if they were not kept as text."""

    features = ("x", "key_x", "not", "a # b", '"); 1/0 #\n', "observation", "é -> \x1b", "X")
    actions = ("otherwise", "'\n1/0", 3, (1, "#"), None)
    largest_size = 1

    def draw(self, size, rng):
        numbers = rng.randrange(-2, 3), rng.randrange(3), np.float32(rng.random()), rng.gauss(0, 9)
        words = rng.choice(["x", '"#', None]), rng.choice(["x", (1, 2)])
        flags = rng.random() < 0.5, rng.random() < 0.5
        return dict(zip(self.features, (*numbers, *words, *flags), strict=True))

    def observe(self, state):
        return state

    def act(self, state, action):
        return state, 0.0, True

    def limit(self, size):
        return 1


SURVEY = surveyed(Mixed())


def plain_action(rules, row):
    for tests, action, _ in rules:
        rights = [test.constant if test.other == CONSTANT else row[test.other] for test in tests]
        if all(COMPARE[t.operator](row[t.feature], r) for t, r in zip(tests, rights, strict=True)):
            return Mixed.actions[action]


@settings(max_examples=60)
@given(st.integers(0, 10**6))
def test_every_form_of_a_program_acts_as_the_plain_model(seed):
    rng, schema = random.Random(seed), SURVEY.schema
    seen, rows = [Mixed().draw(1, rng) for _ in range(25)], np.zeros((25, 8))
    rules, variation = (FeatureRule((), 0),), RuleEdits(SURVEY, rng)
    for observation, row in zip(seen, rows, strict=True):
        schema.read(observation, row)
        rules = variation.edited((variation.fresh(row.tolist()), *rules), row.tolist(), 0, rules)
    validate_table(table_of(rules), schema)
    program = FeatureProgram(rules, schema, Origin())
    loaded = evoblocks.read_tr(str(program))
    assert str(loaded) == str(program)
    assert str(program).replace("\n", "").isprintable()
    check_types(program.tree, Action)
    assert rules_in(FeatureEncoding(program.schema).encode_checked(program.tree)) == program.rules
    expected = [plain_action(rules, row) for row in rows]
    for policy in (program, loaded, exported(loaded)):
        assert list(map(policy, seen)) == expected


def test_a_file_as_people_type_it(tmp_path):
    typed = TEXT.replace("heat >", "  HEAT>").replace("otherwise", "\n# last\nOtherwise")
    path = tmp_path / "mine.txt"
    path.write_bytes(b"\xef\xbb\xbf" + typed.replace("\n", " \r\n").encode())
    program = evoblocks.load_program(path)
    assert str(program) == str(evoblocks.read_tr(TEXT))
    assert [program(each) for each in [(0, False, "sun"), (0, True, "fog")]] == [(1, "far"), 0]
    with pytest.raises(evoblocks.InputError, match="does not fit the features heat, open, sky"):
        program((1, True))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("heat >", "heet >", ":7:1: unknown feature 'heet'"),
        ('sky == "rain"', 'sky < "rain"', "a category cannot be compared"),
        ('== "rain"', '== "snow"', "not a value"),
        ("not open", "not heat", "only a boolean"),
        ("otherwise -> wait", "", "the last rule must be"),
        ("-0.5", "1e999", "expected a number"),
        ("features\n", "features\nworld: evil.py:World\n", "unknown header 'world'"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    with pytest.raises(evoblocks.InputError, match=message):
        evoblocks.read_tr(TEXT.replace(old, new))


@settings(max_examples=200)
@given(
    st.integers(21, len(TEXT)), st.integers(0, 9), st.text('"\\()[]$=<>-/%, \n.1eax', max_size=4)
)
def test_a_garbled_file_loads_or_is_refused(at, cut, junk):
    with contextlib.suppress(evoblocks.InputError):
        program = evoblocks.read_tr(TEXT[:at] + junk + TEXT[at + cut :])
        assert str(evoblocks.read_tr(str(program))) == str(program)
        assert callable(exported(program))
