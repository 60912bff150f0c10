"""The text of Post rules: a line for each rule, `BID LEFT -> RIGHT`."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np

from evoblocks.core.kernel import Array, Record
from evoblocks.core.text import Word
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import (
    BREAK,
    FIRST_LITERAL,
    FIRST_Y,
    MAX_LEFT,
    MAX_RIGHT,
    VARIABLES,
    split_fields,
    tokens,
    variable_name,
)

MAX_RULES = 5000
_RULE = re.compile(
    r"\s*"
    r"(?P<bid>[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+(?=\s))?)?"
    r"(?P<left>.*?)(?:->|→|\\rightarrow)(?P<right>.*)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\s*\(\d+\)")  # the paper numbers its rules
_LEFT_TOKEN = re.compile(r"[xy]\s*[0-9]+|\S", re.IGNORECASE)
_LEFT_WORD = re.compile(r"[xy]\s*[0-9]+|[a-wz]+|\S", re.IGNORECASE)  # where symbols are words


class Spelling(Protocol):
    """What the notation needs to know of a world. A `StringWorld` has all of it."""

    @property
    def fields(self) -> int: ...

    @property
    def symbols(self) -> Sequence[str]:
        """Single characters, or words that have no x and no y."""

    @property
    def actions(self) -> Sequence[str]: ...

    @property
    def literals(self) -> bool: ...

    @property
    def hand(self) -> bool: ...

    def join(self, fields: Sequence[str]) -> str: ...


def write_rule(rule: Record, world: Spelling) -> str:
    def name(token: int) -> str:
        return (
            variable_name(token)
            if token < BREAK
            else _spelled(world.symbols[token - FIRST_LITERAL])
        )

    left, right = tokens(rule)
    gap = " " if world.literals else ""  # so that x1 and the symbol 2 do not read as x12
    patterns = [gap.join(map(name, field)) for field in split_fields(left)]
    return f"{world.join(patterns)} -> {gap.join(world.actions[a] for a in right)}".rstrip()


def _spelled(symbol: str) -> str:
    """A symbol that means something else in a file is written after a backslash."""
    if symbol in "()":
        return f"\\{symbol}"
    return f"\\u{ord(symbol):04x}" if symbol in "#→" or symbol.isspace() else symbol


def read_rules(lines: Sequence[Word], world: Spelling) -> tuple[Array, Array]:
    """The rules in the order of their bids, and those bids."""
    if len(lines) > MAX_RULES:
        raise lines[MAX_RULES].error(f"over the limit of {MAX_RULES:,} rules")
    sides = []
    bids: list[float] = []
    for line in lines:
        bid, left, right = _split_rule(line, world)
        if bids and np.isnan(bid) != np.isnan(bids[0]):
            raise line.error("give a bid for every rule, or for none")
        sides.append((_read_left(left, world), _read_right(right, world)))
        bids.append(bid)
    order = np.argsort(-np.array(bids), kind="stable")
    return make_rules(sides)[order], np.array(bids)[order]


def _split_rule(line: Word, world: Spelling) -> tuple[float, Word, Word]:
    text = line.text.rstrip()
    if len(text) > 2000:
        raise line.error("over the limit of 2,000 characters in a rule")
    number, found = _NUMBER.match(text), _RULE.fullmatch(text)
    # Where digits are symbols, (1) may be the first pattern.
    if (
        number
        and found
        and found["left"].count("(") - text.count("\\(") > world.fields - world.hand
    ):
        found = _RULE.fullmatch(text, number.end())
    if not found:
        raise line.end().error("expected '->' between the two sides of a rule")
    left, right = (
        Word(found[side], line.file, line.line, found.start(side) + 1) for side in ("left", "right")
    )
    return float(found["bid"] or "nan"), left, right


def read_variable(word: Word) -> int | None:
    """The token of `x3` or `y0`, or None for any other word."""
    if len(word.text) < 2 or word.text[0] not in "xyXY":
        return None
    first, end = (0, FIRST_Y) if word.text[0] in "xX" else (FIRST_Y, VARIABLES)
    number = word._replace(text=word.text[1:].strip())
    return first + number.whole_number(f"the number after {word.text[0]}", 0, end - first - 1)


def _read_left(side: Word, world: Spelling) -> list[int]:
    left: list[int] = []
    inside, in_hand = False, world.hand
    names, usual = (
        list(map(_spelled, world.symbols)),
        _LEFT_WORD if len(world.symbols[0]) > 1 else _LEFT_TOKEN,
    )
    escapes = [re.escape(name) for name in names if name[0] == "\\" and name[1:]]
    for word in side.words(re.compile("|".join([*escapes, usual.pattern]), re.IGNORECASE)):
        if word.text == ("(", ")")[inside]:
            if inside or in_hand:
                left.append(BREAK)
            inside, in_hand = not inside, False
        elif word.text in "()" or not (inside or in_hand):
            raise word.error(f"expected {')' if inside else '('!r}, not {word.text!r}")
        elif (variable := read_variable(word)) is not None:
            left.append(variable)
        else:
            symbol = _find(word, names, "a variable such as x0 or y0, or one of")
            left.append(FIRST_LITERAL + symbol)
        if len(left) > MAX_LEFT:
            raise word.error(f"over the limit of {MAX_LEFT - world.fields} symbols on the left")
    if inside or left.count(BREAK) != world.fields:
        wanted = f"{world.fields - world.hand} bracketed patterns before '->'"
        raise side.end().error(f"expected {repr(')') if inside else wanted}")
    return left


def _read_right(side: Word, world: Spelling) -> list[int]:
    right = []
    for word in _action_words(side, world.actions):
        right.append(_find(word, world.actions, "an action:"))
        if len(right) > MAX_RIGHT:
            raise word.error(f"over the limit of {MAX_RIGHT} actions in a rule")
    return right


def _action_words(side: Word, actions: Sequence[str]) -> Iterator[Word]:
    known = [r"\s*".join(map(re.escape, name)) for name in sorted(actions, key=len, reverse=True)]
    for word in side.words(re.compile("|".join([*known, r"\S\d*"]), re.IGNORECASE)):
        yield word._replace(text="".join(word.text.split()))


def _find(word: Word, names: Sequence[str], expected: str) -> int:
    """Letter case counts only where it tells two names apart."""
    for spelling in (str, str.lower):
        spelled = [spelling(name) for name in names]
        if spelling(word.text) in spelled:
            return spelled.index(spelling(word.text))
    raise word.error(f"expected {expected} {' '.join(names)}, not {word.text!r}")
