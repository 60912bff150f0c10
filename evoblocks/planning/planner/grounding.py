"""Ground a problem: list the facts and actions that could be reached if nothing were deleted."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, kernel
from evoblocks.planning.language import tables
from evoblocks.planning.language.binder import BINDING, bind, planned
from evoblocks.planning.language.scene import Scene
from evoblocks.planning.language.tables import (
    FACT,
    FACT_SIZE,
    FULL,
    enter,
    fact_key,
    find,
    flip,
    scrambled,
)
from evoblocks.planning.language.words import GOAL, GOAL_NOT, Kind, Test, Vocabulary
from evoblocks.planning.pddl.model import Problem

MAX_ACTIONS = 5_000_000
ROUNDS, MANY_BINDINGS = 8, 5000  # after which an action may be given all its bindings at once
KEY = FACT_SIZE  # the column after a fact's objects


class TooManyActions(InputError):
    """A problem has more ground actions than the limit."""


class GroundAction(NamedTuple):
    schema: int
    objects: tuple[int, ...]
    needs: list[int]  # literals


class GroundProblem:
    """A scene's problem with no variables. Raises TooManyActions past the `limit`.

    Literal 2f says that fact f is true, and 2f + 1 that it is false. The last literal always holds.
    A state is an array with a 1 for each literal that holds. The `graph` starts with where each
    of its lists is: the actions that need each literal; each action's effects that something
    needs; each action's needs; the goals; and each action's effects, with deletions first.
    """

    def __init__(self, scene: Scene, limit: int = MAX_ACTIONS) -> None:
        self.vocabulary, self.names = vocabulary, _ = scene.vocabulary, scene.names
        numbering = _Numbering(scene)
        true = numbering.count
        self._bindings = _reachable(scene, numbering, limit)
        needs, effects = [], []
        for schema, rows in zip(vocabulary.schemas, self._bindings, strict=True):
            heed_deadline()
            needs.append(numbering.literals(_fluent(schema.precondition, vocabulary), rows))
            effects.append(numbering.literals(schema.effect, rows))
        goals = _joined([numbering.listed(kind) for kind in (GOAL, GOAL_NOT)])
        self.facts, self.goals = numbering.facts[: numbering.count].copy(), goals.tolist()
        self.marks = self.facts[:, KEY].copy()  # each fact's part in the hash of a state
        _scramble(self.marks)
        self._first = np.cumsum([0, *map(len, self._bindings)])
        self.actions, self.literals = int(self._first[-1]), 2 * len(self.facts) + 1
        self.start = np.ones(self.literals, np.uint8)
        self.start[1 : 2 * true : 2] = self.start[2 * true : -1 : 2] = 0
        always, self._effects = self.literals - 1, self.literals + 2 * self.actions + 1
        needs = [m if m.shape[1] else np.full((len(m), 1), always, np.int32) for m in needs]
        self.graph = _graph(needs, effects, goals, self.literals)

    def action(self, number: int) -> GroundAction:
        schema = int(self.schemas_of(number))
        objects = self._bindings[schema][number - self._first[schema]].tolist()
        at = self.literals + self.actions + number
        needs = self.graph[self.graph[at] : self.graph[at + 1]].tolist()
        return GroundAction(schema, tuple(objects), needs)

    def effects(self, action: int) -> list[int]:
        at = self._effects + action
        return self.graph[self.graph[at] : self.graph[at + 1]].tolist()

    def schemas_of(self, actions: Array | int) -> Array:
        return self._first.searchsorted(actions, "right") - 1

    def literal(self, number: int) -> Test:
        """As a test whose terms are objects."""
        word, arity, *objects = self.facts[number // 2].tolist()
        return Test(word, number % 2 == 0, tuple(objects[:arity]))

    def after(self, state: Array, action: int) -> Array:
        state = state.copy()
        _apply(self.graph, self._effects + action, state)
        return state

    def leads_to(self, state: Array, actions: Array, wanted: Array) -> bool:
        """Whether one of these actions turns a state into the one that is `wanted`."""
        return _any_leads_to(self.graph, self._effects, actions, state, wanted, state.copy())

    def number_of(self, literal: Test) -> int:
        """The inverse of `literal`."""
        word, positive, objects = literal
        row = word, len(objects), *objects
        return 2 * int((self.facts[:, : len(row)] == row).all(axis=1).argmax()) + (not positive)

    def state_in(self, memory: Array) -> Array:
        state = self.start.copy()
        read_state(memory, self.facts, state)
        return state

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(each.nbytes for each in (self.graph, self.facts, *self._bindings))


def refuse_too_many_actions(vocabulary: Vocabulary, problem: Problem) -> None:
    """Raise TooManyActions past the limit. They are counted only if the types allow so many."""
    kinds = (action.parameters.values() for action in problem.domain.actions.values())
    if sum(math.prod(len(problem.objects_of(t)) for t in each) for each in kinds) > MAX_ACTIONS:
        scene = Scene(vocabulary, problem, (), 0)
        _reachable(scene, _Numbering(scene), MAX_ACTIONS)


class _Numbering:
    """Numbers facts in the order in which they are first seen, from those of a scene's start."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self.count, self.facts = scene, 0, np.zeros((0, KEY + 1), np.int64)
        self._grow(256)
        self.listed(0)

    def listed(self, kind: int) -> Array:
        """The literals of the start; or with a `kind` of GOAL or GOAL_NOT, those of the goal."""
        parts = []
        for number, word in enumerate(self._scene.vocabulary.words):
            if word.kind is Kind.FLUENT and (facts := self._scene.facts[number + kind]):
                test = Test(number, kind != GOAL_NOT, tuple(range(word.arity)))
                parts.append(self.literals([test], np.array(facts, np.int32)))
        return _joined(parts)

    def _grow(self, room: int) -> None:
        self._memory = tables.new_memory(0, 2 * room, np.zeros(0, np.int64), 0)
        self.facts = np.concatenate([self.facts[: self.count], np.zeros((room, KEY + 1), np.int64)])
        _enter_again(self._memory, self.facts[: self.count])

    def literals(self, tests: Sequence[Test], bindings: Array) -> Array:
        """The literal that each test becomes under each binding, in a row for the binding."""
        patterns = np.zeros((len(tests), FACT_SIZE + 1), np.int64)
        for row, (word, positive, terms) in zip(patterns, tests, strict=True):
            row[: 2 + len(terms)], row[-1] = (word, len(terms), *terms), not positive
        found = np.empty((len(bindings), len(tests)), np.int32)
        while True:
            self.count = _number(self._memory, self.facts, self.count, patterns, bindings, found)
            if not self._memory[FULL]:
                return found
            self._grow(4 * self.count)


