"""T-R rules over named tests, in a world that is small enough to list its states."""

import dataclasses
import functools
import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, kernel
from evoblocks.core.text import split_program
from evoblocks.rules.grammar import Grammar, inert
from evoblocks.rules.listing import read_listing
from evoblocks.rules.markers import Action, Condition, RuleChain
from evoblocks.rules.operators import (
    ALWAYS,
    AND,
    IF,
    NOT,
    RuleVariation,
    Situations,
    capped,
    phrases,
    rule_primitives,
)
from evoblocks.rules.own.language import OwnLanguage
from evoblocks.rules.packed import Packed
from evoblocks.rules.parts import rule_starts
from evoblocks.rules.tree_program import RuleProgram

OR, FIRST_TEST = 5, 6  # codes, after the five that all rule languages share
NO_RULE = -1
CROSSOVER, NEGATED, MAX_NODES, MAX_NAMES = 0.2, 0.4, 4000, 30_000
_NAME = re.compile(r"[^\W\d]\w*(\((-?\d+|\w+)(, (-?\d+|\w+))*\))?")
_RESERVED = {"if", "null", "and", "or", "not", "t", "otherwise", "nothing"}


class RuleLanguage(OwnLanguage):
    """T-R programs over your own tests and actions, in a world whose states are numbered from 0.

    A name is a word, such as `holding`, or a word with arguments, such as `On(1, table)`.

    Args:
        tests: For the name of each test, whether it holds in each state.
        actions: Their names. As a dict, it also says in which states each one changes anything,
            and new rules then take an action that does so where they are aimed.
        max_rules: The most rules in a program that is evolved.

    Raises:
        InputError: If a name is not of that form or is used twice, or the lengths differ.
    """

    def __init__(
        self,
        tests: Mapping[str, Any],
        actions: Sequence[str] | Mapping[str, Any],
        max_rules: int | None = None,
    ) -> None:
        _check_names([*tests, *actions])
        if max_rules is not None and not (isinstance(max_rules, int) and max_rules > 0):
            raise InputError(f"max_rules must be a whole number above 0, not {max_rules!r}")
        self.truth, self.actions, self.max_rules = _flags(tests, "test"), list(actions), max_rules
        states = self.truth.shape[1]
        if not isinstance(actions, Mapping):
            actions = dict.fromkeys(actions, np.ones(states, bool))
        possible = _flags(actions, "action", states)
        self._by_state = np.ascontiguousarray(self.truth.T), np.ascontiguousarray(possible.T)
        pset = rule_primitives("rules", RuleChain, Condition, Action, negated=Condition)
        pset.addPrimitive(inert, [Condition, Condition], Condition, "Or")
        for names, kind in ((tests, Condition), (actions, Action)):
            for name in names:
                pset.addTerminal(None, kind, name)
        self.grammar = grammar = Grammar(pset)
        words = (phrases(grammar, [[name] for name in names]) for names in (tests, actions))
        self.variation = RuleVariation(
            grammar.tables.arity, next(words), next(words), CROSSOVER, NEGATED, False, MAX_NODES
        )

    def program(self, codes: Array) -> "TabularProgram":
        return TabularProgram(codes, self)

    def read(self, text: str, file: str = "<text>") -> "TabularProgram":
        """Return the program that `text` lists, as programs are printed. Errors call it `file`."""
        _, lines = split_program(text.removeprefix("\ufeff"), file, ())
        return self.program(read_listing(lines, self.grammar))

    def behaviour(self, program: Any) -> Hashable:
        return program.fired.tobytes(), program.choices.tobytes()

    def guidance(self, errors: Array) -> dict[str, object]:
        """Edits aim at a state if the errors are one for each state, or several runs of those."""
        guidance: dict[str, object] = {} if self.max_rules is None else {"thinned": 0.0}
        if errors.shape[1] % (states := self.truth.shape[1]):
            return guidance
        worst = errors == errors.max(axis=1, keepdims=True)
        failed = (errors > errors.min(axis=0)) | (worst & (errors > 0))
        by_state = failed.reshape(len(errors), -1, states).any(axis=1)
        return guidance | {"situations": Situations(by_state, *self._by_state)}

    def within_limits(self, population: Packed, rng: Array) -> Packed:
        return population if self.max_rules is None else capped(population, self.max_rules, rng)


