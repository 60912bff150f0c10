"""The type of `map`, and of anything that stands in its place."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
Task = TypeVar("Task", bound=Callable[..., Any])


def mostly_compiled(task: Task) -> Task:
    """Mark a task that spends its time in kernels. They let go of the GIL, so threads will do."""
    task.mostly_compiled = True  # type: ignore[attr-defined]
    return task


def long_running(task: Task) -> Task:
    """Mark a task that is worth a worker without being timed first."""
    task.long_running = True  # type: ignore[attr-defined]
    return task
