"""The search for a policy as a DEAP toolbox, on trees of the set that the world gives."""

import functools
import random
from collections.abc import Callable

import numpy as np
from deap import base, gp, tools

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Individual, Tree
from evoblocks.search.slots import Slots
from evoblocks.worlds.features import Schema
from evoblocks.worlds.language.episodes import RETURN, Arena
from evoblocks.worlds.language.notation import constant_of
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import CONSTANT, Rules, closed, firing, table_of
from evoblocks.worlds.language.trees import pset_of, rules_of, tree_of
from evoblocks.worlds.language.variation import MAX_RULES, Variation
from evoblocks.worlds.survey import Survey


class Operators:
    """Holds the `pset` and the `toolbox`, whose slots draw from `random`."""

    def __init__(self, arena: Arena, survey: Survey, origin: Origin, cases: Array) -> None:
        self._arena, self._survey, self._origin, self._cases = arena, survey, origin, cases
        self._schema = schema = survey.schema
        variation = Variation(survey, random.Random(0))
        tests = [test for row in survey.rows.tolist() for test in variation.fresh(row).tests]
        constants = (constant_of(test, schema) for test in tests if test.other == CONSTANT)
        self.pset = pset_of(schema, dict.fromkeys(constants))
        self.toolbox = toolbox = base.Toolbox()
        toolbox.register("expr", generate, min_=0, max_=2)
        toolbox.register("individual", self._individual)
        toolbox.register("population", tools.initRepeat, list, toolbox.individual)
        toolbox.register("compile", self._compile)
        toolbox.register("evaluate", self._evaluate)
        toolbox.register("select", tools.selLexicase)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", self._mutate)
        self._slots = Slots(toolbox)

    def _draws(self) -> tuple[Variation, Array]:
        rng = random.Random(random.getrandbits(62))
        return Variation(self._survey, rng), self._survey.rows[
            rng.randrange(len(self._survey.rows))
        ]

    def _individual(self) -> Individual:
        draws = [self._draws() for _ in range(random.randint(2, 4))]
        rules = closed([variation.fresh(row.tolist()) for variation, row in draws])
        return tree_of(rules, self._schema, self.pset)

    def _compile(self, tree: Tree) -> FeatureProgram:
        return FeatureProgram(rules_of(tree, self._schema), self._schema, self._origin)

    def _evaluate(self, tree: Tree) -> tuple[float, ...]:
        """Less the mean return, and then less the return of each of a fixed set of episodes."""
        returns = self._arena.results(rules_of(tree, self._schema), self._cases)[:, RETURN]
        return tuple(np.append(-returns.mean(), -returns).tolist())

    def _mutate(self, tree: Tree) -> tuple[Individual]:
        (variation, row), rules = self._draws(), rules_of(tree, self._schema)
        rules = variation.edited(rules, row.tolist(), firing(table_of(rules), row), rules)
        return (tree_of(rules, self._schema, self.pset),)

    def users_mutation(self) -> Callable[[Rules], Rules] | None:
        """What the user put in `mutate`, on rules. Raises InputError if they replaced more."""
        replaced = self._slots.replaced()
        if others := [name for name in replaced if name != "mutate"]:
            raise InputError(
                f"this search would not call your {others[0]}: only mutate can be replaced in it. "
                "Give the toolbox to one of DEAP's algorithms"
            )
        if not replaced:
            return None
        return functools.partial(_mutated, self.toolbox.mutate, self._schema, self.pset)


def _mutated(
    mutate: Callable[[Tree], tuple[Tree]], schema: Schema, pset: gp.PrimitiveSetTyped, rules: Rules
) -> Rules:
    return closed(rules_of(mutate(tree_of(rules, schema, pset))[0], schema)[:MAX_RULES])
