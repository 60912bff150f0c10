"""Read users' text files, and say where in them a mistake is."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from evoblocks.core.errors import InputError, unknown

MAX_FILE_BYTES = 16_000_000
_HEADER = re.compile(r"\s*([A-Za-z][\w-]*)\s*:(.*)")


def read_text(path: str | Path, errors: str = "strict") -> str:
    try:
        with open(path, encoding="utf-8-sig", errors=errors) as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return text


class Word(NamedTuple):
    text: str
    file: str
    line: int
    column: int

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file}:{self.line}:{self.column}: {cause}")

    def words(self, pattern: re.Pattern[str]) -> Iterator["Word"]:
        for found in pattern.finditer(self.text):
            yield Word(found[0], self.file, self.line, self.column + found.start())

    def end(self) -> "Word":
        return Word("", self.file, self.line, self.column + len(self.text.rstrip()))

    def whole_number(self, name: str, low: int, high: int) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.text) or not low <= int(self.text) <= high:
            raise self.error(f"{name} must be from {low} to {high}, not {self.text[:20]!r}")
        return int(self.text)

    def one_of(self, name: str, choices: Collection[str]) -> str:
        if self.text.lower() not in choices:
            raise self.error(f"{name} must be one of {', '.join(choices)}, not {self.text[:20]!r}")
        return self.text.lower()


def split_program(
    text: str, file: str, keys: Collection[str]
) -> tuple[dict[str, Word], list[Word]]:
    """A program file's `key: value` headers and its other lines, without comments and blanks."""
    headers: dict[str, Word] = {}
    body = []
    for number, whole in enumerate(text.splitlines(), 1):
        line = Word(whole.partition("#")[0], file, number, 1)
        if found := _HEADER.fullmatch(line.text):
            key, value = found[1].lower(), found[2].strip()
            if key not in keys:
                raise line.error(unknown("header", key, keys))
            if key in headers:
                raise line.error(f"the header {key!r} is given twice")
            headers[key] = Word(value, file, number, found.end() - len(found[2].lstrip()) + 1)
        elif line.text.strip():
            body.append(line)
    return headers, body


def is_listing(lines: Sequence[Word]) -> bool:
    """Whether these are rules as they are printed, and not an S-expression."""
    return any(re.search(r"->|→|^\s*\d+\.|^\s*\(no rules\)", line.text) for line in lines)
