"""What every search offers to the loop that runs, saves and resumes it."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from evoblocks.core.mapping import Map
from evoblocks.core.stored import like

Row = dict[str, float]
REMEMBERED_REJECTS = 256


def with_reject(state: Any, mark: int) -> Any:
    """Remember that the program with this hash was examined, so that it is not examined again."""
    return state._replace(rejects=(*state.rejects, mark)[-REMEMBERED_REJECTS:])


class Step(NamedTuple):
    state: Any
    row: Row  # for log.csv; has the key "effort"
    leaders: tuple[Row, ...] = ()  # for leaders.csv
    economies: tuple[Row, ...] = ()  # for economies.csv


class Conclusion(NamedTuple):
    program: Any  # as it is saved; None if there is none
    report: dict[str, Any]  # what a check of that very program found
    reached: bool  # whether that check found all that the run was asked for


class Experiment(abc.ABC):
    """Frozen settings, and pure functions of an explicit state.

    A state is a `stored` named tuple with the fields `solved` and `effort`. It holds everything,
    random generators too, and `advance` leaves it as it was. So a step can be repeated on another
    machine or dropped at Ctrl-C, and a checkpoint is only the state.
    """

    settings: Any
    command: str  # what config.json calls this kind of run
    EFFORT: ClassVar[str]  # the unit of `effort`
    world_facts: Mapping[str, Any] = {}  # what else a state depends on, in a user's own world

    @property
    def config(self) -> dict[str, Any]:
        """What config.json holds. A resumed run must agree with it, budgets aside."""
        return {"command": self.command, **dataclasses.asdict(self.settings), **self.world_facts}

    @abc.abstractmethod
    def start(self) -> Any: ...

    @abc.abstractmethod
    def advance(self, state: Any, map_: Map) -> Step:
        """A fixed amount of work, well under a second at the default settings."""

    @abc.abstractmethod
    def exhausted(self, state: Any) -> bool:
        """Whether a budget other than time has run out."""

    @abc.abstractmethod
    def program(self, state: Any) -> Any:
        """The best program so far, or None. It has `SUFFIX`, and `str` gives its file."""

    @abc.abstractmethod
    def conclude(self, state: Any, map_: Map) -> Conclusion:
        """Simplify the best program, then check it afresh. The run's outcome comes from here."""

    def restore(self, saved: Any) -> Any:
        """A state from a file, made fit for kernels, which check no bounds. Raises Damaged."""
        fresh = self.start()
        return self.validated(like(saved, fresh), fresh)

    @abc.abstractmethod
    def validated(self, state: Any, fresh: Any) -> Any:
        """Check the values of a saved state, which has the types and shapes of a `fresh` one."""

    def check(self) -> None:  # noqa: B027
        """Raise InputError, before anything is written, if the experiment cannot run."""

    def finished(self, state: Any) -> bool:
        return bool(state.solved)
