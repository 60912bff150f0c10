"""What a search by generations needs of a language. Its program class reads and prints it."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.packed import Packed


class Variation(Protocol):
    """Draws and varies whole populations of trees, held as codes. It is a named tuple."""

    @property
    def crossover(self) -> float: ...

    @property
    def max_nodes(self) -> int: ...

    @property
    def single_rule(self) -> bool: ...

    def initial(self, count: int, rng: Array) -> Packed: ...

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        """One child for each row of `parents`, a mother and a father."""

    def mutating(self) -> "Variation":
        """The variation by which every child is a mutant."""

    @property
    def _replace(self) -> Callable[..., "Variation"]: ...


class Language(NamedTuple):
    grammar: Grammar  # with the DEAP primitive set, as `pset`
    variation: Variation
