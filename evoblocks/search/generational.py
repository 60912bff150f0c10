"""The generational loop: score, review the best, select, vary."""

import abc
import copy
import functools
import itertools
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import base

from evoblocks.core.chance import new_seed, seeding_global_random, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import stored
from evoblocks.rules.grammar import CODE, Tree
from evoblocks.rules.language import Language
from evoblocks.rules.packed import Packed, pack, validate_genomes
from evoblocks.search.breeder import Breeder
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


class Scores(NamedTuple):
    errors: Array  # [program, case]
    totals: Array
    hits: Array


class Generational(Experiment[Generation]):
    """A subclass says what the cases are, how programs score on them and when to stop."""

    settings: Any
    elitist = True  # the best program passes on unchanged
    extra_generations = 0  # after the goal is reached

    def __init__(self, settings: Any, language: Language, tournament: int | None) -> None:
        breeder = Breeder(language, tournament, _Scorer(self))
        self.settings, self.breeder, self.grammar = settings, breeder, breeder.grammar
        self.toolbox: base.Toolbox = breeder.toolbox
        self.first_cases = self.draw_cases(stream(settings.seed, 0))

    @abc.abstractmethod
    def draw_cases(self, rng: Array) -> Array: ...

    @abc.abstractmethod
    def score(self, population: Packed, cases: Array, map_: Map) -> Scores: ...

    @abc.abstractmethod
    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        """Note the best program, renew the cases and decide whether the goal is reached."""

    def guidance(self, cases: Array, scores: Scores) -> dict[str, object]:
        return {}

    def start(self) -> Generation:
        rng = stream(self.settings.seed, 1)
        population = self.breeder.first_generation(self.settings.population, rng)
        return Generation(population, self.first_cases, rng)

    def advance(self, state: Generation, map_: Map) -> Step[Generation]:
        population, rng = state.population, state.rng.copy()
        if self.breeder.replaced("map"):
            map_ = self.toolbox.map
        scores = self.score(population, state.cases, map_)
        if self.breeder.replaced("evaluate"):
            scores = self._users_scores(population, scores, rng)
        best = int(np.lexsort((population.sizes, scores.totals))[0])
        state = state._replace(
            rng=rng, number=state.number + 1, effort=state.effort + len(scores.totals)
        )
        guidance = self.guidance(state.cases, scores)
        state, extra = self.review(state, scores, best, map_)
        children = self.breeder.next_generation(
            population, scores.errors, scores.totals, rng, **guidance
        )
        if self.elitist:
            children = _with_last(children, population.genome(best))
        row = {
            "generation": state.number,
            "effort": state.effort,
            "best": float(scores.totals[best]),
            "mean": float(scores.totals.mean()),
            "hits": int(scores.hits[best]),
            "mean_hits": float(scores.hits.mean()),
            "size": int(population.sizes[best]),
            "mean_size": float(population.sizes.mean()),
        }
        solved_at = state.solved_at or (state.number if state.solved else 0)
        return Step(state._replace(population=children, solved_at=solved_at), row | extra)

    def finished(self, state: Generation) -> bool:
        return state.solved and state.number >= state.solved_at + self.extra_generations

    @abc.abstractmethod
    def validate_cases(self, cases: Array) -> None: ...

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

    def _users_scores(self, population: Packed, ours: Scores, rng: Array) -> Scores:
        """A user's `evaluate` steers selection. Hits and verification stay ours."""
        trees = [self.grammar.decode(codes) for codes in population.unpack()]
        evaluate = functools.partial(_seeded, self.toolbox.evaluate)
        tasks = [(tree, new_seed(rng)) for tree in trees]
        with seeding_global_random(rng):
            values = list(self.toolbox.map(evaluate, tasks))
        try:
            errors = np.array(values, float)
        except (TypeError, ValueError):
            errors = np.zeros(0)
        if errors.ndim != 2 or not errors.size or np.isnan(errors.sum(axis=1)).any():
            raise InputError("evaluate must return a tuple of numbers: as many each time, no NaN")
        return Scores(errors, errors.sum(axis=1), ours.hits)


def _seeded(evaluate: Callable[[Tree], object], task: tuple[Tree, int]) -> object:
    """So that an `evaluate` that draws from `random` gives the same in any process."""
    random.seed(task[1])
    return evaluate(task[0])


class _Scorer:
    """Scores on the first cases. It pickles without the toolbox, whose `map` may hold a pool."""

    def __init__(self, experiment: Generational) -> None:
        self._experiment = experiment

    def __call__(self, population: Packed) -> tuple[Array, Array]:
        return self._experiment.score(population, self._experiment.first_cases, map)[:2]

    def __getstate__(self) -> dict[str, object]:
        bare, used = copy.copy(self._experiment), self._experiment.breeder
        bare.breeder = Breeder(Language(used.grammar, used.variation), used.tournament_size)
        bare.toolbox = bare.breeder.toolbox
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
