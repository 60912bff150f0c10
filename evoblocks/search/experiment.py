"""What every search offers to the loop that runs, saves and resumes it."""

import abc
import copy
import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

from evoblocks.core.mapping import Map
from evoblocks.core.settings import RunSettings
from evoblocks.core.stored import like
from evoblocks.rules.program import Program
from evoblocks.rules.report import Report

Row = dict[str, float]
REMEMBERED_REJECTS = 256


class SearchState(Protocol):
    """All that a search holds between two steps, random generators included.

    It is a named tuple of arrays and numbers, marked with `stored`.
    """

    @property
    def effort(self) -> int:
        """The work done so far, in the experiment's own unit. It is 0 before the first step."""

    @property
    def solved(self) -> bool:
        """Whether the search believes that it has reached its goal."""

    def _replace(self, *, solved: bool = ..., effort: int = ...) -> Self: ...


State = TypeVar("State", bound=SearchState)


class Step(NamedTuple, Generic[State]):
    """What `Experiment.advance` returns.

    Attributes:
        state: The next state.
        row: Numbers for log.csv, by their columns. They include "effort", and "best" for the error
            of the best program. An empty row is not logged.
        leaders: An economy's rows for leaders.csv, which follows its busiest agents.
        economies: The rows for economies.csv, which follows each economy of a race.
    """

    state: State
    row: Row
    leaders: tuple[Row, ...] = ()
    economies: tuple[Row, ...] = ()


class Conclusion(NamedTuple):
    """What `Experiment.conclude` returns.

    Attributes:
        program: The program as it is saved.
        report: The report of a check of that very program.
        reached: Whether that check found that it does all that the run was asked for.
    """

    program: Program | None
    report: Report
    reached: bool

    @property
    def outcome(self) -> str:
        """A search that ended by itself, short of any goal, says how in its report's "stopped"."""
        return "solved" if self.reached else str(self.report.get("stopped", "budget"))


class Experiment(abc.ABC, Generic[State]):
    """A search, which `evolve` can run, save and resume. Subclass it to write one of your own.

    A subclass defines `start`, `advance`, `program` and `conclude`. Its state holds everything,
    and `advance` leaves the state that it is given as it was. So a step can be repeated on another
    machine or dropped at Ctrl-C, and a checkpoint is only the state.

    Args:
        seed: The source of all its randomness, kept as `settings.seed`.
        max_seconds: Its budget of time.

    Attributes:
        pset: In each of our own experiments, the DEAP primitive set of its programs.
        toolbox: Likewise, the DEAP toolbox whose operators it calls.

    Raises:
        InputError: If the seed or the budget is out of range.
    """

    settings: RunSettings = RunSettings()
    command = "own"  # what config.json calls this kind of run
    EFFORT: ClassVar[str] = "programs evaluated"  # the unit of `effort`
    world_facts: Mapping[str, object] = {}  # what else a state depends on, in a user's own world
    inputs: tuple[Any, ...] = ()  # what it is made from, after its settings
    start_program: Any = None  # the user's own, which is saved if no step fits in the budget
    pset: Any
    toolbox: Any

    def __init__(self, seed: int = 0, max_seconds: float = 600.0) -> None:
        if (seed, max_seconds) != (0, 600.0):
            self.settings = RunSettings.make(seed=seed, max_seconds=max_seconds)

    def __repr__(self) -> str:
        given = (f"{key}={getattr(self.settings, key)!r}" for key in sorted(self.settings.given))
        return f"{type(self).__name__}({', '.join(given)})"

    @abc.abstractmethod
    def start(self) -> State:
        """Return the first state, drawn from the seed."""

    @abc.abstractmethod
    def advance(self, state: State, map_: Map) -> Step[State]:
        """Return the `Step` after a fixed amount of work. `map_` spreads work over the workers."""

    @abc.abstractmethod
    def program(self, state: State) -> Program:
        """Return the best program so far, in a state that has taken a step."""

    @abc.abstractmethod
    def conclude(self, state: State, map_: Map) -> Conclusion:
        """Simplify the best program, check it afresh, and return the `Conclusion`."""

    @property
    def config(self) -> dict[str, object]:
        """What config.json holds. A resumed run must agree with it, budgets aside."""
        return {"command": self.command, **dataclasses.asdict(self.settings), **self.world_facts}

    def with_settings(self, settings: RunSettings) -> "Experiment[Any]":
        """The same experiment with the settings that a run stored, and the user's operators."""
        if settings == self.settings:
            return self
        if search := getattr(settings, "search", None):
            remade = pkgutil.resolve_name(f"evoblocks.{search}")(settings, *self.inputs)
        else:
            remade = self.remade(settings)
        if hasattr(self, "toolbox") and hasattr(self.toolbox, "slots"):
            self.toolbox.slots.copy_to(remade.toolbox)
        return remade

    def as_command(self, command: object) -> "Experiment[Any]":
        """The experiment that resumes a run which was stored under this `command`."""
        return self

    def remade(self, settings: Any) -> "Experiment[Any]":
        remade = copy.copy(self)
        remade.settings = settings
        return remade

    def close(self) -> None:
        """Let go of whatever it has opened, such as an environment. It may be used again."""

    def has_solver(self, state: State) -> bool:
        """Whether the goal has been reached, though the search may go on for a better program."""
        return bool(state.solved)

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
