"""The training problems, as each process holds them."""

import collections
import json
import random
import threading
import zlib
from collections.abc import Sequence

from evoblocks.languages.lifted.case import Case
from evoblocks.languages.lifted.facts import Fact, Facts
from evoblocks.languages.lifted.words import GOAL, Kind, Vocabulary
from evoblocks.worlds.strips.domain import read_domain
from evoblocks.worlds.strips.problem import read_problem

ORDERS = 3  # of each problem's objects, so that no policy leans on the order in the files
File = tuple[str, str]  # a name and a text
_held = threading.local()  # rollouts change a case, so threads cannot share one


def packed(seed: int, domain: File, problems: Sequence[File]) -> bytes:
    """What a task carries, since a worker on another machine may not have the files."""
    return zlib.compress(json.dumps([seed, domain, problems]).encode())


def course_of(parcel: bytes) -> "Course":
    if getattr(_held, "parcel", None) != parcel:
        _held.course, _held.parcel = Course(*json.loads(zlib.decompress(parcel))), parcel
    return _held.course


class Course(dict[int, Case]):
    """Cases by number, smaller problems first. Each is made when first asked for."""

    def __init__(self, seed: int, domain: File, problems: Sequence[File]) -> None:
        self.seed, self.count = seed, ORDERS * len(problems)
        self.vocabulary = Vocabulary(read_domain(*domain))
        self.problems = [
            read_problem(name, self.vocabulary.domain, text) for name, text in problems
        ]
        facts = [Facts(self.vocabulary, each, list(each.objects)) for each in self.problems]
        self.words = [
            number
            for number, word in enumerate(self.vocabulary.words)
            if any(_says_something(each, number) for each in facts)
            for _ in range(_WEIGHTS.get(word.kind, 2))
        ]

    def __missing__(self, number: int) -> Case:
        problem, constants = self.problems[number // ORDERS], self.vocabulary.domain.constants
        names = list(problem.objects)[len(constants) :]
        if number % ORDERS:
            random.Random(f"{self.seed} {number}").shuffle(names)
        self[number] = Case(self.vocabulary, problem, self.words, [*constants, *names])
        return self[number]


# How often a word of each kind is drawn, where that is not 2.
_WEIGHTS = {Kind.FLUENT: 4, Kind.WANTED: 4, Kind.UNWANTED: 4, Kind.CLOSER: 4, Kind.TYPE: 1}


def _says_something(facts: Facts, word: int) -> bool:
    vocabulary = facts.vocabulary
    _, kind, _, source = vocabulary.words[word]
    match kind:
        case Kind.FLUENT | Kind.SAME:
            return True
        case Kind.WANTED | Kind.UNWANTED:
            return bool(facts[word - 1])
        case Kind.PLACED:
            goal = facts[vocabulary.predicates[source] + GOAL]
            return not {upper for upper, _ in goal}.isdisjoint(lower for _, lower in goal)
        case Kind.CHAIN | Kind.CLOSER:
            return _has_long_paths(facts[word])
        case Kind.TYPE:  # a word's own signature mostly tells the type
            return any(
                source in vocabulary.domain.types.ancestors
                and vocabulary.domain.types.fits(frozenset({source}), wanted)
                and not vocabulary.domain.types.fits(wanted, frozenset({source}))
                for signature in vocabulary.domain.predicates.values()
                for wanted in signature
            )
    return kind is not Kind.PRICED and bool(facts[word])


def _has_long_paths(edges: list[Fact]) -> bool:
    ends = collections.defaultdict(set)
    for origin, end, owner in edges:
        ends[origin, owner].add(end)
    return any(
        not ends[end, owner] - {origin} <= ends[origin, owner] for origin, end, owner in edges
    )
