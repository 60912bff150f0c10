"""Look at an environment and its wrappers: what they change, their faults, and copies."""

import contextlib
import inspect
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cloudpickle
import gymnasium
import numpy as np
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle

from evoblocks.core.errors import InputError

# These change no observation, action or reward.
_HARMLESS = {
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "HumanRendering",
}
_CHANGES: dict[Any, str] = {
    gymnasium.ObservationWrapper: "observation",
    gymnasium.ActionWrapper: "action",
    gymnasium.RewardWrapper: "reward",
}


def layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the environment itself."""
    while isinstance(env, gymnasium.Wrapper):
        yield env
        env = env.env
    yield env


def changed_by_wrappers(env: Any) -> set[str]:
    """Which of observation, action and reward may no longer mean what the environment says."""
    changed = set[str]()
    for layer in list(layers(env))[:-1]:
        kind: Any = type(layer)
        if kind.__name__ not in _HARMLESS or not kind.__module__.startswith("gymnasium."):
            alone = [what for base, what in _CHANGES.items() if kind.step is base.step]
            own_reset = kind.reset not in (
                gymnasium.Wrapper.reset,
                gymnasium.ObservationWrapper.reset,
            )
            changed.update(alone or _CHANGES.values(), ["observation"] * own_reset)
    return changed


def time_limit(env: Any) -> int | None:
    limits = [
        each._max_episode_steps for each in layers(env) if isinstance(each, wrappers.TimeLimit)
    ]
    return min(limits) if limits else env.spec and env.spec.max_episode_steps


def refuse_old_api(env: Any) -> None:
    """Raise InputError if the environment, or a wrapper of the user's, is written for old Gym."""
    for layer in reversed(list(layers(env))):
        fault, parameters = None, inspect.signature(layer.reset).parameters
        if "seed" not in parameters and all(p.kind != p.VAR_KEYWORD for p in parameters.values()):
            fault = "reset must take seed and options"
        elif not is_new_reset(layer.reset(seed=0)):
            fault = "reset must return (observation, info)"
        elif len(layer.step(_some_action(layer.action_space))) == 4:
            fault = "step must return (observation, reward, terminated, truncated, info)"
        if fault:
            raise InputError(f"{type(layer).__name__} uses the old Gym API: its {fault}")


def _some_action(space: Any) -> Any:
    if isinstance(space, spaces.Box):
        return np.zeros(space.shape, space.dtype).clip(space.low, space.high)
    return int(space.start) if isinstance(space, spaces.Discrete) else space.sample()


def is_new_reset(result: Any) -> bool:
    return isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)


def outside_of(space: Any, value: Any, path: str = "observation") -> str | None:
    """How `value` lies outside `space`, if it does. Another type of number does no harm."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        if not hasattr(value, "__len__") or len(value) != len(space.spaces):
            return f"{path} should have {len(space.spaces)} parts"
        if isinstance(space, spaces.Dict) and not (
            isinstance(value, Mapping) and value.keys() == space.spaces.keys()
        ):
            return f"{path} should be a dict with the keys {', '.join(map(str, space.spaces))}"
        faults = (outside_of(part, value[key], f"{path}[{key!r}]") for key, part in parts)
        return next(filter(None, faults), None)
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low, space.high
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        low, high = space.start, space.start + getattr(space, "nvec", getattr(space, "n", 0)) - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = 0, 1
    else:
        return None
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        return f"{path} is {value!r:.40}, and not numbers"
    if numbers.shape != space.shape:
        return f"{path} has the shape {numbers.shape}, and not {space.shape}"
    low, high = (np.broadcast_to(np.asarray(bound, float), numbers.shape) for bound in (low, high))
    outside = ((numbers < low) & ~np.isclose(numbers, low)) | (
        (numbers > high) & ~np.isclose(numbers, high)
    )
    for index in map(tuple, np.argwhere(outside)):
        where = path + "".join(f"[{each}]" for each in index)
        return f"{where} is {numbers[index]:g}, and not from {low[index]:g} to {high[index]:g}"
    return None


def is_rebuilt_when_pickled(env: Any) -> bool:
    return any(isinstance(layer, EzPickle) for layer in layers(env))


class _WholePickler(cloudpickle.Pickler):
    """EzPickle keeps only a constructor's arguments. This adds each attribute that will pickle."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, EzPickle):
            return super().reducer_override(value)
        attributes = {}
        for name, attribute in vars(value).items():
            with contextlib.suppress(Exception):  # such as Box2D's bodies, which a reset remakes
                cloudpickle.dumps(attribute)
                attributes[name] = attribute
        arguments = type(value), value._ezpickle_args, value._ezpickle_kwargs
        return _rebuilt, arguments, attributes, None, None, _set_attributes


def _rebuilt(kind: type, arguments: Sequence[Any], options: dict[str, Any]) -> Any:
    return kind(*arguments, **options)


def _set_attributes(env: Any, attributes: dict[str, Any]) -> None:
    vars(env).update(attributes)


def pickled_whole(env: Any) -> bytes:
    _WholePickler(file := io.BytesIO()).dump(env)
    return file.getvalue()
