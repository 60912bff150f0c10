"""Selection and variation behind a DEAP toolbox.

The slots hold our compiled operators, wrapped to take trees. A loop that finds them there skips
the trees and makes one call for the whole population; a user's own operator is called on trees.
"""

from collections.abc import Callable, Sequence

import numpy as np
from deap import base, gp

from evoblocks.core.chance import from_global_random, happens, seeding_global_random
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import CODE, Grammar, Individual, Tree, subtree_end
from evoblocks.rules.language import Language, Variation
from evoblocks.rules.operators import NULL
from evoblocks.rules.packed import Packed, pack
from evoblocks.search.selection import lexicase, tournament
from evoblocks.search.slots import Slots

SINGLE_RULE_MATING = 0.5  # share of children for a user's `mate`, where we have none of our own


Scorer = Callable[[Packed], tuple[Array, Array]]  # the errors by case, and their totals


class Breeder:
    def __init__(
        self, language: Language, tournament_size: int | None, score: Scorer | None = None
    ) -> None:
        """Selects by lexicase if there is no `tournament_size`. `score` fills `evaluate`."""
        self.grammar, self.variation = language
        self.tournament_size, self._score = tournament_size, score
        self.toolbox = toolbox = base.Toolbox()
        toolbox.register("expr", generate, min_=0, max_=3)
        for slot in ("individual", "population", "select", "mate", "mutate"):
            toolbox.register(slot, getattr(self, f"_{slot}"))
        if score is not None:
            toolbox.register("evaluate", _evaluate, self.grammar, score)
        self.replaced = Slots(toolbox).replaced

    def check(self) -> None:
        if self._score is None and self.replaced("evaluate", "map"):
            raise InputError("growth scores its rules itself: it would never call evaluate or map")

    def first_generation(self, count: int, rng: Array) -> Packed:
        self.check()
        if not self.replaced("individual", "population"):
            return self.variation.initial(count, rng)
        with seeding_global_random(rng):
            trees = list(self.toolbox.population(n=count))
        if len(trees) != count:
            raise InputError(f"population(n={count}) returned {len(trees)} individuals")
        return pack([self._admit(tree) for tree in trees])

    def next_generation(
        self, population: Packed, errors: Array, totals: Array, rng: Array, **guidance: object
    ) -> Packed:
        """`guidance` sets fields of the variation for this generation."""
        count = len(totals)
        if self.replaced("select"):
            population, chosen = self._users_choice(population, errors, totals, rng)
            if len(population.sizes) > count:  # guidance knows nothing of the newcomers
                guidance = {}
        else:
            chosen = self._choose(errors, totals, population.sizes, count, rng)
        # Those chosen are a fair sample already, so fathers can be drawn from among them.
        parents = np.stack([chosen, np.roll(chosen, 1)], axis=1)
        if self.replaced("mate", "mutate", "expr"):
            return self._breed_trees(population, parents, rng)
        return self.variation._replace(**guidance).breed(population, parents, rng)

    def _choose(self, errors: Array, totals: Array, sizes: Array, count: int, rng: Array) -> Array:
        if self.tournament_size:
            return tournament(totals, self.tournament_size, count, rng)
        return lexicase(errors, sizes, count, rng)

    def _users_choice(
        self, population: Packed, errors: Array, totals: Array, rng: Array
    ) -> tuple[Packed, Array]:
        """The population, with any new tree that `select` returned; and the chosen's places."""
        genomes = population.unpack()
        trees = [self.grammar.decode(codes) for codes in genomes]
        # The total comes first, for operators that rank; then the cases, for lexicase.
        as_given = self.replaced("evaluate") or self._score is None
        values = errors if as_given else np.column_stack([totals, errors])
        for tree, row in zip(trees, values.tolist(), strict=True):
            tree.fitness.values = row
        with seeding_global_random(rng):
            selected = list(self.toolbox.select(trees, len(trees)))
        if not selected:
            raise InputError("select returned no individuals")
        places, chosen = {codes.tobytes(): place for place, codes in enumerate(genomes)}, []
        for codes in map(self._admit, selected):
            chosen.append(places.setdefault(codes.tobytes(), len(genomes)))
            if chosen[-1] == len(genomes):
                genomes.append(codes)
        return pack(genomes), np.resize(chosen, len(totals))

    def _admit(self, tree: Tree) -> Array:
        """The codes of a tree that a user's operator made."""
        codes, most = self.grammar.encode_checked(tree), self.variation.max_nodes
        if self.variation.single_rule and len(codes) > 1:
            arity = self.grammar.tables.arity
            end = subtree_end(codes, subtree_end(codes, 1, arity), arity)
            codes = np.append(codes[:end], NULL).astype(CODE)
        if len(codes) > most:
            raise InputError(f"a tree of {len(codes):,} nodes is over max_nodes, which is {most:,}")
        return codes

    def _breed_trees(self, population: Packed, parents: Array, rng: Array) -> Packed:
        children, crossover = [], self.variation.crossover
        if self.variation.single_rule and self.replaced("mate"):
            crossover = SINGLE_RULE_MATING
        with seeding_global_random(rng):
            for pair in parents:
                mother, father = (self.grammar.decode(population.genome(each)) for each in pair)
                if happens(rng, crossover):
                    slot, result = "mate", self.toolbox.mate(mother, father)
                else:
                    slot, result = "mutate", self.toolbox.mutate(mother)
                filled = isinstance(result, tuple | list) and result
                if not (filled and isinstance(result[0], list)):
                    raise InputError(f"{slot} must return a tuple of trees, as in DEAP")
                fits = len(result[0]) <= self.variation.max_nodes
                children.append(self._admit(result[0]) if fits else population.genome(pair[0]))
        return pack(children)

    def _individual(self) -> Individual:
        return self.grammar.decode(self.variation.initial(1, from_global_random()).codes)

    def _population(self, n: int) -> list[Tree]:
        return [self.toolbox.individual() for _ in range(n)]

    def _select(self, individuals: Sequence[Tree], k: int) -> list[Tree]:
        errors = -np.array([tree.fitness.wvalues for tree in individuals])
        if not errors.size:
            raise InputError("select needs individuals that have a fitness")
        ranks = np.unique(errors, axis=0, return_inverse=True)[1].ravel()
        if self._score and not self.tournament_size and errors.shape[1] == 1:
            # Only its total comes back from `evaluate`, so lexicase finds the cases again.
            cases, totals = self._score(pack(list(map(self.grammar.encode_checked, individuals))))
            if np.array_equal(totals, errors[:, 0]):
                errors = cases
        sizes = np.array([len(tree) for tree in individuals])
        chosen = self._choose(errors, ranks, sizes, k, from_global_random())
        return [individuals[index] for index in chosen]

    def _mate(self, first: Tree, second: Tree) -> tuple[Tree, ...]:
        return self._vary(self.variation._replace(crossover=1.0), first, second)

    def _mutate(self, individual: Tree) -> tuple[Tree, ...]:
        if self.replaced("expr"):
            return gp.mutUniform(individual, self.toolbox.expr, self.grammar.pset)
        return self._vary(self.variation.mutating(), individual)

    def _vary(self, variation: Variation, *trees: Tree) -> tuple[Tree, ...]:
        """Change trees in place, as DEAP's operators do."""
        population = pack([self.grammar.encode_checked(tree) for tree in trees])
        roomy = variation._replace(max_nodes=max(variation.max_nodes, int(population.sizes.max())))
        parents = np.array([[0, 1], [1, 0]] if len(trees) == 2 else [[0, 0]])
        children = roomy.breed(population, parents, from_global_random())
        for tree, codes in zip(trees, children.unpack(), strict=True):
            tree.clear()
            tree.extend(self.grammar.decode(codes))
        return trees


def _evaluate(grammar: Grammar, score: Scorer, individual: Tree) -> tuple[float]:
    return (float(score(pack([grammar.encode_checked(individual)]))[1][0]),)
