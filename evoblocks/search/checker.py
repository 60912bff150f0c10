"""Try a world out before any search: name what is wrong with it, and see how it behaves."""

import copy
import itertools
import random
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.rules.program import Policy
from evoblocks.search.outcome import GOING
from evoblocks.search.world import World, act, draw, is_count, listed_actions, observe

CHECK_SECONDS = 0.5  # after these, the check of a slow world takes no new step
CHECKED_EPISODES, CHECKED_TURNS = 8, 100
LONGEST_WALK = 150  # turns of one episode


class Turn(NamedTuple):
    observation: Any
    action: Any
    reward: float
    outcome: int


class Walk(NamedTuple):
    """The first turns of one episode."""

    size: int
    seed: int
    turns: list[Turn]


def check_members(world: Any) -> None:
    """Raise InputError unless `world` has the members of a World."""
    name = type(world).__name__
    if isinstance(world, type):
        raise InputError(f"{world.__name__} is a class: pass an instance, {world.__name__}()")
    for method in ("draw(size, rng)", "observe(state)", "act(state, action)", "limit(size)"):
        if not callable(getattr(world, method.partition("(")[0], None)):
            raise InputError(f"{name} needs a method {method}")
    if not is_count(getattr(world, "largest_size", None)):
        raise InputError(f"{name} needs largest_size, a whole number from 1 to 1,000,000")
    for size in {1, world.largest_size}:
        if not is_count(world.limit(size)):
            raise InputError(f"{name}.limit({size}) must be a whole number from 1 to 1,000,000")


def check_world(world: Any, policy: Policy) -> None:
    """Play a few episodes twice over, and raise InputError at the first fault in the world.

    A world may have a method `check_walks(walks, repeats)`, to name a more exact cause. An
    exception from the world's own code is not caught, so it keeps its traceback.
    """
    check_members(world)
    end, walks = time.monotonic() + CHECK_SECONDS, []
    for seed, size in zip(range(CHECKED_EPISODES), itertools.cycle((world.largest_size, 1))):
        walks.append(Walk(size, seed, []))
        for turn in itertools.islice(_turns(world, policy, size, seed), CHECKED_TURNS):
            walks[-1].turns.append(turn)
            if late := time.monotonic() > end:
                break
        if late:
            break
    # They are played again only now, so that anything kept from one to the next has built up.
    repeats = all(plays_alike(world, walked) for walked in walks)
    if own_check := getattr(world, "check_walks", None):
        own_check(walks, repeats)
    if not repeats:
        raise InputError(
            f"{type(world).__name__} is not repeatable, as it played the same instance in two "
            "ways: take all chance from the rng that draw is given (put it in the state for act), "
            "and keep nothing from one instance to the next"
        )


def plays_alike(world: World, walked: Walk) -> bool:
    """Whether the walk's actions, taken again in its instance, bring the same turns."""
    actions = (turn.action for turn in walked.turns)
    again = _turns(world, lambda observation: next(actions), walked.size, walked.seed)
    return _equal(walked.turns, list(itertools.islice(again, len(walked.turns))))


def random_walks(world: World, policy: Policy, rng: random.Random, steps: int) -> list[Walk]:
    """Episodes of random sizes, until they hold about so many steps.

    The observation after the last turn of an episode that was cut off is kept as a turn with no
    action.
    """
    walks, taken = [], 0
    while taken < steps:
        size = rng.choice([world.largest_size, rng.randint(1, world.largest_size)])
        seed = rng.getrandbits(62)
        walks.append(Walk(size, seed, list(_turns(world, policy, size, seed, LONGEST_WALK))))
        taken += len(walks[-1].turns)
    return walks


class Behaviour(NamedTuple):
    """What a walk showed of a world."""

    deterministic: bool = False  # no action had two results after the same observation
    loops: bool = False  # nor within one episode, though its observations did repeat
    worst_reward: float = 0.0  # of one action, and at most 0
    pays: bool = False  # two rewards differed


def behaviour_of(walks: Sequence[Walk], key: Callable[[Any], Hashable]) -> Behaviour:
    """`key` tells observations apart, or gives None for one that it cannot remember."""
    moves, remembered, longest = [], True, max(len(each.turns) for each in walks)
    for number, (_, _, turns) in enumerate(walks):
        keys = [key(turn.observation) for turn in turns]
        remembered &= None not in keys
        # The world may end an episode at its limit, which no observation foretells.
        at_limit = len(turns) == longest > 2
        for place, (_, action, reward, outcome) in enumerate(turns[: len(turns) - at_limit]):
            if outcome != GOING or place + 1 < len(turns):
                result = reward, outcome == GOING and keys[place + 1]
                moves.append((number, (keys[place], repr(action)), result))
    causes = {cause for _, cause, _ in moves}
    deterministic = len({move[1:] for move in moves}) == len(causes)
    steady = len(set(moves)) == len({move[:2] for move in moves})
    repeats = len({(number, cause[0]) for number, cause, _ in moves}) < len(moves)
    rewards = {result[0] for _, _, result in moves}
    return Behaviour(
        remembered and deterministic,
        remembered and steady and repeats,
        min([0.0, *rewards]),
        len(rewards) > 1,
    )


def _turns(
    world: World, policy: Policy, size: int, seed: int, most: int | None = None
) -> Iterator[Turn]:
    """There is at least one."""
    state, limit = draw(world, size, seed)
    for _ in range(min(limit, most or limit)):
        observation = observe(world, state)
        seen, action = copy.deepcopy(observation), policy(observation)
        if action is None and not any(each is None for each in listed_actions(world)):
            yield Turn(seen, None, 0.0, GOING)
            return
        state, reward, outcome = act(world, state, action)
        yield Turn(seen, action, reward, outcome)
        if outcome != GOING:
            return
    if most:
        yield Turn(copy.deepcopy(observe(world, state)), None, 0.0, GOING)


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
