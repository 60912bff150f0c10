"""The errors that a user can cause and mend."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage or input. The message is one line that names the cause."""


class RunError(RuntimeError):
    """The input was sound but the work failed: a full disk, a lost machine, a looping program."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `what`, and offer the nearest one that is."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
    return f"unknown {what} {name[:40]!r}" + "".join(f"; the nearest is {n!r}" for n in nearest)
