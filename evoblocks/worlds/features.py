"""A world's named features and actions, and how an observation is read as a row of numbers."""

import enum
import hashlib
import math
import numbers
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, brief
from evoblocks.worlds.continuous import ContinuousActions

Plain: TypeAlias = "bool | int | float | str | tuple[Plain, ...] | None"
BOOLEAN, INTEGER, NUMBER, CATEGORY = KINDS = ("boolean", "integer", "number", "category")
MAX_FEATURES = MAX_ACTIONS = 1000
LARGEST_INTEGER = 2**53


class Feature(NamedTuple):
    name: str
    kind: str
    path: tuple[int | str, ...]  # the indices and keys that lead to it in an observation
    digit: tuple[int, int] | None = None  # of a packed integer, it is value // first % second
    values: tuple[Plain, ...] = ()  # that rules may name, of a category; a digit indexes them

    def of(self, observation: Any) -> Any:
        for key in self.path:
            observation = observation[key]
        if self.digit is None:
            return observation
        digit = observation // self.digit[0] % self.digit[1]
        return self.values[digit] if self.values else digit


class Schema:
    """What rules may speak of. `actions` holds, by its name, what the world is given for each.

    An observation is read into a *row* of `width` numbers: its features and then, if the world is
    `masked`, a flag for each action that may be played.

    Where actions are `continuous`, none are listed, and `action_names` names their parts.
    """

    def __init__(
        self,
        features: list[Feature],
        actions: Mapping[str, Plain] | ContinuousActions,
        masked: bool = False,
    ) -> None:
        self.continuous = actions if isinstance(actions, ContinuousActions) else None
        self.action_names = actions.names if isinstance(actions, ContinuousActions) else [*actions]
        self.actions = [] if isinstance(actions, ContinuousActions) else [*actions.values()]
        count = len(self.action_names)
        if masked and self.continuous:
            raise InputError("continuous actions cannot be masked")
        if not 1 <= len(features) <= MAX_FEATURES or not 1 <= count <= MAX_ACTIONS:
            raise InputError(
                f"there must be 1 to {MAX_FEATURES:,} features and 1 to {MAX_ACTIONS:,} actions, "
                f"not {len(features):,} and {count:,}"
            )
        if len({each.name for each in features}) < len(features):
            raise InputError("two features have the same name")
        self.features = features
        # All categories share one numbering, so that two features can be compared.
        self.symbols = list(dict.fromkeys(value for each in features for value in each.values))
        self.codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self.discrete = not self.continuous and all(each.kind != NUMBER for each in features)
        self.masked, self.width = masked, len(features) + masked * count
        kinds = np.array([each.kind for each in features])
        self._booleans, self._integers = (np.flatnonzero(kinds == k) for k in (BOOLEAN, INTEGER))
        self._flat = not masked and all(
            each.path == (place,) and each.kind != CATEGORY and each.digit is None
            for place, each in enumerate(features)
        )

    def read(self, observation: Any, row: Array, mask: Any = None) -> None:
        """Fill `row` with the features of `observation`. Raises InputError if it lacks any."""
        try:
            if self._flat and len(observation) == len(row) and type(observation) is not dict:
                row[:] = observation
            else:
                for place, feature in enumerate(self.features):
                    value = feature.of(observation)
                    row[place] = self._code(value) if feature.kind == CATEGORY else value
        except (LookupError, TypeError, ValueError, OverflowError):
            names = ", ".join(each.name for each in self.features)
            raise InputError(
                f"the observation {observation!r:.60} does not fit the features {names:.80}"
            ) from None
        if len(self._booleans):
            _as_truth(row, self._booleans)
        if self.masked:
            self._read_mask(observation, row[len(self.features) :], mask)

    def _read_mask(self, observation: Any, flags: Array, mask: Any) -> None:
        if mask is None and isinstance(observation, Mapping):
            mask = observation.get("action_mask")
        if mask is not None and np.shape(mask) != flags.shape:
            raise InputError(f"an action_mask needs {len(flags)} flags, not {mask!r:.60}")
        flags[:] = 1 if mask is None else mask

    def refuse_gaps(self, rows: Array) -> None:
        """Raise InputError if a feature in these rows is missing, or too large to compare."""
        if (place := _first_gap(rows, self._integers)) >= 0:
            name, huge = self.features[place].name, not np.isnan(rows[:, place]).any()
            raise InputError(
                f"the feature {name!r:.40} passed 2**53, where rules cannot tell integers apart: "
                "list its values as categories"
                if huge
                else f"the feature {name!r:.40} was NaN or None in an observation"
            )

    def _code(self, value: Any) -> int:
        code = self.codes.get(value)
        if code is None:  # no rule names it, but it may equal another feature
            digest = hashlib.blake2b(repr(plain(value)).encode(), digest_size=6).digest()
            return -1 - int.from_bytes(digest)
        return code


@brief
def _as_truth(row: Array, places: Array) -> None:
    """A feature that was always a bool may later be a number. It counts as in Python's `if`."""
    for place in places:
        if row[place] > 0 or row[place] < 0:
            row[place] = 1.0


@brief
def _first_gap(rows: Array, integers: Array) -> int:
    for row in rows:
        for place in range(len(row)):
            if row[place] != row[place]:
                return place
        for place in integers:
            if LARGEST_INTEGER <= abs(row[place]) < np.inf:
                return place
    return -1


def plain(value: Any) -> Plain:
    """`value` in Python's own types, which a program's file can hold."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    if isinstance(value, tuple) and not any(isinstance(each, tuple) for each in value):
        return tuple(map(plain, value))
    raise InputError(
        f"an action or a category is text, a number, None or a tuple of those, not {value!r:.40}"
        + (": make it a StrEnum or an IntEnum" if isinstance(value, enum.Enum) else "")
    )
