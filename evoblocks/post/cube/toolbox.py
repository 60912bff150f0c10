"""The DEAP toolbox for cube programs, and the way in which a user's `mutate` makes newborns."""

import random
from collections.abc import Sequence

import numpy as np
from deap import base, gp, tools

from evoblocks.core.chance import from_global_random, seeding_global_random
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, copy_terms
from evoblocks.post.cube.geometry import puzzle_of
from evoblocks.post.cube.language import cube_pset, rules_of_tree, tree_of_rules
from evoblocks.post.cube.notation import CaseRule, post_rules
from evoblocks.post.cube.program import CubeProgram
from evoblocks.post.cube.proof import prove
from evoblocks.post.cube.sequences import DRAFT
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.post.cube.variation import OPERATORS, vary
from evoblocks.post.rule import MAX_RIGHT
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Individual, Tree

MUTANTS = 1000  # that a user's operator makes for one step


def cube_toolbox(settings: CubeSettings) -> base.Toolbox:
    """An individual is a list of rules. In the economy, an agent is a list of one rule."""
    toolbox, side = base.Toolbox(), settings.cube
    toolbox.register("expr", generate, pset=cube_pset(side), min_=2, max_=5)
    toolbox.register("individual", tools.initIterate, Individual, toolbox.expr)
    toolbox.register("population", tools.initRepeat, list, toolbox.individual)
    toolbox.register("compile", compile_cube_tree, side)
    toolbox.register("evaluate", evaluate_cube_tree, side)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", mutate_cube_tree, settings)
    return toolbox


def compile_cube_tree(side: int, expr: Tree) -> CubeProgram:
    rules = rules_of_tree(side, expr)
    return CubeProgram(puzzle_of(side), post_rules(rules), np.full(len(rules), np.nan))


def evaluate_cube_tree(side: int, individual: Tree) -> tuple[float, float]:
    """The cases in which the proof fails, and the mean turns of the rest. Fewer are better."""
    proof = prove(puzzle_of(side), rules_of_tree(side, individual))
    return float(len(proof.failures)), float(proof.mean_turns)


def mutate_cube_tree(settings: CubeSettings, individual: Tree) -> tuple[Tree]:
    """Vary the turns of one rule with the economy's operators, drawing on another of its rules."""
    side = settings.cube
    if rules := list(rules_of_tree(side, individual)):
        index, rng = random.randrange(len(rules)), from_global_random()
        sources = [np.array(rule.turns, np.uint8) for rule in (rules[index], random.choice(rules))]
        allowed, draft = np.zeros(1, OPERATORS), np.zeros(1, DRAFT)[0]
        copy_terms(allowed, settings)
        while not 0 < draft["length"] <= MAX_RIGHT:
            vary(puzzle_of(side), allowed[0], sources[0], sources[1], draft, rng)
        rules[index] = rules[index]._replace(
            turns=tuple(draft["turns"][: draft["length"]].tolist())
        )
        individual[0 : len(individual)] = tree_of_rules(side, rules)
    return (individual,)


def mutant_drafts(
    toolbox: base.Toolbox, side: int, winners: Sequence[CaseRule], rng: Array
) -> Array:
    """Right sides for newborns, which the toolbox's `mutate` makes from the winners' rules.

    A newborn's left side is always the situation in which it is born. Some of the parents are
    new individuals, so that an economy with no winners can begin.
    """
    rights = []
    with seeding_global_random(rng):
        for _ in range(MUTANTS):
            heed_deadline()
            if winners and random.random() < 0.9:
                parent = tree_of_rules(side, [random.choice(winners)])
            else:
                parent = toolbox.individual()
            (child,) = toolbox.mutate(parent)
            rights += [rule.turns for rule in rules_of_tree(side, child) if rule.turns][:1]
    if not rights:
        raise InputError(f"mutate made no rule with 1 to {MAX_RIGHT} turns in {MUTANTS:,} tries")
    drafts = np.zeros(len(rights), DRAFT)
    for draft, turns in zip(drafts, rights, strict=True):
        draft["length"], draft["turns"][: len(turns)] = len(turns), turns
    return drafts
