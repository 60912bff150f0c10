"""A generation of lexicase GP that spends few steps.

Each parent plays the generation's fresh episodes. A child plays only those in which it would act
otherwise, and is dropped after a few in which it does no better.
"""

import collections
import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.search.selection import lexicase
from evoblocks.worlds.language.episodes import Arena, Trace
from evoblocks.worlds.language.rules import Rules, actions_at, closed, firing, table_of
from evoblocks.worlds.language.variation import Variation
from evoblocks.worlds.survey import Survey

BROOD = 8  # a parent and its children
Score = tuple[float, float, int]


class Family(NamedTuple):
    parent: Rules
    donor: Rules  # of rules, for crossover
    children: int
    seed: int


class Nursery(NamedTuple):
    """What all the families of a generation share."""

    arena: Arena
    survey: Survey
    cases: Array
    most_rules: int
    mutate: Callable[[Rules], Rules] | None  # the user's, which takes the place of our edits


class Raised(NamedTuple):
    scores: dict[Rules, list[Score]]  # of the parent, and of the children worth keeping
    steps: int


def families(parents: list[Rules], rng: random.Random) -> list[Family]:
    return [
        Family(parent, rng.choice(parents), BROOD * count - 1, rng.getrandbits(62))
        for parent, count in collections.Counter(parents).items()
    ]


def selected(broods: list[Raised], count: int, seed: int) -> tuple[list[Rules], float]:
    """The next parents, of which the first is the best program; and its mean return."""
    scores = {rules: each for family in broods for rules, each in family.scores.items()}
    programs, table = list(scores), np.array(list(scores.values()))
    ranks = (np.unique(case, axis=0, return_inverse=True)[1] for case in table.swapaxes(0, 1))
    errors = -np.column_stack([each.ravel() for each in ranks])
    sizes = np.array([size_of(each) for each in programs])
    means = table.mean(axis=1)
    best = np.lexsort((sizes, -means[:, 2], -means[:, 1], -means[:, 0]))[0]
    chosen = lexicase(errors, sizes, count - 1, np.array([seed], np.uint64))
    return [programs[each] for each in (best, *chosen)], float(means[best, 1])


def size_of(rules: Rules) -> int:
    return len(rules) + sum(len(rule.tests) for rule in rules)


def cut_to(most: int, rules: Rules, rng: random.Random) -> Rules:
    """With so many rules at most, drawn at random."""
    if len(rules) <= most:
        return rules
    return closed([rules[place] for place in sorted(rng.sample(range(len(rules)), most))])


def _score(arena: Arena, trace: Trace) -> Score:
    """Of two failures with one return, the better has seen more states."""
    explores = arena.schema.discrete and not trace.solved
    seen = len(set(map(bytes, trace.rows))) if explores else 0
    return trace.result[arena.measure], trace.reward, seen


def raised(nursery: Nursery, family: Family) -> Raised:
    with seeding_global_random(stream(family.seed)):
        return _raised(nursery, family)


def _raised(nursery: Nursery, family: Family) -> Raised:
    rng, parent, arena = random.Random(family.seed), family.parent, nursery.arena.hasty()
    variation, cases, table = (
        Variation(nursery.survey, rng),
        nursery.cases.tolist(),
        table_of(parent),
    )
    traces = [arena.play(parent, case, table) for case in cases]
    own = [_score(arena, trace) for trace in traces]
    rows = np.concatenate([trace.rows for trace in traces])
    starts = np.cumsum([0] + [len(trace.rows) for trace in traces[:-1]])
    actions, steps = actions_at(parent, rows), len(rows)
    # Episodes that were the same for the parent are taken to be the same for a child.
    first: dict[object, int] = {}
    twins = [first.setdefault((cases[n][0], t.rows.tobytes()), n) for n, t in enumerate(traces)]
    members, tried = {parent: own}, {parent}
    for _ in range(4 * family.children):
        if len(tried) > family.children:
            break
        aim = min(rng.choices(range(len(cases)), k=3), key=own.__getitem__)
        if nursery.mutate:
            child = nursery.mutate(parent)
        else:
            child = _child(family, traces[aim], variation, rng)
        child = cut_to(nursery.most_rules, child, rng)
        if child in tried:
            continue
        changed = np.logical_or.reduceat(actions_at(child, rows) != actions, starts)
        if not changed.any() and size_of(child) >= size_of(parent):
            continue
        tried.add(child)
        order = [n for n in rng.sample(list(first.values()), len(first)) if changed[n]]
        order.sort(key=lambda n: n != twins[aim])
        scores, wins, losses, table = list(own), 0, 0, table_of(child)
        for count, place in enumerate(order, 1):
            trace = arena.play(child, cases[place], table)
            steps += len(trace.fired)
            scores[place] = _score(arena, trace)
            wins += scores[place] > own[place]
            losses += scores[place] < own[place]
            if losses >= 2 + 2 * wins or (count == 5 and not wins):
                if not losses:  # on a plateau it lives, with its parent's scores
                    members[child] = own
                break
        else:
            members[child] = [scores[twin] for twin in twins]
    return Raised(members, steps)


def _child(family: Family, trace: Trace, variation: Variation, rng: random.Random) -> Rules:
    child = family.parent
    if rng.random() < 0.08:  # a newcomer, in case the whole population is on a plateau
        states = (trace.rows[rng.randrange(len(trace.rows))].tolist() for _ in range(2))
        return closed([variation.fresh(row) for row in states])
    while True:
        row = trace.rows[-1 if rng.random() < 0.35 else rng.randrange(len(trace.rows))]
        child = variation.edited(child, row.tolist(), firing(table_of(child), row), family.donor)
        if rng.random() < 0.6:
            return child
