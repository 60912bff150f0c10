"""A T-R program for a fixed set of blocks, and its `.tr` text."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word
from evoblocks.genome.grammar import Grammar, Individual
from evoblocks.genome.rule_parts import join_rules, split_rules
from evoblocks.genome.sexpression import read_tree, write_rules, write_tree
from evoblocks.teleo.interpreter import Judge
from evoblocks.teleo.language import NO_ACTION, grammar
from evoblocks.teleo.scoring import goal_places
from evoblocks.worlds.table import read_state, single_tower, write_state

MAX_BLOCKS = 64


@dataclasses.dataclass(frozen=True, eq=False)
class TeleoProgram:
    codes: Array
    goal: Array
    semantics: str = "tr"
    unpile: bool = False
    SUFFIX = ".tr"

    @property
    def blocks(self) -> int:
        return len(self.goal)

    @property
    def grammar(self) -> Grammar:
        return grammar(self.blocks)

    @property
    def tree(self) -> Individual:
        return self.grammar.decode(self.codes)

    @property
    def judge(self) -> Judge:
        return Judge(goal_places(self.goal), self.semantics == "tr", self.unpile)

    def with_codes(self, codes: Array) -> "TeleoProgram":
        return dataclasses.replace(self, codes=codes)

    def without_repeats(self) -> "TeleoProgram":
        """Under `tr`, a rule that has the condition of one above it never fires."""
        if self.semantics != "tr":
            return self
        firsts: dict[bytes, Array] = {}
        for rule in split_rules(self.codes):
            firsts.setdefault(rule[: -1 if rule[-1] == NO_ACTION else -3].tobytes(), rule)
        return self.with_codes(join_rules(firsts.values()))

    def lines(self) -> list[str]:
        return write_rules(self.codes, self.grammar)

    def __str__(self) -> str:
        headers = [f"blocks: {self.blocks}", f"semantics: {self.semantics}"]
        if not np.array_equal(self.goal, single_tower(self.blocks)):
            headers.append(f"goal: {write_state(self.goal)}")
        if self.unpile:
            headers.append("move: unpile")
        return "\n".join([*headers, write_tree(self.codes, self.grammar)])


def read_teleo(
    headers: dict[str, Word],
    lines: Sequence[Word],
    file: str,
    blocks: int | None = None,
    semantics: str | None = None,
) -> TeleoProgram:
    """`blocks` and `semantics` override the headers. With neither, the blocks named count."""
    if blocks is None and "blocks" in headers:
        blocks = headers["blocks"].whole_number("blocks", 1, MAX_BLOCKS)
    if blocks is not None and not 1 <= blocks <= MAX_BLOCKS:
        raise InputError(f"blocks must be from 1 to {MAX_BLOCKS}, not {blocks}")
    if semantics is not None and (semantics := semantics.lower()) not in ("tr", "paper"):
        raise InputError(f"semantics must be one of tr, paper, not {semantics!r}")
    if semantics is None and "semantics" in headers:
        semantics = headers["semantics"].one_of("semantics", ("tr", "paper"))
    if "goal" in headers:
        try:
            goal = read_state(headers["goal"].text.strip("\"'"), blocks)
        except InputError as error:
            raise headers["goal"].error(str(error)) from None
        if (blocks := len(goal)) > MAX_BLOCKS:
            raise headers["goal"].error(f"over the limit of {MAX_BLOCKS} blocks")
    elif blocks is None:
        named = [int(n) for line in lines for n in re.findall(r"(?<![-\d])\d{1,2}\b", line.text)]
        blocks = min(max(named, default=0) + 1, MAX_BLOCKS)
    unpile = "move" in headers and headers["move"].one_of("move", ("plain", "unpile")) == "unpile"
    codes = read_tree(lines, grammar(blocks), file)
    goal = goal if "goal" in headers else single_tower(blocks)
    return TeleoProgram(codes, goal, semantics or "tr", unpile)
