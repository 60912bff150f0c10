"""A Gymnasium environment with discrete actions, as a world. Needs the `gym` extra."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env, registry, spaces

from evoblocks.core.errors import InputError
from evoblocks.search.outcome import FAILED, GOING, SOLVED


class Ending(NamedTuple):
    """The last step of an episode, as `success` is told it."""

    env: Any  # unwrapped
    observation: Any
    reward: float
    terminated: bool  # by the environment's own rules; if not, time ran out
    info: dict[str, Any]
    total: float  # the episode's return
    steps: int


# Gymnasium defines no success. These read the state where they can, as wrappers change the rest.
_SUCCESS: dict[str, Callable[[Ending], Any]] = {
    "AcrobotEnv": lambda end: end.env._terminal(),
    "BlackjackEnv": lambda end: end.terminated and end.reward > 0,
    "CartPoleEnv": lambda end: not end.terminated and end.env.steps_beyond_terminated is None,
    "CliffWalkingEnv": lambda end: end.env.s == end.env.nS - 1,
    "FrozenLakeEnv": lambda end: end.env.desc.flat[end.env.s] == b"G",
    "LunarLander": lambda end: end.terminated and not end.env.lander.awake,
    "MountainCarEnv": lambda end: end.terminated and end.env.state[0] >= end.env.goal_position,
    "TaxiEnv": lambda end: end.terminated and len(set(list(end.env.decode(end.env.s))[2:])) == 1,
}


class GymWorld:
    """A run on it is judged on return. The environment holds the state of the one episode in play.

    `observe` turns the environment's observation into what agents see.

    `limit` defaults to the environment's time limit. An episode ends at the sooner of the two.

    `practice(env, rng)` may move a freshly reset environment to another start, and returns its
    observation. Those starts are then size 1, and the environment's own are size 2.

    `success(ending)` says whether an episode succeeded. The classic environments need none. For
    any other, `knows_success` is false without it, and no success is claimed.

    Raises InputError if the actions are not discrete, or there is no limit.
    """

    judged_on_return = True

    def __init__(
        self,
        env: Env[Any, Any],
        observe: Callable[[Any], Any] | None = None,
        limit: int | None = None,
        practice: Callable[[Any, random.Random], Any] | None = None,
        success: Callable[[Ending], bool] | None = None,
    ) -> None:
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError(
                f"the action space must be Discrete, not {env.action_space}: "
                "a rule picks one of a few actions, so wrap the environment to offer those"
            )
        steps: Any = env.spec.max_episode_steps if limit is None and env.spec else limit
        if steps is None:
            raise InputError("the environment has no time limit: pass limit")
        if not (isinstance(steps, int | float | np.integer) and steps >= 1 and steps % 1 == 0):
            raise InputError(f"limit must be a whole number from 1, not {steps!r:.40}")
        self.env, self._observe, self._practice = env, observe, practice
        self._limit, self._success, self._steps, self._total = int(steps), success, 0, 0.0
        self.largest_size = 2 if practice else 1
        first = int(env.action_space.start)
        self.actions = list(range(first, first + int(env.action_space.n)))
        self.observes_space = observe is None  # so its features follow from the space
        self.cut_short = False  # the last step ended the episode, but only on the clock
        kind = type(env.unwrapped)
        self.classic = kind.__name__ if kind.__module__.startswith("gymnasium.envs.") else ""
        self.knows_success = success is not None or self.classic in _SUCCESS
        self.target_return = None if success else self._threshold()

    def __getstate__(self) -> dict[str, Any]:
        self._renew_dicts()
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._renew_dicts()

    def _renew_dicts(self) -> None:
        """In Python 3.11, pickling makes CartPole a sixth slower. New dicts undo most of that."""
        layer: Any = self
        while isinstance(layer, GymWorld | Env):
            object.__setattr__(layer, "__dict__", dict(vars(layer).items()))
            layer = vars(layer).get("env")

    def _threshold(self) -> float | None:
        """Gymnasium's, for a classic environment just as registered. Taxi's is out of reach."""
        spec = self.env.spec
        if not spec or spec.id not in registry or self.classic not in _SUCCESS.keys() - {"TaxiEnv"}:
            return None
        usual = registry[spec.id]
        options = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        unchanged = (
            options == usual.kwargs
            and not spec.additional_wrappers
            and spec.max_episode_steps == usual.max_episode_steps
            and self._limit >= (usual.max_episode_steps or 0)
        )
        return usual.reward_threshold if unchanged else None

    def draw(self, size: int, rng: random.Random) -> Any:
        observation, _ = self.env.reset(seed=rng.getrandbits(32))
        self._steps, self._total = 0, 0.0
        return self._practice(self.env, rng) if self._practice and size == 1 else observation

    def observe(self, state: Any) -> Any:
        return self._observe(state) if self._observe else state

    def act(self, state: Any, action: int) -> tuple[Any, float, int]:
        if action not in self.actions:
            raise InputError(f"the actions of this world are {self.actions}, not {action!r:.40}")
        observation, earned, terminated, truncated, info = self.env.step(int(action))
        reward = float(earned)
        self._steps, self._total = self._steps + 1, self._total + reward
        if not (terminated or truncated or self._steps >= self._limit):
            return observation, reward, GOING
        self.cut_short = not terminated
        success = self._success or _SUCCESS.get(self.classic)
        ending = Ending(
            self.env.unwrapped, observation, reward, terminated, info, self._total, self._steps
        )
        return observation, reward, SOLVED if success and success(ending) else FAILED

    def limit(self, size: int) -> int:
        return self._limit
