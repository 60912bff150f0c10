"""The generational loop: score a population, review the scores, and breed the next one."""

import abc
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.packed import Packed
from evoblocks.search.breeder import Breeder
from evoblocks.search.experiment import Row, Step

# A named tuple with a `population`, a generator `rng`, a generation `number` and an `effort`.
State = TypeVar("State", bound=Any)


class Scores(NamedTuple):
    """How each program of a population did.

    Attributes:
        errors: A row for each program, with an error for each case. Lower is better.
        totals: Each program's error in all.
        hits: How many cases each program solved.
        effort: What the scoring cost, if that is not one for each program.
    """

    errors: Array
    totals: Array
    hits: Array
    effort: int | None = None


class Evolution(abc.ABC, Generic[State]):
    """A search by generations. A subclass says how programs are scored, and what to note of them.

    Attributes:
        breeder: Selects and varies programs, with the operators in its `toolbox`.
    """

    breeder: Breeder

    @abc.abstractmethod
    def scored(self, state: State, map_: Map) -> tuple[State, Scores]:
        """Score the state's population. Return the state that holds just the programs scored."""

    @abc.abstractmethod
    def reviewed(self, state: State, scores: Scores, map_: Map) -> tuple[State, Scores, Row]:
        """Note the best program and renew the cases. Return the scores to select by, and a row."""

    def offspring(self, state: State, scores: Scores, before: State) -> Packed:
        """Return the next population. `before` is the state as it was scored."""
        return self.breeder.next_generation(
            state.population, scores.errors, scores.totals, state.rng
        )

    def generation(self, state: State, map_: Map) -> Step[State]:
        map_ = self.breeder.toolbox.slots.map_or(map_)
        state, scores = self.scored(state._replace(rng=state.rng.copy()), map_)
        effort = len(scores.totals) if scores.effort is None else scores.effort
        before = state._replace(number=state.number + 1, effort=state.effort + effort)
        state, scores, row = self.reviewed(before, scores, map_)
        state = state._replace(population=self.offspring(state, scores, before))
        return Step(state, {"generation": state.number, "effort": before.effort} | row)


def best_of(population: Packed, scores: Scores) -> int:
    """The place of the program with the least error, and of the shortest among equals."""
    return int(np.lexsort((population.sizes, scores.totals))[0])
