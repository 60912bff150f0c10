"""What a DEAP user expects holds for every experiment."""

import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from deap import algorithms, gp, tools

import evoblocks
from tests.runtime.records.unfinished import RUNS, RUNS_SINCE_FORMAT_2
from tests.search.test_own_errors import in_rules, in_trees

EXPERIMENTS = {name: make for name, (make, _, _) in (RUNS | RUNS_SINCE_FORMAT_2).items()}
EXPERIMENTS["hayek-learned"] = lambda: evoblocks.hayek4(bids="learned", seed=1)
EXPERIMENTS["cube"] = lambda: evoblocks.hayek4(cube=2, seed=1)
EXPERIMENTS |= {"own-rules": in_rules, "own-trees": in_trees}
KINDS = [
    "own-rules",
    "own-trees",
    "teleo",
    "teleo-paper",
    "growth",
    "relational",
    "rule-auction",
    "hayek",
    "hayek-paper",
    "hayek-learned",
    "cube",
    "hillclimb",
    "lexicase",
    "string-world",
    "own-world",
    "policy",
    "policy-gym",
    "policy-target",
    "domain",
    "domain-auction",
]


@pytest.fixture(params=KINDS)
def experiment(request):
    random.seed(1)
    return EXPERIMENTS[request.param]()


def test_a_tree_survives_its_string_and_compiles(experiment):
    for tree in experiment.toolbox.population(n=5):
        again = gp.PrimitiveTree.from_string(str(tree), experiment.pset)
        assert str(again) == str(tree)
        assert experiment.toolbox.evaluate(again) == experiment.toolbox.evaluate(tree)
        assert gp.compile(again, experiment.pset) is not None


def test_evaluate_gives_the_same_in_processes_and_threads(experiment):
    evaluate, trees = experiment.toolbox.evaluate, experiment.toolbox.population(n=4)
    expected = list(map(evaluate, trees))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(evaluate, trees) == expected
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(evaluate, trees)) == expected


def test_ea_simple_runs_with_the_stock_operators(experiment):
    toolbox = experiment.toolbox
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=experiment.pset)
    trees, log = algorithms.eaSimple(toolbox.population(n=8), toolbox, 0.5, 0.5, 2, verbose=False)
    assert sum(log.select("nevals")) > 8 and all(tree.fitness.valid for tree in trees)


@pytest.mark.parametrize("stock", [gp.mutNodeReplacement, gp.mutInsert])
def test_our_loop_calls_the_users_mutate(experiment, stock):
    calls = []

    def mutate(tree):
        calls.append(tree)
        return stock(tree, experiment.pset)

    experiment.toolbox.register("mutate", mutate)
    run = evoblocks.Run(experiment)
    for _ in range(60):
        if not calls and not run.over:
            run.step()
    assert calls
