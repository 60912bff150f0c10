"""Find the first binding of a rule's variables.

Variables stand for different blocks. X takes the first block that allows a match, then Y, then Z.

For example, take `Clear(X) and GoalOn(X, Y) and InPlace(Y)`, with blocks 1 and 2 clear, block 0
in place, and a goal of 2 on 0 and 1 on 2. Sets are written with block 0 last:

    own demands    X may be 110, and Y may be 001
    X = 1          GoalOn(1, .) is 100, which leaves Y nothing
    X = 2          GoalOn(2, .) is 001, which leaves Y = 0: the binding
"""

import functools
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, Record, inlined, kernel, lowest_bit, record
from evoblocks.languages.genome.grammar import CODE
from evoblocks.languages.genome.rule_parts import join_rules, split_rules
from evoblocks.languages.genome.rulelist import IF, NOT
from evoblocks.languages.relational.language import (
    FIRST_BINARY,
    FIRST_UNARY,
    FIRST_VARIABLE,
    MOVE,
    NO_ACTION,
    THE_TABLE,
)
from evoblocks.languages.relational.scene import (
    ABOVE,
    EVERY,
    GOAL_ON,
    ON,
    Scene,
    has,
    look_above,
    put,
)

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
HELD = 0x5555  # the demands for membership
# Work is counted in tries, each of one block for X or Y, and in the far cheaper tests of a rule.
METER = record(tries="i8", tests="i8", most_tries="i8", pause_at="i8")
UNBOUND, BOUND, INTERRUPTED = range(3)


def demands_on(*sets: int) -> int:
    return sum(3 << 2 * index for index in sets)


ABOVE_DEMANDS = demands_on(ABOVE + 1)
ONE_PARTNER = demands_on(ON, ON + 1, GOAL_ON, GOAL_ON + 1) & HELD


class Binder(NamedTuple):
    rules: Array
    domains: Array  # working memory: sets of blocks
    binding: Array
    hopeless: Array  # [rule, word]: see memory.py. A rule with no X counts as having block 0
    meter: Array
    weight: int  # of a try or a test that passes over whole sets


