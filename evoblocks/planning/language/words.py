"""The words that a domain gives its policies: its own, and those derived from them."""

import enum
import functools
import re
import string
from typing import NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.planning.pddl import model
from evoblocks.planning.pddl.model import EQUALS, OBJECT, Domain, Type, type_text
from evoblocks.rules.grammar import Grammar, Marker, inert
from evoblocks.rules.markers import Action, Condition, Predication, RuleChain
from evoblocks.rules.operators import rule_primitives

VARIABLES = tuple(f"?{letter}" for letter in string.ascii_lowercase)
MAX_ARITY, MAX_GATE_ARITY, MAX_NAMES = 6, 4, 3000
# A term is the number of a variable, or ANY, or `constant(number of an object)`.
ANY = -1
# Each predicate that changes is followed by its four derived words.
GOAL, WANTED, GOAL_NOT, UNWANTED = range(1, 5)


def constant(number: int) -> int:
    """The term for an object, and the object of such a term."""
    return -2 - number


class Kind(enum.Enum):
    """The value explains a word of this kind, whose source is `{0}`."""

    STATIC = "the predicate {0}, which never changes"
    FLUENT = "the predicate {0}"
    GOAL = "the goal has this fact of {0}"
    WANTED = "the goal has this fact of {0}, and it is not yet true"
    GOAL_NOT = "the goal denies this fact of {0}"
    UNWANTED = "the goal denies this fact of {0}, and it is still true"
    PLACED = "{0}(x, ...) is just as in the goal, and so on all the way down"
    CHAIN = "a chain of {0} leads from x to another object, y"
    CLOSER = "y is fewer steps of {0} from z than x is"
    REACH = "steps of {0}, or none, can lead from x to y"
    TYPE = "x is of the type {0}"
    SAME = "x and y are the same object"
    PRICED = "the problem gives {0} a value here"


class VocabularyWord(NamedTuple):
    name: str
    kind: Kind
    arity: int
    source: str  # what it is derived from

    @property
    def is_path(self) -> bool:
        """Whether it is answered by a search of a graph, and not from a table."""
        return self.kind in (Kind.CHAIN, Kind.CLOSER, Kind.REACH)


class Test(NamedTuple):
    word: int
    positive: bool
    terms: tuple[int, ...]


class Move(NamedTuple):
    """An action trades p(.., origin, ..) for p(.., end, ..) along static facts, its `edge`."""

    closer: int  # the word, which `reach` follows
    predicate: int
    origin: int
    end: int
    owner: tuple[int, ...]  # the parameter, if any, for which each object has its own edges
    edge: tuple[Test, ...]  # joined by the variables that they share
    closer_now: int = -1  # the word that heeds obstacles, if the move has any

    @property
    def reach(self) -> int:
        return self.closer + 1

    def toward(self, target: int) -> tuple[int, ...]:
        return (self.origin, self.end, target, *self.owner)


class CompiledAction(NamedTuple):
    """An action, whose variables are its parameters."""

    name: str
    arity: int
    precondition: tuple[Test, ...]  # with its parameters' types
    effect: tuple[Test, ...]  # deletions first
    move: Move | None = None


class Term(Marker): ...


class Name(Term): ...


class Codes(NamedTuple):
    """The code in a tree of each word, action and term; and for each code, which of these it is."""

    words: list[int]
    actions: list[int]
    terms: dict[int, int]
    numbers: dict[int, int]


