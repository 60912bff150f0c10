"""Read relational rules as demands on their variables, and plan those for the binder."""

import functools

import numpy as np

from evoblocks.blocks.relational.language import (
    FIRST_BINARY,
    FIRST_UNARY,
    FIRST_VARIABLE,
    MOVE,
    NO_ACTION,
    THE_TABLE,
)
from evoblocks.blocks.relational.scene import FIRST_DOMAIN, FIRST_RELATION, SAME, BlocksScene
from evoblocks.core.kernel import Array, Record, inlined, kernel, lowest_bit, record
from evoblocks.planning.language.binder import ARITY, CHECK, HOW, NEEDS, POSITIVE, ROW, TABLE, TERMS
from evoblocks.planning.language.tables import HEAD
from evoblocks.rules.grammar import CODE
from evoblocks.rules.operators import IF, NOT
from evoblocks.rules.parts import join_rules, split_rules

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
    start="i8",  # of its plan
)
HELD = 0x5555  # the demands for membership
PLAN_HEAD = 6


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


def room_for_plans(nodes: int) -> Array:
    """A literal has two nodes at least, and a rule three. A rule has five checks of our own."""
    return np.zeros(nodes // 2 * CHECK + (nodes // 3 + 1) * (PLAN_HEAD + 5 * CHECK), np.int64)


@kernel
def plan_rules(rules: Array, count: int, scene: BlocksScene, code: Array) -> None:
    """Variables stand for different blocks. A rule with no X has block 0 for it."""
    (_, blocks, words), at = scene.relations.shape, 0
    for index in range(count):
        rule = rules[index]
        rule.start, at = at, at + PLAN_HEAD
        code[rule.start], code[rule.start + 1] = 3 if rule.used[Z] else 1 + rule.used[Y], PLAN_HEAD
        code[rule.start + 2] = PLAN_HEAD
        at = _ask(code, at, FIRST_RELATION + (SAME + 1) * blocks + index, words, False, -1)
        if not rule.used[X]:
            at = _ask(code, at, FIRST_RELATION + SAME * blocks, words, True, -1)
        for variable in range(3):
            if rule.own[variable]:
                at = _ask(code, at, FIRST_DOMAIN + variable, words, True, -1)
            for earlier in range(variable):
                demands = rule.joint[earlier, variable]
                if rule.used[earlier] & rule.used[variable] and not demands & HELD:
                    demands |= 2 << 2 * SAME
                while demands:
                    demand, demands = lowest_bit(demands), demands & (demands - 1)
                    row = FIRST_RELATION + (demand >> 1) * blocks
                    at = _ask(code, at, row, words, demand & 1 == 0, earlier)
            code[rule.start + 3 + variable] = at - rule.start


@inlined
def _ask(code: Array, at: int, row: int, words: int, member: bool, given: int) -> int:
    """Write a check of a row of the memory; or of a later one, by the block of a variable."""
    code[at + HOW], code[at + POSITIVE], code[at + TABLE] = ROW, member, -(HEAD + row * words)
    code[at + NEEDS], code[at + ARITY] = 1 << given if given >= 0 else 0, given >= 0
    code[at + TERMS] = given
    return at + CHECK
