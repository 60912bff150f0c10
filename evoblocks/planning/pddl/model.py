"""A STRIPS domain and problem, as read from PDDL. Nothing here knows of blocks."""

from dataclasses import dataclass
from typing import NamedTuple

Atom = tuple[str, ...]  # a predicate, function or action, then its arguments
Type = frozenset[str]  # one name, or the alternatives of an `either`
OBJECT: Type = frozenset({"object"})
EQUALS = "="
TOTAL_COST = "total-cost"


class Literal(NamedTuple):
    positive: bool
    atom: Atom

    @property
    def words(self) -> str:
        fact = f"({' '.join(self.atom)})"
        return fact if self.positive else f"(not {fact})"


class ActionSchema(NamedTuple):
    name: str
    parameters: dict[str, Type]
    precondition: list[Literal]
    effect: list[Literal]
    costs: list[float | Atom]  # what it adds to total-cost: numbers, or functions' values


class Hierarchy:
    """Types and their subtypes. `ancestors` maps each name to itself and all above it."""

    def __init__(self, ancestors: dict[str, frozenset[str]]) -> None:
        self.ancestors = ancestors
        self._fits: dict[tuple[Type, Type], bool] = {}

    def fits(self, given: Type, wanted: Type) -> bool:
        """Whether everything of the type `given` is of the type `wanted`."""
        if (given, wanted) not in self._fits:
            self._fits[given, wanted] = all(self.ancestors[name] & wanted for name in given)
        return self._fits[given, wanted]

    def overlap(self, first: Type, second: Type) -> bool:
        """Whether something could be of both types."""
        return (
            self.fits(first, second)
            or self.fits(second, first)
            or any(above & first and above & second for above in self.ancestors.values())
        )


@dataclass(frozen=True, eq=False)
class Domain:
    name: str
    place: str  # `file:line` of its definition
    types: Hierarchy
    constants: dict[str, Type]
    predicates: dict[str, list[Type]]
    functions: dict[str, list[Type]]  # total-cost, and the fixed costs of actions
    actions: dict[str, ActionSchema]
    text: str  # its definition, in lower case

    @property
    def has_costs(self) -> bool:
        """If it has none, each step costs 1."""
        return TOTAL_COST in self.functions


@dataclass(frozen=True, eq=False)
class Problem:
    domain: Domain
    objects: dict[str, Type]  # the domain's constants first
    init: list[Atom]  # all else is false
    values: dict[Atom, float]  # of the functions
    goal: list[Literal]
    places: dict[str, str]  # `file:line` of each section

    def objects_of(self, wanted: Type) -> list[str]:
        fits = self.domain.types.fits
        return [name for name, given in self.objects.items() if fits(given, wanted)]


def type_text(kind: Type) -> str:
    names = " ".join(sorted(kind))
    return names if len(kind) == 1 else f"(either {names})"
