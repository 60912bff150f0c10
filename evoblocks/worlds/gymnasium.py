"""A Gymnasium environment as a world. Needs the `gym` extra."""

import contextlib
import random
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from gymnasium import Env, registry, spaces

from evoblocks.core.errors import InputError
from evoblocks.search.checker import Walk, plays_alike, random_walks
from evoblocks.search.outcome import FAILED, GOING, SOLVED
from evoblocks.worlds import gym_layers
from evoblocks.worlds.actions import random_actions
from evoblocks.worlds.continuous import ContinuousActions

USUAL_LIMIT = 500  # steps of an episode, in an environment that has no time limit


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
    "Continuous_MountainCarEnv": lambda end: (
        end.terminated and end.env.state[0] >= end.env.goal_position
    ),
    "FrozenLakeEnv": lambda end: end.env.desc.flat[end.env.s] == b"G",
    "LunarLander": lambda end: end.terminated and not end.env.lander.awake,
    "MountainCarEnv": lambda end: end.terminated and end.env.state[0] >= end.env.goal_position,
    "TaxiEnv": lambda end: end.terminated and len(set(list(end.env.decode(end.env.s))[2:])) == 1,
}


class GymWorld:
    """A Gymnasium environment as a world. The environment holds the one episode that is in play.

    An action that `info["action_mask"]` forbids never reaches the environment: the first action
    that it allows is played instead.

    Args:
        env: The environment. Its actions must be `Discrete`, or a `Box` of floats.
        observe: Turns the environment's observation into what a program sees.
        limit: The most steps in an episode. It ends at the sooner of this and the environment's own
            time limit.
        practice: `practice(env, rng)` may move a freshly reset environment to another start, and
            returns its observation. Those starts are then size 1, and the usual ones size 2.
        success: `success(ending)` says whether an episode succeeded. The classic environments need
            none. In any other, no success is claimed without it.

    Raises:
        InputError: If the actions are of another kind, or there is no limit.
    """

    judged_on_return = True
    limit_is_ours = False  # neither the environment nor the user chose it

    def __init__(
        self,
        env: Env[Any, Any],
        observe: Callable[[Any], Any] | None = None,
        limit: int | None = None,
        practice: Callable[[Any, random.Random], Any] | None = None,
        success: Callable[[Ending], bool] | None = None,
    ) -> None:
        if type(env.action_space).__module__.startswith("gym."):
            raise InputError(f"{type(env).__name__} uses the old Gym API: import gymnasium instead")
        if not isinstance(env.action_space, spaces.Discrete | spaces.Box):
            raise InputError(
                f"the action space must be Discrete or Box, not {env.action_space}: "
                "wrap the environment to offer one of those"
            )
        steps: Any = gym_layers.time_limit(env) if limit is None else limit
        if steps is None:
            raise InputError("the environment has no time limit: pass limit")
        if not (isinstance(steps, int | float | np.integer) and steps >= 1 and steps % 1 == 0):
            raise InputError(f"limit must be a whole number from 1, not {steps!r:.40}")
        self.env, self._observe, self._practice = env, observe, practice
        self._limit, self._success, self._steps, self._total = int(steps), success, 0, 0.0
        self.largest_size = 2 if practice else 1
        self.actions: Any
        if isinstance(space := env.action_space, spaces.Box):
            self.actions = ContinuousActions.of_box(space)
        else:
            self.actions = list(range(int(space.start), int(space.start + space.n)))
        self._listed = isinstance(self.actions, list)
        self.observes_space = observe is None  # so its features follow from the space
        self.cut_short = False  # the last step ended the episode, but only on the clock
        self.mask: Any = None  # a flag for each action that may be played now, if it says
        kind = type(env.unwrapped)
        self.classic = kind.__name__ if kind.__module__.startswith("gymnasium.envs.") else ""
        self.knows_success = success is not None or self.classic in _SUCCESS
        # No policy wins every hand of cards, or always crosses slippery ice.
        self.has_goal = success is not None or not (self.classic == "BlackjackEnv" or self._slips())
        self.target_return = None if success else self._threshold()
        self._remake: Callable[[], Any] | None = None
        self._closing: weakref.finalize | None = None
        self._copies_differ = False

    @classmethod
    def with_usual_limit(cls, env: Any, limit: int | None) -> "GymWorld":
        has_own = hasattr(env, "spec") and gym_layers.time_limit(env)
        world = cls(env, limit=limit or (None if has_own else USUAL_LIMIT))
        world.limit_is_ours = not (limit or has_own)
        return world

    def with_limit(self, limit: int) -> "GymWorld":
        return type(self)(self.env, self._observe, limit, self._practice, self._success)

    def _slips(self) -> bool:
        bare: Any = self.env.unwrapped
        return self.classic == "FrozenLakeEnv" and any(len(each[0]) > 1 for each in bare.P.values())

    def _threshold(self) -> float | None:
        """Gymnasium's, for an environment just as it is registered. Taxi's is out of reach."""
        spec = getattr(self.env.unwrapped, "spec", None)
        if not spec or spec.id not in registry or self.classic == "TaxiEnv":
            return None
        usual = registry[spec.id]
        options = {key: value for key, value in spec.kwargs.items() if key != "render_mode"}
        limit = min(self._limit, gym_layers.time_limit(self.env) or self._limit)
        unchanged = (
            repr(sorted(options.items())) == repr(sorted(usual.kwargs.items()))
            and not gym_layers.changed_by_wrappers(self.env) & {"action", "reward"}
            and limit == (usual.max_episode_steps or limit)
        )
        return usual.reward_threshold if unchanged else None

    def take_ownership(self, remake: Callable[[], Any] | None) -> None:
        """Close the environment when we are done with it. `remake` gives one to go on with."""
        self._remake, self._closing = remake, weakref.finalize(self, self.env.close)

    def close(self) -> None:
        """Close the environment if evoblocks made it. One that the user made is left to them."""
        if self._closing is not None:
            self._closing()

    def _reopen(self) -> None:
        if self._remake is not None and self._closing is not None and not self._closing.alive:
            self.env = self._remake()
            self.take_ownership(self._remake)

    def __getstate__(self) -> dict[str, Any]:
        if self._copies_differ:
            raise InputError(
                f"{type(self.env.unwrapped).__name__} cannot go to a worker, as a copy of it plays "
                "otherwise: pass every change to its constructor, or use one worker"
            )
        self._reopen()
        self._renew_dicts()
        state = vars(self) | {"_remake": None, "_closing": None}
        if gym_layers.is_rebuilt_when_pickled(self.env):
            state["env"] = gym_layers.pickled_whole(self.env)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["env"], bytes):  # its constructor runs again, so it is ours to close
            self.env = cloudpickle.loads(state["env"])
            self.take_ownership(None)
        self._renew_dicts()

    def _renew_dicts(self) -> None:
        """In Python 3.11, pickling makes CartPole a sixth slower. New dicts undo most of that."""
        for layer in (self, *gym_layers.layers(self.env)):
            object.__setattr__(layer, "__dict__", dict(vars(layer).items()))

    def check_walks(self, walks: Sequence[Walk], repeats: bool) -> None:
        """For the checker: name an observation outside its space, or the cause of a difference."""
        name = type(self.env.unwrapped).__name__
        # Gymnasium's own now and then pass their bounds, and a user's `observe` needs none.
        if self.observes_space and not (
            self.classic and not gym_layers.changed_by_wrappers(self.env)
        ):
            for turn in (turn for walk in walks for turn in walk.turns):
                if fault := gym_layers.outside_of(self.env.observation_space, turn.observation):
                    raise InputError(f"{name} gave an observation outside its space: {fault}")
        if not repeats:
            self._name_unrepeatable_layer()
        elif gym_layers.is_rebuilt_when_pickled(self.env):
            try:
                copied = cloudpickle.loads(cloudpickle.dumps(self))
            except Exception:  # then it cannot travel at all, which the workers find for themselves
                return
            self._copies_differ = not all(plays_alike(copied, walk) for walk in walks)
            copied.close()

    def _name_unrepeatable_layer(self) -> None:
        for layer in reversed(list(gym_layers.layers(self.env))):
            if not isinstance(layer.action_space, spaces.Discrete | spaces.Box):
                continue
            part, name = GymWorld(layer, limit=self._limit), type(layer).__name__
            walks = random_walks(
                part, random_actions(part, random.Random(0)), random.Random(0), 300
            )
            if all(
                plays_alike(part, walk._replace(turns=walk.turns[:-1] or walk.turns))
                for walk in walks
            ):
                continue
            if layer is self.env.unwrapped:
                raise InputError(
                    f"{name} is not repeatable, as the same seed gave two different episodes: call "
                    "super().reset(seed=seed), and take all chance from self.np_random"
                )
            raise InputError(
                f"the wrapper {name} has a memory, so the same seed gave two different episodes, "
                "and a program would not work without that memory: remove the wrapper"
            )

    def notes(self) -> list[str]:
        """What a report must add, for a program's figures to be understood."""
        cut = f"Episodes were cut at {self._limit:,} steps. To change that, use --episode-limit."
        masked = (
            'Rules skip the actions that info["action_mask"] forbids: pass that to the program.'
        )
        return [cut] * (self.limit_is_ours and not self.classic) + [masked] * (
            self.mask is not None
        )

    def draw(self, size: int, rng: random.Random) -> Any:
        self._reopen()
        if self.classic == "BipedalWalker":  # its physics would remember earlier episodes
            bare: Any = self.env.unwrapped
            bare._destroy()
            bare.world = type(bare.world)()
        try:
            result = self.env.reset(seed=rng.getrandbits(32))
        except (TypeError, ValueError):
            gym_layers.refuse_old_api(self.env)
            raise
        if not gym_layers.is_new_reset(result):
            gym_layers.refuse_old_api(self.env)
        observation, info = result
        self._steps, self._total, self.mask = 0, 0.0, None
        if self._practice and size == 1:
            return self._practice(self.env, rng)
        self._note_mask(observation, info)
        return observation

    def _note_mask(self, observation: Any, info: Any) -> None:
        """Taxi's mask only marks the actions that do nothing, so its programs need none."""
        mask = info.get("action_mask") if info else None
        if mask is None and type(observation) is dict:
            mask = observation.get("action_mask")
        if mask is not None and self._listed and self.classic != "TaxiEnv":
            if np.shape(mask) != (len(self.actions),):
                raise InputError(
                    f"an action_mask needs {len(self.actions)} flags, not {mask!r:.60}"
                )
            self.mask = np.array(mask, bool)
        elif self.mask is not None:
            self.mask = np.ones(len(self.actions), bool)

    def observe(self, state: Any) -> Any:
        return self._observe(state) if self._observe else state

    def act(self, state: Any, action: Any) -> tuple[Any, float, int]:
        if not self._listed:
            action = self._as_array(action)
        elif action not in self.actions:
            raise InputError(f"the actions of this world are {self.actions}, not {action!r:.40}")
        elif self.mask is None or self.mask[int(action) - self.actions[0]]:
            action = int(action)
        else:
            action = self.actions[self.mask.argmax()]
        try:
            observation, earned, terminated, truncated, info = self.env.step(action)
        except ValueError as error:
            if "unpack" in str(error):
                gym_layers.refuse_old_api(self.env)
            raise
        reward = float(earned)
        self._steps, self._total = self._steps + 1, self._total + reward
        if not (terminated or truncated or self._steps >= self._limit):
            if info or self.mask is not None:
                self._note_mask(observation, info)
            return observation, reward, GOING
        self.cut_short = not terminated
        success = self._success or _SUCCESS.get(self.classic)
        ending = Ending(
            self.env.unwrapped, observation, reward, terminated, info, self._total, self._steps
        )
        return observation, reward, SOLVED if success and success(ending) else FAILED

    def _as_array(self, action: Any) -> Any:
        """It is a copy, as some environments write in the action that they are given."""
        try:
            return np.array(action, self.actions.array.dtype).reshape(self.actions.array.shape)
        except (TypeError, ValueError):
            space = self.env.action_space
            raise InputError(f"the actions of this world are {space}, not {action!r:.40}") from None

    def limit(self, size: int) -> int:
        return self._limit

    @contextlib.contextmanager
    def rendering(self) -> Iterator[None]:
        """In this context, `render` gives the environment's picture, if it can draw one."""
        self._reopen()
        mode = (bare := self.env.unwrapped).render_mode
        if "rgb_array" in bare.metadata.get("render_modes", ()):
            bare.render_mode = "rgb_array"
        try:
            yield
        finally:
            bare.render_mode = mode

    def render(self, state: Any) -> Any:
        """The picture of the episode that is in play, as an array of colours; or None."""
        return self.env.render() if self.env.unwrapped.render_mode == "rgb_array" else None
