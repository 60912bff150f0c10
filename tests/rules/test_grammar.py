import functools
import random

import pytest
from deap import algorithms, gp, tools
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks.blocks.relational import language as relational
from evoblocks.blocks.teleo import language as teleo
from evoblocks.post.language import PostLanguage
from tests.support import python

POST = PostLanguage(evoblocks.four_stacks(3))
GRAMMARS = [teleo.grammar(4), teleo.grammar(5, False), relational.grammar(), POST.grammar]


@given(st.sampled_from(GRAMMARS), st.integers(0, 10**6))
def test_generated_trees_are_well_typed_and_convert_without_loss(grammar, seed):
    random.seed(seed)
    tree = evoblocks.Individual(evoblocks.generate(grammar.pset, 2, 6))
    assert tree.height <= 6
    assert grammar.decode(grammar.encode_checked(tree)) == tree


@given(st.integers(0, 10**6))
def test_post_trees_become_rules_and_back(seed):
    random.seed(seed)
    tree = evoblocks.Individual(evoblocks.generate(POST.pset, 2, 6))
    assert str(POST.tree(POST.rules(tree))) == str(tree)


def test_malformed_trees_never_reach_a_kernel():
    grammar = teleo.grammar(4)
    for names in (["If", "T"], ["If", "noAction", "T", "null"], ["null", "null"]):
        with pytest.raises(evoblocks.InputError):
            grammar.encode_checked([grammar.pset.mapping[name] for name in names])


@pytest.mark.parametrize(
    "make",
    [
        functools.partial(evoblocks.teleo_reactive, preset="paper", cases=20),
        functools.partial(evoblocks.teleo_reactive, vocabulary="relational"),
        functools.partial(evoblocks.hayek4, selection="lexicase"),
    ],
)
@pytest.mark.parametrize("stock", [True, False])
def test_ea_simple_learns_with_deaps_operators_and_with_ours(make, stock):
    random.seed(2)
    experiment = make()
    toolbox, hall = experiment.toolbox, tools.HallOfFame(1)
    if stock:
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=experiment.grammar.pset)
        toolbox.register("select", tools.selTournament, tournsize=4)
    population = toolbox.population(n=60)
    before = min(toolbox.evaluate(tree)[0] for tree in population)
    algorithms.eaSimple(population, toolbox, 0.5, 0.5, 20, halloffame=hall, verbose=False)
    assert hall[0].fitness.values[0] < before
    assert hall[0].fitness.values == toolbox.evaluate(hall[0])


def test_stock_crossover_repeats_in_another_process():
    script = """
import random, sys
junk = [type("Junk", (), {}) for _ in range(int(sys.argv[1]))]
from deap import gp
from evoblocks.rules.generate import generate
from evoblocks.blocks.teleo.language import grammar
random.seed(1)
a, b = (gp.PrimitiveTree(generate(grammar(4).pset, 3, 5)) for _ in range(2))
print([str(gp.cxOnePoint(a, b)[0]) for _ in range(30)])
"""
    first, second = (python("-c", script, junk).stdout for junk in (0, 333))
    assert first == second != ""
