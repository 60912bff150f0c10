"""A Post rule as kernels hold it: the tokens of both sides, and a plan for matching the left."""

from collections.abc import Sequence

import numpy as np

from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record

MAX_LEFT = 64
MAX_RIGHT = 32
MAX_AGENT_RULES = 12

# Left tokens: the string variables x0..x15, the one-symbol variables y0..y7, then these.
FIRST_Y, VARIABLES = 16, 24
BREAK = 24  # ends each field
FIRST_LITERAL = 25

MAX_STEPS = MAX_LEFT  # a plan has at most one step for each token
STEP_PARTS = 8
LENGTH_TEST = {
    "forbidden": "i8",  # the field lengths that rule out a match: see matcher.look
    "longer": "i1",  # the end marks of two fields, and how much longer the first must be
    "shorter": "i1",
    "gap": "i1",
}
RULE = record(
    **LENGTH_TEST,
    steps="i2",
    left_size="i2",
    right_size="i2",
    right=("i2", MAX_RIGHT),  # the world's actions, by number
    plan=("i1", (MAX_STEPS, STEP_PARTS)),
    left=("i2", MAX_LEFT),
)


def tokens(rule: Record) -> tuple[tuple[int, ...], tuple[int, ...]]:
    left, right = rule["left"][: rule["left_size"]], rule["right"][: rule["right_size"]]
    return tuple(left.tolist()), tuple(right.tolist())


def split_fields(left: Sequence[int]) -> list[list[int]]:
    ends = [place for place, token in enumerate(left) if token == BREAK]
    return [list(left[start + 1 : end]) for start, end in zip([-1, *ends], ends, strict=False)]


def variable_name(token: int) -> str:
    return f"x{token}" if token < FIRST_Y else f"y{token - FIRST_Y}"


def blank_rules(count: int) -> Array:
    return np.zeros(count, RULE)


@inlined
def field_span(rule: Record, field: int) -> tuple[int, int]:
    """Where a field's pattern starts, and where its BREAK is."""
    start = 0
    for place in range(rule.left_size):
        if rule.left[place] == BREAK:
            if field == 0:
                return start, place
            field -= 1
            start = place + 1
    return start, start


@kernel
def copy_tokens(target: Record, source: Record) -> None:
    target.left_size = copy(target.left, 0, source.left, 0, source.left_size)
    target.right_size = copy(target.right, 0, source.right, 0, source.right_size)


@kernel
def fingerprint(rule: Record) -> int:
    """A hash of both sides."""
    mixed = 0
    for token in rule.left[: rule.left_size]:
        mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D + token + 1
    for token in rule.right[: rule.right_size]:
        mixed = (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D + token + 1
    return mixed
