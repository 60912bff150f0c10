"""Find a user's world, and learn from a short random walk what its features are like."""

import copy
import enum
import numbers
import random
import runpy
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.kernel import Array
from evoblocks.search import world as protocol
from evoblocks.search.outcome import GOING
from evoblocks.worlds.features import BOOLEAN, CATEGORY, INTEGER, NUMBER, Feature, Schema, plain

WALK_STEPS, LONGEST_WALK, KEPT_ROWS = 3000, 150, 50


class Survey(NamedTuple):
    schema: Schema
    spread: Array  # of each feature's values
    rows: Array  # the features of some of the observations
    deterministic: bool  # no action was seen to have two results
    loops: bool  # nor within one episode, though its observations did repeat


class Move(NamedTuple):
    episode: int
    place: int  # among the observations of the walk
    action: int
    reward: float
    going: bool


def registered_world(name: str, limit: int | None) -> Any:
    try:
        from evoblocks.worlds.spaces import registered
    except ImportError:
        raise InputError("this needs Gymnasium: install evoblocks[gym]") from None
    return registered(name, limit)


def world_in_file(where: str) -> Any:
    """Run FILE.py, and give its NAME: a world, or a class or function that makes one."""
    file, _, name = where.rpartition(":")
    if not file or not name:
        raise InputError(f"a world is given as FILE.py:NAME, not {where!r:.60}")
    if not Path(file).is_file():
        raise InputError(f"there is no file {file}")
    if (folder := str(Path(file).resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        names = runpy.run_path(file, run_name="_users_world")
        if name not in names:
            raise InputError(f"{file}: {unknown('name', name, names)}")
        found = names[name]
        is_maker = isinstance(found, type) or (callable(found) and not hasattr(found, "act"))
        return found() if is_maker else found
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{where}: {type(error).__name__}: {error}") from error


def as_world(world: Any) -> Any:
    """`world` if it keeps the protocol. A Gymnasium environment is wrapped."""
    if hasattr(world, "action_space") and not hasattr(world, "act"):
        from evoblocks.worlds.gymnasium import GymWorld

        return GymWorld(world)
    if isinstance(world, type):
        raise InputError(f"{world.__name__} is a class: pass {world.__name__}()")
    for name in ("draw", "observe", "act", "limit", "largest_size", "actions"):
        if not hasattr(world, name):
            raise InputError(f"the world {type(world).__name__} has no `{name}`")
    if not protocol.is_count(world.largest_size):
        raise InputError(f"largest_size must be from 1 to {protocol.MAX_COUNT:,}")
    return world


def surveyed(world: Any) -> Survey:
    """The walk has a seed of its own, so every run in a world has the same schema."""
    actions = named_actions(world)
    seen, moves = _walk(world, list(actions.values()))
    if hasattr(world, "features"):
        features = _features(world.features, seen)
        schema = Schema(features, {name: plain(each) for name, each in actions.items()})
    elif getattr(world, "observes_space", False):
        from evoblocks.worlds.spaces import gym_schema

        schema = gym_schema(world)
    else:
        raise InputError(f"the world {type(world).__name__} has no `features`: name them")
    rows = np.zeros((len(seen), len(schema.features)))
    for observation, row in zip(seen, rows, strict=True):
        schema.read(observation, row)
    if not np.isfinite(rows).all():
        raise InputError("a feature is infinite or missing in some observation")
    deterministic, steady = (_has_one_result(rows, moves, within) for within in (False, True))
    repeats = len({(move.episode, rows[move.place].tobytes()) for move in moves}) < len(moves)
    some = rows[:: len(rows) // KEPT_ROWS]
    return Survey(schema, np.ptp(rows, axis=0), some, deterministic, steady and repeats)


def _has_one_result(rows: Array, moves: list[Move], within_episodes: bool) -> bool:
    results: dict[object, object] = {}
    for episode, place, action, reward, going in moves:
        cause = within_episodes and episode, rows[place].tobytes(), action
        result = reward, going and rows[place + 1].tobytes()
        if results.setdefault(cause, result) != result:
            return False
    return True


def named_actions(world: Any) -> dict[str, Any]:
    given = world.actions
    if isinstance(given, str) or not hasattr(given, "__len__") or isinstance(given, set):
        raise InputError("`actions` must be a list, or a dict from names to actions")
    pairs = given.items() if isinstance(given, Mapping) else ((_name(a), a) for a in given)
    named = {str(name): action for name, action in pairs}
    if not named or len(named) < len(given):
        raise InputError("`actions` must hold at least one action, and none twice")
    return named


def _name(action: Any) -> object:
    return action.name if isinstance(action, enum.Enum) else plain(action)


def _walk(world: Any, actions: list[Any]) -> tuple[list[Any], list[Move]]:
    rng, seen, moves = random.Random(0), list[Any](), []
    while (first := len(seen)) < WALK_STEPS:
        size = rng.choice([world.largest_size, rng.randint(1, world.largest_size)])
        state, limit = protocol.draw(world, size, rng.getrandbits(62))
        seen.append(copy.deepcopy(protocol.observe(world, state)))
        for taken in range(1, min(limit, LONGEST_WALK) + 1):
            action = rng.randrange(len(actions))
            state, reward, outcome = protocol.act(world, state, actions[action])
            if taken < limit:
                moves.append(Move(first, len(seen) - 1, action, reward, outcome == GOING))
            if outcome != GOING:
                break
            seen.append(copy.deepcopy(protocol.observe(world, state)))
    return seen, moves


def _features(names: Any, seen: list[Any]) -> list[Feature]:
    if not isinstance(names, Sequence | Mapping) or isinstance(names, str):
        raise InputError("`features` must be a list of names")
    first, features = seen[0], []
    listed = isinstance(first, tuple | list) or (isinstance(first, np.ndarray) and first.ndim)
    if not isinstance(first, Mapping) and len(names) != (count := len(first) if listed else 1):
        raise InputError(f"there are {len(names)} features, but an observation has {count} values")
    for place, name in enumerate(names):
        if not isinstance(name, str):
            raise InputError(f"a feature's name is text, not {name!r:.40}")
        path = (name,) if isinstance(first, Mapping) else (place,) if listed else ()
        feature = Feature(name, CATEGORY, path)
        try:
            values = [feature.of(observation) for observation in seen]
        except (LookupError, TypeError):
            raise InputError(f"an observation lacks the feature {name!r:.40}") from None
        declared = names[name] if isinstance(names, Mapping) else None
        kind = CATEGORY if declared else _kind(values)
        known = dict.fromkeys(map(plain, declared or values)) if kind == CATEGORY else ()
        features.append(feature._replace(kind=kind, values=tuple(known)))
    return features


def _kind(values: list[Any]) -> str:
    types = set(map(type, values))
    for kind, base in (BOOLEAN, bool), (INTEGER, numbers.Integral), (NUMBER, numbers.Real):
        if all(issubclass(each, base | np.bool_) for each in types):
            return kind
    return CATEGORY
