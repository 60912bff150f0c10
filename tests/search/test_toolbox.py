"""DEAP's contracts hold in every slot, and our loops call each one."""

import copy
import math
import random
import threading

import pytest
from deap import algorithms, gp, tools

import evoblocks
from evoblocks import InputError
from tests.support import pickled

KINDS = {
    "rules": lambda: evoblocks.teleo_reactive(seed=1, population=30, generations=3),
    "paper": lambda: evoblocks.teleo_reactive(seed=1, preset="paper", population=30, cases=20),
    "relational": lambda: evoblocks.teleo_reactive(seed=1, vocabulary="relational", population=30),
    "post": lambda: evoblocks.hayek4(seed=1, selection="lexicase", population=30),
    "growth": lambda: evoblocks.teleo_reactive(seed=1, regression=True, population=30),
}
SCORED = [kind for kind in KINDS if kind != "growth"]
SLOTS = ["individual", "population", "evaluate", "select", "mate", "mutate", "expr", "map"]


def steps(experiment, count=2):
    run = evoblocks.Run(experiment)
    return [run.step() | {"seconds": 0} for _ in range(count)]


def watch(toolbox, slot):
    calls, ours = [], getattr(toolbox, slot)
    toolbox.register(slot, lambda *given, **named: calls.append(given) or ours(*given, **named))
    return calls


class FarMap:
    """Sends everything by pickle, and cannot be pickled itself, as a process pool's `map`."""

    def __init__(self):
        self.lock = threading.Lock()

    def map(self, function, items):
        return [
            pickled(function(item)) for function in [pickled(function)] for item in pickled(items)
        ]


@pytest.mark.parametrize("slot", SLOTS)
@pytest.mark.parametrize("kind", ["rules", "paper", "growth"])
def test_a_slot_is_called_or_refused(kind, slot):
    experiment = KINDS[kind]()
    if kind == "growth" and slot in ("evaluate", "map"):
        experiment.toolbox.register(slot, print)
        with pytest.raises(InputError, match=f"never call your {slot}"):
            evoblocks.evolve(experiment)
    else:
        calls = watch(experiment.toolbox, slot)
        steps(experiment)
        assert len(calls) == 2 if slot == "select" else calls


@pytest.mark.parametrize("kind", SCORED)
def test_deaps_loop_is_the_same_under_any_map(kind):
    def last_population(map_):
        toolbox = KINDS[kind]().toolbox
        toolbox.register("map", map_)
        random.seed(1)
        population, _ = algorithms.eaSimple(
            toolbox.population(n=20), toolbox, 0.5, 0.5, 2, verbose=0
        )
        assert all(vars(tree).keys() == {"fitness"} for tree in population)
        return [(str(tree), tree.fitness.values) for tree in population]

    assert last_population(FarMap().map) == last_population(map)


def noisy(tree):
    return len(tree) + random.random(), random.random()


def test_our_loop_is_the_same_under_any_map():
    def log(map_):
        experiment = KINDS["rules"]()
        experiment.toolbox.register("evaluate", noisy)
        experiment.toolbox.register("map", map_)
        return steps(experiment)

    assert log(lambda function, items: list(map(function, items[::-1]))[::-1]) == log(FarMap().map)


def test_our_lexicase_sees_the_cases_and_follows_any_other_fitness():
    toolbox = KINDS["rules"]().toolbox
    random.seed(1)
    population = toolbox.population(n=60)
    for tree in population:
        tree.fitness.values = toolbox.evaluate(copy.deepcopy(tree))
    assert len({tree.fitness.values for tree in toolbox.select(population, 200)}) > 2
    for place, tree in enumerate(population):
        tree.fitness.values = (place,)
    assert all(tree is population[0] for tree in toolbox.select(population, 20))


@pytest.mark.parametrize("kind", ["rules", "paper"])
def test_deaps_selections_get_the_fitness_that_they_read(kind):
    experiment = KINDS[kind]()
    experiment.toolbox.register("select", tools.selLexicase)
    calls = watch(experiment.toolbox, "select")
    best = steps(experiment, 1)[0]["best"]
    ((trees, _),) = calls
    assert tools.selBest(trees, 1)[0].fitness.values[0] == best
    assert len({tree.fitness.values[0] for tree in tools.selLexicase(trees, 200)}) > 1


def test_the_best_are_not_mated_with_themselves():
    experiment = KINDS["paper"]()
    experiment.toolbox.register("select", tools.selBest)
    same = []
    experiment.toolbox.register("mate", lambda a, b: same.append(a == b) or gp.cxOnePoint(a, b))
    steps(experiment, 1)
    assert sum(same) < len(same) / 2


@pytest.mark.parametrize("kind", ["rules", "growth"])
def test_select_may_return_copies_and_strangers(kind):
    def children(select):
        experiment = KINDS[kind]()
        experiment.toolbox.register("select", select)
        run = evoblocks.Run(experiment)
        run.step()
        return run.state.population.codes.tolist()

    copies = children(lambda trees, k: copy.deepcopy(tools.selTournament(trees, k, 3)))
    assert copies == children(lambda trees, k: tools.selTournament(trees, k, 3))
    stranger = KINDS["rules"]().toolbox.individual
    assert children(lambda trees, k: [stranger() for _ in range(k)]) != copies


@pytest.mark.parametrize(
    ("slot", "operator", "cause"),
    [
        ("evaluate", lambda tree: 1.0, "must return a tuple of numbers"),
        ("evaluate", lambda tree: (math.nan,), "no NaN"),
        ("evaluate", lambda tree: (0,) * len(tree), "as many each time"),
        ("select", lambda trees, k: [], "no individuals"),
        ("mutate", lambda tree: tree, "must return a tuple of trees"),
        ("mutate", lambda tree: (tree[:-1],), "incomplete"),
        ("population", lambda n: [], "returned 0 individuals"),
    ],
)
def test_a_breach_of_contract_is_named(slot, operator, cause):
    experiment = KINDS["rules"]()
    experiment.toolbox.register(slot, operator)
    with pytest.raises(InputError, match=cause):
        steps(experiment)


def test_the_hall_of_fame_holds_the_trees_own_fitness():
    experiment = evoblocks.teleo_reactive(seed=1, generations=10, population=100, shorten=0)
    run = evoblocks.evolve(experiment, workers=1)
    (best,) = run.hall_of_fame
    assert best.fitness.values == experiment.toolbox.evaluate(best) != (run.row["best"],)
    experiment.toolbox.register("evaluate", lambda tree: (len(tree), 2))
    assert run.hall_of_fame[0].fitness.values == (len(best), 2)
