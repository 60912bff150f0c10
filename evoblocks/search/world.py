"""What a search needs of a world, and how an episode in one is played."""

import math
import numbers
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.rules.program import Policy, Program
from evoblocks.search.outcome import ENDED_ON_REWARD, FAILED, GOING, SOLVED, Outcome

MAX_COUNT = 10**6  # of sizes, and of actions in an instance
_PLAIN = frozenset({int, str, bool, np.int64})


class World(Protocol):
    """A problem of your own: a source of instances, and the rules by which actions change them.

    An instance is one start of the problem, and an episode is one attempt at it. Write a class with
    these members. It need not inherit from this one.

    Attributes:
        largest_size: Instances have sizes from 1 to this. Smaller ones should be easier.
    """

    largest_size: int

    def draw(self, size: int, rng: random.Random) -> Any:
        """Return the first state of a random instance of this `size`.

        All chance must come from `rng`. If `act` needs chance too, put `rng` in the state.
        """

    def observe(self, state: Any) -> Any:
        """Return what a program sees of `state`. Several values go in a tuple, array or dict."""

    def act(self, state: Any, action: Any) -> tuple[Any, float, int]:
        """Return the state after `action`, the reward for it, and GOING, SOLVED or FAILED.

        The last may instead be a bool that says whether the episode is over. An episode that ends
        on a positive reward then counts as a success.
        """

    def limit(self, size: int) -> int:
        """Return the most actions that an episode of this `size` may take."""


class Episode(NamedTuple):
    reward: float  # in all, which is called the return
    solved: bool
    actions: int
    claimed: bool = False  # the world itself said SOLVED, and not just that the episode was over
    failed: bool = False
    abandoned: bool = False  # the policy gave no action before the episode was over

    @classmethod
    def ending(cls, reward: float, outcome: int, actions: int) -> "Episode":
        solved = outcome == SOLVED
        claimed = solved and outcome is not ENDED_ON_REWARD
        return cls(reward, solved, actions, claimed, outcome == FAILED)


RETURN, SUCCESS, STEPS, CLAIMED, FAILURE, ABANDONED = range(6)  # an Episode, as a row of numbers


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
        return state, reward, ENDED_ON_REWARD if reward > 0 else FAILED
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
        if action is None and not any(each is None for each in listed_actions(world)):
            return Episode(total, False, taken, abandoned=True)
        state, reward, outcome = act(world, state, action)
        total += reward
        if outcome != GOING:
            break
    return Episode.ending(total, outcome, taken + 1)


def listed_actions(world: World) -> Iterable[Any]:
    actions = getattr(world, "actions", ())
    if isinstance(actions, Mapping):
        return actions.values()
    return actions if isinstance(actions, Iterable) else ()


def sample(world: World, policy: Policy, size: int, count: int, seed: int) -> list[Episode]:
    if not is_count(count, 2**63):
        raise InputError(f"count must be a whole number from 1, not {count!r:.40}")
    if isinstance(policy, Program):
        policy = policy.policy_in(world)
    seeds = np.random.default_rng(seed).integers(2**63, size=count).tolist()
    with one_thread_at_a_time():
        return [play(world, policy, size, each) for each in seeds]


def average_return(episodes: Sequence[Episode]) -> float:
    """NaN if any was abandoned: where steps cost, giving up would pass for a good return."""
    if not episodes or any(episode.abandoned for episode in episodes):
        return math.nan
    return math.fsum(episode.reward for episode in episodes) / len(episodes)


def success_rate(world: World, policy: Policy, size: int, count: int = 500, seed: int = 0) -> float:
    """Measure how often a policy succeeds in a world.

    Args:
        world: The world.
        policy: A program, or any function from an observation to an action.
        size: The size of the instances.
        count: How many instances to play.
        seed: The seed from which they are drawn.

    Returns:
        The share of the instances that the policy solves, from 0 to 1.

    Raises:
        InputError: If the world gives a bad answer, or does not know what success is.
    """
    require_success(world)
    return sum(episode.solved for episode in sample(world, policy, size, count, seed)) / count


def mean_return(world: World, policy: Policy, size: int, count: int = 500, seed: int = 0) -> float:
    """Measure a policy's mean return, which is the sum of the rewards in an episode.

    Args:
        world: The world.
        policy: A program, or any function from an observation to an action.
        size: The size of the instances.
        count: How many instances to play.
        seed: The seed from which they are drawn.

    Returns:
        The mean return. It is NaN if the policy ever gives no action.

    Raises:
        InputError: If the world gives a bad answer.
    """
    return average_return(sample(world, policy, size, count, seed))


def require_success(world: World) -> None:
    if not knows_success(world):
        raise InputError(
            "what counts as success in this world is not known: give GymWorld a `success`, "
            "or go by mean_return and target_return"
        )


def random_policy(actions: Sequence[Any], seed: int = 0) -> Policy:
    """Make a policy that acts at random, as a baseline to beat.

    Args:
        actions: The actions that it chooses among, with equal chances.
        seed: The seed of its choices.

    Returns:
        A function that takes any observation and gives an action.
    """
    rng, choices = random.Random(seed), list(actions)
    return lambda observation: rng.choice(choices)
