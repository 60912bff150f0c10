"""One problem, made ready for the binder."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.planning.language import tables
from evoblocks.planning.language.binder import STEP, passing, whole_check
from evoblocks.planning.language.facts import Fact, Facts
from evoblocks.planning.language.rollout import roll
from evoblocks.planning.language.words import (
    MAX_GATE_ARITY,
    UNWANTED,
    WANTED,
    Kind,
    Test,
    Vocabulary,
    constant,
)
from evoblocks.planning.pddl.model import Problem

MAX_OBJECTS = 20_000
MAX_MEMORY = 3 * 10**9  # bytes, for the tables of one problem
_CHANGING = (Kind.FLUENT, Kind.GOAL, Kind.WANTED, Kind.GOAL_NOT, Kind.UNWANTED)


class Rollout(NamedTuple):
    outcome: int
    steps: int
    fewest_unmet: int
    fired: int  # a bit for each rule


def fact_rows(word: int, arity: int, facts: Sequence[Fact] | Array) -> Array:
    rows = np.zeros((len(facts), tables.FACT_SIZE), np.int64)
    rows[:, :2] = word, arity
    if len(facts):
        rows[:, 2 : 2 + len(facts[0])] = facts
    return rows


def _gate_row(word: int, gate: Test) -> Array:
    table = tables.table_of(gate.word, (1 << len(gate.terms)) - 1, gate.terms.index(0))
    named = [constant(term) for term in gate.terms if term] + [-1] * MAX_GATE_ARITY
    return fact_rows(word, tables.GATE, [(gate.positive, table, *named[:MAX_GATE_ARITY])])


class Scene:
    """A problem's state, which rollouts of up to `steps` steps change.

    It can answer for the `words` given, and for those that the actions and the goal need.
    Objects are tried in the order of `names`, which starts with the domain's constants.
    Raises InputError if the problem is over a limit.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        problem: Problem,
        words: Collection[int],
        steps: int,
        names: Sequence[str] | None = None,
    ) -> None:
        if len(problem.objects) > MAX_OBJECTS:
            raise InputError(
                f"{problem.places[':init']}: over the limit of {MAX_OBJECTS:,} objects"
            )
        self.vocabulary, self.problem, self.steps = vocabulary, problem, steps
        self.names = list(names or problem.objects)
        self.facts = facts = Facts(vocabulary, problem, self.names)
        needed = {test.word for schema in vocabulary.schemas for test in schema.precondition}
        rows, towers, self._unmet = [fact_rows(0, 0, [])], [], 0
        for number, word in enumerate(vocabulary.words):
            if word.kind in _CHANGING or number in needed or number in words:
                arity = tables.EDGE if word.is_path else word.arity
                rows.append(fact_rows(number, arity, facts[number]))
                rows += [_gate_row(number, gate) for gate in vocabulary.gates.get(number, ())]
                if word.kind is Kind.PLACED:
                    towers += facts.towers(number)
                elif word.kind is Kind.FLUENT:
                    self._unmet += len(facts[number + WANTED]) + len(facts[number + UNWANTED])
        self._rows, self._towers = np.concatenate(rows), np.array(towers, np.int64)
        self.trace = np.zeros((steps + 1, STEP), np.int64)
        self._found = np.zeros(len(self.names) + 1, np.int64)
        self._slots = 1 << (2 * len(self._rows) + 64 * len(self.names) + 64).bit_length()
        self.memory = self.loaded()

    def loaded(self, more: Sequence[Array] = ()) -> Array:
        """A new memory at the start, with `more` facts."""
        objects = len(self.names)
        changes = self.steps * max(len(schema.effect) for schema in self.vocabulary.schemas)
        while 8 * (tables.cells_for(objects, self._slots) + 2 * self._slots) <= MAX_MEMORY:
            memory = tables.new_memory(objects, self._slots, self._towers, changes)
            memory[tables.UNMET] = self._unmet
            for rows in (self._rows, *more):
                tables.load(memory, rows)
            if not memory[tables.FULL]:
                return memory
            del memory
            self._slots *= 2
        raise InputError(
            f"{self.problem.places[':init']}: over the limit of {MAX_MEMORY // 10**9} GB of tables"
        )

    @property
    def full(self) -> bool:
        return bool(self.memory[tables.FULL])

    def enlarge(self) -> None:
        """Start again, with more room."""
        self._slots *= 2
        del self.memory
        self.memory = self.loaded()

    def run(self, code: Array, steps: int, work: int) -> Rollout:
        """Roll planned rules out from the start."""
        while True:
            result = roll(self.memory, code, self.trace, min(steps, self.steps), work, True)
            if not self.memory[tables.FULL]:
                return Rollout(*result)
            self.enlarge()

    def go_on(self, code: Array, steps: int, work: int) -> Rollout:
        """Roll on from here. The result is void if the scene is then `full`."""
        return Rollout(*roll(self.memory, code, self.trace, steps, work, False))

    def forget(self) -> None:
        """Make this state the start, which leaves room for as many steps again."""
        self.memory[tables.TRAIL_END] = self.memory[tables.TRAIL]

    def holds(self, test: Test) -> bool:
        """Whether a test with no variable holds now."""
        check = np.array(whole_check(self.vocabulary, test), np.int64)
        return passing(self.memory, check, 1, self._found) > 0

    def values(self, test: Test) -> list[int]:
        """The objects that, as variable 0, make a test hold now."""
        check = np.array(whole_check(self.vocabulary, test), np.int64)
        return self._found[: passing(self.memory, check, len(self.names), self._found)].tolist()