@dataclasses.dataclass(frozen=True, eq=False)
class TabularProgram(RuleProgram):
    """A program of a `RuleLanguage`. Called with a state's number, it gives an action's name."""

    language: RuleLanguage
    SUFFIX = ".txt"

    @property
    def grammar(self) -> Grammar:
        return self.language.grammar

    @functools.cached_property
    def _answers(self) -> Array:
        truth = self.language.truth
        answers = np.full((2, truth.shape[1]), NO_RULE, np.int64)
        longest = (
            len(self.codes) if len(self.codes) < 256 else np.diff(rule_starts(self.codes)).max()
        )
        stack = np.empty((longest, truth.shape[1]), np.uint8)
        _answer(self.codes, truth.view(np.uint8), stack, answers[0], answers[1])
        answers.flags.writeable = False
        return answers

    @property
    def fired(self) -> Array:
        """For each state, the place of the first rule that holds; -1 if none does."""
        return self._answers[0]

    @property
    def choices(self) -> Array:
        """For each state, the place of its action in the language's list; -1 if no rule holds."""
        return self._answers[1]

    @property
    def tests(self) -> int:
        """How many times a test is named, in all its rules."""
        codes = self.codes - FIRST_TEST
        return int(np.count_nonzero((codes >= 0) & (codes < len(self.language.truth))))

    def __call__(self, state: int) -> str | None:
        choice = self.choices[state]
        return None if choice == NO_RULE else self.language.actions[choice]

    def __str__(self) -> str:
        return self.describe()


def _check_names(names: list[str]) -> None:
    seen = set(_RESERVED)
    for name in names:
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"a name is a word, or one with arguments as in On(1, 2): {name!r:.40}"
            )
        if name.lower() in seen:
            raise InputError(f"the name {name!r} is taken, by the language or by another of yours")
        seen.add(name.lower())
    if len(names) > MAX_NAMES:
        raise InputError(f"{len(names):,} tests and actions are over the limit of {MAX_NAMES:,}")


def _flags(named: Mapping[str, Any], kind: str, states: int | None = None) -> Array:
    if not isinstance(named, Mapping) or not named:
        raise InputError(f"give at least one {kind}, in a dict from names to truth values")
    rows = {name: np.asarray(values) for name, values in named.items()}
    for name, row in rows.items():
        states = row.size if states is None else states
        if row.shape != (states,) or not states or not np.isin(row, (0, 1)).all():
            raise InputError(f"the {kind} {name} must be true or false in each of {states} states")
    return np.array(list(rows.values()), bool)


@kernel
def _answer(codes: Array, truth: Array, stack: Array, fired: Array, choices: Array) -> None:
    """A prefix tree is read from its end, so each rule overwrites the rules below it."""
    rule = depth = action = 0
    for code in codes:
        rule += code == IF
    for place in range(len(codes) - 2, -1, -1):
        code = codes[place]
        if code >= FIRST_TEST + len(truth):
            action = code - FIRST_TEST - len(truth)
        elif code >= FIRST_TEST or code == ALWAYS:
            top, test = stack[depth], truth[max(code - FIRST_TEST, 0)]
            always, depth = np.uint8(code == ALWAYS), depth + 1
            for state in range(len(top)):
                top[state] = test[state] | always
        elif code == NOT:
            top = stack[depth - 1]
            for state in range(len(top)):
                top[state] ^= np.uint8(1)
        elif code == IF:
            rule, depth, top = rule - 1, 0, stack[0]
            for state in range(len(top)):
                fired[state] = rule if top[state] else fired[state]
                choices[state] = action if top[state] else choices[state]
        else:
            depth, needed = depth - 1, np.uint8(1 + (code == AND))
            top, other = stack[depth - 1], stack[depth]
            for state in range(len(top)):
                top[state] = np.uint8(top[state] + other[state]) >= needed
