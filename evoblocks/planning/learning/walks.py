"""Other starts and other maps for a training problem, with which it can surely still be solved."""

import dataclasses
import random
from collections.abc import Sequence

import numpy as np

from evoblocks.planning.language.facts import Facts
from evoblocks.planning.language.words import CompiledAction, Kind, Move, Vocabulary
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.pddl.model import Problem

LONGEST = 200  # steps
WALK_WORK = 10**7  # ground actions, over all the steps of a walk


def wandered(case: TrainingCase, chance: random.Random) -> Problem:
    """The problem after a random walk, each of whose steps another step could take back."""
    relaxation, words = case.relaxation, case.vocabulary.words
    ground = relaxation.ground
    longest = min(8 * len(case.names) + 1, LONGEST, 1 + WALK_WORK // (ground.actions + 1))
    state, case.relaxed = ground.start, None
    relaxation.estimate(state)
    possible = relaxation.possible().copy()
    for _ in range(chance.randint(1, longest) if len(possible) else 0):
        schemas = ground.schemas_of(possible)
        if not len(choices := possible[schemas == chance.randrange(len(case.vocabulary.schemas))]):
            continue
        after = ground.after(state, int(choices[chance.randrange(len(choices))]))
        relaxation.estimate(after)
        if ground.leads_to(after, relaxation.possible(), state):
            state, possible = after, relaxation.possible().copy()
    facts = [ground.literal(2 * fact) for fact in np.flatnonzero(state[:-1:2]).tolist()]
    changing = {words[word].source for word in {*ground.facts[:, 0].tolist()}}
    init = [atom for atom in case.problem.init if atom[0] not in changing]
    init += [(words[word].source, *(case.names[n] for n in fact)) for word, _, fact in facts]
    return dataclasses.replace(case.problem, init=init)


def thinned(problem: Problem, facts: Facts, words: Sequence[int], chance: random.Random) -> Problem:
    """A problem with the map of these `facts`, whose two-way roads are cut down to a random tree.

    Small maps are so dense that all is one step away, and rules that rely on that would pass.
    """
    vocabulary, numbers = facts.vocabulary, {name: n for n, name in enumerate(facts.names)}
    for schema in vocabulary.schemas:
        if (
            (move := schema.move)
            and move.closer in words
            and _only_travels(schema, move, vocabulary)
        ):
            edges, cut = set(facts[move.closer]), set()
            regions: dict[tuple[int, int], list[int]] = {}  # of each owner and place
            roads = sorted(e for e in edges if e[0] < e[1] and (e[1], e[0], e[2]) in edges)
            for one, other, owner in chance.sample(roads, len(roads)):
                small, large = sorted(
                    (regions.setdefault((owner, end), [end]) for end in (one, other)), key=len
                )
                if small is large:
                    cut |= {(one, other, owner), (other, one, owner)}
                else:
                    large += small
                    regions |= {(owner, end): large for end in small}
            word, _, terms = move.edge[0]
            places = [1 + terms.index(term) for term in (move.origin, move.end, *move.owner)]
            init = [
                atom
                for atom in problem.init
                if atom[0] != vocabulary.words[word].source
                or (*(numbers[atom[place]] for place in places), 0)[:3] not in cut
            ]
            problem = dataclasses.replace(problem, init=init)
    return problem


def _only_travels(schema: CompiledAction, move: Move, vocabulary: Vocabulary) -> bool:
    """Whether a detour does just what one step of this move would, and only it uses its map."""
    road, ends = move.edge[0], {move.origin, move.end}
    others = [each for each in vocabulary.schemas if each is not schema]
    return (
        len(move.edge) == 1
        and len(schema.effect) == 2
        and sorted(road.terms) == sorted({*ends, *move.owner})
        and all(
            test == schema.effect[0]._replace(positive=True)
            or ends.isdisjoint(test.terms)
            or (
                vocabulary.words[test.word].kind is not Kind.FLUENT
                and {*test.terms} <= {*road.terms}
            )
            for test in schema.precondition
        )
        and sum(test.word == road.word for test in schema.precondition) == 1
        and not any(each.move and each.move.closer == move.closer for each in others)
        and not any(test.word == road.word for each in others for test in each.precondition)
    )
