"""Read a policy's rules: from an S-expression, or as they are printed."""

import re
from pathlib import Path
from typing import NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word, is_listing, split_program
from evoblocks.planning.language.trees import nested_denial
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.model import Domain
from evoblocks.rules.listing import read_listing
from evoblocks.rules.sexpression import read_tree

PREFACE = "The first rule with a possible action fires. ?a is chosen before ?b; _ is anything."
_DEFINITION = re.compile(r"^[^\S\n]*\((?:\s|;.*\n)*define\s*[(;]", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"->|→|[(),]|(?:(?!->)[^\s(),→])+")


class PolicyText(NamedTuple):
    """The parts of a policy's file. It may hold its domain, or name it, or do neither."""

    file: str
    lines: list[Word]
    header: Word | None
    definition: str | None  # with a blank for each line before it

    @classmethod
    def of(cls, text: str, file: str) -> "PolicyText":
        found = _DEFINITION.search(text := text.removeprefix("\ufeff"))
        rules = text[: found.start()] if found else text
        headers, lines = split_program(_without_glossary(rules), file, ("domain",))
        if found and headers:
            raise headers["domain"].error("the file holds a domain, so it cannot name one too")
        definition = "\n" * rules.count("\n") + text[found.start() :] if found else None
        return cls(file, lines, headers.get("domain"), definition)

    def domain(self) -> Domain | None:
        if self.definition is not None:
            return read_domain(self.file, self.definition)
        if self.header is not None and not self.header.text:
            raise self.header.error("expected `domain: FILE`, or the domain after the rules")
        return self.header and read_domain(Path(self.file).parent / self.header.text)

    def codes(self, vocabulary: Vocabulary) -> Array:
        """Its rules in the words of this domain. Raises InputError, with the place of a mistake."""
        if is_listing(self.lines):
            codes = read_listing(self.lines, vocabulary.grammar, _WORD)
        else:
            codes = read_tree(self.lines, vocabulary.grammar, self.file)
        if number := nested_denial(codes, vocabulary):
            raise InputError(
                f"{self.file}: rule {number} is too deep: inside `not (...)`, "
                "another `not` may take only a single test"
            )
        return codes


def _without_glossary(text: str) -> str:
    """What is printed under the rules may be pasted with them. Its lines become blanks."""
    lines = text.splitlines()
    end = next((n for n, line in enumerate(lines) if line.strip().startswith(PREFACE[:40])), None)
    if end is None:
        return text
    return "\n".join(lines[:end] + [line * bool(re.search("->|→", line)) for line in lines[end:]])
