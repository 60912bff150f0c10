"""An experiment that evolves whole programs, scored by kernels on a set of cases."""

import abc
import copy
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import stored
from evoblocks.rules.grammar import CODE
from evoblocks.rules.language import Language
from evoblocks.rules.packed import Packed, pack, validate_genomes
from evoblocks.search.breeder import Breeder
from evoblocks.search.evolution import Evolution, Scores, best_of
from evoblocks.search.experiment import Experiment, Row, Step

TASK_WORK = 10**8  # nodes times cases that make a task worth sending to a worker


@stored("Generation")
class Generation(NamedTuple):
    population: Packed  # not yet scored
    cases: Array
    rng: Array
    number: int = 0  # generations scored so far
    effort: int = 0
    best: Array = np.zeros(0, CODE)
    best_total: float = np.inf
    solved: bool = False
    solved_at: int = 0  # the generation in which the goal was first reached
    rejects: tuple[int, ...] = ()  # hashes of programs that need no second check


class Generational(Evolution[Generation], Experiment[Generation]):
    """An experiment whose every step is one generation of a population of programs.

    A subclass says what the cases are, how programs score on them and when to stop. Its settings
    must have a `population`.
    """

    settings: Any
    elitist = True  # the best program passes on unchanged
    extra_generations = 0  # after the goal is reached

    def __init__(self, settings: Any, language: Language, tournament: int | None) -> None:
        self.settings, self.language = settings, language
        self.breeder = Breeder(language, tournament, _Scorer(self))
        self.grammar, self.pset = self.breeder.grammar, self.breeder.pset
        self.toolbox = self.breeder.toolbox
        self.first_cases = self.draw_cases(stream(settings.seed, 0))

    @abc.abstractmethod
    def draw_cases(self, rng: Array) -> Array:
        """Return the cases of the first generation."""

    @abc.abstractmethod
    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        """Return how each program does on each of the cases."""

    @abc.abstractmethod
    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        """Note the best program, renew the cases and decide whether the goal is reached."""

    def guidance(self, cases: Array, scores: Scores) -> dict[str, object]:
        """Return fields of the variation to set for this generation."""
        return {}

    def start(self) -> Generation:
        rng = stream(self.settings.seed, 1)
        return Generation(self.first_generation(rng), self.first_cases, rng)

    def first_generation(self, rng: Array) -> Packed:
        """Half of it are copies of the user's program, if there is one."""
        count = self.settings.population
        copies = [] if self.start_program is None else [self.start_program.codes] * count
        return self.breeder.first_generation(count, rng, copies)

    def advance(self, state: Generation, map_: Map) -> Step[Generation]:
        return self.generation(state, map_)

    def scored(self, state: Generation, map_: Map) -> tuple[Generation, Scores]:
        """A user's `evaluate` steers selection. Hits and verification stay ours."""
        scores = self.score(state.population, state.cases, map_)
        if (errors := self.breeder.users_errors(state.population, state.rng)) is not None:
            scores = scores._replace(errors=errors, totals=errors.sum(axis=1))
        return state, scores

    def reviewed(
        self, state: Generation, scores: Scores, map_: Map
    ) -> tuple[Generation, Scores, Row]:
        sizes, best = state.population.sizes, best_of(state.population, scores)
        state, extra = self.review(state, scores, best, map_)
        row = {
            "effort": state.effort,
            "best": float(scores.totals[best]),
            "mean": float(scores.totals.mean()),
            "hits": int(scores.hits[best]),
            "mean_hits": float(scores.hits.mean()),
            "size": int(sizes[best]),
            "mean_size": float(sizes.mean()),
        }
        solved_at = state.solved_at or (state.number if state.solved else 0)
        return state._replace(solved_at=solved_at), scores, row | extra

    def offspring(self, state: Generation, scores: Scores, before: Generation) -> Packed:
        population, guidance = state.population, self.guidance(before.cases, scores)
        children = self.breeder.next_generation(
            population, scores.errors, scores.totals, state.rng, **guidance
        )
        elite = population.genome(best_of(population, scores))
        return _with_last(children, elite) if self.elitist else children

    def finished(self, state: Generation) -> bool:
        return state.solved and state.number >= state.solved_at + self.extra_generations

    @abc.abstractmethod
    def validate_cases(self, cases: Array) -> None:
        """Raise Damaged unless these cases, which come from a file, are sound."""

    def validated(self, state: Generation, fresh: Generation) -> Generation:
        most = self.breeder.variation.max_nodes
        validate_genomes(state.population, self.grammar, most)
        if len(state.best) or state.effort:
            validate_genomes(pack([state.best]), self.grammar, most)
        self.validate_cases(state.cases)
        return state

    def doubted(self, state: Generation) -> Generation:
        return state._replace(solved=False, solved_at=0)

    def spent(self, state: Generation) -> dict[str, int]:
        return {"generations": state.number}


class _Scorer:
    """Scores on the first cases. It pickles without the toolbox, whose `map` may hold a pool."""

    def __init__(self, experiment: Generational) -> None:
        self._experiment = experiment

    def __call__(self, population: Packed) -> tuple[Array, Array]:
        return self._experiment.score(population, self._experiment.first_cases, map)[:2]

    def __getstate__(self) -> dict[str, object]:
        bare = copy.copy(self._experiment)
        for name in ("breeder", "toolbox"):
            vars(bare).pop(name, None)
        return {"_experiment": bare}


def split(population: Packed, weight: int) -> Sequence[Packed]:
    """Parts of about equal work, where a node costs `weight`. A light job stays whole."""
    count = len(population.starts) - 1
    parts = min(count, 64, 1 + len(population.codes) * weight // TASK_WORK)
    if 1 < parts < count:
        parts += parts % 2
    edges = np.linspace(0, count, parts + 1, dtype=int)
    return [population.part(first, end) for first, end in itertools.pairwise(edges)]


def _with_last(population: Packed, genome: Array) -> Packed:
    starts = population.starts.copy()
    starts[-1] = starts[-2] + len(genome)
    return Packed(np.concatenate([population.codes[: starts[-2]], genome]), starts)
