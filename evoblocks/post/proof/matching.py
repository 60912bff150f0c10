"""Try a rule on a case: does it match all of its worlds, and if not, which might it match?"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from evoblocks.core.kernel import Record
from evoblocks.post.proof import cases
from evoblocks.post.proof.cases import ProofCase, Work, is_named, is_string, simplified
from evoblocks.post.rule import FIRST_LITERAL, FIRST_Y, split_fields, tokens
from evoblocks.post.stacks import COLOURS

BRANCHINGS = 5  # on a rule's equations; those still unsolved are then forgotten
SPLITS = 4  # of a case, to part the worlds that a rule must match from the others
MOST_WAYS = 200_000  # to lay a pattern over a case; past this, we do not claim that it matches


class Pattern:
    """A rule's left side as words, less the variables that the conservation of blocks empties."""

    def __init__(self, rule: Record, work: Work) -> None:
        left, self.actions = tokens(rule)
        written = ProofCase(tuple("".join(map(_symbol, field)) for field in split_fields(left)))
        possible = simplified((written,), work)
        self.fields = possible[0].fields if possible else ()
        self.colours = [symbol for symbol in "".join(self.fields) if is_named(symbol)]
        self._choices: list[int] = []  # in each field, the strings whose length is open
        groups: list[str] = []
        sources = []
        for field in self.fields:
            self._choices.append(max(len(set(filter(is_string, field)) - set(groups)) - 1, 0))
            sources.append("".join(_regex_of(symbol, groups) for symbol in field))
        self._regex = re.compile(",".join(sources))

    def must_match(self, case: ProofCase, work: Work) -> bool:
        """Whether the variables can stand for the case's own symbols, which covers every world."""
        if sum(self._choices) > 3:
            lengths = map(len, case.fields)
            ways = math.prod(
                math.comb(n + k, k) for n, k in zip(lengths, self._choices, strict=True)
            )
            if ways > MOST_WAYS:
                return False
            work.spend(ways // 500)
        return self._regex.fullmatch(",".join(case.fields)) is not None

    def may_match(self, case: ProofCase, work: Work) -> Iterator[ProofCase]:
        """Parts of the case that hold every world that the rule matches, and perhaps others.

        This is Nielsen's transformation. If `x y = P z` then x starts with P, or P with x.
        """
        if not self.fields:
            return
        equated = case._replace(equations=tuple(zip(self.fields, case.fields, strict=True)))
        waiting = [(each, BRANCHINGS) for each in simplified((equated,), work)]
        while waiting:
            part, left = waiting.pop()
            if part.equations and left:
                waiting += [(each, left - 1) for each in simplified(_branches(part), work)]
            else:
                yield part._replace(equations=())


def _symbol(token: int) -> str:
    if token >= FIRST_LITERAL:
        return COLOURS[token - FIRST_LITERAL]
    return cases.unknown_string(token) if token < FIRST_Y else cases.unknown_block(token)


def _regex_of(symbol: str, groups: list[str]) -> str:
    if is_named(symbol):
        return symbol
    if symbol in groups:
        return f"(?:\\{groups.index(symbol) + 1})"
    groups.append(symbol)
    return "([^,]*)" if is_string(symbol) else f"([a-{chr(ord(cases.FIRST_STRING) - 1)}])"


def _branches(case: ProofCase) -> tuple[ProofCase, ...]:
    """Compare the two symbols at one end of an equation: best a string with a block."""
    ends = [
        (is_string(min(pair)), len(first + second), top, max(pair), min(pair))
        for first, second in case.equations
        for top, pair in ((False, (first[0], second[0])), (True, (first[-1], second[-1])))
    ]
    _, _, top, string, other = min(ends)

    def inward(*symbols: str) -> str:
        return "".join(reversed(symbols) if top else symbols)

    longer = case.substituted(string, inward(other, string))
    if is_string(other):
        return longer, case.substituted(
            other, inward(string, cases.unknown_block(case.unknowns), other)
        )
    return longer, case.substituted(string, "")


def is_taken(case: ProofCase, patterns: Sequence[Pattern], work: Work) -> bool:
    work.spend(len(patterns) // 8)
    return any(pattern.must_match(case, work) for pattern in patterns)


def untaken(case: ProofCase, patterns: Sequence[Pattern], work: Work) -> ProofCase | None:
    """A part of the case that holds every world that none of these rules matches, if any may."""
    if is_taken(case, patterns, work):
        return None
    colours = [colour for pattern in patterns for colour in pattern.colours]
    for _ in range(SPLITS):
        narrower = None
        for split in _splits(case, colours):
            parts = simplified(split, work)
            left = [part for part in parts if not is_taken(part, patterns, work)]
            if not left:
                return None
            if narrower is None and len(left) < len(parts):
                narrower = left[0]
        if narrower is None:
            break
        case = narrower
    return case


def _splits(case: ProofCase, colours: list[str]) -> Iterator[tuple[ProofCase, ...]]:
    symbols = sorted({*colours, *"".join(case.fields)})
    for string in filter(is_string, symbols):
        yield case.split_at_end(string, top=True)
        yield case.split_at_end(string, top=False)
    for block, symbol in itertools.combinations(symbols, 2):
        if not is_string(block) and not case.differ(block, symbol):
            yield case.split_on_colour(block, symbol)
