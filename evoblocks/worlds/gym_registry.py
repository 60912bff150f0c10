"""Make a Gymnasium environment from its ID."""

import functools
import importlib
import os
import sys
import warnings
from typing import Any

import gymnasium

from evoblocks.core.errors import InputError, unknown
from evoblocks.worlds.gymnasium import USUAL_LIMIT, GymWorld


def registered(name: str, limit: int | None, options: dict[str, Any]) -> GymWorld:
    """`name` is an ID, or MODULE:ID for one that is registered by importing that module."""
    module, _, key = name.rpartition(":")
    if module:
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            importlib.import_module(module)
        except Exception as error:
            raise InputError(f"{name}: {type(error).__name__}: {error}") from error
    if key not in gymnasium.registry:
        hint = "" if module else ". If another package has it, write MODULE:ID"
        raise InputError(unknown("Gymnasium environment", key, gymnasium.registry) + hint)
    if "max_episode_steps" in options:
        raise InputError("give episode_limit, and not the option max_episode_steps")
    own_limit = gymnasium.registry[key].max_episode_steps
    make = functools.partial(_made, key, limit or own_limit or USUAL_LIMIT, options)
    env = make()
    try:
        world = GymWorld(env)
    except InputError:
        env.close()
        raise
    world.limit_is_ours = not (limit or own_limit)
    world.take_ownership(make)
    return world


def _made(key: str, limit: int, options: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(key, limit, **{"disable_env_checker": True} | options)
    except Exception as error:  # its constructor may raise anything for an option that it dislikes
        if not options and not isinstance(error, gymnasium.error.Error | ImportError):
            raise
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise InputError(f"{key}: {type(error).__name__}: {cause}") from error
