"""Agents that are trees of any DEAP primitive set: their default operators."""

import random
from typing import Any

import numpy as np
from deap import base, gp

from evoblocks.economy.settings import ExchangeSettings
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Individual, Node, Tree
from evoblocks.rules.trees.compiler import compile_tree


def default_toolbox(
    pset: gp.PrimitiveSetTyped, settings: ExchangeSettings, max_nodes: int
) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("expr", generate, min_=0, max_=2)
    toolbox.register("individual", lambda: Individual(generate(pset, 1, 3)))
    toolbox.register("mutate", lambda tree: gp.mutUniform(tree, toolbox.expr, pset))
    toolbox.register("compile", compile_tree, pset)
    toolbox.register("create", _create, toolbox, settings, max_nodes)
    toolbox.register("bid", lambda best_bid: best_bid + settings.epsilon)
    toolbox.register("tax", lambda tree: settings.rule_tax)
    toolbox.register("curriculum", lambda progress: progress.suggested)
    return toolbox


def _create(
    toolbox: base.Toolbox,
    settings: ExchangeSettings,
    max_nodes: int,
    parent: Tree | None,
    observation: Any,
    standing: Any,
) -> Tree:
    """A clone, which tries a higher bid; or a child that would act here, and in a new way."""
    if parent is not None and random.random() < settings.clone_share:
        return parent
    fitting = parent
    for _ in range(1 + settings.redraws):
        if parent is None or random.random() < settings.fresh_share:
            child = toolbox.individual()
        else:
            child = toolbox.mutate(Individual(parent))[0]
        if len(child) <= max_nodes:
            fitting, action = child, toolbox.compile(child)(observation)
            if action is not None and _differ(action, standing):
                break
    return child if fitting is None else fitting


def with_insertion(pset: gp.PrimitiveSetTyped, max_nodes: int, tree: Tree, _: Any) -> Tree:
    """A subtree becomes an argument of a new node, as a test does of an `and`. It may not fit."""
    wrappers = [
        (place, primitive)
        for place, node in enumerate(tree)
        for primitive in pset.primitives[node.ret]
        if node.ret in primitive.args and primitive.arity > 1
    ]
    if not wrappers:
        return tree
    place, primitive = random.choice(wrappers)
    span, nodes = tree.searchSubtree(place), [primitive]
    kept = random.choice([n for n, kind in enumerate(primitive.args) if kind == tree[place].ret])
    for number, kind in enumerate(primitive.args):
        nodes += tree[span] if number == kept else _about_observation(pset, kind)
    nodes = [*tree[: span.start], *nodes, *tree[span.stop :]]
    return Individual(nodes) if len(nodes) <= max_nodes else tree


def _about_observation(pset: gp.PrimitiveSetTyped, kind: type) -> list[Node]:
    """A small tree, which reads an argument if a few draws give one that does."""
    for _ in range(8):
        nodes = generate(pset, 0, 1, kind)
        if any(not node.arity and node.name.startswith("ARG") for node in nodes):
            break
    return nodes


def _differ(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray | np.generic) or isinstance(second, np.ndarray | np.generic):
        return not np.array_equal(first, second)
    return bool(first != second)
