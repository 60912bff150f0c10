"""Whole programs that are single trees of a user's primitive set, as in Koza's books."""

import copy
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar, Individual, all_nodes, subtree_end
from evoblocks.rules.own.language import OwnLanguage
from evoblocks.rules.primitive_set import lowest_tree
from evoblocks.rules.program import Program
from evoblocks.rules.subtree import SubtreeVariation

CROSSOVER, MUTATION, INSERTION = 0.3, 0.7, 0.5
MAX_DEPTH = 17  # Koza's


class TreeLanguage(OwnLanguage):
    """Programs that are trees of your own DEAP primitive set, varied by swapping subtrees.

    Half of the mutations keep the old subtree inside the new one, so that a program can gain a test
    or a step without losing what it has.

    Args:
        pset: The set, typed or not. It may have no ephemeral constants: add terminals instead.
        max_nodes: The most nodes in a program.

    Raises:
        InputError: If the set has an ephemeral constant, or no tree that is small enough.
    """

    def __init__(self, pset: gp.PrimitiveSetTyped, max_nodes: int = 64) -> None:
        if ephemerals := [n.name for n in all_nodes(pset) if isinstance(n, gp.MetaEphemeral)]:
            raise InputError(f"add terminals in place of the ephemeral constant {ephemerals[0]!r}")
        if not (isinstance(max_nodes, int) and 1 <= max_nodes <= 100_000):
            raise InputError(f"max_nodes must be from 1 to 100,000, not {max_nodes!r}")
        if not 0 < len(lowest_tree(pset, pset.ret)) <= min(max_nodes, 256):
            raise InputError(f"the set has no tree of at most {max_nodes} nodes: add a terminal")
        self.pset, self.nodes = pset, list(pset.mapping.values())
        self.grammar = Grammar(_with_own_nodes(pset))
        if len(self.nodes) < len(set(map(id, all_nodes(pset)))):
            raise InputError("two nodes of the primitive set have one name: name them apart")
        tables = self.grammar.tables
        self.variation = SubtreeVariation(
            tables, CROSSOVER, MUTATION, MAX_DEPTH, max_nodes, insertion=INSERTION
        )

    def program(self, codes: Array) -> "TreeProgram":
        return TreeProgram(codes, self)


def _with_own_nodes(pset: gp.PrimitiveSetTyped) -> gp.PrimitiveSetTyped:
    """A search gives nodes other ways to print, which the user's own set must not share."""
    own = copy.deepcopy(pset, {id(pset.context): pset.context})
    for name, node in own.mapping.items():
        node.name = name  # an argument that was renamed still has its first name
    return own


@dataclasses.dataclass(frozen=True, eq=False)
class TreeProgram(Program):
    """A program of a `TreeLanguage`. Calling it calls what `gp.compile` makes of its tree."""

    codes: Array
    language: TreeLanguage
    SUFFIX = ".txt"

    def __getstate__(self) -> dict[str, object]:
        return {"codes": self.codes, "language": self.language}

    @property
    def tree(self) -> Individual:
        return Individual(self.language.nodes[code] for code in self.codes.tolist())

    @functools.cached_property
    def compiled(self) -> Any:
        """A function of the set's arguments; or with none, the value of the tree."""
        return gp.compile(self.tree, self.language.pset)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)

    def __len__(self) -> int:
        return 1

    def __str__(self) -> str:
        return str(self.tree)

    def __repr__(self) -> str:
        return str(self)

    def describe(self) -> str:
        return str(self)

    def lines(self) -> list[str]:
        return [str(self)]

    def only(self, kept: Array) -> Self:
        """It is one rule, which cannot go."""
        return self

    def sites(self) -> range:
        return range(len(self.codes) - 1, -1, -1)

    def simpler(self, site: int) -> Iterator[Self]:
        """A subtree gives way to a part of itself that has its type, the smallest first."""
        codes, nodes, arity = self.codes, self.language.nodes, self.language.grammar.tables.arity
        end, kind = subtree_end(codes, site, arity), nodes[codes[site]].ret
        inner = (at for at in range(site + 1, end) if issubclass(nodes[codes[at]].ret, kind))
        for part in sorted((codes[at : subtree_end(codes, at, arity)] for at in inner), key=len):
            yield dataclasses.replace(self, codes=np.concatenate([codes[:site], part, codes[end:]]))
