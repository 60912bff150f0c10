"""Random typed trees for any primitive set."""

import random

from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.rules.grammar import UNREACHABLE, Node, lowest_heights


def generate(
    pset: gp.PrimitiveSetTyped, min_: int, max_: int, type_: type | None = None
) -> list[Node]:
    """A random tree, drawn from `random`.

    It stands in for `gp.genGrow`, which fails on types that lack terminals or primitives.

    Args:
        pset: A typed primitive set.
        min_: The least height at which a branch ends, where its type allows.
        max_: The greatest.
        type_: What the tree returns. The default is the set's own type.

    Returns:
        The tree's nodes, in prefix order.

    Raises:
        InputError: If no finite tree has a type that is needed.
    """
    pset = getattr(pset, "without_shorthands", pset)
    heights = lowest_heights(pset)
    limit = random.randint(min_, max_)
    tree, waiting = [], [(0, type_ or pset.ret)]
    while waiting:
        depth, kind = waiting.pop()
        nodes = [*pset.primitives[kind], *pset.terminals[kind]]
        lowest = min((heights[node.name] for node in nodes), default=UNREACHABLE)
        if lowest == UNREACHABLE:
            raise InputError(f"no finite tree has the type {kind.__name__}: add a terminal")
        fitting = [node for node in nodes if heights[node.name] <= max(limit - depth, lowest)]
        branching = [node for node in fitting if heights[node.name] > 0]
        node = random.choice(branching if depth < min_ and branching else fitting)
        tree.append(node() if isinstance(node, type) else node)  # an ephemeral is a class
        waiting += [(depth + 1, argument) for argument in reversed(getattr(node, "args", ()))]
    return tree
