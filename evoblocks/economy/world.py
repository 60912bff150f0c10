"""What the economy needs of a world, and a checker that says what is wrong with one."""

import copy
import math
import numbers
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from evoblocks.core.errors import InputError

Policy = Callable[[Any], Any]  # from an observation to an action, or to None for no bid
_PLAIN = frozenset({int, str, bool, np.int64})


class World(Protocol):
    """An instance is solved when it ends on a positive reward."""

    largest_size: int

    def draw(self, size: int, rng: random.Random) -> Any:
        """The first state of a random instance. All chance must come from `rng`."""

    def observe(self, state: Any) -> Any:
        """What agents see: a tuple if their primitive set has several arguments."""

    def act(self, state: Any, action: Any) -> tuple[Any, float, bool]:
        """The next state, the reward for this action, and whether the instance is over."""

    def limit(self, size: int) -> int:
        """The most actions in an instance."""


class Episode(NamedTuple):
    solved: bool
    reward: float
    actions: int


def play(world: World, policy: Policy, size: int, seed: int) -> Episode:
    state, total, actions = world.draw(size, random.Random(seed)), 0.0, 0
    for actions in range(1, world.limit(size) + 1):
        action = policy(world.observe(state))
        if action is None:
            return Episode(False, total, actions - 1)
        state, reward, over = world.act(state, action)
        total += reward
        if over:
            return Episode(bool(reward > 0), total, actions)
    return Episode(False, total, actions)


def is_plain(observation: Any) -> bool:
    """Whether it can be a key that no later action changes."""
    parts = observation if type(observation) is tuple else (observation,)
    return _PLAIN.issuperset(map(type, parts))


def success_rate(world: World, policy: Policy, size: int, count: int = 500, seed: int = 0) -> float:
    seeds = np.random.default_rng(seed).integers(2**63, size=count).tolist()
    return sum(play(world, policy, size, each).solved for each in seeds) / count


def random_policy(actions: Sequence[Any], seed: int = 0) -> Policy:
    """The baseline that a learned program should beat."""
    rng = random.Random(seed)
    return lambda observation: rng.choice(actions)


def check_world(world: Any, policy: Policy) -> None:
    """Play a few instances twice over, and raise InputError at the first breach of the protocol.

    An exception from the world's own code is not caught, so it keeps its traceback.
    """
    name = type(world).__name__
    if isinstance(world, type):
        raise InputError(f"pass an instance, {world.__name__}(), not the class")
    for method in ("draw(size, rng)", "observe(state)", "act(state, action)", "limit(size)"):
        if not callable(getattr(world, method.partition("(")[0], None)):
            raise InputError(f"{name} needs a method {method}")
    if not _is_count(getattr(world, "largest_size", None)):
        raise InputError(f"{name} needs largest_size, a whole number from 1 to 1,000,000")
    for size in {1, world.largest_size}:
        if not _is_count(world.limit(size)):
            raise InputError(f"{name}.limit({size}) must be a whole number from 1 to 1,000,000")
        for seed in range(4):
            actions: list[Any] = []
            first, again = (list(_trace(world, policy, actions, size, seed)) for _ in range(2))
            if len(first) != len(again) or not all(map(_equal, first, again)):
                raise InputError(
                    f"{name} played the same instance in two ways: take all chance from the rng "
                    "that draw is given, and keep nothing from one instance to the next"
                )


def _is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and 1 <= int(value) <= 10**6


def _trace(world: World, policy: Policy, actions: list[Any], size: int, seed: int) -> Iterator[Any]:
    """Observations and rewards. `actions` is filled on the first pass, repeated on the second."""
    name, state = type(world).__name__, world.draw(size, random.Random(seed))
    if state is None:
        raise InputError(f"{name}.draw returned None: return the first state")
    for turn in range(min(world.limit(size), 20)):
        observation = world.observe(state)
        yield copy.deepcopy(observation)
        if turn == len(actions):
            actions.append(policy(observation))
        if actions[turn] is None:
            return
        result: Any = world.act(state, actions[turn])
        if not isinstance(result, tuple) or len(result) != 3:
            raise InputError(f"{name}.act must return (state, reward, over), not {result!r:.60}")
        state, reward, over = result
        if not isinstance(reward, numbers.Real) or not math.isfinite(reward):
            raise InputError(f"{name}.act returned the reward {reward!r:.40}: it must be a number")
        if not isinstance(over, bool | np.bool_):
            raise InputError(f"{name}.act returned over = {over!r:.40}: it must be True or False")
        yield reward
        if over:
            return


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return _equal(list(first.items()), list(second.items()))
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(_equal, first, second))
    if type(first).__eq__ is object.__eq__:  # it cannot tell a copy from a stranger
        return _equal(getattr(first, "__dict__", {}), getattr(second, "__dict__", {}))
    return bool(np.array_equal(first, second))
