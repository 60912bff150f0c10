"""Rules as tuples, for variation and the binder; and the same rules as the codes of a tree."""

import collections
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evoblocks.core.kernel import Array
from evoblocks.planning.language.words import ANY, VARIABLES, Kind, Test, Vocabulary, constant
from evoblocks.rules.operators import ALWAYS, AND, IF, NOT
from evoblocks.rules.parts import join_rules, split_rules

FIRST_WORD = ALWAYS + 1


class LiftedRule(NamedTuple):
    """Its variables are numbered from 0 with no gap, in the order in which they are bound."""

    action: int
    terms: tuple[int, ...]
    tests: tuple[Test, ...] = ()

    @property
    def variables(self) -> int:
        return max([-1, *self.terms, *(term for test in self.tests for term in test.terms)]) + 1

    def without(self, index: int) -> "LiftedRule":
        return self._replace(tests=self.tests[:index] + self.tests[index + 1 :])


Rules = tuple[LiftedRule, ...]


def size_of(rules: Rules) -> int:
    return sum(1 + len(rule.tests) for rule in rules)


def filled(terms: Iterable[int], values: Sequence[int] | dict[int, int]) -> tuple[int, ...]:
    """The terms, with another term in the place of each variable."""
    return tuple([values[term] if term >= 0 else term for term in terms])


def grounded(terms: Iterable[int], objects: Sequence[int]) -> tuple[int, ...]:
    """The objects that the terms stand for. ANY stays ANY."""
    return tuple([objects[term] if term >= 0 else -2 - term for term in terms])


def instances(tests: Iterable[Test], values: Sequence[int] | dict[int, int]) -> list[Test]:
    return [Test(word, positive, filled(terms, values)) for word, positive, terms in tests]


def renumbered(rule: LiftedRule, order: Iterable[int] | None = None) -> LiftedRule:
    """The rule with its variables bound in this order, or as they were, and with no gaps."""
    used = {term for test in rule.tests for term in test.terms}.union(rule.terms)
    kept = [
        term for term in (sorted(used) if order is None else order) if term >= 0 and term in used
    ]
    numbers = {term: number for number, term in enumerate(kept)}
    return LiftedRule(
        rule.action, filled(rule.terms, numbers), tuple(instances(rule.tests, numbers))
    )


def tidied(
    rule: LiftedRule, vocabulary: Vocabulary, order: Iterable[int] | None = None
) -> LiftedRule:
    """A variable that joins nothing becomes `_`, an implied test goes, and steps are bound last."""
    given = instances(vocabulary.schemas[rule.action].precondition, rule.terms)
    tests, before = list(rule.tests), None
    while tests != before:
        before = tests
        tests = [test for test in dict.fromkeys(tests) if test not in given]
        uses = collections.Counter([term for test in tests if test.positive for term in test.terms])
        denied = {term for test in tests if not test.positive for term in test.terms}
        loose = {
            term
            for term in denied.union(uses).difference(rule.terms)
            if term >= 0 and uses[term] + (term in denied) < 2
            if not (uses[term] and term in denied)
        }
        for index, test in reversed(list(enumerate(tests))):
            if not loose.isdisjoint(test.terms):
                terms = tuple([ANY if term in loose else term for term in test.terms])
                tests[index] = test = Test(test.word, test.positive, terms)
            if ANY in test.terms and (
                vocabulary.words[test.word].is_path
                or vocabulary.is_sort(test.word)
                or any(_implies(other, test) for other in (*given, *tests))
            ):
                del tests[index]
    # A step is chosen after its target, or it would go now toward one and now toward another.
    steps = {
        t.terms[1] for t in tests if t.positive and vocabulary.words[t.word].kind is Kind.CLOSER
    }
    order = sorted(range(rule.variables) if order is None else order, key=steps.__contains__)
    return renumbered(LiftedRule(rule.action, rule.terms, tuple(sorted(tests, key=_place))), order)


def _place(test: Test) -> tuple[bool, int]:
    return not test.positive, test.word


def _implies(strong: Test, weak: Test) -> bool:
    return (
        strong.word == weak.word
        and strong.positive
        and weak.positive
        and strong != weak
        and all(b in (a, ANY) for a, b in zip(strong.terms, weak.terms, strict=True))
    )


def encode(rules: Rules, vocabulary: Vocabulary) -> Array:
    first_action = FIRST_WORD + len(vocabulary.words)
    first_variable = first_action + len(vocabulary.schemas) + 1

    def codes_of(terms: tuple[int, ...]) -> list[int]:
        return [first_variable + (t if t >= ANY else len(VARIABLES) + constant(t)) for t in terms]

    parts = []
    for action, terms, tests in rules:
        codes = [IF] if tests else [IF, ALWAYS]
        for number, test in enumerate(tests, 1):
            if number < len(tests):
                codes.append(AND)
            if not test.positive:
                codes.append(NOT)
            codes += [FIRST_WORD + test.word, *codes_of(test.terms)]
        parts.append([*codes, first_action + action, *codes_of(terms)])
    return join_rules(parts)


def decode(codes: Array, vocabulary: Vocabulary) -> Rules:
    """The rules of a well-typed tree."""
    first_action = FIRST_WORD + len(vocabulary.words)
    first_term = first_action + len(vocabulary.schemas)
    rules = []
    for part in split_rules(codes):
        calls: list[tuple[int, bool, list[int]]] = []
        listed = part.tolist()
        for previous, code in zip(listed, listed[1:], strict=False):  # noqa: RUF007
            if code >= first_term:
                term = code - first_term - 1
                calls[-1][2].append(
                    term if term < len(VARIABLES) else constant(term - len(VARIABLES))
                )
            elif code >= FIRST_WORD:
                calls.append((code, previous != NOT, []))
        action, _, terms = calls.pop()
        tests = tuple(Test(code - FIRST_WORD, sign, tuple(each)) for code, sign, each in calls)
        rules.append(renumbered(LiftedRule(action - first_action, tuple(terms), tests)))
    return tuple(rules)
