"""The training problems, as each process holds them."""

import collections
import dataclasses
import functools
import itertools
import json
import random
import threading
import zlib
from collections.abc import Sequence

import numpy as np

from evoblocks.planning.language.facts import Fact, Facts
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.trees import decode
from evoblocks.planning.language.words import GOAL, Kind, Vocabulary
from evoblocks.planning.learning.case import TrainingCase
from evoblocks.planning.learning.growing import ROOMY_OBJECTS, grown
from evoblocks.planning.learning.likeness import Likeness, Sketch
from evoblocks.planning.learning.walks import thinned, wandered
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.model import Problem
from evoblocks.planning.pddl.plan import Execution
from evoblocks.planning.pddl.problem import read_problem
from evoblocks.planning.planner.solvable import is_impossible
from evoblocks.rules.grammar import CODE

ORDERS = 3  # of each problem's objects, so that no policy leans on the order in the files
ENOUGH_CASES, MOST_VERSIONS = 200, 24
MADE, GROWTH = 120, 4  # problems in an exam; the last have up to so many times their source's size
LARGE = 8  # of those are larger still, if their source is tiny
KEPT_BYTES = 10**9  # of cases; past this the older half is dropped, to be made again if need be
File = tuple[str, str]  # a name and a text
_held = threading.local()  # rollouts change a case, so threads cannot share one


