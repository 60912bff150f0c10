"""A Post program, and its `.post` file."""

import dataclasses
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import split_program
from evoblocks.post.checks import verdict
from evoblocks.post.checks.cleaning import cleaned
from evoblocks.post.checks.explain import explain
from evoblocks.post.checks.trace import random_instance, replay_post
from evoblocks.post.export import module_of
from evoblocks.post.language import PostLanguage
from evoblocks.post.matcher import first_match
from evoblocks.post.notation import read_rules, write_rule
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import BREAK, tokens
from evoblocks.post.stacks import COLOURS, four_stacks, is_four_stacks
from evoblocks.post.strings import StringWorld
from evoblocks.rules.grammar import Individual
from evoblocks.rules.program import Check, Instance, Program
from evoblocks.rules.report import Report
from evoblocks.rules.story import USUAL_BLOCKS, Story


@dataclasses.dataclass(frozen=True, eq=False)
class PostProgram(Program):
    """Rules in the order in which they are tried, with their bids (NaN where there are none)."""

    world: StringWorld
    rules: Array
    bids: Array
    SUFFIX = ".post"
    FORMS = ("rules", "python")

    @property
    def tree(self) -> Individual:
        return PostLanguage(self.world).tree(self.rules)

    def actions(self, fields: Sequence[str]) -> list[str]:
        """The actions of the first rule that matches these fields; none if no rule does."""
        if len(fields) != self.world.fields or set("".join(fields)) - set(self.world.symbols):
            raise InputError(f"expected {self.world.fields} strings of {self.world.symbols}")
        found = first_match(self.rules, [[self.world.symbols.index(s) for s in f] for f in fields])
        return [self.world.actions[a] for a in tokens(self.rules[found[0]])[1]] if found else []

    def lines(self) -> list[str]:
        return [
            f"{'' if np.isnan(bid) else f'{bid:.3f} '}{write_rule(rule, self.world)}"
            for rule, bid in zip(self.rules, self.bids, strict=True)
        ]

    def __call__(self, fields: Sequence[str]) -> list[str]:
        return self.actions(fields)

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        return "\n".join([f"world: {self.world.name}", *self.lines()])

    def only(self, kept: Array) -> Self:
        return dataclasses.replace(self, rules=self.rules[kept], bids=self.bids[kept])

    def as_python(self) -> str:
        return module_of(self.rules, self.world)

    def sites(self) -> range:
        return range(len(self))

    def simpler(self, site: int) -> Iterator[Self]:
        """Delete a variable wherever it stands, one symbol, or one or two actions."""
        left, right = tokens(self.rules[site])
        repeated = sorted({token for token in left if token != BREAK and left.count(token) > 1})
        sides = [(tuple(token for token in left if token != gone), right) for gone in repeated]
        sides += [(left[:n] + left[n + 1 :], right) for n in range(len(left)) if left[n] != BREAK]
        for count in (2, 1):
            sides += [(left, right[:n] + right[n + count :]) for n in range(len(right) - count + 1)]
        for rule in make_rules(sides):
            rules = self.rules.copy()
            rules[site] = rule
            yield dataclasses.replace(self, rules=rules).simplified()


class StacksProgram(PostProgram):
    """A Post program for the four-stack world, which can be proved and put in words."""

    def __str__(self) -> str:
        return "\n".join([f"colours: {len(self.world.symbols)}", *self.lines()])

    def simplified(self) -> "StacksProgram":
        return StacksProgram(self.world, cleaned(self.rules), self.bids)

    def describe(self) -> str:
        words = ["\n" + textwrap.indent(each, " " * 7) for each in explain(self.rules, self.world)]
        numbered = itertools.zip_longest(super().describe().splitlines(), words, fillvalue="")
        return "\n".join(map("".join, numbered))

    def verify(self, check: Check) -> Report:
        if check.disturb is not None:
            raise InputError("disturb is for T-R programs")
        colours = len(self.world.symbols)
        return verdict.verify(self.rules, colours, check.up_to, check.seed, check.map_)

    def replay(self, instance: Instance) -> Story:
        if instance.problem or instance.goal or (instance.start and instance.blocks):
            raise InputError("give a Post program its whole instance, as in --start '(ab)()(ba)()'")
        size, clean = instance.blocks or USUAL_BLOCKS, self.simplified()
        start = instance.start or random_instance(self.world, size, instance.seed)
        return replay_post(clean.rules, clean.lines(), len(self.world.symbols), start)


def post_program(world: StringWorld, rules: Array, bids: Array | None = None) -> PostProgram:
    kind = StacksProgram if is_four_stacks(world) else PostProgram
    return kind(world, rules, np.full(len(rules), np.nan) if bids is None else bids)


def read_post(text: str, file: str = "<text>", *, world: StringWorld | None = None) -> PostProgram:
    """Read a Post program from the text of a `.post` file.

    Args:
        text: The program.
        file: The name by which errors call it.
        world: The string world that it is for. The default is the four stacks of its header.

    Returns:
        The program. `actions(fields)`, or a call, gives what it does on a list of strings.

    Raises:
        InputError: For a mistake in the text, with its line and column.
    """
    headers, lines = split_program(text, file, ("colours", "colors", "world"))
    if world is None:
        if "world" in headers:
            raise headers["world"].error("this program is for a world of your own: use read_post")
        colours = headers.get("colours") or headers.get("colors")
        world = four_stacks(colours.whole_number("colours", 2, len(COLOURS)) if colours else 3)
    if not lines and not headers:
        raise InputError(f"{file}:1:1: the file holds no rules")
    return post_program(world, *read_rules(lines, world))
