import collections
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.blocks.relational import language as relational
from evoblocks.blocks.teleo import language as teleo
from evoblocks.core.chance import stream
from evoblocks.rules import operators
from evoblocks.rules.sexpression import write_rules
from evoblocks.rules.subtree import SubtreeVariation
from evoblocks.search.selection import lexicase, tournament

POST = evoblocks.hayek4(selection="lexicase")
VARIATIONS = [
    (teleo.grammar(4), SubtreeVariation(teleo.grammar(4).tables, 0.6, 0.4, 9, 80)),
    (teleo.grammar(5), teleo.rule_variation(5, True, 0.3, 64)),
    (teleo.grammar(5), teleo.rule_variation(5, True, 0.0, 64, single_rule=True)),
    (relational.grammar(), relational.rule_variation(0.3, 100)),
    (POST.grammar, POST.breeder.variation),
]


@pytest.mark.parametrize(("grammar", "variation"), VARIATIONS)
@settings(max_examples=10)
@given(seed=st.integers(0, 10**6))
def test_children_are_well_typed_within_the_caps_and_new(grammar, variation, seed):
    rng, generator = stream(seed), np.random.default_rng(seed)
    population = first = variation.initial(30, rng)
    for _ in range(25):
        larger_half = population.sizes.argsort()[15:]  # so that the caps are reached
        population = variation.breed(population, generator.choice(larger_half, (30, 2)), rng)
    for codes in population.unpack():
        tree = grammar.decode(codes)
        assert len(grammar.encode_checked(tree)) <= variation.max_nodes
        assert tree.height <= getattr(variation, "max_height", 10**6)
    assert {c.tobytes() for c in population.unpack()} - {c.tobytes() for c in first.unpack()}


@settings(max_examples=30)
@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1, max_size=7, unique=True))
def test_lexicase_chooses_as_often_as_its_definition_says(errors):
    orders = list(itertools.permutations(range(4)))
    expected = collections.Counter(
        min(range(len(errors)), key=lambda i: [errors[i][case] for case in order])
        for order in orders
    )
    chosen = lexicase(np.array(errors), np.ones(len(errors)), 8000, stream(1))
    assert set(chosen) == set(expected)
    assert [np.mean(chosen == i) for i in expected] == pytest.approx(
        [n / 24 for n in expected.values()], abs=0.03
    )


def test_lexicase_favours_the_shorter_of_equals():
    chosen = lexicase(np.zeros((2, 3)), np.array([9, 4]), 8000, stream(1))
    assert chosen.mean() == pytest.approx(0.75, abs=0.03)


def test_a_tournament_of_three_among_four():
    chosen = tournament(np.array([3.0, 0.0, 2.0, 1.0]), 3, 64_000, stream(1))
    assert np.bincount(chosen) / 1000 == pytest.approx([1, 37, 7, 19], abs=0.6)


@given(seed=st.integers(0, 10**6))
def test_the_edits_that_all_rule_lists_share_do_what_they_say(seed):
    grammar, rng = relational.grammar(), stream(seed)
    mother, father = relational.rule_variation(0.3, 100).initial(2, rng).unpack()

    def edited(edit):
        codes = operators.rearranged(edit, mother, father, grammar.tables.arity, rng)
        return write_rules(grammar.encode_checked(grammar.decode(codes)), grammar)

    rules, given = (write_rules(codes, grammar) for codes in (mother, father))
    assert edited(operators.DELETE) in [rules[:n] + rules[n + 1 :] for n in range(len(rules))]
    assert sorted(edited(operators.MOVE)) == sorted(rules)
    borrowed = set(edited(operators.BORROW))
    assert borrowed <= {*rules, *given} and borrowed & {*given}
    ((old, new),) = {
        pair for pair in zip(rules, edited(operators.DROP), strict=True) if len({*pair}) > 1
    }
    (tests, action), (kept, same) = (rule.split(" -> ") for rule in (old, new))
    tests = tests.split(" and ")
    assert action == same
    assert kept in [" and ".join(tests[:n] + tests[n + 1 :]) or "T" for n in range(len(tests))]
