"""Srinivasan's tableau as a competent DEAP user would write it: the yardstick for our speed.

It borrows our tree generator, since DEAP's own fails on this grammar.
"""

import operator
import random
import sys

import numpy as np
from deap import algorithms, base, creator, gp, tools

from evoblocks.rules.generate import generate

creator.create("Missing", base.Fitness, weights=(-1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Missing)
Program, Condition, Action, Block = (
    type(name, (), {}) for name in ("Program", "Condition", "Action", "Block")
)


def if_(condition, action, rest):
    def run(columns):
        if condition(columns):
            action(columns)
            rest(columns)
        else:
            rest(columns)
            if condition(columns):
                action(columns)

    return run


def on(block, support):
    def test(world):
        column = world.get(block)
        if column is None:
            return False
        height = column.index(block)
        return support == (column[height - 1] if height else -1)

    return test


def move(block, target):
    def act(world):
        source, destination = world.get(block), world.get(target, [])
        if source is not None and source[-1] == block and source is not destination:
            destination.append(source.pop())
            world[block] = destination

    return act


def make_toolbox(blocks, cases):
    """A case is a list of towers. A world maps each block to the list that is its column."""
    pset = gp.PrimitiveSetTyped("teleo", [], Program)
    pset.addPrimitive(if_, [Condition, Action, Program], Program, "If")
    pset.addPrimitive(lambda a, b: lambda w: a(w) and b(w), [Condition] * 2, Condition, "And")
    pset.addPrimitive(lambda a, b: lambda w: a(w) or b(w), [Condition] * 2, Condition, "Or")
    pset.addPrimitive(lambda a: lambda w: not a(w), [Condition], Condition, "Not")
    pset.addPrimitive(on, [Block, Block], Condition, "On")
    pset.addPrimitive(move, [Block, Block], Action, "Move")
    pset.addTerminal(lambda w: True, Condition, "T")
    pset.addTerminal(lambda w: False, Condition, "F")
    pset.addTerminal(lambda w: None, Action, "noAction")
    pset.addTerminal(lambda w: None, Program, "null")
    for block in range(-1, blocks):
        pset.addTerminal(block, Block)

    def evaluate(tree):
        program, missing = gp.compile(tree, pset), 0
        for towers in cases:
            world = {block: column for column in map(list, towers) for block in column}
            program(world)
            columns = (column for block, column in world.items() if column[0] == block)
            missing += blocks - max(sum(map(operator.eq, c, range(blocks))) for c in columns)
        return (missing,)

    toolbox = base.Toolbox()
    toolbox.pset = pset
    toolbox.register("evaluate", evaluate)
    toolbox.register("select", tools.selTournament, tournsize=7)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=lambda pset, type_: generate(pset, 0, 4, type_), pset=pset
    )
    for slot in ("mate", "mutate"):
        toolbox.decorate(slot, gp.staticLimit(operator.attrgetter("height"), 60))
    return toolbox


def generation(population, toolbox):
    """Select, breed, evaluate what has changed, and take statistics."""
    children = algorithms.varAnd(toolbox.select(population, len(population)), toolbox, 0.9, 0.1)
    for child in children:
        if not child.fitness.valid:
            child.fitness.values = toolbox.evaluate(child)
    values = [child.fitness.values[0] for child in children]
    return children, {
        "best": min(values),
        "mean": np.mean(values),
        "size": np.mean([*map(len, children)]),
    }


def main(blocks, seed):
    random.seed(seed)
    cases = []
    for _ in range(350):
        cells = sorted(zip(random.sample(range(blocks**2), blocks), range(blocks), strict=True))
        cases.append([[b for cell, b in cells if cell // blocks == x] for x in range(blocks)])
    toolbox = make_toolbox(blocks, cases)
    population = [creator.Tree(generate(toolbox.pset, 1, 4)) for _ in range(2000)]
    for tree in population:
        tree.fitness.values = toolbox.evaluate(tree)
    for number in range(2, 2001):
        population, statistics = generation(population, toolbox)
        print(number, statistics, flush=True)
        if statistics["best"] == 0:
            break


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
