"""Try a world out before a run: say what is wrong with it, and find what a step can cost."""

import copy
import itertools
import random
import time
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.search.outcome import GOING
from evoblocks.search.world import Policy, World, act, draw, is_count, memory_key, observe

CHECK_SECONDS = 0.5  # after these, the check of a slow world takes no new step
CHECKED_TURNS = 20
PROBED_TURNS, PROBED_PAIRS = 300, 12
Turn = tuple[Any, Any, float]  # an observation, the action taken on it, and the reward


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
    if not is_count(getattr(world, "largest_size", None)):
        raise InputError(f"{name} needs largest_size, a whole number from 1 to 1,000,000")
    sizes = sorted({1, world.largest_size})
    for size in sizes:
        if not is_count(world.limit(size)):
            raise InputError(f"{name}.limit({size}) must be a whole number from 1 to 1,000,000")
    end = time.monotonic() + CHECK_SECONDS
    for seed, size in itertools.product(range(4), sizes):
        first = []
        for turn in _turns(world, policy, size, seed):
            first.append(turn)
            if (late := time.monotonic() > end) or len(first) == CHECKED_TURNS:
                break
        if not _plays_alike(world, first, size, seed):
            raise InputError(
                f"{name} played the same instance in two ways: take all chance from the rng "
                "that draw is given, and keep nothing from one instance to the next"
            )
        if late:
            return


def worst_reward(world: World, policy: Policy) -> float:
    """The lowest reward that one action of `policy` earns in a short trial, and at most 0."""
    instances = (_turns(world, policy, world.largest_size, seed) for seed in itertools.count())
    turns = itertools.islice(itertools.chain.from_iterable(instances), PROBED_TURNS)
    return min(0.0, *(reward for _, _, reward in turns))


class Walk(NamedTuple):
    observations: list[Any]  # each once; none if they are not of a kind that can be remembered
    deterministic: bool  # they can, and no action was seen to have two results


def walked(world: World, policy: Policy) -> Walk:
    met: dict[Hashable, Any] = {}
    results: dict[object, set[object]] = {}
    steps, rng = 0, random.Random(0)
    while steps < 2 * PROBED_TURNS:
        turns = _turns(world, policy, rng.randint(1, world.largest_size), rng.getrandbits(62))
        first = list(itertools.islice(turns, PROBED_TURNS))
        keys = [memory_key(observation) for observation, _, _ in first]
        if None in keys:
            return Walk([], False)
        for place, (observation, action, reward) in enumerate(first):
            met[keys[place]] = observation
            results.setdefault((keys[place], repr(action)), set()).add(reward)
            if place + 1 < len(first):
                results.setdefault((keys[place], repr(action), 1), set()).add(keys[place + 1])
        steps += len(first)
    return Walk(list(met.values()), all(len(each) == 1 for each in results.values()))


def has_one_instance(world: World, policy: Policy) -> bool:
    """Whether the seed made no difference to anything in a trial of whole instances."""
    for seed in range(0, 2 * PROBED_PAIRS, 2):
        first = itertools.islice(_turns(world, policy, world.largest_size, seed), PROBED_TURNS)
        if not _plays_alike(world, list(first), world.largest_size, seed + 1):
            return False
    return True


def _plays_alike(world: World, turns: list[Turn], size: int, seed: int) -> bool:
    """Whether the actions of these turns, taken in this instance, bring the same turns."""
    actions = (action for _, action, _ in turns)
    again = _turns(world, lambda observation: next(actions), size, seed)
    return _equal(turns, list(itertools.islice(again, len(turns))))


def _turns(world: World, policy: Policy, size: int, seed: int) -> Iterator[Turn]:
    """There is at least one."""
    state, limit = draw(world, size, seed)
    for _ in range(limit):
        observation = observe(world, state)
        seen, action = copy.deepcopy(observation), policy(observation)
        if action is None:
            yield seen, None, 0.0
            return
        state, reward, outcome = act(world, state, action)
        yield seen, action, reward
        if outcome != GOING:
            return


def _equal(first: Any, second: Any) -> bool:
    """`==`, for values that may hold arrays."""
    if first is second:
        return True
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(_equal(first[k], second[k]) for k in first)
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(_equal, first, second))
    if hasattr(first, "__dict__") and type(first).__eq__ is object.__eq__:
        return type(first) is type(second) and _equal(vars(first), vars(second))
    if type(first).__eq__ is object.__eq__:  # it cannot tell a copy from a stranger
        return type(first) is type(second)
    return bool(np.array_equal(first, second))
