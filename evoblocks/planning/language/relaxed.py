"""Plans for a small problem in which no action undoes anything (Hoffmann and Nebel's FF).

They grade a failure and suggest rules during training. A finished policy never uses them.
"""

import collections
import itertools
from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.language import tables
from evoblocks.planning.language.binder import BINDING, STEP, bind, planned
from evoblocks.planning.language.rules import grounded
from evoblocks.planning.language.scene import Scene, fact_rows
from evoblocks.planning.language.tables import FAR, extended, find
from evoblocks.planning.language.words import GOAL, GOAL_NOT, MAX_ARITY, Kind, Test
from evoblocks.planning.pddl.plan import Execution
from evoblocks.planning.pddl.syntax import show

MAX_ACTIONS = 200_000
LOST = 20  # the steps charged for a goal that is out of reach


class Ground(NamedTuple):
    schema: int
    objects: tuple[int, ...]
    needs: list[int]  # literals, by number


class Relaxation:
    """The `literals` and `actions` within reach. The terms of these literals are objects.

    After `estimate`, each literal has a `cost`, and the action that is its `supporter` or -1.
    """

    def __init__(self, scene: Scene) -> None:
        vocabulary, numbers = scene.vocabulary, collections.defaultdict[Test, int]()
        numbers.default_factory = numbers.__len__
        fluents = {n for n, word in enumerate(vocabulary.words) if word.kind is Kind.FLUENT}
        self.goals = [
            numbers[Test(word, kind == GOAL, fact)]
            for word, kind in itertools.product(sorted(fluents), (GOAL, GOAL_NOT))
            for fact in scene.facts[word + kind]
        ]
        self.actions: list[Ground] = []
        for number, bindings in enumerate(reachable(scene)):
            tests = [t for t in vocabulary.schemas[number].precondition if t.word in fluents]
            for objects in map(tuple, bindings.tolist()):
                needs = {
                    numbers[Test(w, sign, grounded(terms, objects))] for w, sign, terms in tests
                }
                self.actions.append(Ground(number, objects, sorted(needs)))
        self.literals, self.numbers = list(numbers), dict(numbers)
        users: list[list[int]] = [[] for _ in numbers]
        gives = []
        for number, (schema, objects, wants) in enumerate(self.actions):
            effect = vocabulary.schemas[schema].effect
            given = [Test(word, sign, grounded(terms, objects)) for word, sign, terms in effect]
            gives.append([numbers[each] for each in given if each in numbers])
            for literal in wants:
                users[literal].append(number)
        lists = [*users, *gives, *(action.needs for action in self.actions), self.goals]
        starts = np.cumsum([len(lists) + 1, *map(len, lists)])
        self._graph = np.array([*starts, *itertools.chain(*lists)], np.int64)
        self._patterns = np.zeros((len(self.literals), 3 + MAX_ARITY), np.int64)
        for row, (word, sign, objects) in zip(self._patterns, self.literals, strict=True):
            table = tables.table_of(word, (1 << len(objects)) - 1, tables.COUNT)
            row[: 3 + len(objects)] = sign, len(objects) + 1, table, *objects
        self._of_literals = np.zeros((3, len(self.literals) + 1), np.int64)
        self._of_actions = np.zeros((3, len(self.actions)), np.int64)
        self.cost, self.supporter = self._of_literals[:2]

    def estimate(self, memory: Array) -> int:
        """The length of a relaxed plan from the state that this memory holds."""
        return _estimate(memory, self._patterns, self._graph, self._of_literals, self._of_actions)

    def possible(self) -> list[int]:
        """The actions that could be taken in the state last estimated."""
        return np.flatnonzero(self._of_actions[1] == 1).tolist()


