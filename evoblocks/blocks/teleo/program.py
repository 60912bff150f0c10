"""A T-R program for a fixed set of blocks, and its `.tr` text."""

import dataclasses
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
from evoblocks.blocks.teleo.rules import TeleoRules
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.blocks.teleo.trace import attempt
from evoblocks.blocks.teleo.words import conjunction_in_words
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.parts import split_rules
from evoblocks.rules.program import Check
from evoblocks.rules.report import Evidence, Report
from evoblocks.rules.sexpression import write_tree

ASSUMED = (
    "These rules have no header, so they were read as building one tower, by the plain Move and "
    "under {} semantics. If they are for another task, put `goal: 0 1 | 2 3`, `move: unpile` or "
    "`semantics: paper` above them."
)


@dataclasses.dataclass(frozen=True, eq=False)
class TeleoProgram(TeleoRules):
    """Called with a state, it gives the moves of one tick: none if the world rests."""

    task_is_assumed: bool = False  # the rules were pasted with nothing to say what they are for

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

    @property
    def assumption(self) -> str:
        return ASSUMED.format(self.semantics) if self.task_is_assumed else ""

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
        if self.assumption and not report.passed:
            report.add("assumed", Evidence.SAMPLED, False, self.assumption)
        if check.disturb is not None:
            disturb(report, self.tick(), self.goal, check.disturb, check.seed, self.unpile)
        return report

    def _headers(self) -> list[str]:
        headers = [f"blocks: {self.blocks}", f"semantics: {self.semantics}"]
        if not np.array_equal(self.goal, table.single_tower(self.blocks)):
            headers.append(f"goal: {table.write_state(self.goal)}")
        return headers + ["move: unpile"] * self.unpile

    def describe(self) -> str:
        """With any header that a reader would not assume, so that the rules can be pasted."""
        unusual = [header for header in self._headers()[1:] if header != "semantics: tr"]
        return "\n".join([*unusual, super().describe()])

    def __str__(self) -> str:
        return "\n".join([*self._headers(), write_tree(self.codes, self.grammar)])
