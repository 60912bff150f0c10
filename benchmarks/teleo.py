"""T-R GP against plain DEAP, on one core."""

import functools
import random

import evoblocks
from benchmarks import plain_deap
from benchmarks.timing import best_of, header, learn, process, row
from evoblocks.blocks.table import towers
from evoblocks.rules.packed import pack

GENERATION = 15  # about halfway through a run


def generations():
    header(
        "One generation of the paper's tableau",
        "Blocks",
        "Mean nodes",
        "Plain DEAP",
        "evoblocks",
        "Ratio",
    )
    for blocks in (4, 6, 7):
        random.seed(1)
        experiment = evoblocks.teleo_reactive(preset="paper", blocks=blocks, seed=1)
        state = experiment.start()
        for _ in range(GENERATION):
            state = experiment.advance(state, map).state
        toolbox = plain_deap.make_toolbox(blocks, [towers(case) for case in state.cases])
        trees = []
        totals = experiment.score(state.population, state.cases, map).totals
        for codes, total in zip(state.population.unpack(), totals.tolist(), strict=True):
            nodes = (toolbox.pset.mapping[node.name] for node in experiment.grammar.decode(codes))
            trees.append(plain_deap.creator.Tree(nodes))
            trees[-1].fitness.values = (total,)
        plain, (children, _) = best_of(1, functools.partial(plain_deap.generation, trees, toolbox))
        # Ours then scores those very children, breeds from them and takes statistics.
        state = state._replace(population=pack([*map(experiment.grammar.encode, children)]))
        totals = experiment.score(state.population, state.cases, map).totals
        assert totals.tolist() == [child.fitness.values[0] for child in children]
        ours, _ = best_of(20, functools.partial(experiment.advance, state, map))
        nodes = state.population.sizes.mean()
        row(
            blocks, f"{nodes:.0f}", f"{plain:.2f} s", f"{ours * 1000:.1f} ms", f"{plain / ours:.0f}"
        )


def whole_process():
    header("The whole process, to 350 cases of 6 blocks solved", "Plain DEAP", "evoblocks", "Ratio")
    ours, plain = (
        learn("tr_gp --preset paper --blocks 6 --workers 1"),
        process(["-m", "benchmarks.plain_deap", 6, 1]),
    )
    assert ours.status == plain.status == 0
    count = plain.output.splitlines()[-1].split()[0]
    row(
        f"{plain.seconds:.0f} s, {count} generations",
        f"{ours.seconds:.1f} s",
        f"{plain.seconds / ours.seconds:.0f}",
    )
