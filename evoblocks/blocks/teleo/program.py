"""A T-R program for a fixed set of blocks, and its `.tr` text."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.export import fixed_module
from evoblocks.blocks.lanes import from_lanes, to_lanes
from evoblocks.blocks.pddl.plan import Move
from evoblocks.blocks.program import Attempt
from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.disturb import Tick, disturb
from evoblocks.blocks.teleo.interpreter import Stepper
from evoblocks.blocks.teleo.language import grammar
from evoblocks.blocks.teleo.rules import TeleoRules
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.blocks.teleo.trace import attempt
from evoblocks.blocks.teleo.words import conjunction_in_words
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word
from evoblocks.rules.parts import split_rules
from evoblocks.rules.program import Check
from evoblocks.rules.report import Report
from evoblocks.rules.sexpression import read_tree, write_tree

MAX_BLOCKS = 64


@dataclasses.dataclass(frozen=True, eq=False)
class TeleoProgram(TeleoRules):
    """Called with a state, it gives the moves of one tick: none if the world rests."""

    def lines(self) -> list[str]:
        """A conjunction of literals is put in words; any other condition is left as it is."""
        rules = zip(split_rules(self.codes), super().lines(), strict=True)
        return [
            f"{words} -> {line.rpartition(' -> ')[2]}"
            if (words := conjunction_in_words(rule, self.blocks))
            else line
            for rule, line in rules
        ]

    def tick(self) -> Tick:
        stepper = Stepper(self.without_repeats().codes, self.evaluation)
        return lambda states: from_lanes(stepper.step(to_lanes(states))[0], *states.shape)

    def __call__(self, state: Sequence[int]) -> list[Move]:
        before = table.checked_state(state, self.blocks)
        return table.moves_between(before, self.tick()(before[None])[0])

    def goal_or(self, drawn: Array) -> Array:
        return self.goal

    def attempt(self, start: Array, goal: Array) -> Attempt:
        return attempt(self, start, goal)

    def simplified(self) -> "TeleoProgram":
        return simplify(self)

    def as_python(self) -> str:
        return fixed_module(self.tree, self.semantics, self.unpile)

    def verify(self, check: Check) -> Report:
        if check.up_to is not None:
            raise InputError(
                f"up-to is for programs of any size; this one is for {self.blocks} blocks"
            )
        if check.disturb is not None and self.semantics != "tr":
            raise InputError("an opponent moves between ticks, so this needs tr semantics")
        report = checks.verify(self, check.seed, check.map_)
        if check.disturb is not None:
            disturb(report, self.tick(), self.goal, check.disturb, check.seed, self.unpile)
        return report

    def __str__(self) -> str:
        headers = [f"blocks: {self.blocks}", f"semantics: {self.semantics}"]
        if not np.array_equal(self.goal, table.single_tower(self.blocks)):
            headers.append(f"goal: {table.write_state(self.goal)}")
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
            goal = table.read_state(headers["goal"].text.strip("\"'"), blocks)
        except InputError as error:
            raise headers["goal"].error(str(error)) from None
        if (blocks := len(goal)) > MAX_BLOCKS:
            raise headers["goal"].error(f"over the limit of {MAX_BLOCKS} blocks")
    elif blocks is None:
        named = [int(n) for line in lines for n in re.findall(r"(?<![-\d])\d{1,2}\b", line.text)]
        blocks = min(max(named, default=0) + 1, MAX_BLOCKS)
    unpile = "move" in headers and headers["move"].one_of("move", ("plain", "unpile")) == "unpile"
    codes = read_tree(lines, grammar(blocks), file)
    goal = goal if "goal" in headers else table.single_tower(blocks)
    return TeleoProgram(codes, goal, semantics or "tr", unpile)
