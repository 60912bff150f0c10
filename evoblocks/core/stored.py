"""The named tuples that a checkpoint may hold. Loading one builds these and nothing else."""

from typing import TypeVar

Class = TypeVar("Class", bound=type)
STORED: dict[str, type] = {}


def stored(cls: Class) -> Class:
    """Allow `cls` in checkpoints. Its name and fields become part of the format."""
    STORED[cls.__name__] = cls
    return cls
