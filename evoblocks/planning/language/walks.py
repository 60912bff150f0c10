"""Other starts and other maps for a training problem, with which it can surely still be solved."""

import collections
import dataclasses
import random

from evoblocks.planning.language.case import TrainingCase
from evoblocks.planning.language.facts import Fact
from evoblocks.planning.language.rules import grounded
from evoblocks.planning.language.words import CompiledAction, Kind, Move, Vocabulary
from evoblocks.planning.pddl.model import Problem

Facts = frozenset[tuple[int, Fact]]  # each with its word
LONGEST = 200  # steps


def wandered(case: TrainingCase, chance: random.Random) -> Problem:
    """The problem after a random walk, each of whose steps another step could take back."""
    words, literals = case.vocabulary.words, case.relaxation.literals
    by_schema, by_effect = collections.defaultdict(list), collections.defaultdict(list)
    for schema, objects, needs in case.relaxation.actions:
        effect = case.vocabulary.schemas[schema].effect
        wanted = [literals[need] for need in needs]
        present, absent, adds, deletes = (
            *(frozenset((w, f) for w, sign, f in wanted if sign == each) for each in (True, False)),
            *(
                frozenset(
                    (w, grounded(terms, objects)) for w, sign, terms in effect if sign == each
                )
                for each in (True, False)
            ),
        )
        by_schema[schema].append((present, absent, adds, deletes))
        by_effect[adds, deletes].append((present, absent))
    fluents = [number for number, word in enumerate(words) if word.kind is Kind.FLUENT]
    state: Facts = frozenset((word, fact) for word in fluents for fact in case.facts[word])
    for _ in range(chance.randint(1, min(8 * len(case.names) + 1, LONGEST)) if by_schema else 0):
        actions = by_schema[chance.choice(list(by_schema))]
        if possible := [each for each in actions if each[0] <= state and not each[1] & state]:
            *_, adds, deletes = chance.choice(possible)
            after = state - deletes | adds
            if after - adds | deletes == state and any(
                present <= after and not absent & after
                for present, absent in by_effect[deletes, adds]
            ):
                state = after
    changing = {words[word].source for word in fluents}
    init = [atom for atom in case.problem.init if atom[0] not in changing]
    init += [(words[word].source, *(case.names[n] for n in fact)) for word, fact in sorted(state)]
    return dataclasses.replace(case.problem, init=init)


def thinned(problem: Problem, case: TrainingCase, chance: random.Random) -> Problem:
    """A version of the case's problem whose two-way roads are cut down to a random tree.

    Small maps are so dense that all is one step away, and rules that rely on that would pass.
    """
    vocabulary, numbers = case.vocabulary, {name: n for n, name in enumerate(case.names)}
    for schema in vocabulary.schemas:
        if (
            (move := schema.move)
            and move.closer in case.words
            and _only_travels(schema, move, vocabulary)
        ):
            edges, cut = set(case.facts[move.closer]), set()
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
