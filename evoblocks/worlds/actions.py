"""A world's actions: by name, and drawn at random."""

import enum
import random
from collections.abc import Mapping, Set
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.rules.program import Policy
from evoblocks.worlds.continuous import continuous_actions
from evoblocks.worlds.features import plain


def random_actions(world: Any, rng: random.Random) -> Policy:
    """The policy that ignores what it sees, and draws each action from `rng`."""
    if box := continuous_actions(world):
        return lambda observation: box.action(box.random_values(rng))
    choices = list(named_actions(world).values())
    return lambda observation: rng.choice(choices)


def named_actions(world: Any) -> dict[str, Any]:
    given = world.actions
    if isinstance(given, str | Set) or not hasattr(given, "__len__"):
        raise InputError(
            "`actions` must be a list, a dict from names to actions, or ContinuousActions"
        )
    pairs = given.items() if isinstance(given, Mapping) else ((_name(a), a) for a in given)
    named = {str(name): action for name, action in pairs}
    if not named or len(named) < len(given):
        raise InputError("`actions` must hold at least one action, and none twice")
    return named


def _name(action: Any) -> object:
    return action.name if isinstance(action, enum.Enum) else plain(action)
