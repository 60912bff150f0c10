"""Other starts for a training problem, from which it can surely still be solved."""

import collections
import dataclasses
import random

from evoblocks.languages.lifted.case import Case
from evoblocks.languages.lifted.facts import Fact
from evoblocks.languages.lifted.rules import grounded
from evoblocks.languages.lifted.words import Kind
from evoblocks.worlds.strips.model import Problem

Facts = frozenset[tuple[int, Fact]]  # each with its word
LONGEST = 200  # steps


def wandered(case: Case, chance: random.Random) -> Problem:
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
