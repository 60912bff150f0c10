"""Remember, for each rule, the blocks that as X allow no binding, until a move may change that.

Without this, each tick would try every block again, and a plan would take cubic time. Problems of
up to 64 blocks do without: there, trying again is quicker than keeping track.

A move changes only facts about the block moved, and whether its source and its target are clear.
So any new binding holds one of those three, and only the Xs that could share it are forgotten.
"""

from evoblocks.blocks.relational.rules import HELD, NO_VARIABLE, X, Y, Z
from evoblocks.blocks.relational.scene import (
    ABOVE,
    CLEAR,
    EVERY,
    IN_PLACE,
    ON,
    ON_TABLE,
    BlocksScene,
    has,
    narrow,
    put,
)
from evoblocks.blocks.table import TABLE
from evoblocks.core.kernel import Array, Record, inlined, kernel, lowest_bit


def demands_on(*sets: int) -> int:
    return sum(3 << 2 * index for index in sets)


PLACE_DEMANDS = demands_on(ON_TABLE, IN_PLACE)
CLEAR_DEMANDS = demands_on(CLEAR)
WORLD_DEMANDS = demands_on(ON, ON + 1, ABOVE, ABOVE + 1)
FORWARD_DEMANDS = demands_on(0, 2, 4, 6)


@inlined
def note_hopeless(hopeless: Array, end: int) -> None:
    """No block before `end` allows a binding."""
    for word in range(end >> 6):
        hopeless[word] = -1
    if end >> 6 < len(hopeless):
        hopeless[end >> 6] |= ~(-1 << (end & 63))


@kernel
def note_move(scene: BlocksScene, rules: Array, block: int, source: int) -> None:
    """Call this after `block` has left `source`."""
    for index in range(len(rules)):
        rule, hopeless = rules[index], scene.hopeless[index]
        if _next_member(hopeless, 0) == NO_VARIABLE:
            continue
        for touched in (block, source, scene.support[block]):
            if touched == TABLE:
                continue
            put(hopeless, touched, False)
            for variable in (Y, Z):
                if touched == block:
                    joint = rule.joint[X, variable] | rule.joint[Y, Z]
                    matters = rule.own[variable] & PLACE_DEMANDS | joint & WORLD_DEMANDS
                else:
                    matters = rule.own[variable] & CLEAR_DEMANDS
                if matters and _satisfies(scene.sets, touched, rule.own[variable]):
                    _forget_partners(rule, variable, touched, hopeless, scene)


@kernel
def _forget_partners(
    rule: Record, variable: int, block: int, hopeless: Array, scene: BlocksScene
) -> None:
    """Forget every X that might have a binding in which `variable` is `block`, and maybe more."""
    if not rule.used[X]:
        hopeless[0] = 0
        return
    xs, others, scratch = scene.domains[0], scene.domains[1], scene.domains[2]
    if not _follow(xs, hopeless, scene, _converse(rule.joint[X, variable]), block):
        return
    other = Y + Z - variable
    if rule.used[other] and not rule.joint[X, variable] & HELD:
        # X is tied to this variable only through the other, which helps if that has one value.
        demands = rule.joint[Y, Z] if variable == Y else _converse(rule.joint[Y, Z])
        narrow(scratch, scene.sets[EVERY], scene.sets, rule.own[other])
        if not _follow(others, scratch, scene, demands, block):
            return
        first = _next_member(others, 0)
        if _next_member(others, first + 1) == NO_VARIABLE:
            _follow(xs, xs, scene, _converse(rule.joint[X, other]), first)
    for word in range(len(hopeless)):
        hopeless[word] &= ~xs[word]


@inlined
def _converse(demands: int) -> int:
    """The same demands, on the earlier variable given the later."""
    return (demands & FORWARD_DEMANDS) << 2 | demands >> 2 & FORWARD_DEMANDS


@inlined
def _satisfies(sets: Array, block: int, demands: int) -> bool:
    while demands:
        demand, demands = lowest_bit(demands), demands & (demands - 1)
        if has(sets[demand >> 1], block) == demand & 1:
            return False
    return True


@inlined
def _follow(out: Array, domain: Array, scene: BlocksScene, demands: int, block: int) -> bool:
    """Those of a domain that stand so to the block. False if there are none."""
    narrow(out, domain, scene.relations[:, block], demands)
    put(out, block, False)
    return _next_member(out, 0) != NO_VARIABLE


@inlined
def _next_member(members: Array, start: int) -> int:
    """The first member from `start` on, or NO_VARIABLE."""
    skipped = -1 << (start & 63)
    for index in range(start >> 6, len(members)):
        if members[index] & skipped:
            return 64 * index + lowest_bit(members[index] & skipped)
        skipped = -1
    return NO_VARIABLE
