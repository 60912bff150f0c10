"""The features and actions of a Gymnasium environment. The classic ones have their real names."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from evoblocks.core.errors import InputError
from evoblocks.worlds.features import (
    BOOLEAN,
    CATEGORY,
    INTEGER,
    MAX_FEATURES,
    NUMBER,
    Feature,
    Plain,
)
from evoblocks.worlds.gym_layers import changed_by_wrappers
from evoblocks.worlds.gymnasium import GymWorld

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


def gym_features(world: GymWorld) -> tuple[list[Feature], dict[str, Plain]]:
    """The features, of which those of text still lack their values; and the actions by name."""
    env: Any = world.env
    bare = env.unwrapped
    names, actions = (each.split() for each in _NAMES.get(world.classic, ("", "")))
    if not (features := list(_features(env.observation_space, ()))):
        raise InputError(
            f"an observation of {env.observation_space!s:.60} has no features that rules can test"
        )
    changed = changed_by_wrappers(env)
    if "observation" not in changed and env.observation_space == bare.observation_space:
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
    if not actions or "action" in changed or env.action_space != bare.action_space:
        actions = [f"action_{action}" for action in world.actions]
    return features, dict(zip(actions, world.actions, strict=True))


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
    else:  # text, or a space of another package's, such as MiniGrid's mission in words
        if not isinstance(space, spaces.Sequence | spaces.Graph | spaces.OneOf):
            yield Feature("_".join(map(str, path)) or "text", CATEGORY, path)
        return
    shape = space.shape or ()
    if np.prod(shape) > MAX_FEATURES:
        raise InputError(f"an observation of shape {shape} has over {MAX_FEATURES:,} features")
    for index in np.ndindex(shape):
        whole = (*path, *index)
        named = whole and isinstance(whole[0], str)
        yield Feature("_".join(map(str, whole if named else ("x", *whole))), kind, whole)
