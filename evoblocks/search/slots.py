"""Tell which operators in a DEAP toolbox a user has replaced."""

from deap import base


class Slots:
    """Remembers what a toolbox holds now as our own."""

    def __init__(self, toolbox: base.Toolbox) -> None:
        self._toolbox, self._ours = toolbox, dict(vars(toolbox))

    def replaced(self, *names: str) -> list[str]:
        """Those of these slots, or of all of ours, that hold something else."""
        held = vars(self._toolbox)
        return [name for name in names or self._ours if held.get(name) is not self._ours.get(name)]
