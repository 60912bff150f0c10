"""Bind a rule among 64 blocks or fewer, as in all training, where a set of them is one word.

It finds what the binder for PDDL would find, several times as fast, as it keeps each variable's
candidates in a register.
"""

import numpy as np

from evoblocks.blocks.relational.rules import X, Y, Z
from evoblocks.blocks.relational.scene import EVERY, BlocksScene
from evoblocks.core.kernel import Array, Record, inlined, lowest_bit


@inlined
def bind_small(rule: Record, scene: BlocksScene, binding: Array) -> tuple[bool, int]:
    """Whether there is a binding, of which the first is left in `binding`; and the blocks tried."""
    sets, relations, tries = scene.sets, scene.relations, 0
    # A variable that is not used has one candidate, and does not keep the others from any block.
    xs = _own(sets, rule.own[X]) if rule.used[X] else 1
    ys = _own(sets, rule.own[Y]) if xs and rule.used[Y] else 1
    zs = _own(sets, rule.own[Z]) if xs and ys and rule.used[Z] else 1
    while xs and ys and zs:
        x, xs, tries = lowest_bit(xs), xs & (xs - 1), tries + 1
        ys_left = _related(ys, relations, x, rule.joint[X, Y], rule.used[X] & rule.used[Y])
        if not ys_left:
            continue
        zs_left = _related(zs, relations, x, rule.joint[X, Z], rule.used[X] & rule.used[Z])
        while ys_left and zs_left:
            y, ys_left, tries = lowest_bit(ys_left), ys_left & (ys_left - 1), tries + 1
            fitting = _related(zs_left, relations, y, rule.joint[Y, Z], rule.used[Y] & rule.used[Z])
            if fitting:
                binding[X], binding[Y], binding[Z] = x, y, lowest_bit(fitting)
                return True, tries
    return False, tries


@inlined
def _own(sets: Array, demands: int) -> int:
    blocks = sets[EVERY, 0]
    while demands:
        demand, demands = lowest_bit(demands), demands & (demands - 1)
        blocks &= sets[np.uint64(demand >> 1), 0] ^ -(demand & 1)
    return blocks


@inlined
def _related(blocks: int, relations: Array, given: int, demands: int, differ: int) -> int:
    """Those of these blocks that stand so to the `given` one, and `differ` from it if that is 1."""
    blocks &= ~(differ << given)
    while demands:
        demand, demands = lowest_bit(demands), demands & (demands - 1)
        blocks &= relations[np.uint64(demand >> 1), np.uint64(given), 0] ^ -(demand & 1)
    return blocks
