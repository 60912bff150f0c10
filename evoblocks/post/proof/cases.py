"""Sets of four-stack worlds, written with unknowns.

A *word* is a str of symbols: named colours, unknown blocks, and unknown strings, which may be
empty. For example the goal `PyG` over stack 1 `P` says that stack 1 is right so far and needs y.

All soundness rests on this module: a case is only ever replaced by cases that hold all its worlds.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from evoblocks.core.deadline import heed_deadline
from evoblocks.post.rule import VARIABLES
from evoblocks.post.stacks import HAND, TARGET, TEMPLATE
from evoblocks.rules.reducer import Budget

Answer = TypeVar("Answer")
Substitution = tuple[str, str]  # a symbol, and the word that takes its place
_FIRST_BLOCK, FIRST_STRING = "\u0100", "\u4000"


def unknown_block(number: int) -> str:
    return chr(ord(_FIRST_BLOCK) + number)


def unknown_string(number: int) -> str:
    return chr(ord(FIRST_STRING) + number)


def is_string(symbol: str) -> bool:
    return symbol >= FIRST_STRING


def is_named(symbol: str) -> bool:
    return symbol < _FIRST_BLOCK


def count_blocks(word: str) -> int:
    return sum(symbol < FIRST_STRING for symbol in word)


def without_shared(first: str, second: str) -> tuple[str, str]:
    """Cancel the symbols that both words have, wherever they stand."""
    own = ""
    for symbol in first:
        if symbol in second:
            second = second.replace(symbol, "", 1)
        else:
            own += symbol
    return own, second


class OutOfWork(Exception):
    """The prover has done all that it was allowed to."""


class Work(Budget):
    """Counts steps of reasoning, so that a verdict never depends on the clock."""

    def spend(self, steps: int = 1) -> None:
        self.left -= steps
        heed_deadline()
        if self.left < 0:
            raise OutOfWork


class _Contradiction(Exception):
    pass


class Undetermined(Exception):
    """The worlds of a case disagree on a question. Those of each branch are nearer to agreeing."""

    def __init__(self, branches: tuple["ProofCase", ...]) -> None:
        self.branches = branches


class ProofCase(NamedTuple):
    """The legal worlds that values of the unknowns can make of `fields`."""

    fields: tuple[str, ...]
    lacks: tuple[str, ...] = ()  # each is a block, then symbols that hold none of its colour
    equations: tuple[tuple[str, str], ...] = ()
    unknowns: int = VARIABLES  # those numbered so far; a rule's variables come first

    def substituted(self, symbol: str, word: str) -> "ProofCase":
        """A string may occur in `word`, where it stands for what is left of it."""
        return ProofCase(
            tuple([field.replace(symbol, word) for field in self.fields]),
            tuple([entry.replace(symbol, word) for entry in self.lacks]),
            tuple([(a.replace(symbol, word), b.replace(symbol, word)) for a, b in self.equations]),
            self.unknowns + 1,
        )

    def differ(self, block: str, symbol: str) -> bool:
        """Whether `symbol` is known to hold no block of this one's colour."""
        for entry in self.lacks:
            if (entry[0] == block and symbol in entry[1:]) or (
                entry[0] == symbol and block in entry[1:]
            ):
                return True
        return block != symbol and is_named(block) and is_named(symbol)

    def split_at_end(self, string: str, top: bool) -> tuple["ProofCase", ...]:
        """The string is empty, or has a block at this end."""
        block = unknown_block(self.unknowns)
        longer = string + block if top else block + string
        return self.substituted(string, ""), self.substituted(string, longer)

    def split_on_colour(self, block: str, symbol: str) -> tuple["ProofCase", ...]:
        """The symbol lacks the block's colour, or has it: a string is cut at the highest such."""
        lacking = self._replace(lacks=(*self.lacks, block + symbol))
        if not is_string(symbol):
            return lacking, self.substituted(*_merger(block, symbol))
        above = unknown_string(self.unknowns)
        having = self.substituted(symbol, symbol + block + above)
        return lacking, having._replace(lacks=(*having.lacks, block + above))

    def end_block(self, word: str, top: bool) -> str:
        """The block at one end of a word, or "" if it is empty. May raise Undetermined."""
        symbol = word[-1:] if top else word[:1]
        if is_string(symbol):
            raise Undetermined(self.split_at_end(symbol, top))
        return symbol

    def has_colour(self, symbol: str, block: str) -> bool:
        """May raise Undetermined, as it does for any string that might."""
        if symbol == block or self.differ(block, symbol):
            return symbol == block
        raise Undetermined(self.split_on_colour(block, symbol))

    def length(self, word: str, most: int) -> int:
        """The word's length, counted no further than `most`. May raise Undetermined."""
        blocks = count_blocks(word)
        if blocks < min(most, len(word)):
            raise Undetermined(self.split_at_end(max(word), top=True))
        return min(blocks, most)


