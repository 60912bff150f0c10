"""Trees of a user's primitive set as JSON, for a checkpoint."""

import enum
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.core.stored import Damaged
from evoblocks.rules.grammar import Individual, Node, Tree, all_nodes, check_types


def check_primitives(pset: gp.PrimitiveSetTyped) -> None:
    """Raise InputError if trees of this set could not be saved. Draws from `random`."""
    named: dict[str, Node] = {}
    for node in all_nodes(pset):
        if (first := named.setdefault(node.name, node)) is not node and first != node:
            raise InputError(f"{node.name!r} is in the primitive set at two types: name them apart")
        if isinstance(node, gp.MetaEphemeral):
            _write_node(node())


def write_trees(trees: Sequence[Tree]) -> str:
    """Trees as JSON, for a checkpoint. A node is its name, with its value if it is ephemeral."""
    return json.dumps([[_write_node(node) for node in tree] for tree in trees])


def _write_node(node: Node) -> object:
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

    def read_node(written: Any) -> Node:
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
