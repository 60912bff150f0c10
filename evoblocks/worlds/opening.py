"""From what a user gives, to a world: a Gymnasium ID, a file, an environment or a world."""

import functools
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.loading import world_in_file
from evoblocks.search.checker import check_members


def registered_world(name: str, limit: int | None, options: dict[str, Any] | None) -> Any:
    try:
        from evoblocks.worlds.gym_registry import registered
    except ImportError:
        raise InputError("this needs Gymnasium: install evoblocks[gym]") from None
    return registered(name, limit, options or {})


def opened_world(where: str, limit: int | None) -> Any:
    """The world FILE.py:NAME. We ran the code that made its environment, so we close that."""
    world = as_world(world_in_file(where), limit)
    if hasattr(world, "take_ownership"):
        world.take_ownership(functools.partial(_environment_in, where))
    return world


def _environment_in(where: str) -> Any:
    found = world_in_file(where)
    return found.env if hasattr(found, "act") else found


def as_world(world: Any, limit: int | None = None) -> Any:
    """`world` if it keeps the protocol. An environment is wrapped, with `limit` steps at most."""
    if hasattr(world, "action_space") and not hasattr(world, "act") and not isinstance(world, type):
        from evoblocks.worlds.gymnasium import GymWorld

        return GymWorld.with_usual_limit(world, limit)
    if limit and hasattr(world, "with_limit"):
        return world.with_limit(limit)
    check_members(world)
    if limit:
        raise InputError("episode_limit would do nothing here: this world has a limit of its own")
    if not hasattr(world, "actions"):
        raise InputError(f"the world {type(world).__name__} has no `actions`: list them")
    return world


def close_world(world: Any) -> None:
    """Close its environment, if we made that. The world opens another if it is used again."""
    if hasattr(world, "take_ownership"):
        world.close()
