"""Delete what does nothing from a Post program."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.post.patterns import tidy
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import FIRST_Y, MAX_LEFT, split_fields, tokens
from evoblocks.post.stacks import DONE, FIRST_DROP, HAND, TARGET


def tidied(rules: Array) -> Array:
    """The same behaviour in any world, with idle variables removed and the rest numbered."""
    rules = rules.copy()
    for rule in rules:
        tidy(rule, np.zeros(MAX_LEFT, np.int16))
    return make_rules([tokens(rule) for rule in rules])


def cleaned(rules: Array) -> Array:
    """The same behaviour on the four stacks, tidied and with idle actions removed."""
    sides = map(tokens, tidied(rules))
    return make_rules(
        [(left, _without_idle_actions(split_fields(left), right)) for left, right in sides]
    )


def _without_idle_actions(patterns: list[list[int]], actions: tuple[int, ...]) -> list[int]:
    # The fewest blocks that each field is sure to hold, and whether it is sure to hold none.
    least = [sum(token >= FIRST_Y for token in pattern) for pattern in patterns]
    empty = [not pattern for pattern in patterns]
    kept: list[int] = []
    empty_handed_grab = False
    for action in actions:
        if action == DONE:
            return [*kept, DONE]
        stack = TARGET + action % FIRST_DROP
        source, target = (stack, HAND) if action < FIRST_DROP else (HAND, stack)
        if empty[source] or (target == HAND and least[HAND]):
            continue
        undoes = empty_handed_grab and kept[-1] == action - FIRST_DROP
        kept = kept[:-1] if undoes else [*kept, action]
        empty_handed_grab = target == HAND and empty[HAND]
        least[target] += least[source] > 0
        least[source], empty[target] = max(least[source] - 1, 0), False
        empty[HAND] = source == HAND
    return kept