def _fluent(tests: Sequence[Test], vocabulary: Vocabulary) -> list[Test]:
    return [test for test in tests if vocabulary.words[test.word].kind is Kind.FLUENT]


def _joined(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.zeros(0, np.int32), *(part.ravel() for part in parts)])


def _reachable(scene: Scene, numbering: _Numbering, limit: int) -> list[Array]:
    """Each action's bindings. They are found again whenever a word that it needs gains facts.

    On a large map that takes a round for each step across it. So an action that keeps growing is
    given all the bindings that the static facts allow, unless those are far more.
    """
    vocabulary, memory, true = scene.vocabulary, scene.loaded(), numbering.count
    schemas, codes, needed = vocabulary.schemas, [], []
    for schema in schemas:
        changing = _fluent(schema.precondition, vocabulary)
        static = [test for test in schema.precondition if test not in changing]
        wanted = [test for test in changing if test.positive]
        codes.append((static + wanted, static))
        needed.append({test.word for test in wanted})
    bindings, due = [np.zeros(0)] * len(schemas), set(range(len(schemas)))
    code = functools.cache(
        lambda n, bare: planned(vocabulary, schemas[n].arity, codes[n][bare], [])
    )
    for turn, number in enumerate(itertools.cycle(range(len(schemas)))):
        if not due:
            break
        if number not in due:
            continue
        heed_deadline()
        due.remove(number)
        count, rows = len(bindings[number]), None
        room = limit - sum(map(len, bindings)) + count
        if turn // len(schemas) % ROUNDS == ROUNDS - 1 and count > MANY_BINDINGS:
            rows = _bindings(memory, code(number, True), min(room // 2, 20 * count), count)
            needed[number] = needed[number] if rows is None else set()
        if rows is None:
            rows = _bindings(memory, code(number, False), room, count)
        if rows is None:
            place = scene.problem.places[":init"]
            raise TooManyActions(f"{place}: over the limit of {limit:,} ground actions")
        bindings[number], known = rows, numbering.count
        numbering.literals([test for test in schemas[number].effect if test.positive], rows)
        new = np.ascontiguousarray(numbering.facts[known : numbering.count, :KEY])
        tables.load(memory, new)
        if memory[FULL]:
            memory = scene.loaded([numbering.facts[true : numbering.count, :KEY].copy()])
        words = set(new[:, 0].tolist())
        due.update(other for other, wants in enumerate(needed) if wants & words)
    return bindings


def _bindings(memory: Array, code: Array, most: int, at_least: int) -> Array | None:
    """All those of a planned rule, unless there are more than `most`."""
    room = 2 * at_least + 4096
    while True:
        found = np.empty((min(room, most + 1), BINDING + code[0]), np.int64)
        memory[tables.WORK] = 200 * (most + 10**4)
        count = bind(memory, code, 0, found)
        if count > most or memory[tables.WORK] < 0:
            return None
        if count < len(found):
            return found[:count, BINDING:].astype(np.int32)
        room *= 16


def _graph(needs: list[Array], effects: list[Array], goals: Array, literals: int) -> Array:
    """`needs` and `effects` have a table for each schema, with a row for each of its actions."""
    every_need = _joined(needs)
    users = np.bincount(every_need, minlength=literals)
    wanted = users > 0
    wanted[goals] = True
    useful = [wanted[table] for table in effects]
    gives = [table[kept] for table, kept in zip(effects, useful, strict=True)]
    sizes = [users, *(kept.sum(axis=1) for kept in useful)]
    for group in (needs, [goals[None]], effects):
        sizes += [np.full(len(table), table.shape[1]) for table in group]
    starts = np.concatenate([[sum(map(len, sizes)) + 1], *sizes]).cumsum(dtype=np.int32)
    graph = _joined([starts, every_need, *gives, every_need, goals, *effects])
    _list_users(graph, starts[:literals].copy(), sum(map(len, needs)))
    return graph


@kernel
def _list_users(graph: Array, ends: Array, actions: int) -> None:
    needs = len(ends) + actions
    for action in range(actions):
        for literal in graph[graph[needs + action] : graph[needs + action + 1]]:
            graph[ends[literal]] = action
            ends[literal] += 1


@kernel
def _scramble(keys: Array) -> None:
    for place in range(len(keys)):
        keys[place] = scrambled(keys[place])


@kernel
def _enter_again(memory: Array, facts: Array) -> None:
    for number in range(len(facts)):
        memory[enter(memory, facts[number, KEY], 1)] = number + 1


@kernel
def _number(
    memory: Array, facts: Array, count: int, patterns: Array, bindings: Array, found: Array
) -> int:
    """Fill `found`, add each new fact to `facts`, and return how many those now are."""
    for row in range(len(bindings)):
        for column in range(len(patterns)):
            memory[FACT], memory[FACT + 1] = patterns[column, 0], patterns[column, 1]
            for place in range(2, 2 + patterns[column, 1]):
                term = patterns[column, place]
                memory[FACT + place] = bindings[row, term] if term >= 0 else -2 - term
            key = fact_key(memory)
            cell = enter(memory, key, 1)
            if memory[FULL]:
                return count
            if not memory[cell]:
                for place in range(2 + patterns[column, 1]):
                    facts[count, place] = memory[FACT + place]
                facts[count, KEY] = key
                count += 1
                memory[cell] = count
            found[row, column] = 2 * (memory[cell] - 1) + patterns[column, FACT_SIZE]
    return count


@kernel
def _apply(graph: Array, effects: int, state: Array) -> None:
    for literal in graph[graph[effects] : graph[effects + 1]]:
        state[literal], state[literal ^ 1] = 1, 0


@kernel
def _any_leads_to(
    graph: Array, effects: int, actions: Array, state: Array, wanted: Array, spare: Array
) -> bool:
    for action in actions:
        _apply(graph, effects + action, spare)
        same = True
        for literal in range(len(state)):
            same &= spare[literal] == wanted[literal]
            spare[literal] = state[literal]
        if same:
            return True
    return False


@kernel
def read_state(memory: Array, facts: Array, state: Array) -> None:
    """Set a state to the one that a scene's memory holds."""
    for fact in range(len(facts)):
        state[2 * fact] = memory[find(memory, facts[fact, KEY])]
        state[2 * fact + 1] = 1 - state[2 * fact]


@kernel
def write_state(memory: Array, facts: Array, state: Array) -> None:
    """Make a scene's memory hold this state."""
    for fact in range(len(facts)):
        if state[2 * fact] != memory[find(memory, facts[fact, KEY])] and not memory[FULL]:
            for place in range(FACT_SIZE):
                memory[FACT + place] = facts[fact, place]
            flip(memory)
