"""From a DEAP primitive set, the tables that let its trees be held as arrays of codes."""

import functools
import itertools
import operator
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from deap import base, gp

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, inlined

Node: TypeAlias = gp.Primitive | gp.Terminal
Tree: TypeAlias = gp.PrimitiveTree
CODE = np.int16
UNREACHABLE = 10**6  # the height of a type that no finite tree has


class _HashedByName(type):
    def __hash__(cls) -> int:
        return zlib.crc32(cls.__name__.encode())


class Marker(metaclass=_HashedByName):
    """Subclass this for the types of a typed primitive set.

    DEAP's typed crossover picks from a set of types. Ordinary classes hash by address, so the
    same seed would give other offspring in another process; these hash by name.
    """


class Errors(base.Fitness):
    """Values to minimise: one, or as many as `evaluate` returns."""

    @property
    def weights(self) -> tuple[float, ...]:
        return (-1.0,) * max(len(self.wvalues), 1)

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(map(operator.neg, self.wvalues))

    @values.setter
    def values(self, values: Iterable[float]) -> None:
        self.wvalues = tuple([-1.0 * value for value in values])

    @values.deleter
    def values(self) -> None:
        self.wvalues = ()


class Individual(gp.PrimitiveTree):
    """A `gp.PrimitiveTree` with a fitness, for DEAP's operators and algorithms.

    Args:
        content: Its nodes, in prefix order.
        fitness: The class of its fitness. The default is to be minimised.
    """

    def __init__(self, content: Iterable[Node] = (), fitness: type[base.Fitness] = Errors) -> None:
        super().__init__(content)
        self.fitness = fitness()


def inert(*arguments: object) -> None:
    """The function of a primitive that only kernels interpret."""
    raise TypeError("to use gp.compile on this language, take the primitive set of an experiment")


class Shorthand(gp.Terminal):
    """A terminal that stands for a small subtree, as DEAP's operators expect one of each type."""

    def __init__(self, name: str, nodes: list[Node]) -> None:
        super().__init__(name, True, nodes[0].ret)
        self.nodes = nodes


def spelled_out(tree: Iterable[Node]) -> list[Node]:
    return [part for node in tree for part in (node.nodes if type(node) is Shorthand else (node,))]


class Tables(NamedTuple):
    """A grammar as kernels see it. Types are numbered; the root's is 0."""

    arity: Array
    returns: Array
    arguments: Array  # [code, place]
    height: Array  # of the lowest tree with this code at its root
    producers: Array  # [type, :producer_count[type]], lowest first
    producer_count: Array


class Grammar:
    """Turns trees into arrays of codes with `encode(tree)`, and back with `decode(codes)`.

    Args:
        pset: A typed primitive set with no ephemeral constants.

    Raises:
        InputError: From `encode`, for a node that is not in the set.
    """

    def __init__(self, pset: gp.PrimitiveSetTyped) -> None:
        self.pset = pset
        self.nodes = list(pset.mapping.values())
        self.code = {node.name: code for code, node in enumerate(self.nodes)}
        self.tables = _tabulate(pset, self.nodes)

    def encode(self, tree: Iterable[Node]) -> Array:
        """Return the array that holds the number of each node of `tree`, in prefix order."""
        try:
            return np.array([self.code[node.name] for node in spelled_out(tree)], CODE)
        except KeyError as error:
            raise InputError(f"{error} is not in the primitive set {self.pset.name!r}") from None

    def decode(self, codes: Array | Sequence[int]) -> Individual:
        """Return the tree that these `codes` stand for."""
        return Individual([self.nodes[code] for code in np.asarray(codes).tolist()])

    def encode_checked(self, tree: Sequence[Node]) -> Array:
        """Encode a tree that comes from outside. Kernels trust their codes to be well formed."""
        codes = self.encode(tree)
        check_types([self.nodes[code] for code in codes.tolist()], self.pset.ret)
        return codes


def check_types(tree: Iterable[Node], root: type) -> None:
    """Raise InputError unless these nodes are one whole tree, of the type `root`."""
    wanted = [root]
    for node in tree:
        if not wanted or not issubclass(node.ret, wanted.pop()):
            raise InputError(f"the tree is not well typed at {node.name!r}")
        wanted += reversed(getattr(node, "args", ()))
    if wanted:
        raise InputError("the tree is incomplete")


def all_nodes(pset: gp.PrimitiveSetTyped) -> list[Node]:
    """Some more than once. `mapping` alone loses an argument when a terminal has its name."""
    listed = pset.mapping.values(), *pset.primitives.values(), *pset.terminals.values()
    return list(itertools.chain(*listed))


def lowest_heights(pset: gp.PrimitiveSetTyped) -> dict[str, int]:
    """For each node's name, the height of the lowest tree that has it at the root."""
    return _lowest_heights(pset, pset.terms_count + pset.prims_count)


@functools.lru_cache(maxsize=16)
def _lowest_heights(pset: gp.PrimitiveSetTyped, size: int) -> dict[str, int]:
    """`size` renews the cache when the set has grown."""
    nodes = all_nodes(pset)
    heights = {node.name: UNREACHABLE for node in nodes}
    of_type = {kind: 0 if pset.terminals[kind] else UNREACHABLE for kind in list(pset.terminals)}
    for _ in range(len(of_type) + 1):
        for node in nodes:
            below = [of_type[kind] for kind in getattr(node, "args", ())]
            heights[node.name] = min(max(below, default=-1) + 1, UNREACHABLE)
        for kind in of_type:
            of_type[kind] = min([of_type[kind], *(heights[p.name] for p in pset.primitives[kind])])
    return heights


def _tabulate(pset: gp.PrimitiveSetTyped, nodes: list[Node]) -> Tables:
    kinds = list(dict.fromkeys([pset.ret, *pset.terminals]))
    height = np.array([lowest_heights(pset)[node.name] for node in nodes])
    arity = np.array([node.arity for node in nodes])
    arguments = np.zeros((len(nodes), max(1, arity.max())), np.int64)
    for code, node in enumerate(nodes):
        arguments[code, : node.arity] = [kinds.index(kind) for kind in getattr(node, "args", ())]
    producers = np.zeros((len(kinds), len(nodes)), np.int64)
    count = np.zeros(len(kinds), np.int64)
    for number, kind in enumerate(kinds):
        codes = [code for code, node in enumerate(nodes) if issubclass(node.ret, kind)]
        count[number] = len(codes)
        producers[number, : len(codes)] = sorted(codes, key=height.__getitem__)
    returns = np.array([kinds.index(node.ret) for node in nodes])
    return Tables(arity, returns, arguments, height, producers, count)


@inlined
def subtree_end(codes: Array, start: int, arity: Array) -> int:
    missing = 1
    while missing:
        missing += arity[codes[start]] - 1
        start += 1
    return start
