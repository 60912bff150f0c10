"""The features and actions of a Gymnasium environment. The classic ones have their real names."""

import warnings
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from evoblocks.core.errors import InputError, unknown
from evoblocks.worlds.features import (
    BOOLEAN,
    CATEGORY,
    INTEGER,
    MAX_FEATURES,
    NUMBER,
    Feature,
    Schema,
)
from evoblocks.worlds.gymnasium import GymWorld

USUAL_LIMIT = 500  # of an episode, in an environment that has none
_STANDS = ("red", "green", "yellow", "blue")
_NAMES = {  # of the features, and of the actions
    "AcrobotEnv": (
        "cos_theta1 sin_theta1 cos_theta2 sin_theta2 velocity1 velocity2",
        "torque_negative no_torque torque_positive",
    ),
    "BlackjackEnv": ("player_sum dealer_card usable_ace", "stick hit"),
    "CartPoleEnv": ("position velocity angle angular_velocity", "left right"),
    "CliffWalkingEnv": ("", "up right down left"),
    "FrozenLakeEnv": ("", "left down right up"),
    "LunarLander": (
        "x y velocity_x velocity_y angle angular_velocity left_leg right_leg",
        "nothing left_engine main_engine right_engine",
    ),
    "MountainCarEnv": ("position velocity", "left coast right"),
    "TaxiEnv": ("", "south north east west pickup dropoff"),
}


def registered(name: str, limit: int | None = None) -> GymWorld:
    """Only what is registered already: `gymnasium.make` would import a module that an ID names."""
    if name not in gymnasium.registry:
        raise InputError(unknown("Gymnasium environment", name, gymnasium.registry))
    steps = limit or gymnasium.registry[name].max_episode_steps or USUAL_LIMIT
    try:
        with warnings.catch_warnings(action="ignore"):
            return GymWorld(gymnasium.make(name, steps, disable_env_checker=True))
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"{name}: {error}") from None


def gym_schema(world: GymWorld) -> Schema:
    env: Any = world.env
    bare = env.unwrapped
    names, actions = (each.split() for each in _NAMES.get(world.classic, ("", "")))
    features = list(_features(env.observation_space, ()))
    if _unwrapped(env, gymnasium.ObservationWrapper, "observation_space"):
        if names:
            features = [f._replace(name=name) for f, name in zip(features, names, strict=True)]
        elif world.classic == "TaxiEnv":
            features = [
                *_grid(5, 5, 20),
                Feature("passenger", CATEGORY, (), (4, 5), (*_STANDS, "aboard")),
                Feature("destination", CATEGORY, (), (1, 4), _STANDS),
            ]
        elif actions:
            rows, columns = bare.desc.shape if hasattr(bare, "desc") else bare.shape
            features = _grid(rows, columns, 1)
    if not (actions and _unwrapped(env, gymnasium.ActionWrapper, "action_space")):
        actions = [f"action_{action}" for action in world.actions]
    return Schema(features, dict(zip(actions, world.actions, strict=True)))


def _unwrapped(env: Any, wrapper: type, space: str) -> bool:
    """Whether this space still means what the bare environment says."""
    same = getattr(env, space) == getattr(env.unwrapped, space)
    while same and isinstance(env, gymnasium.Wrapper):
        same, env = not isinstance(env, wrapper), env.env
    return bool(same)


def _grid(rows: int, columns: int, stride: int) -> list[Feature]:
    return [
        Feature("row", INTEGER, (), (stride * int(columns), int(rows))),
        Feature("column", INTEGER, (), (stride, int(columns))),
    ]


def _features(space: Any, path: tuple[int | str, ...]) -> Iterator[Feature]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _features(part, (*path, key))
        return
    if isinstance(space, spaces.MultiBinary):
        kind = BOOLEAN
    elif isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete):
        kind = {"f": NUMBER, "b": BOOLEAN}.get(np.dtype(space.dtype).kind, INTEGER)
    else:
        raise InputError(f"an observation of {space!s:.60} has no features that rules can test")
    shape = space.shape or ()
    if np.prod(shape) > MAX_FEATURES:
        raise InputError(f"an observation of shape {shape} has over {MAX_FEATURES:,} features")
    for index in np.ndindex(shape):
        whole = (*path, *index)
        named = whole and isinstance(whole[0], str)
        yield Feature("_".join(map(str, whole if named else ("x", *whole))), kind, whole)
