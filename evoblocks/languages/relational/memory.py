"""Remember, for each rule, the blocks that as X allow no binding, until a move may change that.

Without this, each tick would try every block again, and a plan would take cubic time. Problems of
up to 64 blocks do without: there, trying again is quicker than keeping track.

A move changes only facts about the block moved, and whether its source and its target are clear.
So any new binding holds one of those three, and only the Xs that could share it are forgotten.
"""

from evoblocks.core.kernel import Array, Record, inlined, kernel
from evoblocks.languages.relational.binding import (
    HELD,
    NO_VARIABLE,
    Binder,
    X,
    Y,
    Z,
    demands_on,
    follow,
    narrow,
    next_member,
    satisfies,
)
from evoblocks.languages.relational.scene import (
    ABOVE,
    CLEAR,
    EVERY,
    IN_PLACE,
    ON,
    ON_TABLE,
    Scene,
    put,
)
from evoblocks.worlds.table import TABLE

PLACE_DEMANDS = demands_on(ON_TABLE, IN_PLACE)
CLEAR_DEMANDS = demands_on(CLEAR)
WORLD_DEMANDS = demands_on(ON, ON + 1, ABOVE, ABOVE + 1)
FORWARD_DEMANDS = demands_on(0, 2, 4, 6)


@inlined
def forget_all(binder: Binder, rules: int) -> None:
    for index in range(rules):
        for word in range(binder.hopeless.shape[1]):
            binder.hopeless[index, word] = 0


@kernel
def note_move(scene: Scene, binder: Binder, rules: int, block: int, source: int) -> None:
    """Call this after `block` has left `source`."""
    for index in range(rules):
        rule, hopeless = binder.rules[index], binder.hopeless[index]
        binder.meter[0].tests += binder.weight
        if next_member(hopeless, 0) == NO_VARIABLE:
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
                if matters and satisfies(scene.sets, touched, rule.own[variable]):
                    _forget_partners(rule, variable, touched, hopeless, scene, binder)


@kernel
def _forget_partners(
    rule: Record, variable: int, block: int, hopeless: Array, scene: Scene, binder: Binder
) -> None:
    """Forget every X that might have a binding in which `variable` is `block`, and maybe more."""
    if not rule.used[X]:
        hopeless[0] = 0
        return
    xs, others, scratch = binder.domains[0], binder.domains[1], binder.domains[2]
    if not follow(xs, hopeless, scene, _converse(rule.joint[X, variable]), block):
        return
    other = Y + Z - variable
    if rule.used[other] and not rule.joint[X, variable] & HELD:
        # X is tied to this variable only through the other, which helps if that has one value.
        demands = rule.joint[Y, Z] if variable == Y else _converse(rule.joint[Y, Z])
        narrow(scratch, scene.sets[EVERY], scene.sets, rule.own[other], NO_VARIABLE)
        if not follow(others, scratch, scene, demands, block):
            return
        first = next_member(others, 0)
        if next_member(others, first + 1) == NO_VARIABLE:
            follow(xs, xs, scene, _converse(rule.joint[X, other]), first)
    for word in range(len(hopeless)):
        hopeless[word] &= ~xs[word]


@inlined
def _converse(demands: int) -> int:
    """The same demands, on the earlier variable given the later."""
    return (demands & FORWARD_DEMANDS) << 2 | demands >> 2 & FORWARD_DEMANDS
