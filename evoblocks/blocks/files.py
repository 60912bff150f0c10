"""What the text of a program for blocks says of itself. No kernel is loaded here."""

import re
from collections.abc import Sequence

from evoblocks.core.text import Word, split_program

HEADERS = ("blocks", "semantics", "goal", "move", "vocabulary")
VOCABULARIES, MAX_BLOCKS = ("on", "clear", "relational"), 64
_OUR_ACTION = re.compile(
    r"^[^#\n]*(->|→)\s*(noaction\b|move\s*\(\s*(\d+|[xyz]|table)\s*[,\s])", re.I | re.M
)


def lists_block_moves(text: str) -> bool:
    """Whether it holds rules as they are printed, with an action of Blocks World."""
    return bool(_OUR_ACTION.search(text)) or text.strip() == "(no rules)"


def mentions(lines: Sequence[Word], word: str) -> bool:
    return any(re.search(rf"\b{word}\b", line.text, re.IGNORECASE) for line in lines)


def vocabulary_of(headers: dict[str, Word], lines: Sequence[Word]) -> str:
    if "vocabulary" in headers:
        return headers["vocabulary"].one_of("vocabulary", VOCABULARIES)
    return (
        "relational" if mentions(lines, "[xyz]") else "clear" if mentions(lines, "clear") else "on"
    )


def blocks_named(lines: Sequence[Word]) -> int:
    """One more than the highest block named. The number of a rule is not a block."""
    texts = (re.sub(r"^\s*\d+\s*(\.|\)(?=\s*\w))", "", line.text) for line in lines)
    named = [int(n) for text in texts for n in re.findall(r"(?<![-\d])\d{1,2}\b", text)]
    return min(max(named, default=0) + 1, MAX_BLOCKS)


def unpiles(headers: dict[str, Word]) -> bool:
    return "move" in headers and headers["move"].one_of("move", ("plain", "unpile")) == "unpile"


def semantics_of(headers: dict[str, Word]) -> str:
    written = headers.get("semantics")
    return "tr" if written is None else written.one_of("semantics", ("tr", "paper"))


def is_for_blocks(text: str) -> bool:
    """False if it plainly holds a program over features, for a PDDL domain, or of Post rules."""
    code = re.sub(r"#.*", "", text)
    if re.search(r"(?im)^\s*(vocabulary\s*:\s*features|domain\s*:|\(\s*define\b)|\?[a-z]", code):
        return False
    return lists_block_moves(code) or not re.search(r"->|→", code) or "move" in code.lower()


def settings_in(text: str, file: str) -> dict[str, object]:
    """The settings of a run for the task that this program is for."""
    headers, lines = split_program(text, file, HEADERS)
    found: dict[str, object] = {"vocabulary": vocabulary_of(headers, lines)}
    if found["vocabulary"] == "relational":
        return found
    found |= {"semantics": semantics_of(headers), "unpile": unpiles(headers)}
    if "goal" in headers:
        return found | {"goal": headers["goal"].text.strip("\"'")}
    if "blocks" in headers:
        return found | {"blocks": headers["blocks"].whole_number("blocks", 1, MAX_BLOCKS)}
    return found | {"blocks": blocks_named(lines)}
