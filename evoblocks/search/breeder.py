"""Selection and variation behind a DEAP toolbox, for any language.

The slots hold our own operators, wrapped to take trees. A loop that finds them there skips the
trees and works on genomes; a user's own operator is called on trees.
"""

import copy
import functools
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from evoblocks.core.chance import from_global_random, new_seed, seeding_global_random
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import CODE, Individual, Tree, subtree_end
from evoblocks.rules.language import Language, Variation
from evoblocks.rules.operators import NULL
from evoblocks.rules.packed import Packed, pack
from evoblocks.rules.primitive_set import for_deap
from evoblocks.search.selection import lexicase, tournament
from evoblocks.search.slots import Slots, Toolbox

SINGLE_RULE_MATING = 0.5  # share of children for a user's `mate`, where we have none of our own
Scorer = Callable[[Packed], tuple[Array, Array]]  # the errors by case, and their totals


class TreeOperators(NamedTuple):
    """A toolbox's `mate` and `mutate`, on genomes. It can go to a worker, as a toolbox may not."""

    language: Language
    mate: Callable[[Tree, Tree], Any]
    mutate: Callable[[Tree], Any]
    crossover: float

    def child(self, mother: Array, father: Array) -> Array:
        """It draws from `random`. A child that is too long gives way to its mother."""
        decode = self.language.grammar.decode
        if random.random() < self.crossover:
            slot, result = "mate", self.mate(decode(mother), decode(father))
        else:
            slot, result = "mutate", self.mutate(decode(mother))
        if not (isinstance(result, tuple | list) and result and isinstance(result[0], list)):
            raise InputError(f"{slot} must return a tuple of trees, as in DEAP")
        codes = _genome(self.language, result[0])
        return codes if len(codes) <= self.language.variation.max_nodes else mother

    def mutant(self, parent: Array) -> Array:
        """A child that comes from `mutate`, as an economy's agents have one parent."""
        return self._replace(crossover=0.0).child(parent, parent)


