"""What the economy needs of a world, and how an instance of one is played."""

import math
import numbers
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.rules.program import Policy
from evoblocks.search.outcome import FAILED, GOING, SOLVED, Outcome

MAX_COUNT = 10**6  # of sizes, and of actions in an instance
_PLAIN = frozenset({int, str, bool, np.int64})


class World(Protocol):
    """A source of instances, and the rules by which actions change them.

    A world may also have `judged_on_return`, `target_return` and `knows_success`, as GymWorld has.
    """

    largest_size: int

    def draw(self, size: int, rng: random.Random) -> Any:
        """The first state of a random instance. All chance must come from `rng`."""

    def observe(self, state: Any) -> Any:
        """What agents see. For several arguments: a tuple, an array, or a dict by their names."""

    def act(self, state: Any, action: Any) -> tuple[Any, float, int]:
        """The next state, the reward for this action, and GOING, SOLVED or FAILED.

        The last may be a bool, `over`: an instance that ends on a positive reward is then solved.
        """

    def limit(self, size: int) -> int:
        """The most actions in an instance."""


class Episode(NamedTuple):
    solved: bool
    reward: float  # in all
    actions: int
    abandoned: bool = False  # the policy gave no action before the instance was over


def knows_success(world: World) -> bool:
    return bool(getattr(world, "knows_success", True))


def is_count(value: Any, most: int = MAX_COUNT) -> bool:
    whole = type(value) is int or isinstance(value, numbers.Integral)
    return whole and 1 <= value <= most


def is_finite(value: Any) -> bool:
    if isinstance(value, np.ndarray | np.bool_) and value.ndim == 0:
        value = value.item()
    return isinstance(value, numbers.Real) and math.isfinite(value)


def draw(world: World, size: int, seed: int) -> tuple[Any, int]:
    """The first state of an instance, and its limit. This and the next two check the answer."""
    state, limit = world.draw(size, random.Random(seed)), world.limit(size)
    if state is None:
        raise _breach(world, "draw returned None: return the first state")
    if not is_count(limit, 2**63):
        raise _breach(world, f"limit({size}) must be a whole number from 1, not {limit!r:.40}")
    return state, limit


def observe(world: World, state: Any) -> Any:
    heed_deadline()
    observation = world.observe(state)
    if _holds_nan(observation):
        raise _breach(world, f"observe returned NaN, in {observation!r:.60}")
    return observation


def act(world: World, state: Any, action: Any) -> tuple[Any, float, int]:
    """The next state, the reward, and one of GOING, SOLVED and FAILED."""
    result: Any = world.act(state, action)
    if not isinstance(result, tuple) or len(result) != 3:
        raise _breach(world, f"act must return (state, reward, over), not {result!r:.60}")
    state, reward, over = result
    if type(reward) is not float or not math.isfinite(reward):
        if type(reward) is not int and not is_finite(reward):
            raise _breach(world, f"act returned the reward {reward!r:.40}: it must be a number")
        reward = float(reward)
    if over is False or over is np.False_:
        return state, reward, GOING
    if over is True or over is np.True_:
        return state, reward, SOLVED if reward > 0 else FAILED
    if type(over) is not Outcome:
        raise _breach(
            world, f"act returned over = {over!r:.40}: it must be GOING, SOLVED, FAILED or a bool"
        )
    return state, reward, over


def _breach(world: World, message: str) -> InputError:
    return InputError(f"{type(world).__name__}.{message}")


def _holds_nan(value: Any) -> bool:
    if type(value) in _PLAIN:
        return False
    if isinstance(value, tuple | list):
        return not _PLAIN.issuperset(map(type, value)) and any(map(_holds_nan, value))
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    if isinstance(value, np.ndarray):
        return value.dtype.kind == "f" and bool(np.isnan(value).any())
    return isinstance(value, Mapping) and any(map(_holds_nan, value.values()))


def memory_key(observation: Any) -> Any:
    """A key that no later action changes, and that tells 1 from True; or None."""
    kind = type(observation)
    if kind is not tuple:
        return (observation, kind) if kind in _PLAIN else None
    kinds = tuple(map(type, observation))
    return (observation, kinds) if _PLAIN.issuperset(kinds) else None


def play(world: World, policy: Policy, size: int, seed: int) -> Episode:
    (state, limit), total = draw(world, size, seed), 0.0
    for taken in range(limit):
        action = policy(observe(world, state))
        if action is None:
            return Episode(False, total, taken, abandoned=True)
        state, reward, outcome = act(world, state, action)
        total += reward
        if outcome != GOING:
            return Episode(outcome == SOLVED, total, taken + 1)
    return Episode(False, total, limit)


def sample(world: World, policy: Policy, size: int, count: int, seed: int) -> Iterator[Episode]:
    if not is_count(count, 2**63):
        raise InputError(f"count must be a whole number from 1, not {count!r:.40}")
    seeds = np.random.default_rng(seed).integers(2**63, size=count).tolist()
    return (play(world, policy, size, each) for each in seeds)


def average_return(episodes: Sequence[Episode]) -> float:
    """NaN if any was abandoned: where steps cost, giving up would pass for a good return."""
    if not episodes or any(episode.abandoned for episode in episodes):
        return math.nan
    return math.fsum(episode.reward for episode in episodes) / len(episodes)


def success_rate(world: World, policy: Policy, size: int, count: int = 500, seed: int = 0) -> float:
    """The share that `policy` solves of `count` instances of `world` of this `size`, from `seed`.

    Raises InputError if the world breaks the protocol, or does not know what success is.
    """
    require_success(world)
    return sum(episode.solved for episode in sample(world, policy, size, count, seed)) / count


def mean_return(world: World, policy: Policy, size: int, count: int = 500, seed: int = 0) -> float:
    """The mean return of `policy` in `count` instances of `world` of this `size`, from `seed`.

    NaN if the policy ever gives no action. Raises InputError if the world breaks the protocol.
    """
    return average_return(list(sample(world, policy, size, count, seed)))


def require_success(world: World) -> None:
    if not knows_success(world):
        raise InputError(
            "what counts as success in this world is not known: give GymWorld a `success`, "
            "or go by mean_return and target_return"
        )


def random_policy(actions: Sequence[Any], seed: int = 0) -> Policy:
    """The baseline to beat: a policy that draws one of `actions` each time, from `seed`."""
    rng, choices = random.Random(seed), list(actions)
    return lambda observation: rng.choice(choices)