def versions_of_each(problems: int) -> int:
    """Where problems are few, each also comes with other starts."""
    return min(max(ORDERS, ENOUGH_CASES // problems), MOST_VERSIONS)


def packed(seed: int, domain: File, problems: Sequence[File], held_out: Sequence[File]) -> bytes:
    """What a task carries, since a worker on another machine may not have the files."""
    return zlib.compress(json.dumps([seed, domain, problems, held_out]).encode())


def course_of(parcel: bytes) -> "Course":
    if getattr(_held, "parcel", None) != parcel:
        _held.course, _held.parcel = Course(*json.loads(zlib.decompress(parcel))), parcel
    return _held.course


class Course(dict[int, TrainingCase]):
    """Cases by number, smaller problems first. Each is made when first asked for.

    Those from `count` on are the earlier ones again, each with just one of its goals. Then come
    the problems that are `held_out`. Every later number is a problem made from the training ones.
    """

    def __init__(
        self, seed: int, domain: File, problems: Sequence[File], held_out: Sequence[File]
    ) -> None:
        self.seed, self.versions = seed, versions_of_each(len(problems))
        self.grades: dict[Rules, dict[int, tuple[int, int]]] = {}  # of recent programs, by case
        self.count = self.versions * len(problems)
        self.vocabulary = Vocabulary(read_domain(*domain))
        self.problems = [
            read_problem(name, self.vocabulary.domain, text) for name, text in problems
        ]
        self._held_out, self._no_plan = held_out, dict[int, bool]()
        self.held_out = range(2 * self.count, 2 * self.count + len(held_out))
        self._made = functools.lru_cache(8)(self._make)
        facts = [Facts(self.vocabulary, each, list(each.objects)) for each in self.problems]
        self.words = [
            number
            for number, word in enumerate(self.vocabulary.words)
            if any(_says_something(each, number) for each in facts)
            for _ in range(_WEIGHTS.get(word.kind, 2))
        ]

        self.decoded = functools.lru_cache(1000)(
            lambda genome: decode(np.frombuffer(genome, CODE), self.vocabulary)
        )

    def __missing__(self, number: int) -> TrainingCase:
        if len(self) % 16 == 0 and sum(case.size for case in self.values()) > KEPT_BYTES:
            for old in list(self)[: len(self) // 2]:
                del self[old]
        if number < self.held_out.start:
            problem, names = self._version(number)
        elif number in self.held_out:
            name, text = self._held_out[number - self.held_out.start]
            names = list((problem := read_problem(name, self.vocabulary.domain, text)).objects)
        else:
            problem = self._made(number)[1]
            names = list(problem.objects)
        self[number] = case = TrainingCase(self.vocabulary, problem, self.words, names)
        return case

    def has_no_plan(self, number: int) -> bool:
        """Whether a short search proves that of the user's problem from which a case comes."""
        if number < self.count:
            number -= number % self.versions
        elif number not in self.held_out:
            return False
        if number not in self._no_plan:
            self._no_plan[number] = is_impossible(self[number])
        return self._no_plan[number]

    def is_new(self, number: int) -> bool:
        """Whether a made problem differs from its source, and has a goal that is not yet met."""
        source, problem = self._made(number)
        same = {*problem.init} == {*source.init} and {*problem.goal} == {*source.goal}
        return not same and bool(Execution(problem).unmet)

    @functools.cached_property
    def _examples(self) -> tuple[list[Sketch], Likeness]:
        sketches = list(map(Sketch.of, self.problems))
        return sketches, Likeness(self.vocabulary.domain, sketches)

    def _make(self, number: int) -> tuple[Problem, Problem]:
        """One of the training problems, and the one that is made from it.

        Those of an exam grow from its first to its last, so that its first failures are small.
        """
        chance, (sketches, likeness) = random.Random(f"{self.seed} {number}"), self._examples
        level = (number - self.held_out.stop) % MADE / MADE
        rank = int(len(sketches) * chance.uniform(max(level - 0.4, 0), min(2 * level + 0.1, 0.999)))
        growth = chance.uniform(1 + level / 2, 1.3 + (GROWTH - 1.3) * level)
        if level >= 1 - LARGE / MADE:  # rules that only count to ten pass on small multiples
            objects = ROOMY_OBJECTS * chance.uniform(0.3, 1)
            growth = max(growth, objects / (len(sketches[rank].objects) + 1))
        problem = grown(sketches[rank], growth, likeness, chance).problem(self.problems[rank])
        constants = self.vocabulary.domain.constants
        others = list(problem.objects.items())[len(constants) :]
        chance.shuffle(others)
        problem = dataclasses.replace(problem, objects=constants | dict(others))
        if chance.random() < 1 / 3:
            facts = Facts(self.vocabulary, problem, list(problem.objects))
            problem = thinned(problem, facts, self.words, chance)
        return self.problems[rank], problem

    def _version(self, number: int) -> tuple[Problem, list[str]]:
        rank, version = divmod(number % self.count, self.versions)
        problem, constants = self.problems[rank], self.vocabulary.domain.constants
        chance, names = (
            random.Random(f"{self.seed} {number}"),
            list(problem.objects)[len(constants) :],
        )
        if version:
            chance.shuffle(names)
        if version >= ORDERS:
            problem = wandered(self[rank * self.versions], chance)
        if version % ORDERS == ORDERS - 1 or (version > ORDERS and version % 2):
            problem = thinned(problem, self[rank * self.versions].facts, self.words, chance)
        if number >= self.count and (unmet := sorted(Execution(problem).unmet)):
            problem = dataclasses.replace(problem, goal=[chance.choice(unmet)])
        return problem, [*constants, *names]


# How often a word of each kind is drawn, where that is not 2.
_WEIGHTS = {
    Kind.FLUENT: 4,
    Kind.WANTED: 4,
    Kind.UNWANTED: 4,
    Kind.CLOSER: 4,
    Kind.REACH: 4,
    Kind.TYPE: 1,
}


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
        case Kind.REACH:
            return word in vocabulary.gates or _has_gaps(facts[word])
        case Kind.TYPE:  # a word's own signature mostly tells the type
            return any(
                source in vocabulary.domain.types.ancestors
                and vocabulary.domain.types.fits(frozenset({source}), wanted)
                and not vocabulary.domain.types.fits(wanted, frozenset({source}))
                for signature in vocabulary.domain.predicates.values()
                for wanted in signature
            )
    return kind is not Kind.PRICED and bool(facts[word])


def _has_gaps(edges: list[Fact]) -> bool:
    """Whether, for some owner, one node cannot be reached from another."""
    nodes = {node for edge in edges for node in edge[:2]}
    for owner, way in itertools.product({edge[2] for edge in edges}, (1, -1)):
        pairs = [edge[:2][::way] for edge in edges if edge[2] == owner]
        reached = {min(nodes)}
        while more := {end for origin, end in pairs if origin in reached} - reached:
            reached |= more
        if reached != nodes:
            return True
    return False


def _has_long_paths(edges: list[Fact]) -> bool:
    ends = collections.defaultdict(set)
    for origin, end, owner in edges:
        ends[origin, owner].add(end)
    return any(
        not ends[end, owner] - {origin} <= ends[origin, owner] for origin, end, owner in edges
    )
