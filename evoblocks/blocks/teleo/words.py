"""A T-R rule's condition as a person would say it."""

from evoblocks.blocks.table import TABLE
from evoblocks.blocks.teleo.language import BLOCK_ZERO, MOVE, NO_ACTION, ON
from evoblocks.core.kernel import Array
from evoblocks.rules.operators import AND, NOT

Pairs = set[tuple[int, int]]


def conjunction_in_words(rule: Array, blocks: int) -> str:
    """What stands where, from the table up; then what is clear; then what is denied.

    Empty, unless the condition is a conjunction of literals.
    """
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
            return ""
    bare = [b for b in sorted({b for _, b in on[False]} - {TABLE}) if _is_bare(b, blocks, on)]
    denied = sorted((a, b) for a, b in on[False] if b not in bare)
    return " and ".join(
        [
            *(f"On({_name(a)}, {_name(b)})" for a, b in _from_the_bottom(on[True])),
            *(f"Clear({_name(block)})" for block in sorted(clear[True])),
            *(f"nothing is on {block}" for block in bare),
            *(f"not Clear({_name(block)})" for block in sorted(clear[False])),
            *(f"not On({_name(a)}, {_name(b)})" for a, b in denied),
        ]
    )


def _name(block: int) -> str:
    return "table" if block == TABLE else str(block)


def _below(block: int, stated: Pairs) -> list[int]:
    """The block and what it is said to stand on, from the top down."""
    supports, column = dict(stated), [block]
    while column[-1] in supports and supports[column[-1]] not in column:
        column.append(supports[column[-1]])
    return column


def _from_the_bottom(stated: Pairs) -> list[tuple[int, int]]:
    return sorted(stated, key=lambda pair: (_below(pair[0], stated)[::-1], pair))


def _is_bare(block: int, blocks: int, on: dict[bool, Pairs]) -> bool:
    """Whether every other block is said to be off this one, somewhere else, or under it."""
    away = {a for a, b in on[False] if b == block} | {a for a, b in on[True] if b != block}
    return away | set(_below(block, on[True])) >= set(range(blocks))
