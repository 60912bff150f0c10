"""Actions that are numbers within bounds, and not a choice from a list."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array

MAX_PARTS = 100
HUGE = 1e30  # some environments write the largest float where they mean no bound
NUMBER_TYPES = ("float16", "float32", "float64")


class ArrayForm(NamedTuple):
    """The type and the shape of the array that a Gymnasium environment takes as its action."""

    dtype: str
    shape: tuple[int, ...]


class ContinuousActions:
    """The `actions` of a world whose action is one or more numbers, each within its bounds.

    The world's `act` is given a tuple of floats, in the order of `bounds`.

    Args:
        bounds: For each part of the action, its name and then its lowest and highest value, as in
            `{"thrust": (0, 1), "turn": (-1, 1)}`. A bound may be infinite.
        array: If this is given, `act` gets a NumPy array of this type and shape instead.

    Raises:
        InputError: If a name is not text, or its bounds are not two numbers in order.
    """

    def __init__(
        self, bounds: Mapping[str, Sequence[float]], array: ArrayForm | None = None
    ) -> None:
        if not isinstance(bounds, Mapping) or not 1 <= len(bounds) <= MAX_PARTS:
            raise InputError(f"continuous actions are a dict of 1 to {MAX_PARTS} names and bounds")
        self.names, self.array = list(bounds), array
        self.bounds = np.array([_checked(*each) for each in bounds.items()])
        if array is not None and math.prod(array.shape) != len(bounds):
            raise InputError(f"an array of shape {array.shape} does not have {len(bounds)} parts")
        low, high = np.where(np.abs(self.bounds) < HUGE, self.bounds, np.inf).T
        # The part of the range that a search tries first. An open end is 2 from the other, or 1.
        low = np.where(np.isinf(low), np.where(np.isinf(high), -1, high - 2), low)
        high = np.where(np.isinf(high), low + 2, high)
        self.middle, self.reach = low / 2 + high / 2, high / 2 - low / 2

    @classmethod
    def of_box(cls, box: Any, names: Sequence[str] = ()) -> "ContinuousActions":
        """From a Gymnasium `Box` of floats. Without `names`, its parts are numbered."""
        if (kind := np.dtype(box.dtype).name) not in NUMBER_TYPES:
            raise InputError(f"a Box of actions must hold floats, not {kind}")
        # Through text, so that a 32-bit 0.4 is still written 0.4.
        low, high = ([float(str(each)) for each in ends.flat] for ends in (box.low, box.high))
        names = names or [f"action_{place}" for place in range(len(low))]
        bounds = dict(zip(names, zip(low, high, strict=True), strict=True))
        return cls(bounds, ArrayForm(kind, tuple(map(int, box.shape))))

    def renamed(self, names: Sequence[str]) -> "ContinuousActions":
        """The same actions, whose parts have these `names`."""
        return ContinuousActions(dict(zip(names, self.bounds.tolist(), strict=True)), self.array)

    def action(self, values: Array) -> Any:
        """What the world is given for these `values`, which are within the bounds."""
        if self.array is None:
            return tuple(values.tolist())
        return values.astype(self.array.dtype).reshape(self.array.shape)

    def random_values(self, rng: random.Random) -> Array:
        """A value for each part, drawn from `rng`."""
        draws = np.array([rng.uniform(-1, 1) for _ in self.names])
        return (self.middle + self.reach * draws).clip(*self.bounds.T)


def _checked(name: Any, bounds: Any) -> tuple[float, float]:
    if not isinstance(name, str):
        raise InputError(f"an action's name is text, not {name!r:.40}")
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError, OverflowError):
        low = high = math.nan
    if not (low <= high and low < math.inf and high > -math.inf):
        raise InputError(
            f"the bounds of {name!r:.40} must be (lowest, highest), not {bounds!r:.40}"
        )
    return low, high


def continuous_actions(world: Any) -> ContinuousActions | None:
    """Those of a world, if it has them. It may also declare them as a Gymnasium `Box`."""
    actions = world.actions
    if hasattr(actions, "low") and hasattr(actions, "dtype"):
        return ContinuousActions.of_box(actions)
    return actions if isinstance(actions, ContinuousActions) else None
