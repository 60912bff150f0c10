"""Check a user's world, and learn from a short random walk what its features are like."""

import numbers
import random
from collections.abc import Collection, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.search.checker import Behaviour, behaviour_of, check_world, random_walks
from evoblocks.worlds.actions import named_actions, random_actions
from evoblocks.worlds.continuous import continuous_actions
from evoblocks.worlds.features import (
    BOOLEAN,
    CATEGORY,
    INTEGER,
    KINDS,
    LARGEST_INTEGER,
    MAX_FEATURES,
    NUMBER,
    Feature,
    Schema,
    plain,
)

WALK_STEPS, KEPT_ROWS = 3000, 50
MOST_TEXTS = 100  # a text that takes more values than this tells a rule nothing
_KIND_OF_TYPE = {bool: BOOLEAN, int: INTEGER, float: NUMBER, str: CATEGORY}


class Survey(NamedTuple):
    schema: Schema
    lowest: Array  # of each feature's finite values
    highest: Array
    rows: Array  # the features of some of the observations
    behaviour: Behaviour
    addable: Array  # the features that a search may put in a sum
    means: Array  # of each feature's finite values
    spreads: Array  # their standard deviations
    usual_reward: float  # the median, of one step


def surveyed(
    world: Any,
    check: bool = True,
    feature_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> Survey:
    """The walk has a seed of its own, so every run in a world has the same schema."""
    features, box = None, continuous_actions(world)
    actions: Any = box or {name: plain(each) for name, each in named_actions(world).items()}
    if hasattr(world, "features"):
        _check_names(world.features)
    elif getattr(world, "observes_space", False):
        from evoblocks.worlds.spaces import gym_features

        features, actions = gym_features(world)
    else:
        raise InputError(f"the world {type(world).__name__} has no `features`: name them")
    if check:
        check_world(world, random_actions(world, random.Random(0)))
    rng = random.Random(0)
    walks = random_walks(world, random_actions(world, rng), rng, WALK_STEPS)
    seen = [turn.observation for walk in walks for turn in walk.turns]
    features = _features(world.features, seen) if features is None else _with_texts(features, seen)
    if feature_names:
        _check_count("feature", feature_names, [each.name for each in features])
        features = [f._replace(name=name) for f, name in zip(features, feature_names, strict=True)]
    if action_names:
        _check_count("action", action_names, actions.names if box else list(actions))
        actions = (
            box.renamed(action_names)
            if box
            else dict(zip(action_names, actions.values(), strict=True))
        )
    schema = Schema(features, actions, masked=getattr(world, "mask", None) is not None)
    rows = np.zeros((len(seen), schema.width))
    for observation, row in zip(seen, rows, strict=True):
        schema.read(observation, row)
    schema.refuse_gaps(rows)
    keys = {id(each): row.tobytes() for each, row in zip(seen, rows, strict=True)}
    finite = np.ma.masked_invalid(rows)
    lowest, highest = finite.min(axis=0).filled(0), finite.max(axis=0).filled(0)
    behaviour = behaviour_of(walks, lambda observation: keys[id(observation)])
    addable = [
        n for n, f in enumerate(features) if f.kind != CATEGORY and np.isfinite(rows[:, n]).all()
    ]
    return Survey(
        schema,
        lowest,
        highest,
        rows[:: len(rows) // KEPT_ROWS],
        behaviour,
        np.array(addable, int),
        finite.mean(axis=0).filled(0)[: len(features)],
        finite.std(axis=0).filled(0)[: len(features)],
        float(np.median([turn.reward for walk in walks for turn in walk.turns])),
    )


def _check_count(kind: str, given: Sequence[str], own: Sequence[str]) -> None:
    if len(given) != len(own):
        raise InputError(
            f"{kind}_names has {len(given)} names, but the world needs {len(own)}: "
            f"{', '.join(own):.120}"
        )


def _check_names(names: Any) -> None:
    if not isinstance(names, Sequence | Mapping) or isinstance(names, str):
        raise InputError("`features` must be a list of names")
    if len(names) > MAX_FEATURES:
        raise InputError(f"{len(names):,} features are over the limit of {MAX_FEATURES:,}")
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"a feature's name is text, not {name!r:.40}")


def _features(names: Any, seen: list[Any]) -> list[Feature]:
    first, features = seen[0], []
    listed = isinstance(first, tuple | list) or (isinstance(first, np.ndarray) and first.ndim)
    if not isinstance(first, Mapping) and len(names) != (count := len(first) if listed else 1):
        raise InputError(f"there are {len(names)} features, but an observation has {count} values")
    for place, name in enumerate(names):
        path = (name,) if isinstance(first, Mapping) else (place,) if listed else ()
        values = _values(feature := Feature(name, CATEGORY, path), seen)
        kind, categories = _declared(
            name, names[name] if isinstance(names, Mapping) else None, values
        )
        if kind not in (None, CATEGORY) and not all(map(_is_number, values)):
            raise InputError(f"the feature {name!r:.40} is declared {kind}, but it is not a number")
        kind = kind or _kind(values)
        known = dict.fromkeys(map(plain, categories or values)) if kind == CATEGORY else ()
        features.append(feature._replace(kind=kind, values=tuple(known)))
    return features


def _values(feature: Feature, seen: list[Any]) -> list[Any]:
    try:
        return [feature.of(observation) for observation in seen]
    except (LookupError, TypeError):
        raise InputError(f"an observation lacks the feature {feature.name!r:.40}") from None


def _declared(name: str, declared: Any, seen: list[Any]) -> tuple[str | None, list[Any]]:
    """The kind and the categories that a dict of features gives one of them."""
    if declared is None:
        return None, []
    if isinstance(declared, type) and declared in _KIND_OF_TYPE:
        return _KIND_OF_TYPE[declared], []
    if isinstance(declared, str):
        words = {kind.__name__: word for kind, word in _KIND_OF_TYPE.items()}
        if (kind := words.get(declared.lower(), declared.lower())) in KINDS:
            return kind, []
        if all(isinstance(each, str) and len(each) == 1 for each in seen):  # such as "NESW"
            return CATEGORY, list(declared)
    elif isinstance(declared, Set):  # its order differs from one process to the next
        return CATEGORY, sorted(declared, key=lambda each: repr(plain(each)))
    elif isinstance(declared, Collection):
        return (CATEGORY if len(declared) else None), list(declared)
    raise InputError(
        f"the feature {name!r:.40} is declared as {declared!r:.40}: give a list of its categories, "
        f"None, or one of {', '.join(KINDS)}"
    )


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | np.bool_)


def _kind(values: list[Any]) -> str:
    types = set(map(type, values))
    for kind, base in (BOOLEAN, bool), (INTEGER, numbers.Integral), (NUMBER, numbers.Real):
        if all(issubclass(each, base | np.bool_) for each in types):
            # Rules compare numbers as floats, which cannot tell such large integers apart.
            huge = kind == INTEGER and max(abs(int(each)) for each in values) >= LARGEST_INTEGER
            return CATEGORY if huge else kind
    return CATEGORY


def _with_texts(features: list[Feature], seen: list[Any]) -> list[Feature]:
    """Text in a Gymnasium observation is a category if it takes few values, or is left out."""
    kept = []
    for feature in features:
        if feature.kind == CATEGORY and not feature.values:
            values = _values(feature, seen)
            if not all(isinstance(each, str) for each in values) or len(set(values)) > MOST_TEXTS:
                continue
            feature = feature._replace(values=tuple(dict.fromkeys(map(plain, values))))
        kept.append(feature)
    return kept
