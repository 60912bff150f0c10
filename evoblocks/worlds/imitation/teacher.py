"""Imitate any function from an observation to an action.

The teacher plays first. After that our own program plays, and the teacher is asked what it would do
in the states that this program reaches. So the program also learns to recover from its own
mistakes. The method is DAgger, by Ross, Gordon and Bagnell (2011).
"""

import contextlib
import random
from collections.abc import Callable
from typing import Any

import numpy as np

from evoblocks.core.chance import seeding_global_random, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.core.numpy_seed import seeding_numpy
from evoblocks.rules.program import Policy
from evoblocks.search import world as protocol
from evoblocks.worlds.features import plain
from evoblocks.worlds.imitation.fitting import fitted
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import Rules
from evoblocks.worlds.language.surveyed_task import SurveyedTask

LESSONS, LESSON_STEPS, FEWEST_EPISODES = 6, 3000, 8
ASKED = 200  # about so many states of one episode, or one long failure would outweigh all the rest


class Teacher:
    def __init__(self, task: SurveyedTask, function: Callable[[Any], Any]) -> None:
        if not callable(function):
            raise InputError(
                f"a teacher must be a function of an observation, not {function!r:.40}"
                + ": give its method predict" * hasattr(function, "predict")
            )
        self._task, self._schema, self._function = task, task.schema, function
        state, _ = protocol.draw(task.world, task.world.largest_size, 0)
        observation = task.world.observe(state)
        try:
            answer = function(observation)
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise InputError(f"the teacher failed on its first observation: {cause}") from error
        self._label(answer)

    def _label(self, answer: Any) -> Any:
        """The number of the action, or the values of a continuous one."""
        schema, given = self._schema, answer
        if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
            if isinstance(answer[0], np.ndarray | np.generic):  # from Stable-Baselines3's predict
                answer = answer[0]
        answer = answer.tolist() if hasattr(answer, "tolist") else answer
        with contextlib.suppress(TypeError, ValueError, InputError):
            if box := schema.continuous:
                values = np.array(answer, float).reshape(len(box.names))
                if np.isfinite(values).all():
                    return values.clip(*box.bounds.T)
            else:
                if isinstance(answer, list):
                    answer = answer[0] if len(answer) == 1 else tuple(answer)
                known = schema.actions if plain(answer) in schema.actions else schema.action_names
                return known.index(plain(answer))  # type: ignore[arg-type]
        names = ", ".join(map(str, schema.actions or schema.action_names))
        kind = "a number for each of" if schema.continuous else "one of the actions"
        raise InputError(f"the teacher must give {kind} {names:.80}, but it gave {given!r:.60}")

    def imitations(self, rng: np.random.Generator) -> tuple[list[Rules], int]:
        task, seed = self._task, int(rng.integers(2**62))
        rows, labels, steps, chance = list[Array](), list[Any](), 0, random.Random(seed)
        learned: list[Rules] = []
        with one_thread_at_a_time(), seeding_numpy(seed), seeding_global_random(stream(seed)):
            for _ in range(LESSONS):
                pupil = learned and FeatureProgram(learned[0], self._schema, Origin(), task.actions)
                policy, end = pupil.policy_in(task.world) if pupil else None, steps + LESSON_STEPS
                for count, case in enumerate(task.cases(LESSON_STEPS, rng, training=True).tolist()):
                    if steps >= end and count >= FEWEST_EPISODES:
                        break
                    steps += self._lesson(policy, case, rows, labels, chance)
                self._schema.refuse_gaps(np.array(rows))
                *shorter, closest = fitted(task, np.array(rows), np.array(labels), chance)
                learned.insert(0, closest)
        return [*learned, *shorter[::-1]], steps

    def _lesson(
        self,
        pupil: Policy | None,
        case: list[int],
        rows: list[Array],
        labels: list[Any],
        chance: random.Random,
    ) -> int:
        """Play an episode, by the teacher if there is no `pupil`. Add its examples to the lists."""
        world, box, before = self._task.world, self._schema.continuous, len(rows)

        def policy(observation: Any) -> Any:
            rows.append(np.empty(self._schema.width))
            self._schema.read(observation, rows[-1], getattr(world, "mask", None))
            action = pupil(observation) if pupil else None
            labels.append(label := self._label(self._function(observation)))
            return action if pupil else box.action(label) if box else self._task.actions[label]

        steps = protocol.play(world, policy, *case).actions
        kept = sorted(chance.sample(range(before, len(rows)), min(ASKED, len(rows) - before)))
        rows[before:], labels[before:] = [rows[n] for n in kept], [labels[n] for n in kept]
        return steps
