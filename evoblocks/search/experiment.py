"""What every search offers to the loop that runs, saves and resumes it."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from evoblocks.core.mapping import Map
from evoblocks.core.settings import RunSettings
from evoblocks.core.stored import like
from evoblocks.rules.program import Program
from evoblocks.rules.report import Report

Row = dict[str, float]
REMEMBERED_REJECTS = 256


class SearchState(Protocol):
    """A `stored` named tuple of arrays and numbers, random generators included."""

    @property
    def effort(self) -> int: ...

    @property
    def solved(self) -> bool:
        """Whether the search believes that it has reached its goal."""

    def _replace(self, *, solved: bool = ...) -> Self: ...


State = TypeVar("State", bound=SearchState)


class Step(NamedTuple, Generic[State]):
    """What `Experiment.advance` returns: the next `state`, and a `row` of numbers for log.csv.

    The row has at least "effort" and "best". An economy also fills two tables of its own.
    """

    state: State
    row: Row
    leaders: tuple[Row, ...] = ()
    economies: tuple[Row, ...] = ()


class Conclusion(NamedTuple):
    """What `Experiment.conclude` returns.

    The `program` as it is saved, the `report` of a check of that very program, and whether that
    check found that it `reached` all that the run was asked for.
    """

    program: Program | None
    report: Report
    reached: bool


class Experiment(abc.ABC, Generic[State]):
    """A search: frozen `settings`, and pure functions of an explicit state.

    The state holds everything, and `advance` leaves it as it was. So a step can be repeated on
    another machine or dropped at Ctrl-C, and a checkpoint is only the state.
    """

    settings: RunSettings = RunSettings()
    command = "own"  # what config.json calls this kind of run
    EFFORT: ClassVar[str] = "programs evaluated"  # the unit of `effort`
    world_facts: Mapping[str, object] = {}  # what else a state depends on, in a user's own world

    def __repr__(self) -> str:
        given = (f"{key}={getattr(self.settings, key)!r}" for key in sorted(self.settings.given))
        return f"{type(self).__name__}({', '.join(given)})"

    @abc.abstractmethod
    def start(self) -> State:
        """The first state, drawn from the seed."""

    @abc.abstractmethod
    def advance(self, state: State, map_: Map) -> Step[State]:
        """A fixed amount of work, well under a second at the default settings."""

    @abc.abstractmethod
    def program(self, state: State) -> Program:
        """The best program so far, in a state that has taken a step."""

    @abc.abstractmethod
    def conclude(self, state: State, map_: Map) -> Conclusion:
        """Simplify the best program, then check it afresh. The run's outcome comes from here."""

    @property
    def config(self) -> dict[str, object]:
        """What config.json holds. A resumed run must agree with it, budgets aside."""
        return {"command": self.command, **dataclasses.asdict(self.settings), **self.world_facts}

    def check(self) -> None:
        """Raise InputError, before anything is written, if the experiment cannot run."""

    def spent(self, state: State) -> dict[str, int]:
        """How much is used of each budget other than time, by the name of its setting."""
        return {}

    def exhausted(self, state: State) -> bool:
        """Whether one of those has run out."""
        return any(used >= getattr(self.settings, name) for name, used in self.spent(state).items())

    def finished(self, state: State) -> bool:
        """Whether it is time to conclude."""
        return bool(state.solved)

    def doubted(self, state: State) -> State:
        """The state to go on from, when the search had finished but its conclusion disagreed."""
        return state._replace(solved=False)

    def restore(self, saved: object) -> State:
        """A state from a file, made fit for kernels, which check no bounds. Raises Damaged."""
        fresh = self.start()
        return self.validated(like(saved, fresh), fresh)

    def validated(self, state: State, fresh: State) -> State:
        """Check the values of a saved state, which has the types and shapes of a `fresh` one."""
        return state


def with_reject(rejects: tuple[int, ...], mark: int) -> tuple[int, ...]:
    """Remember that the program with this hash was examined, so that it is not examined again."""
    return (*rejects, mark)[-REMEMBERED_REJECTS:]
