"""PDDL as nested lists of lower-case words, which know their place in the file.

Why not a library: `pddl` 0.5 refuses the large IPC 2000 problems, which name a block OR, and
unified-planning takes 2.5 s to read 488 blocks, more than the whole of `solve` may.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evoblocks.core.errors import InputError
from evoblocks.core.text import read_text

MAX_NESTING = 100
Item: TypeAlias = "str | Expression"
# Only a line end closes a comment: a form feed or a Unicode separator is part of it.
_TOKEN = re.compile(r";.*|[()]|[^\s();]+")
# Most of a large file is lists of words alone, which are quicker to take whole.
_TOKEN_OR_FLAT_LIST = re.compile(r"\([^();]*+\)|" + _TOKEN.pattern)


class Source(NamedTuple):
    path: str
    text: str

    def place(self, offset: int) -> str:
        line = self.text.count("\n", 0, max(offset, 0)) + 1
        return f"{self.path}:{line}"


class Expression(list[Item]):
    """What stands between two parentheses."""

    __slots__ = ("source", "start")

    def __init__(self, source: Source, start: int) -> None:
        self.source, self.start = source, start

    @property
    def head(self) -> str:
        """The first item, if that is a word."""
        return self[0] if self and isinstance(self[0], str) else ""

    def place(self, index: int | None = None) -> str:
        """`file:line` of this list, or of one of its items."""
        if index is None or index >= len(self):
            return self.source.place(self.start)
        depth = 0
        for token in _TOKEN.finditer(self.source.text, self.start + 1):
            if token[0][0] != ";":
                if depth == 0 and (index := index - 1) < 0:
                    break
                depth += (token[0] == "(") - (token[0] == ")")
        return self.source.place(token.start())

    def error(self, cause: str, index: int | None = None) -> InputError:
        return InputError(f"{self.place(index)}: {cause}")

    def word(self, index: int, what: str) -> str:
        """The item at `index`. Raises InputError, naming `what`, unless that is a word."""
        if index < len(self) and isinstance(item := self[index], str):
            return item
        raise self._expected(index, what)

    def part(self, index: int, what: str) -> "Expression":
        """The item at `index`. Raises InputError, naming `what`, unless that is a list."""
        if index < len(self) and isinstance(item := self[index], Expression):
            return item
        raise self._expected(index, what)

    def ends_at(self, length: int) -> None:
        """Raise InputError if there are more items than `length`."""
        if len(self) > length:
            raise self._expected(length, f"')' to close {show(self[:length])}")

    def _expected(self, index: int, what: str) -> InputError:
        found = show(self[index]) if index < len(self) else f"the end of {show(self)}"
        return self.error(f"expected {what}, not {found}", index)


def read_pddl(path: str | Path) -> str:
    """Old files have comments in Latin-1. Such bytes are refused only outside a comment."""
    return read_text(path, errors="replace")


def read_definition(path: str | Path, kind: str, text: str | None = None) -> Expression:
    """The file's one `(define (KIND name) ...)`. Raises InputError if it holds anything else.

    With its `text`, the file is not opened.
    """
    text = read_pddl(path) if text is None else text
    # A question mark starts a variable even with no space before it, as in (aircraft?a).
    source = Source(str(path), text.lower().replace("?", " ?"))
    if "\ufffd" in text and (bad := re.search("^[^;\n]*\ufffd", source.text, re.MULTILINE)):
        raise InputError(f"{source.place(bad.end())}: not UTF-8 text; save it as UTF-8")
    whole = _parse(source)
    first = 0
    match whole:
        case [["in-package", str()], *_]:  # Lisp's name space, which means nothing to a plan
            first = 1
    match whole[first:]:
        case [Expression(["define", [found, str()], *_]) as definition, *rest] if found == kind:
            if rest:
                raise whole.error(f"{show(rest[0])} is outside the definition", first + 1)
            return definition
    raise whole.error(
        f"not a PDDL {kind}: expected (define ({kind} NAME) (:SECTION ...) ...)", first
    )


def _parse(source: Source) -> Expression:
    open_lists = [Expression(source, -1)]
    for found in _TOKEN_OR_FLAT_LIST.finditer(source.text):
        token = found[0]
        if token[0] == "(":
            opened = Expression(source, found.start())
            open_lists[-1].append(opened)
            if len(open_lists) > MAX_NESTING:
                raise opened.error(f"over the limit of {MAX_NESTING} levels of nesting")
            if token == "(":
                open_lists.append(opened)
            else:
                opened.extend(map(sys.intern, token[1:-1].split()))
        elif token[0] == ";":
            continue
        elif len(open_lists) == 1:
            place = source.place(found.start())
            raise InputError(f"{place}: {token[:20]!r} is outside the definition")
        elif token == ")":
            open_lists.pop()
        else:
            open_lists[-1].append(sys.intern(token))
    if len(open_lists) > 1:
        raise open_lists[-1].error(
            f"the file is truncated: {len(open_lists) - 1} '(' never closed, the last on this line"
        )
    return open_lists[0]


def show(item: str | Sequence[Item]) -> str:
    """A word, list or atom for a message: short, and on one line."""
    if isinstance(item, str):
        text = item if item.isprintable() else ascii(item)
    else:
        text = f"({' '.join(map(show, item[:12]))}{' ...' if len(item) > 12 else ''})"
    return text if len(text) < 120 else text[:116] + " ..."
