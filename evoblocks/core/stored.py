"""The named tuples that a checkpoint may hold. Loading one builds these and nothing else."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Class = TypeVar("Class", bound=type)
State = TypeVar("State")
Upgrade = TypeVar("Upgrade", bound=Callable[[dict[str, Any]], Any])
STORED: dict[str, type] = {}
KEYS: dict[type, str] = {}
UPGRADES: dict[str, Callable[[dict[str, Any]], Any]] = {}
AS_NEW: Any = object()  # in an upgraded state, for a part that is taken from a fresh one
_GROWING: dict[type, tuple[str, ...]] = {}


class Damaged(ValueError):
    """A saved state is not one that its experiment could have been in."""


def stored(key: str, growing: str = "") -> Callable[[Class], Class]:
    """Allow a named tuple in checkpoints, so that it can be the state of an `Experiment`.

    Its fields may hold arrays, numbers, text, tuples and other stored classes. A field that an
    older file lacks gets its default.

    Args:
        key: The name by which files know the class. It and the fields' names must never change.
        growing: The names of the array fields whose length may change, with spaces between them.
            Any other array must keep the length that it starts with, unless it starts empty.

    Returns:
        A decorator for the class.
    """

    def register(cls: Class) -> Class:
        STORED[key], KEYS[cls], _GROWING[cls] = cls, key, tuple(growing.split())
        return cls

    return register


def upgrades(key: str) -> Callable[[Upgrade], Upgrade]:
    """Register a function from the fields that formats 1 and 2 stored under `key` to a state."""

    def register(upgrade: Upgrade) -> Upgrade:
        UPGRADES[key] = upgrade
        return upgrade

    return register


def require(condition: object, what: str) -> None:
    if not np.all(condition):  # type: ignore[call-overload]
        raise Damaged(f"bad {what}")


def within_range(values: Any, low: float, high: float, what: str) -> None:
    require((low <= values) & (values <= high), what)


def like(saved: Any, fresh: State, name: str = "state", growing: bool = False) -> State:
    """`saved` with the types, shapes and record layouts of `fresh`. Raises Damaged."""
    model: Any = fresh
    if saved is AS_NEW:
        return fresh
    if isinstance(model, np.ndarray):
        require(isinstance(saved, np.ndarray) and saved.ndim == model.ndim, name)
        require(growing or not model.size or len(saved) == len(model), name)
        require(saved.shape[1:] == model.shape[1:], name)
        return _in_layout(saved, model.dtype, name)
    if type(model) in KEYS:
        require(type(saved) is type(model), name)
        fields = zip(saved, model, model._fields, strict=True)
        grows = _GROWING[type(model)]
        return type(model)(*(like(*field, growing=field[2] in grows) for field in fields))
    if isinstance(model, tuple):  # of its first parts, or of hashes
        require(type(saved) is tuple and (not model or 1 <= len(saved) <= len(model)), name)
        require(model != () or all(type(each) is int for each in saved), name)
        return tuple(map(like, saved, model, [name] * len(saved))) if model else saved  # type: ignore[return-value]
    require(type(saved) is type(model) or (type(saved), type(model)) == (int, float), name)
    require(type(model) is not int or 0 <= saved < 2**62, name)
    return saved


def _in_layout(saved: Any, layout: np.dtype[Any], name: str) -> Any:
    """Records are copied field by field, so one that an earlier format lacked is 0."""
    if layout.names is None:
        require(saved.dtype == layout, name)
        return np.ascontiguousarray(saved)
    require(saved.dtype.names is not None, name)
    records = np.zeros(saved.shape, layout)
    for field in set(layout.names) & set(saved.dtype.names):
        require(saved.dtype[field] == layout[field], f"{field} in {name}")
        records[field] = saved[field]
    return records


def copy_fields(target: np.ndarray, source: np.ndarray, names: str) -> None:
    """Take these fields of a record from the settings, and never from a file."""
    for name in names.split():
        target[name] = source[name]
