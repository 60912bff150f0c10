"""What each word says of a problem at its start, with the objects as numbers."""

import collections
import contextlib
import graphlib
import operator
from collections.abc import Sequence

from evoblocks.planning.language.words import GOAL, CompiledAction, Kind, Vocabulary, constant
from evoblocks.planning.pddl.model import Atom, Problem

Fact = tuple[int, ...]


class Facts(dict[int, list[Fact]]):
    """The facts of each word, found when asked for. A path word has edges: from, to, owner."""

    def __init__(self, vocabulary: Vocabulary, problem: Problem, names: Sequence[str]) -> None:
        self.vocabulary, self.problem, self.names = vocabulary, problem, names
        self._numbers = {name: number for number, name in enumerate(names)}
        self._start: dict[str, list[Atom]] = collections.defaultdict(list)
        for atom in (*problem.init, *problem.values):
            self._start[atom[0]].append(atom)

    def _numbered(self, atoms: Sequence[Atom]) -> list[Fact]:
        number = self._numbers.__getitem__
        return [tuple(map(number, atom[1:])) for atom in atoms]

    def __missing__(self, word: int) -> list[Fact]:
        self[word] = self._derive(word)
        return self[word]

    def _derive(self, word: int) -> list[Fact]:
        vocabulary, problem = self.vocabulary, self.problem
        _, kind, _, source = vocabulary.words[word]
        match kind:
            case Kind.STATIC | Kind.FLUENT | Kind.PRICED:
                priced = kind is Kind.PRICED  # a function may have the name of a predicate
                atoms = self._start[source]
                if source in problem.domain.functions and source in problem.domain.predicates:
                    atoms = [
                        a for a in (problem.values if priced else problem.init) if a[0] == source
                    ]
                return self._numbered(atoms)
            case Kind.GOAL | Kind.GOAL_NOT:
                sign = kind is Kind.GOAL
                goal = dict.fromkeys(problem.goal)
                return self._numbered([a for each, a in goal if each == sign and a[0] == source])
            case Kind.WANTED | Kind.UNWANTED:
                true = set(self[vocabulary.predicates[source]])
                return [
                    fact for fact in self[word - 1] if (fact in true) == (kind is Kind.UNWANTED)
                ]
            case Kind.TYPE:
                wanted = next(key for key, each in vocabulary.types.items() if each == word)
                return [(self._numbers[name],) for name in problem.objects_of(wanted)]
            case Kind.SAME:
                return [(number, number) for number in range(len(self.names))]
            case Kind.CHAIN:
                link = next(n for n, each in enumerate(vocabulary.words) if each.name == source)
                return [(*fact, 0) for fact in self[link]]
            case Kind.CLOSER:
                return [edge for schema in vocabulary.schemas for edge in self._edges(schema, word)]
            case Kind.REACH:
                return self[word - 1]
        return []  # the rollout works out what is placed

    def _edges(self, schema: CompiledAction, word: int) -> list[Fact]:
        """The move's edges, less those that another static precondition rules out."""
        if (move := schema.move) is None or word not in (move.closer, move.closer_now):
            return []
        terms, facts = move.edge[0].terms, self[move.edge[0].word]
        for other in move.edge[1:]:
            shared = [term for term in terms if term in other.terms]
            ours, theirs = (
                operator.itemgetter(*map(t.index, shared)) for t in (terms, other.terms)
            )
            partners = collections.defaultdict(list)
            for fact in self[other.word]:
                partners[theirs(fact)].append(fact)
            terms += other.terms
            facts = [fact + partner for fact in facts for partner in partners[ours(fact)]]
        for place, term in enumerate(terms):
            if term < 0:
                facts = [fact for fact in facts if fact[place] == constant(term)]
        for test in schema.precondition:
            fixed = self.vocabulary.words[test.word].kind is not Kind.FLUENT
            if fixed and test not in move.edge and test.terms and {*test.terms} <= {*terms}:
                part = operator.itemgetter(*map(terms.index, test.terms))
                true = {each if len(each) > 1 else each[0] for each in self[test.word]}
                facts = [fact for fact in facts if (part(fact) in true) == test.positive]
        edge = operator.itemgetter(*map(terms.index, (move.origin, move.end, *move.owner)))
        return list(map(edge, facts)) if move.owner else [(*edge(fact), 0) for fact in facts]

    def towers(self, word: int) -> list[Fact]:
        """What `update_placed` goes through. Nothing on or above a cycle of the goal is placed."""
        predicate = self.vocabulary.predicates[self.vocabulary.words[word].source]
        under: dict[int, list[int]] = {number: [] for number in range(len(self.names))}
        for upper, lower in self[predicate + GOAL]:
            under[upper].append(lower)
        order = graphlib.TopologicalSorter(under)
        rows: list[Fact] = []
        with contextlib.suppress(graphlib.CycleError):
            order.prepare()
        while ready := order.get_ready():
            rows += [(word, predicate, x, y) for x in ready for y in (*under[x], -1)]
            order.done(*ready)
        return rows
