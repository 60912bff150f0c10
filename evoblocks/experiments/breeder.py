"""Selection and variation behind a DEAP toolbox.

The slots hold our compiled operators, wrapped to take trees. A loop that finds them there skips
the trees and makes one call for the whole population; a user's own operator is called on trees.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from deap import base, tools

from evoblocks.core.chance import from_global_random, happens, seeding_global_random
from evoblocks.core.kernel import Array
from evoblocks.genome.generate import generate
from evoblocks.genome.grammar import Grammar, Individual
from evoblocks.genome.packed import Packed, pack
from evoblocks.genome.selection import lexicase, tournament


class Variation(Protocol):
    @property
    def crossover(self) -> float: ...

    @property
    def max_nodes(self) -> int: ...

    def initial(self, count: int, rng: Array) -> Packed: ...

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed: ...

    def _replace(self, **changes: Any) -> Any: ...


class Breeder:
    def __init__(self, grammar: Grammar, variation: Any, tournament_size: int | None) -> None:
        """Selects by lexicase if there is no `tournament_size`."""
        self.grammar, self.tournament_size = grammar, tournament_size
        self.variation: Variation = variation
        self.toolbox = toolbox = base.Toolbox()
        toolbox.register("expr", generate, min_=0, max_=3)
        toolbox.register("individual", self._individual)
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        for slot in ("select", "mate", "mutate"):
            toolbox.register(slot, getattr(self, f"_{slot}"))

    def replaced(self, slot: str, default: Callable[..., Any] | None = None) -> bool:
        current = getattr(self.toolbox, slot)
        if isinstance(current, functools.partial):
            current = current.func
        return bool(current != (default or getattr(self, f"_{slot}")))

    def next_generation(
        self, population: Packed, errors: Array, totals: Array, rng: Array, **guidance: Any
    ) -> Packed:
        """`guidance` sets fields of the variation for this generation."""
        count = len(totals)
        if self.replaced("select"):
            trees = self._trees(population, errors, totals)
            places = {id(tree): place for place, tree in enumerate(trees)}
            with seeding_global_random(rng):
                mothers, fathers = (self.toolbox.select(trees, count) for _ in range(2))
            chosen = np.array([places[id(tree)] for tree in (*mothers, *fathers)])
        else:
            chosen = self._choose(errors, totals, population.sizes, count, rng)
            # Those chosen are a fair sample already, so fathers can be drawn from among them.
            chosen = np.concatenate([chosen, np.roll(chosen, 1)])
        parents = np.ascontiguousarray(chosen.reshape(2, count).T)
        if self.replaced("mate") or self.replaced("mutate"):
            return self._breed_trees(population, parents, rng)
        return self.variation._replace(**guidance).breed(population, parents, rng)

    def _choose(self, errors: Array, totals: Array, sizes: Array, count: int, rng: Array) -> Array:
        if self.tournament_size:
            return tournament(totals, self.tournament_size, count, rng)
        return lexicase(errors, sizes, count, rng)

    def _trees(self, population: Packed, errors: Array, totals: Array) -> list[Individual]:
        trees = [self.grammar.decode(codes) for codes in population.unpack()]
        for tree, row, total in zip(trees, errors, totals.tolist(), strict=True):
            tree.errors, tree.fitness.values = row, (total,)
        return trees

    def _breed_trees(self, population: Packed, parents: Array, rng: Array) -> Packed:
        children = []
        with seeding_global_random(rng):
            for pair in parents:
                mother, father = (self.grammar.decode(population.genome(each)) for each in pair)
                if happens(rng, self.variation.crossover):
                    child = self.toolbox.mate(mother, father)[0]
                else:
                    child = self.toolbox.mutate(mother)[0]
                fits = len(child) <= self.variation.max_nodes
                children.append(
                    self.grammar.encode_checked(child) if fits else population.genome(pair[0])
                )
        return pack(children)

    def _individual(self) -> Individual:
        return self.grammar.decode(self.variation.initial(1, from_global_random()).codes)

    def _select(self, individuals: Sequence[Any], k: int) -> list[Any]:
        totals = np.array([-tree.fitness.wvalues[0] for tree in individuals])
        errors = np.array(
            [getattr(tree, "errors", [-tree.fitness.wvalues[0]]) for tree in individuals]
        )
        sizes = np.array([len(tree) for tree in individuals])
        chosen = self._choose(errors, totals, sizes, k, from_global_random())
        return [individuals[index] for index in chosen]

    def _mate(self, first: Any, second: Any) -> tuple[Any, ...]:
        return self._vary(self.variation._replace(crossover=1.0), first, second)

    def _mutate(self, individual: Any) -> tuple[Any, ...]:
        always = {"mutation": 1.0} if hasattr(self.variation, "mutation") else {}
        return self._vary(self.variation._replace(crossover=0.0, **always), individual)

    def _vary(self, variation: Variation, *trees: Any) -> tuple[Any, ...]:
        """Change trees in place, as DEAP's operators do."""
        population = pack([self.grammar.encode_checked(tree) for tree in trees])
        roomy = variation._replace(max_nodes=max(variation.max_nodes, int(population.sizes.max())))
        parents = np.array([[0, 1], [1, 0]] if len(trees) == 2 else [[0, 0]])
        children = roomy.breed(population, parents, from_global_random())
        for tree, codes in zip(trees, children.unpack(), strict=True):
            tree.clear()
            tree.extend(self.grammar.decode(codes))
        return trees
