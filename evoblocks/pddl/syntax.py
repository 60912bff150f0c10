"""PDDL as nested lists of lower-case words.

Why not a library: `pddl` 0.5 refuses the large IPC 2000 problems, which name a block OR, and
unified-planning takes 2.5 s to read 488 blocks, more than the whole of `solve` may.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.text import read_text

MAX_NESTING = 100
Atom = tuple[str, ...]
_WORD = re.compile(r"[()]|[^\s()]+")


def read_sections(path: str | Path, kind: str) -> list[list[Any]]:
    """The lists inside `(define (KIND name) ...)`."""
    open_lists: list[list[Any]] = [[]]
    for number, line in enumerate(read_text(path).lower().splitlines(), 1):
        for word in _WORD.findall(line.partition(";")[0]):
            if word == "(":
                open_lists[-1].append([])
                open_lists.append(open_lists[-1][-1])
                if len(open_lists) > MAX_NESTING:
                    raise InputError(
                        f"{path}:{number}: over the limit of {MAX_NESTING} levels of nesting"
                    )
            elif len(open_lists) == 1:
                raise InputError(f"{path}:{number}: {word[:20]!r} is outside the definition")
            elif word == ")":
                open_lists.pop()
            else:
                open_lists[-1].append(word)
    if len(open_lists) > 1:
        raise InputError(f"{path}: the file is truncated: {len(open_lists) - 1} '(' never closed")
    match open_lists[0]:
        case [["define", [found, *_], *sections]] if found == kind:
            if all(
                isinstance(each, list) and each and isinstance(each[0], str) for each in sections
            ):
                return sections
    raise InputError(
        f"{path}: not a PDDL {kind}: expected (define ({kind} NAME) (:SECTION ...) ...)"
    )


def typed_list(words: Any) -> dict[str, str]:
    """`a b - block c` as {a: block, b: block, c: object}."""
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise InputError(f"expected names and simple types, not {show(words)}")
    names: list[str] = []
    kinds: list[str] = []
    rest = iter(words)
    for word in rest:
        if word.startswith("-"):
            kinds += [word[1:] or next(rest, "object")] * (len(names) - len(kinds))
        else:
            names.append(word)
    return dict(zip(names, kinds + ["object"] * (len(names) - len(kinds)), strict=True))


def literals(formula: Any) -> Iterator[tuple[bool, Atom]]:
    """The sign and atom of each literal in a conjunction."""
    match formula:
        case []:
            pass
        case ["and", *parts]:
            for part in parts:
                yield from literals(part)
        case ["not", [*words]] if words and all(isinstance(word, str) for word in words):
            yield False, tuple(words)
        case [*words] if all(isinstance(word, str) for word in words):
            yield True, tuple(words)
        case _:
            raise InputError(f"only conjunctions of facts are supported, not {show(formula)}")


def show(expression: Any) -> str:
    if isinstance(expression, str):
        return expression
    text = f"({' '.join(map(show, expression[:8]))})"
    return text if len(text) < 120 else text[:116] + " ..."
