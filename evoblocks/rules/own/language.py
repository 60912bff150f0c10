"""What `GeneticProgramming` needs of a language that a user has defined."""

import abc
from collections.abc import Hashable
from typing import Any

from evoblocks.core.kernel import Array
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.language import Variation
from evoblocks.rules.packed import Packed
from evoblocks.rules.program import Program


class OwnLanguage(HoldsFunctions, abc.ABC):
    """The base of `RuleLanguage` and `TreeLanguage`."""

    grammar: Grammar
    variation: Variation

    @abc.abstractmethod
    def program(self, codes: Array) -> Program:
        """Return the program of a genome."""

    def behaviour(self, program: Any) -> Hashable:
        """Programs for which this is equal act alike, so only one of them is scored."""
        return program.codes.tobytes()

    def guidance(self, errors: Array) -> dict[str, object]:
        """Fields of the variation to set, for a population with these errors."""
        return {}

    def within_limits(self, population: Packed, rng: Array) -> Packed:
        """The population, with any program that is too long cut short."""
        return population
