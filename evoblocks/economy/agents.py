"""Agents that are trees of any DEAP primitive set: their default operators, and their programs."""

import enum
import functools
import json
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from deap import base, gp

from evoblocks.core.errors import InputError
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.core.stored import Damaged
from evoblocks.economy.policies import compile_tree
from evoblocks.economy.settings import WorldSettings
from evoblocks.economy.world import Policy
from evoblocks.genome.generate import generate
from evoblocks.genome.grammar import Individual, all_nodes, check_types


def default_toolbox(pset: gp.PrimitiveSetTyped, settings: WorldSettings) -> base.Toolbox:
    toolbox = base.Toolbox()
    toolbox.register("expr", generate, min_=0, max_=2)
    toolbox.register("individual", lambda: Individual(generate(pset, 1, 3)))
    toolbox.register("mutate", lambda tree: gp.mutUniform(tree, toolbox.expr, pset))
    toolbox.register("compile", compile_tree, pset)
    toolbox.register("create", _create, toolbox, settings)
    toolbox.register("bid", lambda best_bid: best_bid + settings.epsilon)
    toolbox.register("tax", lambda tree: settings.rule_tax)
    toolbox.register("curriculum", lambda progress: progress.suggested)
    return toolbox


def check_primitives(pset: gp.PrimitiveSetTyped) -> None:
    """Raise InputError if trees of this set could not be saved. Draws from `random`."""
    named: dict[str, Any] = {}
    for node in all_nodes(pset):
        if (first := named.setdefault(node.name, node)) is not node and first != node:
            raise InputError(f"{node.name!r} is in the primitive set at two types: name them apart")
        if isinstance(node, gp.MetaEphemeral):
            _write_node(node())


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
            if action is not None and _differ(action, standing):
                break
    return child if fitting is None else fitting


def _differ(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray | np.generic) or isinstance(second, np.ndarray | np.generic):
        return not np.array_equal(first, second)
    return bool(first != second)


def write_trees(trees: Sequence[Any]) -> str:
    """Trees as JSON, for a checkpoint. A node is its name, with its value if it is ephemeral."""
    return json.dumps([[_write_node(node) for node in tree] for tree in trees])


def _write_node(node: Any) -> Any:
    if not isinstance(type(node), gp.MetaEphemeral):
        return node.name
    value = node.value
    if type(value) in (int, float, str, bool):
        return [node.name, value]
    if isinstance(value, np.generic) and type(value.item()) in (int, float, str, bool):
        return [node.name, value.item(), value.dtype.name if value.dtype.kind != "U" else "str"]
    if isinstance(value, enum.Enum) and type(value) is node.ret:
        return [node.name, value.name, "member"]
    raise InputError(
        f"the ephemeral constant {node.name!r} must be a number, a string, a bool or a member of "
        f"the Enum that is its type, not {value!r:.40}"
    )


def read_trees(text: str, pset: gp.PrimitiveSetTyped) -> list[Individual]:
    """Raises InputError if the trees do not fit `pset`, which may have changed since."""
    named = {node.name: node for node in all_nodes(pset)}

    def read_node(written: Any) -> Any:
        name, *held = [written] if isinstance(written, str) else written
        if isinstance(named[name], gp.MetaEphemeral) != bool(held):
            raise KeyError(name)
        if not held:
            return named[name]
        node = object.__new__(named[name])
        node.value, *kind = held
        if kind == ["member"]:
            node.value = getattr(node.ret, "__members__", {})[node.value]
        elif kind:
            node.value = np.dtype(kind[0]).type(node.value)
        return node

    try:
        trees = [Individual(map(read_node, tree)) for tree in json.loads(text)]
        for tree in trees:
            check_types(tree, pset.ret)
    except KeyError as error:
        raise InputError(f"the saved agents use {error}, which the primitive set lacks") from None
    except InputError as error:
        raise InputError(f"the saved agents do not fit the primitive set: {error}") from None
    except (TypeError, ValueError, OverflowError, RecursionError):
        raise Damaged("bad agents") from None
    return trees


class RuleList(HoldsFunctions):
    """Agents in bid order, as one policy: the first that offers an action takes it."""

    SUFFIX = ".txt"

    def __init__(self, trees: Sequence[Any], bids: Sequence[float], toolbox: base.Toolbox) -> None:
        self.trees = [t if isinstance(t, gp.PrimitiveTree) else Individual(t) for t in trees]
        self.bids, self._compile = list(bids), toolbox.compile

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_policies"}

    @functools.cached_property
    def _policies(self) -> list[Policy]:
        return [self._compile(tree) for tree in self.trees]

    def offers(
        self, observation: Any, among: Iterable[int] | None = None
    ) -> Iterator[tuple[int, Any]]:
        """The index and action of each agent that offers one, of all or of those `among`."""
        policies = self._policies
        for index in range(len(policies)) if among is None else among:
            if (action := policies[index](observation)) is not None:
                yield index, action

    def __call__(self, observation: Any) -> Any:
        return next(self.offers(observation), (None, None))[1]

    def __len__(self) -> int:
        return len(self.trees)

    def __repr__(self) -> str:
        return "\n".join(
            f"{bid:7.3f}  {tree}" for bid, tree in zip(self.bids, self.trees, strict=True)
        )
