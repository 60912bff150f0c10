"""What a search by generations needs of a language. Its program class reads and prints it.

A *genome* is a program as one flat array, which kernels can read and checkpoints can hold.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from deap import gp

from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Individual, Node
from evoblocks.rules.packed import Packed
from evoblocks.rules.program import Program


class Encoding(Protocol):
    """Turns the trees of a primitive set into genomes, and back. `Grammar` is the usual one."""

    pset: gp.PrimitiveSetTyped

    def encode_checked(self, tree: Sequence[Node]) -> Array:
        """Return the genome of `tree`. Raises InputError unless it is a whole tree of the set."""

    def decode(self, codes: Array) -> Individual:
        """Return the tree of the genome `codes`."""


class Variation(Protocol):
    """Draws and varies whole populations of genomes. It is a named tuple."""

    @property
    def crossover(self) -> float:
        """The share of children that take rules from a father."""

    @property
    def max_nodes(self) -> int:
        """The length of the longest genome that is allowed."""

    @property
    def single_rule(self) -> bool:
        """Whether each genome is kept to one rule."""

    def initial(self, count: int, rng: Array) -> Packed:
        """Return `count` random genomes, drawn with the generator `rng`."""

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        """Return one child for each row of `parents`, the places of a mother and a father."""

    def mutating(self) -> "Variation":
        """Return the variation by which every child is a mutant."""

    @property
    def _replace(self) -> Callable[..., "Variation"]: ...


class Language(NamedTuple):
    """A language of programs, for a search by generations.

    Attributes:
        grammar: Its primitive set, and how the trees of that set become genomes.
        variation: Its operators on genomes.
        program: Turns a genome into a `Program`. It must pickle.
    """

    grammar: Encoding
    variation: Variation
    program: Callable[[Array], Program]

    def compile(self, tree: Sequence[Node]) -> Program:
        return self.program(self.grammar.encode_checked(tree))
