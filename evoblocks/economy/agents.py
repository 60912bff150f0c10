"""Agents that are trees of any DEAP primitive set: their default operators, and their programs."""

import functools
import json
import random
from collections.abc import Iterator, Sequence
from typing import Any

from deap import base, gp

from evoblocks.core.errors import InputError
from evoblocks.economy.settings import WorldSettings
from evoblocks.economy.world import Policy
from evoblocks.genome.generate import generate
from evoblocks.genome.grammar import Individual


def default_toolbox(pset: gp.PrimitiveSetTyped, settings: WorldSettings) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("expr", generate, min_=0, max_=2)
    toolbox.register("individual", lambda: Individual(generate(pset, 1, 3)))
    toolbox.register("mutate", lambda tree: gp.mutUniform(tree, toolbox.expr, pset))
    toolbox.register("compile", _Compiler(pset))
    toolbox.register("create", _create, toolbox, settings)
    toolbox.register("bid", lambda best_bid: best_bid + settings.epsilon)
    toolbox.register("tax", lambda tree: settings.rule_tax)
    toolbox.register("curriculum", lambda progress: progress.suggested)
    return toolbox


class _Compiler:
    """`gp.compile`, for a policy of one observation. The same trees come back often."""

    __name__ = "compile"

    def __init__(self, pset: gp.PrimitiveSetTyped) -> None:
        self._pset = pset
        self._known: dict[str, Policy] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Compiler, (self._pset,)

    def __call__(self, tree: Any) -> Policy:
        text = str(tree)
        if text not in self._known:
            if len(self._known) > 20_000:
                self._known.clear()
            function = gp.compile(text, self._pset)
            several = len(self._pset.arguments) > 1
            self._known[text] = (
                (lambda observation: function(*observation)) if several else function
            )
        return self._known[text]


def _create(
    toolbox: base.Toolbox, settings: WorldSettings, parent: Any, observation: Any, standing: Any
) -> Any:
    """A clone, which tries a higher bid; or a child that would act here, and in a new way."""
    if parent is not None and random.random() < settings.clone_share:
        return parent
    fitting = parent
    for _ in range(1 + settings.redraws):
        if parent is None or random.random() < settings.fresh_share:
            child = toolbox.individual()
        else:
            child = toolbox.mutate(Individual(parent))[0]
        if len(child) <= settings.max_nodes:
            fitting, action = child, toolbox.compile(child)(observation)
            if action is not None and action != standing:
                break
    return child if fitting is None else fitting


def write_trees(trees: Sequence[Any]) -> str:
    """Trees as JSON, for a checkpoint. A node is its name, with its value if it is ephemeral."""
    try:
        return json.dumps([[_write_node(node) for node in tree] for tree in trees])
    except TypeError:
        raise InputError("an ephemeral constant must be a plain number, string or bool") from None


def _write_node(node: Any) -> Any:
    if not isinstance(type(node), gp.MetaEphemeral):
        return node.name
    if not isinstance(node.value, int | float | str):
        raise TypeError(node.value)
    return [node.name, node.value]


def read_trees(text: str, pset: gp.PrimitiveSetTyped) -> list[Individual]:
    named = {node.name: node for node in pset.mapping.values()}

    def read_node(written: Any) -> Any:
        if isinstance(written, str):
            return named[written]
        node = object.__new__(named[written[0]])
        node.value = written[1]
        return node

    try:
        return [Individual(map(read_node, tree)) for tree in json.loads(text)]
    except KeyError as error:
        raise InputError(f"the saved agents use {error}, which the primitive set lacks") from None


class RuleList:
    """Agents in bid order, as one policy: the first that offers an action takes it."""

    SUFFIX = ".txt"

    def __init__(self, trees: Sequence[Any], bids: Sequence[float], toolbox: base.Toolbox) -> None:
        self.trees, self.bids, self._toolbox = list(trees), list(bids), toolbox

    @functools.cached_property
    def _policies(self) -> list[Policy]:
        return [self._toolbox.compile(tree) for tree in self.trees]

    def offers(self, observation: Any) -> Iterator[tuple[int, Any]]:
        """The index and action of each agent that offers one."""
        for index, policy in enumerate(self._policies):
            if (action := policy(observation)) is not None:
                yield index, action

    def __call__(self, observation: Any) -> Any:
        return next(self.offers(observation), (None, None))[1]

    def __len__(self) -> int:
        return len(self.trees)

    def __repr__(self) -> str:
        return "\n".join(
            f"{bid:7.3f}  {tree}" for bid, tree in zip(self.bids, self.trees, strict=True)
        )
