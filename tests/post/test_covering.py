"""A covering rule matches its board, and a loosened rule matches all that it did before."""

import dataclasses
import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks.core.chance import stream
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.covering import draw_covering_rule
from evoblocks.post.loosening import loosened
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, blank_rules, tokens
from evoblocks.post.settings import PostSettings
from evoblocks.post.strings import BOARD

WORLD = evoblocks.StringWorld(
    fields=1,
    symbols="abcdefghij",
    actions=["one", "two"],
    draw=lambda board, rng: None,
    act=lambda board, action: evoblocks.FAILED,
    limit=lambda size: 1,
    largest_size=1,
)


def matches(left, fields):
    pattern = ""
    for place, token in enumerate(left):
        if token >= BREAK:
            pattern += "/" if token == BREAK else WORLD.symbols[token - FIRST_LITERAL]
        elif token in left[:place]:
            pattern += f"(?P=v{token})"
        else:
            pattern += f"(?P<v{token}>[a-j]{'*' * (token < FIRST_Y)})"
    return bool(re.fullmatch(pattern, "".join(f"{field}/" for field in fields)))


def covering(fields, literals, seed):
    world = dataclasses.replace(WORLD, fields=len(fields), literals=literals)
    board, rule = np.zeros(1, BOARD)[0], blank_rules(1)[0]
    for field, symbols in enumerate(fields):
        board["length"][field] = len(symbols)
        board["cells"][field, : len(symbols)] = [world.symbols.index(each) for each in symbols]
    draw_covering_rule(rule, board, new_alphabet(world, PostSettings())[0], stream(seed))
    return tokens(rule)


FIELDS = st.lists(st.text("ab", max_size=3) | st.text(WORLD.symbols), min_size=1, max_size=8)


@given(FIELDS, st.booleans(), st.integers(0, 10**6))
def test_a_covering_rule_matches_the_board(fields, literals, seed):
    left, right = covering(fields, literals, seed)
    assert matches(left, fields)
    assert literals or max(left) < FIRST_LITERAL
    assert right in ((0,), (1,))


def test_covering_draws_each_kind_of_pattern_and_either_action():
    drawn = {covering(["ab", "b"], True, seed) for seed in range(400)}
    world = dataclasses.replace(WORLD, fields=2)
    for left in "(x0 b)(x1)", "(a x0)(x1)", "(x0 a x1)(x2)", "(a b)(x0)", "(x0 y0)(x1 y0)":
        rule = evoblocks.read_post(f"{left} -> one", world=world).rules[0]
        assert tokens(rule)[0] in {left for left, _ in drawn}
    assert {right for _, right in drawn} == {(0,), (1,)}


PATTERN = st.lists(
    st.sampled_from([0, 1, 2, FIRST_Y, FIRST_LITERAL, FIRST_LITERAL + 1]), max_size=3
)


@given(PATTERN, PATTERN, st.lists(st.text("ab", max_size=2), min_size=3, max_size=3))
def test_a_loosened_rule_still_matches(first, second, values):
    names = dict(enumerate(values)) | {FIRST_Y: "b", FIRST_LITERAL: "a", FIRST_LITERAL + 1: "b"}
    fields = ["".join(names[token] for token in pattern) for pattern in (first, second)]
    left = (*first, BREAK, *second, BREAK)
    assert matches(left, fields)
    for looser in loosened(left):
        assert looser != left
        assert matches(looser, fields)
