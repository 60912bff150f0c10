"""Read rules as they are printed for people: `1. A(x) and not B(x, y) -> Act(x)`.

They are turned into the words of an S-expression, whose reader knows the grammar and the limits.
"""

import re
from collections.abc import Sequence

from evoblocks.core.errors import unknown
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.parts import join_rules
from evoblocks.rules.sexpression import MAX_NESTING, quoted, read_words

_WORD = re.compile(r"->|→|[(),]|[-\u2212\u2013]\s*\d+|\w+|\S")
_NUMBER = re.compile(r"\s*(\d{1,9})\s*[.)]")
_ARROWS = ("->", "→")
_TOO_DEEP = f"over the limit of {MAX_NESTING} levels of nesting in a rule"


def read_listing(lines: Sequence[Word], grammar: Grammar, word: re.Pattern[str] = _WORD) -> Array:
    """The numbers may be left out, and a rule may go on over several lines.

    A language whose names are not only letters and digits gives its own pattern for a `word`.
    """
    if [line.text.strip() for line in lines] in ([], ["(no rules)"]):
        return join_rules([])
    reader = _Reader(_without_numbers(lines, word), lines[-1].end(), grammar)
    return read_words(iter(reader.program()), lines[-1].end(), grammar)


def _without_numbers(lines: Sequence[Word], word: re.Pattern[str]) -> list[Word]:
    words: list[Word] = []
    last = 0
    for line in lines:
        is_new_rule = not words or words[-1].text not in ("(", ",")
        if is_new_rule and (found := _NUMBER.match(line.text)):
            if int(found[1]) < last:
                raise line.error(
                    f"rule {found[1]} stands below rule {last}: put the lines in the order "
                    "in which they are to be tried, and number them so"
                )
            last = int(found[1])
            line = line._replace(text=" " * found.end() + line.text[found.end() :])
        words += line.words(word)
    return words


class _Reader:
    """`or` binds least, then `and`, then `not`. Each method returns an S-expression's words."""

    def __init__(self, words: list[Word], end: Word, grammar: Grammar) -> None:
        self._ahead, self._end = words[::-1], end
        self._arity = {node.name.lower(): node.arity for node in grammar.nodes}
        self._names = [name for name in grammar.code if name[0].isalpha()][2:]  # less If and null
        self._has_whole_names = any("(" in name for name in grammar.code)
        self._spellings = {} if "otherwise" in self._arity else {"otherwise": "T"}
        self._spellings |= {"table": "-1"} if "-1" in grammar.code else {}

    def program(self) -> list[Word]:
        words: list[Word] = []
        rules = 0
        while self._ahead:
            words += _placed(self._next, "(", "If") + self._condition(0)
            if not self._took(*_ARROWS):
                raise self._next.error(f"expected 'and', 'or' or '->', not {quoted(self._next)}")
            words += self._call("an action")
            rules += 1
        return words + _placed(self._end, "null", *")" * rules)

    @property
    def _next(self) -> Word:
        return self._ahead[-1] if self._ahead else self._end

    def _took(self, *texts: str) -> bool:
        return self._next.text.lower() in texts and bool(self._ahead.pop())

    def _condition(self, depth: int) -> list[Word]:
        if depth > MAX_NESTING:
            raise self._next.error(_TOO_DEEP)
        terms = [[self._literal(depth)]]
        while (joint := self._next.text.lower()) in ("and", "or"):
            self._ahead.pop()
            if joint == "or":
                terms.append([])
            terms[-1].append(self._literal(depth))
        return _joined("Or", [_joined("And", term) for term in terms])

    def _literal(self, depth: int) -> list[Word]:
        first, negations = self._next, 0
        while self._took("not"):
            negations += 1
        if self._took("("):
            words = self._condition(depth + 1)
            self._expect(")")
        elif "nothing" not in self._arity and self._took("nothing"):
            self._expect("is", "on")
            block = self._name("a block")
            self._ahead += _placed(block, ")", block.text, "(", "Clear")
            words = self._call("a condition")
        else:
            words = self._call("a condition")
        return _placed(first, *("(", "Not") * negations) + words + _placed(first, *")" * negations)

    def _call(self, kind: str) -> list[Word]:
        name, arguments = self._name(kind), []
        is_on_its_line = self._next.line == name.line
        if self._has_whole_names and is_on_its_line and self._took("("):  # On(1, 2) is one name
            parts = [self._name("an argument")]
            while self._took(","):
                parts.append(self._name("an argument"))
            self._expect(")")
            name = name._replace(text=f"{name.text}({', '.join(part.text for part in parts)})")
        if name.text.lower() not in self._arity:
            raise name.error(unknown(kind.split()[1], name.text, self._names))
        if not self._arity[name.text.lower()]:
            return [name]
        self._expect("(")
        for place in range(self._arity[name.text.lower()]):
            if place:
                self._took(",")
            arguments.append(self._name(f"argument {place + 1} of {name.text}"))
        self._expect(")")
        return [*_placed(name, "("), name, *arguments, *_placed(name, ")")]

    def _name(self, kind: str) -> Word:
        word = self._next
        if not re.search(r"\w", word.text) and word.text not in self._arity:
            raise word.error(f"expected {kind}, not {quoted(word)}")
        self._ahead.pop()
        return word._replace(text=self._spellings.get(word.text.lower(), word.text))

    def _expect(self, *texts: str) -> None:
        for text in texts:
            if not self._took(text):
                raise self._next.error(f"expected {text!r}, not {quoted(self._next)}")


def _placed(where: Word, *texts: str) -> list[Word]:
    return [where._replace(text=text) for text in texts]


def _joined(joint: str, parts: list[list[Word]]) -> list[Word]:
    """Nested to the right, as the operators on rules expect."""
    opened = [word for part in parts[:-1] for word in _placed(part[0], "(", joint) + part]
    return opened + parts[-1] + _placed(parts[-1][-1], *")" * (len(parts) - 1))
