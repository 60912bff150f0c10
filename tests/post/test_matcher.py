import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks import InputError, PostSystem, four_stacks, read_post
from evoblocks.post.checks.trace import random_instance
from evoblocks.post.play import Player
from evoblocks.post.stacks import ACTIONS
from evoblocks.search.cases import make_cases
from tests import models

TOKENS = st.sampled_from(["x0", "x1", "x2", "x3", "x4", "y0", "y1", "a", "b"])
PATTERN = st.lists(TOKENS, max_size=4)
LEFT = st.tuples(st.lists(TOKENS, max_size=1), *[PATTERN] * 4)
RIGHT = st.lists(st.sampled_from(ACTIONS), max_size=5)
VALUES = st.fixed_dictionaries(
    {f"x{n}": st.text("ab", max_size=3) for n in range(5)}
    | {f"y{n}": st.sampled_from("ab") for n in range(2)}
)


def bracketed(left):
    return [*left[0], *(token for pattern in left[1:] for token in ("(", *pattern, ")"))]


def text_of(rules):
    return "\n".join(f"{''.join(bracketed(left))} -> {''.join(right)}" for left, right in rules)


def near(pattern, values, edit):
    """A string that matches, or with an edit perhaps just fails to."""
    return edit("".join(values.get(token, token) for token in pattern))


EDITS = st.sampled_from([str, str, str, lambda s: s[1:], lambda s: s + "a", lambda s: s[::-1]])


@settings(max_examples=600)
@given(st.lists(TOKENS, max_size=8), VALUES, EDITS)
def test_greedy_bindings_agree_with_re(tokens, values, edit):
    string = near(tokens, values, edit)
    expected = models.post_regex(tokens).fullmatch(string)
    assert PostSystem(" ".join(tokens) + " ->").match(string) == (
        expected and (0, expected.groupdict())
    )


@settings(max_examples=600)
@given(LEFT, VALUES, st.tuples(*[EDITS] * 5))
def test_matching_over_fields_agrees_with_re_even_when_tidied(left, values, edits):
    fields = [near(pattern, values, edit) for pattern, edit in zip(left, edits, strict=True)]
    program = read_post(text_of([(left, "*")]))
    expected = (
        ["*"] if models.post_regex(bracketed(left)).fullmatch(program.world.join(fields)) else []
    )
    assert program.actions(fields) == program.simplified().actions(fields) == expected


LOOSE = st.tuples(
    st.sampled_from([[], ["x9"], ["y1"]]),
    *[st.sampled_from([[f"x{n}"], [f"x{n}"], [f"x{n}", "y0"], []]) for n in range(4)],
)
SOLVER = [
    (([], ["x0"], ["x0"], [], []), ["*"]),
    (([], ["x0", "y0", "x1"], ["x0"], ["x2", "y0"], ["x3"]), ["g2", "d1"]),
    (([], ["x0", "y0", "x1"], ["x0"], ["x2"], ["x3", "y0", "x4"]), ["g3", "d2"]),
    (([], ["x0", "y0", "x1"], ["x0"], ["x2"], ["x3"]), ["g2", "d3"]),
]


@settings(max_examples=200)
@given(
    st.lists(st.tuples(LOOSE, RIGHT), min_size=1, max_size=3),
    st.integers(0, 4),
    st.integers(0, 999),
)
def test_whole_plays_agree_with_the_model(extra, place, seed):
    rules, world = SOLVER[:place] + extra + SOLVER[place:], four_stacks(3)
    program, cases = (
        read_post(text_of(rules)),
        make_cases(1 + np.arange(12) % 4, np.random.default_rng(seed)),
    )
    plays = Player(world).play(program.rules, cases)
    regexes = [(models.post_regex(bracketed(left)), right) for left, right in rules]
    for (size, case_seed), solved, actions in zip(
        cases.tolist(), plays.solved, plays.actions, strict=True
    ):
        stacks = random_instance(world, size, case_seed)[1:-1].split(")(")
        assert sorted(stacks[0]) == sorted("".join(stacks[1:]))
        expected, taken = models.play_stacks(regexes, "", stacks, 10 * size)
        assert solved == expected
        assert not solved or actions == taken
    patient = [
        Player(world).play(p.rules, cases, patience=99).solved
        for p in (program, program.simplified())
    ]
    assert patient[0].tolist() == patient[1].tolist()


ADDITION = """
x0 0 + x1 0 = x2 -> x0 + x1 = 0 x2    # c is the carry
x0 1 + x1 1 = x2 -> x0 + x1 c 0 x2
x0 y0 + x1 y1 = x2 -> x0 + x1 = 1 x2
x0 0 + x1 0 c x2 -> x0 + x1 = 1 x2
x0 1 + x1 1 c x2 -> x0 + x1 c 1 x2
x0 y0 + x1 y1 c x2 -> x0 + x1 c 0 x2
+ = x0 -> x0
+ c x0 -> 1 x0
+ x0 -> 0 + x0
x0 + x1 -> x0 + 0 x1
"""


@given(st.integers(0, 10**6), st.integers(0, 10**6))
def test_a_post_system_adds(a, b):
    derivation = PostSystem(ADDITION).run(f"{a:b}+{b:b}=")
    assert derivation.halted
    assert int(derivation.string, 2) == a + b


def test_de_mols_tag_system_follows_the_collatz_sequence():
    system = PostSystem("a y0 x0 -> x0 bc\nb y0 x0 -> x0 a\nc y0 x0 → x0 aaa")
    assert [len(s) for s in system.rewrites("aaa") if set(s) == {"a"}] == [5, 8, 4, 2, 1]


def test_limits_stop_a_post_system():
    assert PostSystem("x0 -> x0 a").run("", max_steps=7) == ("a" * 7, 7, False)
    with pytest.raises(InputError, match="100,000 symbols"):
        PostSystem("x0 -> x0 x0").run("a")
    with pytest.raises(InputError, match="could not decide"):
        PostSystem("x0 x1 x2 x3 x4 x5 x6 b x7 -> a").run("a" * 200)
    with pytest.raises(InputError, match="1:7: x1 is not on the left"):
        PostSystem("x0 -> x1")


def test_idle_actions_go_and_variables_are_renamed():
    program = read_post("(x7y0x2)(x7)(x5x6y0)() -> d1g3g2g1d1g1d1*g2")
    assert program.simplified().lines()[0] == "(x0y0x1)(x0)(x2y0)() -> g2d1*"