class Breeder:
    """Holds an experiment's `pset` and `toolbox`, and breeds with whatever the toolbox holds.

    Args:
        language: The language of the programs.
        tournament_size: How many programs meet in a tournament. With None, lexicase selects.
        score: Gives errors to minimise, for `evaluate`. It must pickle without the toolbox.
    """

    def __init__(self, language: Language, tournament_size: int | None, score: Scorer) -> None:
        self.language, self.variation = language, language.variation
        self.tournament_size, self._score = tournament_size, score
        self.grammar: Any = copy.copy(language.grammar)
        self.pset = self.grammar.pset = for_deap(language.grammar.pset, language.compile)
        self.toolbox = toolbox = Toolbox()
        toolbox.register("expr", _subtree, self.pset)
        toolbox.register("individual", _individual, language)
        toolbox.register("population", self._population)
        toolbox.register("compile", language.compile)
        toolbox.register("evaluate", _evaluate, language, score)
        toolbox.register("select", self._select)
        toolbox.register("mate", _varied, language, self.variation._replace(crossover=1.0))
        toolbox.register("mutate", self._mutate)
        Slots(toolbox)

    def replaced(self, *names: str) -> list[str]:
        """Those of these slots in which the user has registered something."""
        return self.toolbox.slots.replaced(*names)

    def first_generation(self, count: int, rng: Array, given: Sequence[Array] = ()) -> Packed:
        """New programs. The `given` genomes take the places of up to half of them."""
        drawn, given = self._drawn(count, rng), given[: (count + 1) // 2]
        return pack([*given, *drawn.unpack()[len(given) :]]) if len(given) else drawn

    def _drawn(self, count: int, rng: Array) -> Packed:
        if not self.replaced("individual", "population"):
            return self.variation.initial(count, rng)
        with seeding_global_random(rng):
            trees = list(self.toolbox.population(n=count))
        if len(trees) != count:
            raise InputError(f"population(n={count}) returned {len(trees)} individuals")
        return pack([self._admit(tree) for tree in trees])

    def users_errors(self, population: Packed, rng: Array) -> Array | None:
        """What a user's `evaluate` gives each program, if they have registered one."""
        if not self.replaced("evaluate"):
            return None
        evaluate = functools.partial(_seeded, self.toolbox.evaluate)
        tasks = [(self.grammar.decode(codes), new_seed(rng)) for codes in population.unpack()]
        with seeding_global_random(rng):
            values = list(self.toolbox.map(evaluate, tasks))
        try:
            errors = np.array(values, float)
        except (TypeError, ValueError):
            errors = np.zeros(0)
        if errors.ndim != 2 or not errors.size or np.isnan(errors.sum(axis=1)).any():
            raise InputError("evaluate must return a tuple of numbers: as many each time, no NaN")
        return errors

    def selected(
        self, population: Packed, errors: Array, totals: Array, count: int, rng: Array
    ) -> tuple[Packed, Array]:
        """The population, with any new tree that `select` returned; and `count` places in it."""
        if not self.replaced("select"):
            return population, self._choose(errors, totals, population.sizes, count, rng)
        genomes = population.unpack()
        trees = [self.grammar.decode(codes) for codes in genomes]
        # The total comes first, for operators that rank; then the cases, for lexicase.
        values = errors if self.replaced("evaluate") else np.column_stack([totals, errors])
        for tree, row in zip(trees, values.tolist(), strict=True):
            tree.fitness.values = row
        with seeding_global_random(rng):
            selected = list(self.toolbox.select(trees, count))
        if not selected:
            raise InputError("select returned no individuals")
        places, chosen = {codes.tobytes(): place for place, codes in enumerate(genomes)}, []
        for codes in map(self._admit, selected):
            chosen.append(places.setdefault(codes.tobytes(), len(genomes)))
            if chosen[-1] == len(genomes):
                genomes.append(codes)
        return pack(genomes), np.resize(chosen, count)

    def next_generation(
        self, population: Packed, errors: Array, totals: Array, rng: Array, **guidance: object
    ) -> Packed:
        """`guidance` sets fields of the variation for this generation."""
        population, chosen = self.selected(population, errors, totals, len(totals), rng)
        if len(population.sizes) > len(totals):  # guidance knows nothing of the newcomers
            guidance = {}
        # Those chosen are a fair sample already, so fathers can be drawn from among them.
        parents = np.stack([chosen, np.roll(chosen, 1)], axis=1)
        if (operators := self.users_operators()) is None:
            return self.variation._replace(**guidance).breed(population, parents, rng)
        with seeding_global_random(rng):
            return pack([operators.child(*map(population.genome, pair)) for pair in parents])

    def users_operators(self) -> TreeOperators | None:
        """The toolbox's way to vary trees, if the user has changed it."""
        if not self.replaced("mate", "mutate", "expr"):
            return None
        crossover = self.variation.crossover
        if self.variation.single_rule and self.replaced("mate"):
            crossover = SINGLE_RULE_MATING
        mutate = self.toolbox.mutate if self.replaced("mutate") else self._own_mutation()
        return TreeOperators(self.language, self.toolbox.mate, mutate, crossover)

    def users_genome(self, parent: Tree | None) -> Array | None:
        """A mutant of `parent`, or a new genome for None, if the user has a way to make one."""
        if parent is None:
            return self._admit(self.toolbox.individual()) if self.replaced("individual") else None
        if (operators := self.users_operators()) is None:
            return None
        codes = self.grammar.encode_checked(parent)
        return operators.mutant(codes)

    def _choose(self, errors: Array, totals: Array, sizes: Array, count: int, rng: Array) -> Array:
        if self.tournament_size:
            return tournament(totals, self.tournament_size, count, rng)
        return lexicase(errors, sizes, count, rng)

    def _admit(self, tree: Tree) -> Array:
        codes, most = _genome(self.language, tree), self.variation.max_nodes
        if len(codes) > most:
            raise InputError(f"a tree of {len(codes):,} nodes is over max_nodes, which is {most:,}")
        return codes

    def _population(self, n: int) -> list[Tree]:
        return [self.toolbox.individual() for _ in range(n)]

    def _select(self, individuals: Sequence[Tree], k: int) -> list[Tree]:
        errors = -np.array([tree.fitness.wvalues for tree in individuals])
        if not errors.size:
            raise InputError("select needs individuals that have a fitness")
        ranks = np.unique(errors, axis=0, return_inverse=True)[1].ravel()
        if not self.tournament_size and errors.shape[1] == 1:
            # Only its total comes back from `evaluate`, so lexicase finds the cases again.
            cases, totals = self._score(pack(list(map(self.grammar.encode_checked, individuals))))
            if np.array_equal(totals, errors[:, 0]):
                errors = cases
        sizes = np.array([len(tree) for tree in individuals])
        chosen = self._choose(errors, ranks, sizes, k, from_global_random())
        return [individuals[index] for index in chosen]

    def _own_mutation(self) -> Callable[[Tree], tuple[Tree, ...]]:
        if self.replaced("expr"):
            return functools.partial(gp.mutUniform, expr=self.toolbox.expr, pset=self.pset)
        return functools.partial(_varied, self.language, self.variation.mutating())

    def _mutate(self, individual: Tree) -> tuple[Tree, ...]:
        return self._own_mutation()(individual)


def _genome(language: Language, tree: Tree) -> Array:
    """Of a tree that a user's operator made."""
    grammar: Any = language.grammar
    codes = grammar.encode_checked(tree)
    if language.variation.single_rule and len(codes) > 1:
        arity = grammar.tables.arity
        end = subtree_end(codes, subtree_end(codes, 1, arity), arity)
        codes = np.append(codes[:end], NULL).astype(CODE)
    return codes


def _subtree(
    own: gp.PrimitiveSetTyped,
    pset: gp.PrimitiveSetTyped | None = None,
    type_: type | None = None,
    min_: int = 0,
    max_: int = 3,
) -> list[Any]:
    return generate(pset or own, min_, max_, type_)


def _individual(language: Language) -> Individual:
    return language.grammar.decode(language.variation.initial(1, from_global_random()).codes)


def _varied(language: Language, variation: Variation, *trees: Tree) -> tuple[Tree, ...]:
    """Change trees in place, as DEAP's operators do."""
    population = pack([language.grammar.encode_checked(tree) for tree in trees])
    roomy = variation._replace(max_nodes=max(variation.max_nodes, int(population.sizes.max())))
    parents = np.array([[0, 1], [1, 0]] if len(trees) == 2 else [[0, 0]])
    children = roomy.breed(population, parents, from_global_random())
    for tree, codes in zip(trees, children.unpack(), strict=True):
        tree.clear()
        tree.extend(language.grammar.decode(codes))
    return trees


def _evaluate(language: Language, score: Scorer, individual: Tree) -> tuple[float]:
    return (float(score(pack([language.grammar.encode_checked(individual)]))[1][0]),)


def _seeded(evaluate: Callable[[Tree], object], task: tuple[Tree, int]) -> object:
    """So that an `evaluate` that draws from `random` gives the same in any process."""
    random.seed(task[1])
    return evaluate(task[0])
