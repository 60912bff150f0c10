"""Take a rule list apart, and put it together again."""

import itertools
from collections.abc import Iterable

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import CODE
from evoblocks.rules.operators import NULL


def rule_starts(codes: Array) -> Array:
    """Where each rule starts, and last where the closing null is."""
    return np.flatnonzero(codes <= NULL)


def split_rules(codes: Array) -> list[Array]:
    """Each rule as its If, its condition and its action."""
    return [codes[start:end] for start, end in itertools.pairwise(rule_starts(codes).tolist())]


def join_rules(rules: Iterable[Array | list[int]]) -> Array:
    return np.concatenate([*rules, [NULL]]).astype(CODE)
