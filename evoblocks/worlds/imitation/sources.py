"""Where examples to imitate come from: a teacher that can be asked, or a log."""

import random
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.loading import object_in_file
from evoblocks.worlds.imitation.demonstrations import read_demonstrations
from evoblocks.worlds.imitation.fitting import fitted
from evoblocks.worlds.imitation.teacher import Teacher
from evoblocks.worlds.language.rules import Rules
from evoblocks.worlds.language.surveyed_task import SurveyedTask
from evoblocks.worlds.settings import PolicySettings


class ExampleSource(Protocol):
    def imitations(self, rng: np.random.Generator) -> tuple[list[Rules], int]:
        """Programs that act like it, the closest first; and the steps taken in the world."""


class Demonstrations:
    def __init__(self, task: SurveyedTask, rows: Array, actions: Array) -> None:
        self._task, self._rows, self._actions = task, rows, actions

    def imitations(self, rng: np.random.Generator) -> tuple[list[Rules], int]:
        chance = random.Random(int(rng.integers(2**62)))
        return fitted(self._task, self._rows, self._actions, chance)[::-1], 0


def source_for(
    task: SurveyedTask, settings: PolicySettings, teacher: Callable[[Any], Any] | None
) -> ExampleSource | None:
    """Raises InputError if the file, or the teacher's first answer, does not fit the world."""
    if settings.demonstrations:
        return Demonstrations(task, *read_demonstrations(settings.demonstrations, task.schema))
    if not settings.teacher:
        return None
    return Teacher(
        task, object_in_file(settings.teacher, "teacher") if teacher is None else teacher
    )
