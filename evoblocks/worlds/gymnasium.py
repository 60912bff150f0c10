"""A Gymnasium environment with discrete actions, as a world. Needs the `gym` extra."""

import random
from collections.abc import Callable
from typing import Any

from gymnasium import Env, spaces

from evoblocks.core.errors import InputError


class GymWorld:
    """`observe` turns the environment's observation into what agents see.

    The environment holds the state, so one instance is in play at a time. A truncated episode
    ends unsolved, unless its last reward is positive. `limit` defaults to its time limit.

    `practice(env, rng)` may move a freshly reset environment to another start, and returns its
    observation. Those starts are then size 1, and the environment's own are size 2.
    """

    def __init__(
        self,
        env: Env[Any, Any],
        observe: Callable[[Any], Any] | None = None,
        limit: int | None = None,
        practice: Callable[[Any, random.Random], Any] | None = None,
    ) -> None:
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError(f"the action space must be Discrete, not {env.action_space}")
        self._limit = limit or (env.spec and env.spec.max_episode_steps)
        if not self._limit:
            raise InputError("the environment has no time limit: pass limit")
        self.env, self._observe, self._practice = env, observe, practice
        self.largest_size = 2 if practice else 1
        first = int(env.action_space.start)
        self.actions = list(range(first, first + int(env.action_space.n)))

    def draw(self, size: int, rng: random.Random) -> Any:
        observation, _ = self.env.reset(seed=rng.getrandbits(32))
        return self._practice(self.env, rng) if self._practice and size == 1 else observation

    def observe(self, state: Any) -> Any:
        return self._observe(state) if self._observe else state

    def act(self, state: Any, action: int) -> tuple[Any, float, bool]:
        observation, reward, terminated, truncated, _ = self.env.step(action)
        return observation, float(reward), bool(terminated or truncated)

    def limit(self, size: int) -> int:
        return int(self._limit or 0)