def reachable(scene: Scene) -> list[Array]:
    """Each action's bindings, if nothing were ever deleted. Raises InputError if too many."""
    vocabulary, codes = scene.vocabulary, []
    for schema in vocabulary.schemas:
        fluent = [vocabulary.words[test.word].kind is Kind.FLUENT for test in schema.precondition]
        tests = [t for t, f in zip(schema.precondition, fluent, strict=True) if t.positive or not f]
        codes.append(planned(vocabulary, schema.arity, tests, []))
    found = np.empty((MAX_ACTIONS + 1, STEP), np.int64)
    memory, before = scene.loaded(), -1
    while True:
        heed_deadline()
        bindings, added = [], []
        for schema, code in zip(vocabulary.schemas, codes, strict=True):
            memory[tables.WORK] = 10**9
            rows = found[: bind(memory, code, 0, found), BINDING : BINDING + schema.arity].copy()
            bindings.append(rows)
            if sum(map(len, bindings)) > MAX_ACTIONS or memory[tables.WORK] < 0:
                raise InputError(
                    f"{scene.problem.places[':init']}: over the limit of {MAX_ACTIONS:,} "
                    "ground actions in a training problem"
                )
            for word, positive, terms in schema.effect:
                if positive:
                    facts = np.zeros((len(rows), len(terms)), np.int64)
                    for place, term in enumerate(terms):
                        facts[:, place] = rows[:, term] if term >= 0 else -2 - term
                    added.append(fact_rows(word, len(terms), facts))
        if before == (before := sum(map(len, bindings))):
            return bindings
        for rows in added:
            tables.load(memory, rows)
        if memory[tables.FULL]:
            memory = scene.loaded(added)


def refuse_unreachable_goal(scene: Scene) -> None:
    """Raise InputError if a goal cannot be reached even though nothing is ever deleted."""
    problem, vocabulary, bindings = scene.problem, scene.vocabulary, reachable(scene)
    number = {name: place for place, name in enumerate(scene.names)}
    given: set[tuple[int, ...]] = set()
    wanted = {vocabulary.predicates[atom[0]] for _, atom in problem.goal}
    for schema, rows in zip(vocabulary.schemas, bindings, strict=True):
        for word, positive, terms in schema.effect:
            if positive and word in wanted:
                given.update((word, *grounded(terms, row)) for row in rows.tolist())
    for positive, atom in sorted(Execution(problem).unmet):
        if positive and (vocabulary.predicates[atom[0]], *map(number.get, atom[1:])) not in given:
            raise InputError(
                f"{problem.places[':goal']}: the goal is impossible: from this start, no sequence "
                f"of actions brings about {show(atom)}"
            )


@inlined
def _give(graph: Array, at: int, action: int, price: int, of_literals: Array, end: int) -> int:
    """Let the action support each of its effects that it makes cheaper. New ones join the queue."""
    for literal in graph[graph[at] : graph[at + 1]]:
        if price < of_literals[0, literal]:
            if of_literals[0, literal] == FAR:
                of_literals[2, end] = literal
                end += 1
            of_literals[0, literal], of_literals[1, literal] = price, action
    return end


@kernel
def _estimate(
    memory: Array, patterns: Array, graph: Array, of_literals: Array, of_actions: Array
) -> int:
    """`graph` lists each literal's users, each action's effects, its needs, and last the goals."""
    cost, supporter, queue = of_literals[0], of_literals[1], of_literals[2]
    missing, price, used = of_actions[0], of_actions[1], of_actions[2]
    gives, end = len(patterns), 0
    needs = gives + len(missing)
    for literal in range(len(patterns)):
        key = 0
        for place in range(patterns[literal, 1]):
            key = extended(key, patterns[literal, 2 + place])
        cost[literal], supporter[literal] = FAR, -1
        if memory[find(memory, key)] == patterns[literal, 0]:
            cost[literal], queue[end] = 0, literal
            end += 1
    for action in range(len(missing)):
        missing[action] = graph[needs + action + 1] - graph[needs + action]
        price[action], used[action] = FAR if missing[action] else 1, 0
        if not missing[action]:
            end = _give(graph, gives + action, action, 1, of_literals, end)
    done = 0
    while done < end:
        literal = queue[done]
        done += 1
        for action in graph[graph[literal] : graph[literal + 1]]:
            missing[action] -= 1
            if not missing[action]:
                total = 1
                for each in graph[graph[needs + action] : graph[needs + action + 1]]:
                    total += cost[each]
                price[action] = min(total, FAR - 1)
                end = _give(graph, gives + action, action, price[action], of_literals, end)
    # Walk back from the goals, which are listed as if they were the needs of one more action.
    steps, done, end, action = 0, 0, 0, len(missing)
    while True:
        for literal in graph[graph[needs + action] : graph[needs + action + 1]]:
            if cost[literal] == FAR:
                steps += LOST
            elif cost[literal] and not used[supporter[literal]]:
                used[supporter[literal]], queue[end] = 1, supporter[literal]
                end += 1
        if done == end:
            return steps + end
        action = queue[done]
        done += 1