class Vocabulary:
    """The `words` and `schemas` of a domain. Raises InputError if it is over a limit.

    A *gate* is a condition that a move puts on its end alone, and that actions can change, such as
    `open(?to)`. `gates` has those of each word that heeds them, with the end as variable 0.
    """

    def __init__(self, domain: Domain) -> None:
        _check_limits(domain)
        self.domain = domain
        self.words: list[VocabularyWord] = []
        self.predicates: dict[str, int] = {}
        self.types: dict[Type, int] = {}
        self._prices: dict[str, int] = {}
        self._taken = {"if", "null", "and", "not", "t", "_"}
        # The domain's own names come first, so that a derived word is the one to give way.
        own = {name: self._unique(name) for name in domain.predicates}
        self.action_names = [self._unique(name) for name in domain.actions]
        self.constant_names = [self._unique(name) for name in domain.constants]
        changing = {atom[0] for action in domain.actions.values() for _, atom in action.effect}
        for name, signature in domain.predicates.items():
            self._add_predicate(name, own[name], signature, name in changing)
        self.predicates[EQUALS] = self._derive(EQUALS, Kind.SAME, 2, EQUALS)
        for name in sorted(domain.types.ancestors.keys() - OBJECT):
            self._type_word(frozenset({name}))
        self.schemas = [self._schema(action) for action in domain.actions.values()]
        self._find_moves()
        self._early_words = len(self.words)
        self.gates: dict[int, tuple[Test, ...]] = {}
        self._find_gates()

    def _unique(self, name: str) -> str:
        name = re.sub("[#,{}\\u2212\\u2013]", "_", name)  # these mean something in a policy's file
        while name in self._taken:
            name += "'"
        self._taken.add(name)
        return name

    def _derive(self, name: str, kind: Kind, arity: int, source: str) -> int:
        self.words.append(VocabularyWord(self._unique(name), kind, arity, source))
        return len(self.words) - 1

    def _add_predicate(self, name: str, shown: str, signature: list[Type], changes: bool) -> None:
        arity, self.predicates[name] = len(signature), len(self.words)
        self.words.append(
            VocabularyWord(shown, Kind.FLUENT if changes else Kind.STATIC, arity, name)
        )
        if changes:
            for kind in (Kind.GOAL, Kind.WANTED, Kind.GOAL_NOT, Kind.UNWANTED):
                self._derive(f"{kind.name.lower()}_{name}", kind, arity, name)
        if arity == 2 and self.domain.types.overlap(*signature):
            if changes:
                self._derive(f"placed_{name}", Kind.PLACED, 1, name)
            link = self.words[self.predicates[name] + GOAL].name if changes else shown
            self._derive(f"{link}+", Kind.CHAIN, 2, link)

    def _type_word(self, kind: Type) -> int:
        if kind not in self.types:
            name = "is_" + "_or_".join(sorted(kind))
            self.types[kind] = self._derive(name, Kind.TYPE, 1, type_text(kind))
        return self.types[kind]

    def _schema(self, action: model.ActionSchema) -> CompiledAction:
        terms = {name: constant(number) for number, name in enumerate(self.domain.constants)}
        terms |= {name: number for number, name in enumerate(action.parameters)}

        def test(word: int, positive: bool, atom: model.Atom) -> Test:
            return Test(word, positive, tuple(terms[name] for name in atom[1:]))

        needs = [test(self.predicates[atom[0]], sign, atom) for sign, atom in action.precondition]
        for number, kind in enumerate(action.parameters.values()):
            if not kind >= OBJECT:
                needs.append(Test(self._type_word(kind), True, (number,)))
        for cost in action.costs:
            if isinstance(cost, tuple):
                if (name := cost[0]) not in self._prices:
                    self._prices[name] = self._derive(
                        f"has_{name}", Kind.PRICED, len(cost) - 1, name
                    )
                needs.append(test(self._prices[name], True, cost))
        effect = [test(self.predicates[atom[0]], sign, atom) for sign, atom in action.effect]
        effect.sort(key=lambda each: each.positive)
        return CompiledAction(action.name, len(action.parameters), tuple(needs), tuple(effect))

    def is_sort(self, word: int) -> bool:
        """Whether the word tells a type: untyped domains use static predicates for that."""
        _, kind, _, source = self.words[word]
        return kind is Kind.TYPE or (
            kind is Kind.STATIC and self.domain.predicates[source] == [OBJECT]
        )

    def _find_moves(self) -> None:
        """Actions that move the same sort of thing share a graph; one who walks has another."""
        graphs: dict[object, int] = {}
        for number, schema in enumerate(self.schemas):
            if (found := self._move_of(schema)) is None:
                continue
            move, movers = found
            sorts = frozenset(
                test.word
                for test in schema.precondition
                if self.is_sort(test.word) and test.terms[0] in movers
            )
            key = move.predicate, sorts, len(move.owner)
            graphs[key] = self._graph_words(graphs.get(key), "", schema.name, move)
            self.schemas[number] = schema._replace(move=move._replace(closer=graphs[key]))

    def _find_gates(self) -> None:
        graphs: dict[object, int] = {}
        for number, schema in enumerate(self.schemas):
            if (move := schema.move) is None:
                continue
            gates = tuple(
                test._replace(terms=tuple(min(term, 0) for term in test.terms))
                for test in sorted(set(schema.precondition))
                if self.words[test.word].kind is Kind.FLUENT and len(test.terms) <= MAX_GATE_ARITY
                if [term for term in test.terms if term >= 0] == [move.end]
            )
            if gates:
                key = move.closer, gates
                word = graphs[key] = self._graph_words(graphs.get(key), "now_", schema.name, move)
                self.gates |= {word: gates, word + 1: gates}
                self.schemas[number] = schema._replace(move=move._replace(closer_now=word))

    def _graph_words(self, closer: int | None, when: str, action: str, move: Move) -> int:
        """Add `closer` and `reach` for this action's move, or let it share those that exist."""
        if closer is None:
            arity = 3 + len(move.owner)
            closer = self._derive(f"closer_{when}{action}", Kind.CLOSER, arity, action)
            self._derive(f"reach_{when}{action}", Kind.REACH, arity - 1, action)
        else:
            for word in (closer, closer + 1):
                source = f"{self.words[word].source} or {action}"
                self.words[word] = self.words[word]._replace(source=source)
        return closer

    def _move_of(self, schema: CompiledAction) -> tuple[Move, set[int]] | None:
        statics = [
            test
            for test in schema.precondition
            if test.positive and self.words[test.word].kind is Kind.STATIC
        ]
        trades = [
            (old, new)
            for old in schema.effect
            for new in schema.effect
            if old.word == new.word and new.positive and not old.positive
        ]
        for old, new in trades:
            changed = [pair for pair in zip(old.terms, new.terms, strict=True) if len({*pair}) > 1]
            if len(changed) != 1 or min(changed[0]) < 0:
                continue
            origin, end = changed[0]
            edges: list[tuple[Test, ...]] = [(t,) for t in statics if {origin, end} <= {*t.terms}]
            edges = edges or [
                (first, second)
                for first in statics
                for second in statics
                if origin in first.terms and end in second.terms
                if {*first.terms} & {*second.terms}
            ]
            if edges:
                edge = max(edges, key=lambda tests: len(tests[0].terms))
                movers = {*new.terms} - {origin, end}
                if not any(movers & {*test.terms} for test in edge):  # as: this lift stops there
                    own = [t for t in statics if movers & {*t.terms} and {origin, end} & {*t.terms}]
                    edge += tuple(own[:1])
                owner = tuple(term for test in edge for term in test.terms if term in movers)[:1]
                return Move(-1, new.word, origin, end, owner, edge), movers
        return None

    @functools.cached_property
    def grammar(self) -> Grammar:
        """After the five codes of every rule list: words, actions, `_`, variables, constants.

        The words that heed gates come last, so that the codes in older checkpoints still hold.
        """
        pset = rule_primitives(self.domain.name, RuleChain, Condition, Action, negated=Condition)
        words: list[tuple[str, list[type], type]] = [
            (word.name, [Name if word.is_path else Term] * word.arity, Predication)
            for word in self.words
        ]
        nodes = words[: self._early_words]
        for name, schema in zip(self.action_names, self.schemas, strict=True):
            nodes.append((name, [Name] * schema.arity, Action))
        nodes += [
            ("_", [], Term),
            *((name, [], Name) for name in (*VARIABLES, *self.constant_names)),
            *words[self._early_words :],
        ]
        for name, arguments, kind in nodes:
            if arguments:
                pset.addPrimitive(inert, arguments, kind, name)
            else:
                pset.addTerminal(None, kind, name)
        return Grammar(pset)

    @functools.cached_property
    def codes(self) -> "Codes":
        code = self.grammar.code
        terms = {name: constant(number) for number, name in enumerate(self.constant_names)}
        terms |= {name: number for number, name in enumerate(VARIABLES)} | {"_": ANY}
        words = [code[word.name] for word in self.words]
        actions = [code[name] for name in self.action_names]
        of_terms = {term: code[name] for name, term in terms.items()}
        tables = dict(enumerate(words)), dict(enumerate(actions)), of_terms
        numbers = {each: number for table in tables for number, each in table.items()}
        return Codes(words, actions, of_terms, numbers)

    def explain(self, number: int) -> str | None:
        """What a word means, unless it is the domain's own under its own name."""
        name, kind, arity, source = self.words[number]
        if name == source and kind is not Kind.SAME:
            return None
        places = f"({', '.join('xyzwvu'[:arity])})" if arity else ""
        owned = (kind, arity) in ((Kind.CLOSER, 4), (Kind.REACH, 3))
        owner = f", for {'xyzw'[arity - 1]}" if owned else ""
        now = ", by way of places that it can enter now" if number in self.gates else ""
        return f"{name}{places}: {kind.value.format(source)}{now}{owner}"


def _check_limits(domain: Domain) -> None:
    sizes = [
        (f"arguments of {name}", len(signature), MAX_ARITY)
        for name, signature in (*domain.predicates.items(), *domain.functions.items())
    ]
    for name, action in domain.actions.items():
        sizes.append((f"parameters of {name}", len(action.parameters), len(VARIABLES)))
    names = len(domain.predicates) + len(domain.actions) + len(domain.constants)
    for what, size, limit in (*sizes, ("predicates, actions and constants", names, MAX_NAMES)):
        if size > limit:
            raise InputError(f"{domain.place}: over the limit of {limit:,} {what}")
    if not domain.actions:
        raise InputError(f"{domain.place}: the domain has no action")
