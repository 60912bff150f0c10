"""A Post program, and its `.post` file."""

import dataclasses
import itertools
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import split_program
from evoblocks.post.checks import verdict
from evoblocks.post.checks.cleaning import cleaned, tidied
from evoblocks.post.checks.explain import explain
from evoblocks.post.checks.sampling import verify_by_samples
from evoblocks.post.checks.trace import random_instance, replay_stacks, replay_strings
from evoblocks.post.export import module_of
from evoblocks.post.language import PostLanguage
from evoblocks.post.loosening import Left, loosened
from evoblocks.post.matcher import first_match
from evoblocks.post.notation import read_rules, write_rule
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import BREAK, FIRST_LITERAL, tokens
from evoblocks.post.stacks import COLOURS, four_stacks, is_four_stacks
from evoblocks.post.strings import StringWorld, require_string_world
from evoblocks.rules.grammar import Individual
from evoblocks.rules.program import Check, Instance, Program
from evoblocks.rules.report import Report
from evoblocks.rules.story import USUAL_BLOCKS, Story

WHOLE_INSTANCE = "give a Post program its whole instance, as in --start '(ab)()(ba)()'"


@dataclasses.dataclass(frozen=True, eq=False)
class PostProgram(Program):
    """Rules in the order in which they are tried, with their bids (NaN where there are none)."""

    world: StringWorld
    rules: Array
    bids: Array
    SUFFIX = ".post"
    FORMS = ("rules", "python")
    TAKES_WORLD = True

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
        """Delete a part of the rule's left side, or one or two of its actions."""
        left, right = tokens(self.rules[site])
        sides = [(shorter, right) for shorter in self._simpler_left_sides(left)]
        for count in (2, 1):
            sides += [(left, right[:n] + right[n + count :]) for n in range(len(right) - count + 1)]
        for rule in dataclasses.replace(self, rules=make_rules(sides)).simplified().rules:
            rules = self.rules.copy()
            rules[site] = rule
            yield dataclasses.replace(self, rules=rules)

    def _simpler_left_sides(self, left: Left) -> Iterable[Left]:
        """Only those that match more: with no prover, a narrower one would just fit the samples."""
        return loosened(left)

    def simplified(self) -> Self:
        return dataclasses.replace(self, rules=tidied(self.rules))

    def in_world(self, world: object) -> "PostProgram":
        """The same rules for `world`, whose symbols and actions are matched by name.

        Raises InputError if the world has other fields, or lacks a name that a rule uses.
        """
        if world is None or world is self.world:
            return self
        own, other = self.world, require_string_world(world)
        if (own.fields, own.hand) != (other.fields, other.hand):
            shapes = [each.join(["..."] * each.fields) for each in (own, other)]
            raise InputError(
                f"the program does not fit this world: it reads the fields {shapes[0]}, "
                f"and the world has {shapes[1]}"
            )

        def renamed(kind: str, name: str, names: Sequence[str]) -> int:
            if name not in names:
                raise InputError(f"the program does not fit this world: it has no {kind} {name!r}")
            return names.index(name)

        def token_there(token: int) -> int:
            if token < FIRST_LITERAL:
                return token
            symbol = own.symbols[token - FIRST_LITERAL]
            return FIRST_LITERAL + renamed("symbol", symbol, other.symbols)

        sides = [
            (
                [token_there(token) for token in left],
                [renamed("action", own.actions[action], other.actions) for action in right],
            )
            for left, right in map(tokens, self.rules)
        ]
        return post_program(other, make_rules(sides), self.bids)

    def verify(self, check: Check) -> Report:
        if check.disturb is not None:
            raise InputError("disturb is for T-R programs")
        return self.in_world(check.world)._verify(check)

    def _verify(self, check: Check) -> Report:
        return verify_by_samples(self.world, self.rules, check.up_to, check.seed)

    def replay(self, instance: Instance) -> Story:
        if instance.problem or instance.goal:
            raise InputError(WHOLE_INSTANCE)
        return self.in_world(instance.world).simplified()._replay(instance)

    def _replay(self, instance: Instance) -> Story:
        start, size, seed = instance.start, instance.blocks, instance.seed
        return replay_strings(self.rules, self.lines(), self.world, start, size, seed)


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

    def _simpler_left_sides(self, left: Left) -> Iterable[Left]:
        """Delete a variable wherever it stands, or one symbol."""
        repeated = sorted({token for token in left if token != BREAK and left.count(token) > 1})
        sides = [tuple(token for token in left if token != gone) for gone in repeated]
        return sides + [left[:n] + left[n + 1 :] for n in range(len(left)) if left[n] != BREAK]

    def _verify(self, check: Check) -> Report:
        colours = len(self.world.symbols)
        return verdict.verify(self.rules, colours, check.up_to, check.seed, check.map_)

    def _replay(self, instance: Instance) -> Story:
        if instance.start and instance.blocks:
            raise InputError(WHOLE_INSTANCE)
        size = instance.blocks or USUAL_BLOCKS
        start = instance.start or random_instance(self.world, size, instance.seed)
        return replay_stacks(self.rules, self.lines(), len(self.world.symbols), start)


def post_program(world: StringWorld, rules: Array, bids: Array | None = None) -> PostProgram:
    kind = StacksProgram if is_four_stacks(world) else PostProgram
    return kind(world, rules, np.full(len(rules), np.nan) if bids is None else bids)


def read_string_program(
    text: str, file: str = "<text>", *, world: StringWorld | None = None
) -> PostProgram:
    """For a user's string `world`, or else for the four stacks of the file's header."""
    headers, lines = split_program(text, file, ("colours", "colors", "world"))
    if world is None:
        if "world" in headers:
            raise headers["world"].error(
                "this program is for a world of your own: give --world FILE.py:NAME, "
                "or use read_post with world"
            )
        colours = headers.get("colours") or headers.get("colors")
        world = four_stacks(colours.whole_number("colours", 2, len(COLOURS)) if colours else 3)
    world = require_string_world(world)
    if not lines and not headers:
        raise InputError(f"{file}:1:1: the file holds no rules")
    try:
        return post_program(world, *read_rules(lines, world))
    except InputError as error:
        if "world" not in headers:
            raise
        # A run wrote this header, so the likely cause is the world and not a slip in the text.
        raise InputError(f"{error}; is this the world that the program was made for?") from None
