"""Read a program for blocks, in either language, as its file holds it or as it is printed."""

import dataclasses
from collections.abc import Sequence

from evoblocks.blocks import files, table
from evoblocks.blocks.files import MAX_BLOCKS
from evoblocks.blocks.relational import language as relational
from evoblocks.blocks.relational.program import RelationalProgram
from evoblocks.blocks.teleo.language import grammar
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.words import without_clear
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word, is_listing, split_program
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.listing import read_listing
from evoblocks.rules.sexpression import read_tree


def read_blocks_program(
    text: str, file: str, blocks: int | None = None, semantics: str | None = None
) -> TeleoProgram | RelationalProgram:
    """`blocks` and `semantics` override the headers. With neither, the blocks named count."""
    headers, lines = split_program(text.removeprefix("\ufeff"), file, files.HEADERS)
    if not files.is_for_blocks(text):
        raise InputError(
            f"{file}: these are not rules for blocks, whose actions are Move and noAction. Rules "
            "over features need the headers of their best.tr, and rules for PDDL need a `domain:`"
        )
    if files.vocabulary_of(headers, lines) != "relational":
        return _read_fixed(headers, lines, file, blocks, semantics)
    if "semantics" in headers:
        headers["semantics"].one_of("the semantics of a relational program", ("tr",))
    if "move" in headers:
        headers["move"].one_of("the Move of a relational program", ("plain",))
    if semantics == "paper":
        raise InputError("a relational program has tr semantics only")
    return RelationalProgram(_read_rules(lines, relational.grammar(), file))


def _read_rules(lines: Sequence[Word], language: Grammar, file: str) -> Array:
    if is_listing(lines):
        return read_listing(lines, language)
    return read_tree(lines, language, file)


def _read_fixed(
    headers: dict[str, Word],
    lines: Sequence[Word],
    file: str,
    blocks: int | None,
    semantics: str | None,
) -> TeleoProgram:
    if blocks is None and "blocks" in headers:
        blocks = headers["blocks"].whole_number("blocks", 1, MAX_BLOCKS)
    if blocks is not None and not 1 <= blocks <= MAX_BLOCKS:
        raise InputError(f"blocks must be from 1 to {MAX_BLOCKS}, not {blocks}")
    if semantics is not None and (semantics := semantics.lower()) not in ("tr", "paper"):
        raise InputError(f"semantics must be one of tr, paper, not {semantics!r}")
    if "goal" in headers:
        try:
            goal = table.read_state(headers["goal"].text.strip("\"'"), blocks)
        except InputError as error:
            raise headers["goal"].error(str(error)) from None
        if len(goal) > MAX_BLOCKS:
            raise headers["goal"].error(f"over the limit of {MAX_BLOCKS} blocks")
    else:
        goal = table.single_tower(blocks or files.blocks_named(lines))
    codes = _read_rules(lines, grammar(len(goal)), file)
    if not files.mentions(lines, "clear"):  # then "nothing is on" stands for On literals
        codes = without_clear(codes, len(goal))
    program = TeleoProgram(
        codes, goal, semantics or files.semantics_of(headers), files.unpiles(headers)
    )
    return dataclasses.replace(program, task_is_assumed=is_listing(lines) and not headers)
