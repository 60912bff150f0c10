"""The type of `map`, and of anything that stands in its place."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Function = TypeVar("Function", bound=Callable[..., Any])


def mostly_compiled(task: Function) -> Function:
    """Mark a task that spends its time in kernels. They let go of the GIL, so threads will do."""
    task.mostly_compiled = True  # type: ignore[attr-defined]
    return task


def long_running(task: Function) -> Function:
    """Mark a task that takes so long that it is worth starting a worker for."""
    task.long_running = True  # type: ignore[attr-defined]
    return task


_LOCKS = [threading.RLock()]
os.register_at_fork(after_in_child=lambda: _LOCKS.append(threading.RLock()))


@contextlib.contextmanager
def one_thread_at_a_time() -> Iterator[None]:
    """Guard work that steps a user's world or seeds `random`, both of which threads would share.

    Python runs one thread at a time anyway, so little is lost. Never call a `map` inside it.
    """
    with _LOCKS[-1]:
        yield
