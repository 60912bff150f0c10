"""Agents that are trees of any DEAP primitive set, and the usual ways to make them."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import base, gp

from evoblocks.economy.auction import Auction, CurriculumProgress
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.ledger import Ledger
from evoblocks.economy.settings import AuctionSettings
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Individual, Node, Tree
from evoblocks.rules.program import Policy
from evoblocks.rules.trees.storage import read_trees, write_trees
from evoblocks.search.world import World


class TreeAgents:
    """Agents that are trees. What they do and how they are made comes from a toolbox.

    Args:
        world: The world in which they act.
        pset: Their primitive set.
        toolbox: It holds `create`, `bid`, `tax` and `curriculum`.
        policy: Turns a tree into the function that offers its actions.
        learning: Makes the auction in which they learn their bids.
    """

    def __init__(
        self,
        world: World,
        pset: gp.PrimitiveSetTyped,
        toolbox: base.Toolbox,
        policy: Callable[[Tree], Policy],
        learning: Callable[..., Auction[Tree]],
    ) -> None:
        self.world, self._pset, self._learning = world, pset, learning
        self._policy, self._toolbox = policy, toolbox

    def policy(self, agent: Tree) -> Policy:
        return self._policy(agent)

    def create(self, parent: Tree | None, observation: Any, standing: Any) -> Tree:
        return self._toolbox.create(parent, observation, standing)

    def bid(self, best_bid: float) -> float:
        return self._toolbox.bid(best_bid)

    def tax(self, agent: Tree) -> float:
        return self._toolbox.tax(agent)

    def next_size(self, progress: CurriculumProgress) -> int:
        return self._toolbox.curriculum(progress)

    def read(self, stored: str) -> list[Individual]:
        return read_trees(stored, self._pset)

    def write(self, agents: Sequence[Tree]) -> str:
        return write_trees(agents)

    def learned_auction(self, ledger: Ledger, curriculum: Curriculum) -> Auction[Tree]:
        return self._learning(self, ledger, curriculum)

    def guess(self, observation: Any) -> Any:
        """The action of a new random agent, which is as near to a random action as we can tell."""
        return self.policy(self.create(None, observation, None))(observation)


def add_economy_slots(
    toolbox: base.Toolbox, settings: AuctionSettings, create: Callable[..., Tree]
) -> None:
    toolbox.register("create", create)
    toolbox.register("bid", lambda best_bid: best_bid + settings.epsilon)
    toolbox.register("tax", lambda tree: settings.rule_tax)
    toolbox.register("curriculum", lambda progress: progress.suggested)


def drafted_child(
    toolbox: base.Toolbox,
    settings: AuctionSettings,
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