def new_binder(nodes: int, scene: Scene) -> Binder:
    rules, words = np.zeros(nodes // 3 + 1, RULE), scene.sets.shape[1]
    domains, hopeless = (np.zeros((count, words), np.int64) for count in (6, len(rules)))
    binding, meter = np.zeros(3, np.int64), np.zeros(1, METER)
    return Binder(rules, domains, binding, hopeless, meter, 1 + words // 32)


def live_rules(codes: Array) -> tuple[Array, Array]:
    """The rules that neither repeat a condition nor deny their own, and their numbers."""
    return _live_rules(codes.astype(CODE).tobytes())


@functools.lru_cache(maxsize=2)
def _live_rules(program: bytes) -> tuple[Array, Array]:
    codes = np.frombuffer(program, CODE).copy()
    rules = np.zeros(len(codes) // 3 + 1, RULE)
    rules = rules[: read_rules(codes, rules)]
    demands = np.hstack([rules["own"], rules["joint"].reshape(-1, 9)])
    possible = np.flatnonzero(~rules["impossible"] & ~(demands & demands >> 1 & HELD).any(axis=1))
    conditions = np.hstack([demands, rules["used"]])[possible]
    numbers = possible[np.sort(np.unique(conditions, axis=0, return_index=True)[1])]
    parts = split_rules(codes)
    return join_rules(parts[number] for number in numbers), numbers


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
def bind(index: int, scene: Scene, binder: Binder) -> int:
    """Leave a rule's first binding in `binder.binding`, if there is one within the work limit.

    Past 64 blocks the search may be INTERRUPTED. The next call then goes on where it stopped.
    """
    rule, meter, hopeless = binder.rules[index], binder.meter[0], binder.hopeless[index]
    meter.tests += binder.weight
    if rule.impossible:
        return UNBOUND
    xs, ys, zs = binder.domains[X], binder.domains[Y], binder.domains[Z]
    ys_given_x, zs_given_x = binder.domains[3], binder.domains[4]
    for variable in range(3):
        domain = binder.domains[variable]
        if not rule.used[variable]:
            continue
        if not narrow(domain, scene.sets[EVERY], scene.sets, rule.own[variable], NO_VARIABLE):
            return UNBOUND
    remembers = len(hopeless) > 1
    if remembers:
        for word in range(len(xs)):
            xs[word] &= ~hopeless[word]
    x = next_member(xs, 0) if rule.used[X] else NO_VARIABLE
    if remembers and (x == NO_VARIABLE if rule.used[X] else has(hopeless, 0)):
        return UNBOUND
    while meter.tries < meter.most_tries:
        meter.tries += binder.weight
        if (not rule.used[Y] or follow(ys_given_x, ys, scene, rule.joint[X, Y], x)) and (
            not rule.used[Z] or follow(zs_given_x, zs, scene, rule.joint[X, Z], x)
        ):
            y = next_member(ys_given_x, 0) if rule.used[Y] else NO_VARIABLE
            while True:
                z = _first_z(rule, y, zs_given_x, scene, binder) if rule.used[Z] else NO_VARIABLE
                if z != NO_VARIABLE or not rule.used[Z]:
                    binder.binding[X], binder.binding[Y], binder.binding[Z] = x, y, z
                    return BOUND
                meter.tries += 1 if rule.joint[Y, Z] & ONE_PARTNER else binder.weight
                y = next_member(ys_given_x, y + 1) if rule.used[Y] else NO_VARIABLE
                if y == NO_VARIABLE:
                    break
        if remembers:
            put(hopeless, max(x, 0), True)
            if meter.tries + meter.tests >= meter.pause_at:
                return INTERRUPTED
        x = next_member(xs, x + 1) if rule.used[X] else NO_VARIABLE
        if x == NO_VARIABLE:
            break
    return UNBOUND


@inlined
def _first_z(rule: Record, y: int, zs: Array, scene: Scene, binder: Binder) -> int:
    demands, out = rule.joint[Y, Z], binder.domains[5]
    if len(zs) > 1 and demands & ONE_PARTNER:
        return _only_partner(scene, y, demands, zs)
    return next_member(out, 0) if follow(out, zs, scene, demands, y) else NO_VARIABLE


@kernel
def _only_partner(scene: Scene, block: int, demands: int, domain: Array) -> int:
    """One block at most is on or under another, so there is no need to pass over whole sets."""
    relation = lowest_bit(demands & ONE_PARTNER) >> 1
    if relation < GOAL_ON:
        partner = scene.support[block] if relation == ON else scene.cover[block]
    else:
        partner = scene.goal[block] if relation == GOAL_ON else scene.goal_cover[block]
    if partner < 0 or not has(domain, partner):
        return NO_VARIABLE
    while demands:
        demand = lowest_bit(demands)
        row, member = (partner, block) if demand & 2 else (block, partner)
        if has(scene.relations[demand >> 2 << 1, row], member) == demand & 1:
            return NO_VARIABLE
        demands &= demands - 1
    return partner


@inlined
def satisfies(sets: Array, block: int, demands: int) -> bool:
    while demands:
        demand = lowest_bit(demands)
        if has(sets[demand >> 1], block) == demand & 1:
            return False
        demands &= demands - 1
    return True


@inlined
def follow(out: Array, domain: Array, scene: Scene, demands: int, block: int) -> bool:
    """Narrow one variable's domain, given another's block. False if nothing is left."""
    if demands & ABOVE_DEMANDS:
        look_above(scene, block, 0)
    return narrow(out, domain, scene.relations[:, max(block, 0)], demands, block)


@inlined
def narrow(out: Array, domain: Array, sets: Array, demands: int, without: int) -> bool:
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
def next_member(members: Array, start: int) -> int:
    """The first member from `start` on, or NO_VARIABLE."""
    skipped = -1 << (start & 63)
    for index in range(start >> 6, len(members)):
        if members[index] & skipped:
            return 64 * index + lowest_bit(members[index] & skipped)
        skipped = -1
    return NO_VARIABLE
