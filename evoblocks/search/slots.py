"""Tell which operators in a DEAP toolbox a user has replaced."""

from typing import Any

from deap import base

from evoblocks.core.errors import InputError
from evoblocks.core.mapping import Map
from evoblocks.core.portable import portable


class Toolbox(base.Toolbox):
    """A DEAP toolbox that goes to a worker without its `map`, which may hold a pool."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"map": map}


class Slots:
    """Remembers what a toolbox holds now as our own."""

    def __init__(self, toolbox: base.Toolbox) -> None:
        self._toolbox, self._ours = toolbox, dict(vars(toolbox))
        self._ours.pop("slots", None)
        toolbox.slots = self

    def replaced(self, *names: str) -> list[str]:
        """Those of these slots, or of all of ours, that hold something else."""
        held = vars(self._toolbox)
        return [name for name in names or self._ours if held.get(name) is not self._ours.get(name)]

    def refuse(self, reason: str, *names: str) -> None:
        """Raise InputError if the user has replaced one of these slots, which we would not call."""
        if replaced := self.replaced(*names):
            raise InputError(f"this search would never call your {replaced[0]}: {reason}")

    def refuse_in_economy(self, *others: str) -> None:
        reason = "an economy makes its agents one at a time, and selects them by auctions"
        self.refuse(reason, "population", "evaluate", "select", "mate", *others)

    def copy_to(self, toolbox: base.Toolbox) -> None:
        """Give another toolbox all that the user has registered in this one."""
        for name in self.replaced(*vars(self._toolbox).keys() - {"slots"}):
            setattr(toolbox, name, getattr(self._toolbox, name))

    def map_or(self, map_: Map) -> Map:
        """The user's `map` takes the place of the run's workers."""
        return portable(self._toolbox.map) if self.replaced("map") else map_
