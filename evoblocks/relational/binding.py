"""Find the first binding of a rule's variables.

Variables stand for different blocks. X takes the first block that allows a match, then Y, then Z.
"""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, Record, inlined, kernel, lowest_bit, record
from evoblocks.genome.rulelist import IF, NOT
from evoblocks.relational.language import (
    FIRST_BINARY,
    FIRST_UNARY,
    FIRST_VARIABLE,
    MOVE,
    NO_ACTION,
    THE_TABLE,
)
from evoblocks.relational.scene import EVERY, Scene, put

X, Y, Z = range(3)
NO_VARIABLE = -1  # as the block moved, noAction; as the target, the table
# Demands are bit masks: bit 2i asks for membership of set or relation i, bit 2i + 1 for absence.
RULE = record(
    own=("i8", 3),  # on each variable
    joint=("i8", (3, 3)),  # [earlier, later]: on the later, given the earlier
    used=("i8", 3),
    impossible="?",
    block="i8",
    target="i8",
)


class Binder(NamedTuple):
    rules: Array
    domains: Array  # working memory: sets of blocks
    binding: Array
    work: Array  # one number: the sets narrowed so far


def new_binder(nodes: int, scene: Scene) -> Binder:
    domains = np.zeros((6, scene.sets.shape[1]), np.int64)
    return Binder(
        np.zeros(nodes // 3 + 1, RULE), domains, np.zeros(3, np.int64), np.zeros(1, np.int64)
    )


@kernel
def read_rules(codes: Array, rules: Array) -> int:
    count = 0
    for place in range(len(codes) - 1):
        code, rule = codes[place], rules[max(count - 1, 0)]
        first = codes[place + 1] - FIRST_VARIABLE
        negated = codes[place - 1] == NOT
        if code == IF:
            _clear(rules[count])
            count += 1
        elif code >= FIRST_BINARY:
            second = codes[place + 2] - FIRST_VARIABLE
            rule.impossible |= first == second and not negated
            relation = 2 * (code - FIRST_BINARY) + (first > second)
            rule.joint[min(first, second), max(first, second)] |= 1 << (2 * relation + negated)
        elif code >= FIRST_UNARY:
            rule.own[first] |= 1 << (2 * (code - FIRST_UNARY) + negated)
        elif code >= FIRST_VARIABLE:
            rule.used[code - FIRST_VARIABLE] = 1
        elif code == MOVE:
            rule.block, target = first, codes[place + 2]
            rule.target = NO_VARIABLE if target == THE_TABLE else target - FIRST_VARIABLE
        elif code == NO_ACTION:
            rule.block = NO_VARIABLE
    return count


@inlined
def _clear(rule: Record) -> None:
    rule.impossible = False
    for variable in range(3):
        rule.own[variable] = rule.used[variable] = 0
        for later in range(3):
            rule.joint[variable, later] = 0


@inlined
def bind(rule: Record, scene: Scene, binder: Binder, work_limit: int) -> bool:
    """Leave the first binding in `binder.binding`, if there is one within the work limit."""
    if rule.impossible:
        return False
    xs, ys, zs = binder.domains[X], binder.domains[Y], binder.domains[Z]
    ys_given_x, zs_given_x, zs_given_y = binder.domains[3], binder.domains[4], binder.domains[5]
    for variable in range(3):
        domain = binder.domains[variable]
        if not rule.used[variable]:
            continue
        if not _narrow(domain, scene.sets[EVERY], scene.sets, rule.own[variable], NO_VARIABLE):
            return False
    x = _next(xs, 0) if rule.used[X] else NO_VARIABLE
    while binder.work[0] < work_limit:
        binder.work[0] += 1
        if _follow(rule, X, x, Y, ys_given_x, ys, scene) and _follow(
            rule, X, x, Z, zs_given_x, zs, scene
        ):
            y = _next(ys_given_x, 0) if rule.used[Y] else NO_VARIABLE
            while True:
                if _follow(rule, Y, y, Z, zs_given_y, zs_given_x, scene):
                    binder.binding[X], binder.binding[Y] = x, y
                    binder.binding[Z] = _next(zs_given_y, 0) if rule.used[Z] else NO_VARIABLE
                    return True
                binder.work[0] += 1
                y = _next(ys_given_x, y + 1) if rule.used[Y] else NO_VARIABLE
                if y == NO_VARIABLE:
                    break
        x = _next(xs, x + 1) if rule.used[X] else NO_VARIABLE
        if x == NO_VARIABLE:
            break
    return False


@inlined
def _follow(
    rule: Record, earlier: int, block: int, later: int, out: Array, domain: Array, scene: Scene
) -> bool:
    """Narrow a later variable's domain, given an earlier one's block. False if none is left."""
    if not rule.used[later]:
        return True
    return _narrow(
        out, domain, scene.relations[:, max(block, 0)], rule.joint[earlier, later], block
    )


@inlined
def _narrow(out: Array, domain: Array, sets: Array, demands: int, without: int) -> bool:
    if len(out) == 1:  # up to 64 blocks, as in all training: no loop over words
        word = domain[0] & ~(1 << without if without >= 0 else 0)
        while demands:
            demand = lowest_bit(demands)
            word &= sets[demand >> 1, 0] ^ -(demand & 1)
            demands &= demands - 1
        out[0] = word
        return word != 0
    for index in range(len(out)):
        out[index] = domain[index]
    if without >= 0:
        put(out, without, False)
    while demands:
        demand = lowest_bit(demands)
        members, flip = sets[demand >> 1], -(demand & 1)
        for index in range(len(out)):
            out[index] &= members[index] ^ flip
        demands &= demands - 1
    left = 0
    for index in range(len(out)):
        left |= out[index]
    return left != 0


@inlined
def _next(members: Array, start: int) -> int:
    """The first member from `start` on, or NO_VARIABLE."""
    skipped = -1 << (start & 63)
    for index in range(start >> 6, len(members)):
        if members[index] & skipped:
            return 64 * index + lowest_bit(members[index] & skipped)
        skipped = -1
    return NO_VARIABLE
