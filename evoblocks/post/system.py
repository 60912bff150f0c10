"""A general Post system: rewrite a string by the first rule that matches, until none does."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.text import Word, split_program
from evoblocks.post.matcher import first_match
from evoblocks.post.notation import MAX_RULES, read_variable
from evoblocks.post.planner import PLANNER, UNBOUND, make_rules, plan
from evoblocks.post.rule import BREAK, FIRST_LITERAL, MAX_LEFT, variable_name
from evoblocks.post.strings import MAX_SYMBOLS

MAX_STRING = 100_000
_TOKEN = re.compile(r"->|→|[xy][0-9]|\S", re.IGNORECASE)


class Derivation(NamedTuple):
    string: str
    steps: int
    halted: bool  # False if the step limit came first


class PostSystem:
    """A Post production system, which rewrites a string by the first rule that matches all of it.

    Rules are written `LEFT -> RIGHT`, one to a line. `run(axiom)` rewrites until no rule matches,
    so `PostSystem("x0 b a x1 -> x0 a b x1").run("bba").string` is "abb". `rewrites` gives each
    string on the way, and `match` tells which rule applies.

    x0 to x9 match any string, longest first; y0 to y7 match one symbol. Every other character
    but a space is a symbol, and letter case tells symbols apart.

    Args:
        text: The rules.
        file: The name by which errors call them.

    Raises:
        InputError: For a mistake in a rule, a string past 100,000 symbols, or a match that takes
            too long to decide.
    """

    def __init__(self, text: str, file: str = "<text>") -> None:
        _, lines = split_program(text, file, ())
        if len(lines) > MAX_RULES:
            raise lines[MAX_RULES].error(f"over the limit of {MAX_RULES:,} rules")
        self._symbols: dict[str, int] = {}
        sides = [self._read(line) for line in lines]
        self._rules = make_rules([([*left, BREAK], ()) for left, _ in sides])
        self._rights = [right for _, right in sides]
        # The planner knows between which marks the matcher will leave each variable.
        self._planners = np.zeros(len(sides), PLANNER)
        for rule, planner in zip(self._rules, self._planners, strict=True):
            plan(rule, planner)

    def _read(self, line: Word) -> tuple[list[int], list[int]]:
        sides: list[list[int]] = [[]]
        for word in line.words(_TOKEN):
            if word.text in ("->", "→"):
                if len(sides) == 2:
                    raise word.error("a rule has only one '->'")
                sides.append([])
            elif (variable := read_variable(word)) is None:
                sides[-1].append(FIRST_LITERAL + self._number(word.text, self._symbols))
            elif len(sides) == 2 and variable not in sides[0]:
                raise word.error(f"{word.text} is not on the left side")
            else:
                sides[-1].append(variable)
            if len(sides[0]) >= MAX_LEFT:
                raise word.error(f"over the limit of {MAX_LEFT - 1} symbols on the left")
        if len(sides) < 2:
            raise line.end().error("expected '->' between the two sides of a rule")
        return sides[0], sides[1]

    @staticmethod
    def _number(symbol: str, symbols: dict[str, int]) -> int:
        if symbols.setdefault(symbol, len(symbols)) >= MAX_SYMBOLS:
            raise InputError(f"over the limit of {MAX_SYMBOLS} different symbols")
        return symbols[symbol]

    def match(self, string: str) -> tuple[int, dict[str, str]] | None:
        """The index of the first rule that matches all of `string`, and its variables' values."""
        if len(string) > MAX_STRING:
            raise InputError(f"the string is over the limit of {MAX_STRING:,} symbols")
        symbols = dict(self._symbols)
        numbers = {ord(each): self._number(each, symbols) for each in sorted(set(string))}
        field: Any = np.frombuffer(string.translate(numbers).encode("latin-1"), np.int8)
        found = first_match(self._rules, [field], greedy=True)
        if found is None:
            return None
        index, marks = found
        planner = self._planners[index]
        starts, ends = marks[planner["source_low"]], marks[planner["source_high"]]
        bound = np.flatnonzero(planner["source"] != UNBOUND).tolist()
        return index, {variable_name(v): string[starts[v] : ends[v]] for v in bound}

    def rewrites(self, string: str) -> Iterator[str]:
        """Each string that follows, for as long as a rule matches."""
        symbols = list(self._symbols)
        while found := self.match(string):
            index, values = found
            string = "".join(
                values[variable_name(token)] if token < BREAK else symbols[token - FIRST_LITERAL]
                for token in self._rights[index]
            )
            yield string

    def run(self, axiom: str, max_steps: int = 10_000) -> Derivation:
        """The last `string` reached from `axiom`, the `steps` taken, and whether it `halted`."""
        steps = 0
        for string in self.rewrites(axiom):
            if steps == max_steps:
                return Derivation(axiom, steps, halted=False)
            axiom, steps = string, steps + 1
        return Derivation(axiom, steps, halted=True)
