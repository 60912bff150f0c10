"""Lexicase search with aimed edits, for languages whose programs are slow to score.

An *aimed edit* changes a program at a step where it goes wrong on a case. So a parent is first
played on the cases, and its children are made and scored in the same task. The population between
two generations holds only the parents that were selected.
"""

import abc
import functools
import itertools
import random
from collections.abc import Hashable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from evoblocks.core.chance import new_seed, seeding_global_random, stream
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, one_thread_at_a_time
from evoblocks.rules.packed import Packed, pack
from evoblocks.search.breeder import TreeOperators
from evoblocks.search.evolution import Evolution, Scores, State

Rules = TypeVar("Rules", bound=Hashable)


class Editor(Protocol[Rules]):
    """A language's part in one generation: it grades programs on the cases, and edits them.

    An editor is sent to each task, where `begin` is called before the other methods. A *grade* is a
    list of numbers that says how a program did on each case.

    Attributes:
        work: The effort that the task has spent so far.
    """

    work: int

    def begin(self, rng: random.Random) -> "Editor[Rules]":
        """Return the editor for one task, which draws from `rng`."""

    def rules(self, genome: Array) -> Rules:
        """Return the program of a `genome`, in the form that the other methods take."""

    def genome(self, rules: Rules) -> Array:
        """Return the genome of a program."""

    def take_up(self, parent: Rules) -> Sequence[Any]:
        """Play a `parent` on the cases and return its grade. The next children are its own."""

    def edited(self, mate: Rules) -> Rules:
        """Return a child of the parent, which may take rules from the `mate`."""

    def is_novel(self, child: Rules) -> bool:
        """Return whether a `child` differs from the parent enough to be worth grading."""

    def graded(self, child: Rules) -> tuple[Rules, Sequence[Any]] | None:
        """Return a novel `child` as it is kept, with its grade; or None to drop it."""


class Family(NamedTuple):
    parent: Array
    mates: list[Array]  # one for each child


class AimedEvolution(Evolution[State], Generic[State]):
    """A subclass gives the editor, turns grades into scores, and reviews them."""

    parents: int  # in a generation
    children = 1  # of each of those
    attempts = 1  # at a novel child
    task_size = 0  # the children in one task. With 0, each distinct parent has a task of its own.

    @abc.abstractmethod
    def editor(self, state: State) -> Editor[Any]:
        """Return the editor for this generation's cases."""

    @abc.abstractmethod
    def scores_of(self, state: State, grades: Array, work: int) -> Scores:
        """Return the scores of the state's population, from the grade of each program."""

    def selection_errors(self, state: State, scores: Scores) -> Array:
        """Return the errors that lexicase filters by."""
        return scores.errors

    def first_parents(self, own: Sequence[Array], rng: Array) -> Packed:
        """The language's `own` first genomes, unless the user has a way to draw them."""
        if self.breeder.replaced("individual", "population"):
            return self.breeder.first_generation(self.parents, rng)
        return pack([*itertools.islice(itertools.cycle(own), self.parents)])

    def scored(self, state: State, map_: Map) -> tuple[State, Scores]:
        parents = state.population.unpack()
        pairs: dict[bytes, list[tuple[Array, Array]]] = {}
        for parent, mate in zip(parents, [*parents[1:], parents[0]], strict=True):
            pairs.setdefault(parent.tobytes(), []).extend([(parent, mate)] * self.children)
        parts = list(pairs.values())
        if size := self.task_size:
            every = list(itertools.chain(*parts))
            parts = [every[at : at + size] for at in range(0, len(every), size)]
        breed = functools.partial(
            _breed, self.editor(state), self.breeder.users_operators(), self.attempts
        )
        broods = list(map_(breed, [(_families(part), new_seed(state.rng)) for part in parts]))
        members = {each[0].tobytes(): each for brood, _ in broods for each in brood}
        genomes, grades = zip(*members.values(), strict=True)
        state = state._replace(population=pack(genomes))
        return state, self.scores_of(state, np.array(grades), sum(work for _, work in broods))

    def offspring(self, state: State, scores: Scores, before: State) -> Packed:
        """The best program, and then those that are selected."""
        population, totals = state.population, scores.totals
        best = population.genome(int(np.lexsort((population.sizes, totals))[0]))
        if (errors := self.breeder.users_errors(population, state.rng)) is None:
            errors = self.selection_errors(state, scores)
        else:
            totals = errors.sum(axis=1)
        population, chosen = self.breeder.selected(
            population, errors, totals, self.parents - 1, state.rng
        )
        return pack([best, *map(population.genome, chosen)])


def _families(pairs: list[tuple[Array, Array]]) -> list[Family]:
    runs = (list(run) for _, run in itertools.groupby(pairs, lambda pair: pair[0].tobytes()))
    return [Family(run[0][0], [mate for _, mate in run]) for run in runs]


def _breed(
    editor: Editor[Any],
    operators: TreeOperators | None,
    attempts: int,
    task: tuple[list[Family], int],
) -> tuple[list[tuple[Array, Sequence[Any]]], int]:
    """The parents and the children that are kept, each with its grade; and the work done."""
    (families, seed), members = task, []
    editor = editor.begin(random.Random(seed))
    with one_thread_at_a_time(), seeding_global_random(stream(seed)):
        for genome, mates in families:
            tried = {parent := editor.rules(genome)}
            members.append((editor.genome(parent), editor.take_up(parent)))
            for mate in mates:
                heed_deadline()
                for _ in range(attempts):
                    if operators is None:
                        child = editor.edited(editor.rules(mate))
                    else:
                        child = editor.rules(operators.child(genome, mate))
                    if child not in tried and editor.is_novel(child):
                        tried.add(child)
                        if (kept := editor.graded(child)) is not None:
                            members.append((editor.genome(kept[0]), kept[1]))
                        break
    return members, editor.work
