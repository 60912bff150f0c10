"""The features and actions of a Gymnasium environment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from evoblocks.core.errors import InputError
from evoblocks.worlds.continuous import ContinuousActions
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
from evoblocks.worlds.gym_names import known_names
from evoblocks.worlds.gymnasium import GymWorld

_STANDS = ("red", "green", "yellow", "blue")


def gym_features(world: GymWorld) -> tuple[list[Feature], dict[str, Plain] | ContinuousActions]:
    """The features, of which those of text still lack their values; and the actions by name."""
    env: Any = world.env
    bare = env.unwrapped
    names, actions = known_names(world.classic, bare)
    if not (features := list(_features(env.observation_space, ()))):
        raise InputError(
            f"an observation of {env.observation_space!s:.60} has no features that rules can test"
        )
    changed = changed_by_wrappers(env)
    if "observation" not in changed and env.observation_space == bare.observation_space:
        if len(names) == len(features):
            features = [f._replace(name=name) for f, name in zip(features, names, strict=True)]
        elif world.classic == "TaxiEnv":
            features = [
                *_grid(5, 5, 20),
                Feature("passenger", CATEGORY, (), (4, 5), (*_STANDS, "aboard")),
                Feature("destination", CATEGORY, (), (1, 4), _STANDS),
            ]
        elif actions and not names:
            rows, columns = bare.desc.shape if hasattr(bare, "desc") else bare.shape
            features = _grid(rows, columns, 1)
    if "action" in changed or env.action_space != bare.action_space:
        actions = []
    if isinstance(box := world.actions, ContinuousActions):
        return features, box.renamed(actions) if len(actions) == len(box.names) else box
    if not actions:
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
