"""A Post program for Rubik's cube, as users hold it."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.post.cube.drawing import cube_text, cube_tiles
from evoblocks.post.cube.explain import cubie_in_words, explained, outcome_in_words, summarised
from evoblocks.post.cube.export import cube_module
from evoblocks.post.cube.geometry import PLACES, Puzzle, effect_of
from evoblocks.post.cube.language import tree_of_rules
from evoblocks.post.cube.notation import CaseRule, case_rule, read_cube_rules, spelling_of
from evoblocks.post.cube.play import attempt
from evoblocks.post.cube.scramble import (
    looks_solved,
    names_of_turns,
    random_scramble,
    read_scramble,
)
from evoblocks.post.cube.verdict import verdict
from evoblocks.post.matcher import first_match
from evoblocks.post.notation import write_rule
from evoblocks.post.rule import tokens
from evoblocks.rules.grammar import Individual
from evoblocks.rules.plans import Plan
from evoblocks.rules.program import Check, Instance, NoPlan, Program
from evoblocks.rules.report import Report
from evoblocks.rules.story import Frame, Story


@dataclasses.dataclass(frozen=True, eq=False)
class CubeProgram(Program):
    """Post rules in the order in which they are tried, with their bids (NaN where there are none).

    Call it with the two fields of the string, the goal and the cube, for the next turns. Each
    field is a list of the names of places, or those names with spaces between them.
    """

    puzzle: Puzzle
    rules: Array
    bids: Array
    SUFFIX = ".post"
    FORMS = ("rules", "python")

    TAKES_SCRAMBLE = True

    def __call__(self, observation: Sequence[str | Sequence[str]]) -> list[str]:
        fields = [each.split() if isinstance(each, str) else each for each in observation]
        symbols = spelling_of(self.puzzle).symbols
        if len(fields) != 2 or any(name not in symbols for field in fields for name in field):
            raise InputError("expected a goal and a cube, each a list of places such as URF")
        found = first_match(self.rules, [[*map(symbols.index, field)] for field in fields])
        return names_of_turns(tokens(self.rules[found[0]])[1]) if found else []

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        return "\n".join([f"world: cube {self.puzzle.side}", *self.lines()])

    def lines(self) -> list[str]:
        spelling = spelling_of(self.puzzle)
        written = (write_rule(rule, spelling) for rule in self.rules)
        # Rounding could tie two bids, and so change which rule wins when the file is read again.
        bids = (np.format_float_positional(bid, min_digits=3) for bid in self.bids)
        return [
            f"{bid} {rule}".removeprefix("nan ") for bid, rule in zip(bids, written, strict=True)
        ]

    def only(self, kept: Array) -> Self:
        return dataclasses.replace(self, rules=self.rules[kept], bids=self.bids[kept])

    @functools.cached_property
    def case_rules(self) -> list[CaseRule | None]:
        """What each rule says, or None for one that an edit has given another shape."""
        return [case_rule(rule, self.puzzle) for rule in self.rules]

    @property
    def _all_case_rules(self) -> list[CaseRule] | None:
        return None if None in self.case_rules else list(filter(None, self.case_rules))

    @property
    def tree(self) -> Individual | None:
        rules = self._all_case_rules
        return None if rules is None else tree_of_rules(self.puzzle.side, rules)

    def in_cubie_order(self) -> Self:
        """The same program, listed by cubie if no two different left sides can match at once."""
        if (rules := self._all_case_rules) is None:
            return self
        homes = self.puzzle.homes.tolist()
        keys = [homes.index(rule.home) * len(PLACES) + rule.place for rule in rules]
        return self.only(np.argsort(keys, kind="stable"))

    def describe(self) -> str:
        return explained(self.puzzle, self.case_rules, self.lines()) if self else "(no rules)"

    def overview(self) -> str:
        """The program on one screen, with a line for each cubie. `describe` gives every rule."""
        rules = self._all_case_rules
        return summarised(self.puzzle, rules) if rules else self.describe()

    def as_python(self) -> str:
        if (rules := self._all_case_rules) is None:
            raise InputError("only rules of the shape (x0 CUBIE x1)(x0 PLACE x2) can be exported")
        return cube_module(self.puzzle, rules)

    def verify(self, check: Check) -> Report:
        if check.up_to is not None or check.disturb is not None:
            raise InputError("up-to and disturb would do nothing for the cube")
        return verdict(self.puzzle, self.rules, check.seed)

    def solve(self, problem: str | Path, domain: str | Path | None, search: object = None) -> Plan:
        raise InputError('a program for the cube solves a scramble, such as --scramble "R U2 F\'"')

    def solve_scramble(self, text: str) -> list[str]:
        """The turns that solve the cube which this scramble leaves, held as it was scrambled.

        Raises:
            InputError: If the scramble is not in standard notation.
            NoPlan: If the program does not solve that cube.
        """
        scramble = read_scramble(text)
        played = attempt(self.puzzle, self.rules, scramble)
        if played.failure or not looks_solved(self.puzzle.side, effect_of(scramble + played.turns)):
            cause = played.failure or "a face still has two colours"
            raise NoPlan(
                f"the program fails on this cube: after {len(played.turns)} turns, {cause}"
            )
        return names_of_turns(played.turns)

    def replay(self, instance: Instance) -> Story:
        if (instance.goal, instance.problem, instance.domain, instance.blocks) != (None,) * 4:
            raise InputError("a program for the cube is replayed on a scramble, or from the seed")
        if instance.start is None:
            scramble = random_scramble(np.random.default_rng(instance.seed))
        else:
            scramble = read_scramble(instance.start)
        played, effect, frames = attempt(self.puzzle, self.rules, scramble), effect_of(scramble), []
        for rule in played.fired:
            frames.append(self._frame(effect, rule))
            effect = effect_of(tokens(self.rules[rule])[1])[effect]
        turns = f"{len(played.turns)} turn{'s' * (len(played.turns) != 1)}"
        ending = (
            f"Failed after {turns}: {played.failure}." if played.failure else f"Solved in {turns}."
        )
        frames.append(self._frame(effect, None))
        return Story(frames, self.lines(), [], "", ending, not played.failure)

    def _frame(self, effect: Array, index: int | None) -> Frame:
        side, note = self.puzzle.side, ""
        if index is not None and (rule := self.case_rules[index]):
            outcome = outcome_in_words(self.puzzle, rule).removesuffix(",")
            note = f"From {PLACES[rule.place]}, {cubie_in_words(rule.home)} {outcome}."
        return Frame([], index, note, cube_text(side, effect), cube_tiles(side, effect))


def read_cube_program(text: str, file: str = "<text>") -> CubeProgram:
    """Read a program from the `text` of a `.post` file whose header is `world: cube 2` or 3.

    Raises:
        InputError: For a mistake in the text, with the name of the `file`, the line and the column.
    """
    return CubeProgram(*read_cube_rules(text, file)).in_cubie_order()
