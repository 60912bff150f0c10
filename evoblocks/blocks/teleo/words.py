"""A T-R rule's condition as a person would say it, and "nothing is on" in the paper's words."""

import itertools

from evoblocks.blocks.table import TABLE
from evoblocks.blocks.teleo.language import BLOCK_ZERO, MOVE, NO_ACTION, ON
from evoblocks.core.kernel import Array
from evoblocks.rules.operators import ALWAYS, AND, NOT
from evoblocks.rules.parts import join_rules, split_rules

Pairs = set[tuple[int, int]]


def conjunction_in_words(rule: Array, blocks: int) -> str:
    """What stands where, from the table up; then what is clear; then what is denied.

    Empty, unless the condition is a conjunction of literals.
    """
    if (literals := _literals(rule, blocks)) is None:
        return ""
    (on, clear), every = literals, set(range(blocks))
    bare = [b for b in sorted({b for _, b in on[False]} - {TABLE}) if _away(b, on) >= every]
    denied = sorted((a, b) for a, b in on[False] if b not in bare)
    return " and ".join(
        [
            *(f"On({block_name(a)}, {block_name(b)})" for a, b in _from_the_bottom(on[True])),
            *(f"Clear({block_name(block)})" for block in sorted(clear[True])),
            *(f"nothing is on {block}" for block in bare),
            *(f"not Clear({block_name(block)})" for block in sorted(clear[False])),
            *(f"not On({block_name(a)}, {block_name(b)})" for a, b in denied),
        ]
    )


def without_clear(codes: Array, blocks: int) -> Array:
    """The same program, with On literals in the place of each Clear."""
    if BLOCK_ZERO + blocks not in codes:
        return codes
    return join_rules(_rule_without_clear(rule, blocks) for rule in split_rules(codes))


def _rule_without_clear(rule: Array, blocks: int) -> list[int]:
    literals, codes, spelled = _literals(rule, blocks), iter(rule.tolist()), list[int]()
    for code in codes:
        if code != BLOCK_ZERO + blocks:
            spelled.append(code)
            continue
        block = next(codes) - BLOCK_ZERO
        others = [other for other in range(blocks) if other != block and block != TABLE]
        if literals is not None and spelled[-1] != NOT:  # its neighbours may say some of it
            away = _away(block, literals[0])
            others = [other for other in others if other not in away] or others[:1]
        denials = [[AND, NOT, ON, BLOCK_ZERO + other, BLOCK_ZERO + block] for other in others]
        spelled += [*itertools.chain(*denials[:-1]), *denials[-1][1:]] if denials else [ALWAYS]
    return spelled


def _literals(rule: Array, blocks: int) -> tuple[dict[bool, Pairs], dict[bool, set[int]]] | None:
    """The On and Clear literals of a conjunction, by whether they are stated or denied."""
    codes = rule[:0:-1].tolist()
    on: dict[bool, Pairs] = {True: set(), False: set()}
    clear: dict[bool, set[int]] = {True: set(), False: set()}
    while (code := codes.pop()) not in (MOVE, NO_ACTION):
        if code == AND:
            continue
        holds, atom = code != NOT, codes.pop() if code == NOT else code
        if atom == ON:
            on[holds].add((codes.pop() - BLOCK_ZERO, codes.pop() - BLOCK_ZERO))
        elif atom == BLOCK_ZERO + blocks:
            clear[holds].add(codes.pop() - BLOCK_ZERO)
        else:
            return None
    return on, clear


def block_name(block: int) -> str:
    return "table" if block == TABLE else str(block)


def _below(block: int, stated: Pairs) -> list[int]:
    """The block and what it is said to stand on, from the top down."""
    supports, column = dict(stated), [block]
    while column[-1] in supports and supports[column[-1]] not in column:
        column.append(supports[column[-1]])
    return column


def _from_the_bottom(stated: Pairs) -> list[tuple[int, int]]:
    return sorted(stated, key=lambda pair: (_below(pair[0], stated)[::-1], pair))


def _away(block: int, on: dict[bool, Pairs]) -> set[int]:
    """The blocks that are said to be off this one, somewhere else, or under it; and itself."""
    away = {a for a, b in on[False] if b == block} | {a for a, b in on[True] if b != block}
    return away | set(_below(block, on[True]))