def answers(
    case: ProofCase, question: Callable[[ProofCase], Answer], work: Work
) -> Iterator[tuple[ProofCase, Answer]]:
    """Divide a case until each part has one answer."""
    waiting = [case]
    while waiting:
        part = waiting.pop()
        work.spend()
        try:
            answer = question(part)
        except Undetermined as open_question:
            waiting += simplified(open_question.branches, work)
        else:
            yield part, answer


def simplified(cases: tuple[ProofCase, ...], work: Work) -> list[ProofCase]:
    """The same worlds, with every forced substitution made and the empty cases left out."""
    kept = []
    for case in cases:
        try:
            while True:
                work.spend(1 + case.unknowns // 100)
                if case.equations:
                    unsolved = [_trimmed(a, b) for a, b in case.equations if a != b]
                    case = case._replace(equations=tuple(unsolved))
                if (forced := _forced(case)) is None:
                    break
                case = case.substituted(*forced)
        except _Contradiction:
            continue
        kept.append(case)
    return kept


def _trimmed(first: str, second: str) -> tuple[str, str]:
    start, end, shorter = 0, 0, min(len(first), len(second))
    while start < shorter and first[start] == second[start]:
        start += 1
    while start + end < shorter and first[~end] == second[~end]:
        end += 1
    return first[start : len(first) - end], second[start : len(second) - end]


def _merger(first: str, second: str) -> Substitution:
    """Two blocks have one colour. A named colour is never replaced."""
    if is_named(first) and is_named(second):
        raise _Contradiction
    return max(first, second), min(first, second)


def _forced(case: ProofCase) -> Substitution | None:
    """A substitution that all the worlds of the case obey."""
    for entry in case.lacks:
        if entry[0] in entry[1:]:
            raise _Contradiction
    for first, second in case.equations:
        for lone, other in (first, second), (second, first):
            if len(lone) == 1 and is_string(lone) and lone not in other:
                return lone, other
        if first and second:
            for a, b in (first[0], second[0]), (first[-1], second[-1]):
                if not is_string(max(a, b)):
                    return _merger(a, b)
    fields = case.fields
    conserved = fields[TEMPLATE], fields[HAND] + "".join(fields[TARGET:])
    for pair in (conserved, *case.equations):
        first, second = without_shared(*pair)
        forced = _forced_by_count(case, first, second) or _forced_by_count(case, second, first)
        if forced:
            return forced
    return None


def _forced_by_count(case: ProofCase, word: str, other: str) -> Substitution | None:
    """Both words hold the same blocks, in some order: so `other` must have room for `word`."""
    blocks = [symbol for symbol in word if symbol < FIRST_STRING]
    if not other or not is_string(max(other)):
        if len(blocks) > len(other):
            raise _Contradiction
        if len(word) > len(blocks) == len(other):
            return max(word), ""
    for block in blocks:
        places = [symbol for symbol in other if not case.differ(block, symbol)]
        if not places:
            raise _Contradiction
        if min(places) == max(places) < FIRST_STRING:
            return _merger(block, places[0])
    return None
