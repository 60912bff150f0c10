"""Rules as tuples, for variation and the binder."""

import collections
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evoblocks.planning.language.words import ANY, VARIABLES, Kind, Test, Vocabulary

# A *denial* is some tests that must not all hold together. Its own variables, which the rest of
# the rule does not have, are numbered from LOCAL. It fails if any objects for them pass its tests.
Denial = tuple[Test, ...]
LOCAL = 64


class LiftedRule(NamedTuple):
    """Its variables are numbered from 0 with no gap, in the order in which they are bound."""

    action: int
    terms: tuple[int, ...]
    tests: tuple[Test, ...] = ()
    denials: tuple[Denial, ...] = ()

    @property
    def variables(self) -> int:
        return max([-1, *self.terms, *(term for test in self.tests for term in test.terms)]) + 1

    @property
    def conditions(self) -> int:
        return len(self.tests) + len(self.denials)

    @property
    def all_tests(self) -> tuple[Test, ...]:
        return sum(self.denials, self.tests)

    def without(self, index: int) -> "LiftedRule":
        """Less one of its conditions: the tests, and then the denials."""
        if (denial := index - len(self.tests)) >= 0:
            return self._replace(denials=self.denials[:denial] + self.denials[denial + 1 :])
        return self._replace(tests=self.tests[:index] + self.tests[index + 1 :])


Rules = tuple[LiftedRule, ...]


def size_of(rules: Rules) -> int:
    return sum(1 + len(rule.all_tests) for rule in rules)


def variables_in(tests: Iterable[Test]) -> list[int]:
    return sorted({term for test in tests for term in test.terms if term >= 0})


def spelled(denial: Denial, first: int) -> list[Test]:
    """The denial's tests, with its own variables numbered from `first`."""
    terms = variables_in(denial)
    return instances(denial, {t: t if t < LOCAL else t - LOCAL + first for t in terms})


def has_room(rule: LiftedRule, most: int) -> bool:
    """Whether it has at most so many variables, and names are left for those of its denials."""
    own = max((t + 1 - LOCAL for denial in rule.denials for t in variables_in(denial)), default=0)
    return rule.variables <= min(most, len(VARIABLES) - max(own, 0))


def filled(terms: Iterable[int], values: Sequence[int] | dict[int, int]) -> tuple[int, ...]:
    """The terms, with another term in the place of each variable."""
    return tuple([values[term] if term >= 0 else term for term in terms])


def grounded(terms: Iterable[int], objects: Sequence[int]) -> tuple[int, ...]:
    """The objects that the terms stand for. ANY stays ANY."""
    return tuple([objects[term] if term >= 0 else -2 - term for term in terms])


def instances(tests: Iterable[Test], values: Sequence[int] | dict[int, int]) -> list[Test]:
    return [Test(word, positive, filled(terms, values)) for word, positive, terms in tests]


def renumbered(rule: LiftedRule, order: Iterable[int] | None = None) -> LiftedRule:
    """The rule with its variables bound in this order, or as they were, and with no gaps.

    A variable that only denials have becomes their own.
    """
    used = {term for test in rule.tests for term in test.terms}.union(rule.terms)
    kept = [
        term for term in (sorted(used) if order is None else order) if term >= 0 and term in used
    ]
    numbers = {term: number for number, term in enumerate(kept)}
    denials = []
    for denial in rule.denials:
        own = [term for term in variables_in(denial) if term not in numbers]
        denials.append(tuple(instances(denial, numbers | {t: n for n, t in enumerate(own, LOCAL)})))
    tests = tuple(instances(rule.tests, numbers))
    return LiftedRule(rule.action, filled(rule.terms, numbers), tests, tuple(denials))


def tidied(
    rule: LiftedRule, vocabulary: Vocabulary, order: Iterable[int] | None = None
) -> LiftedRule:
    """A variable that joins nothing becomes `_`, an implied test goes, and steps are bound last."""
    given = instances(vocabulary.schemas[rule.action].precondition, rule.terms)
    tests, before = list(rule.tests), None
    in_denials = {term for denial in rule.denials for term in variables_in(denial) if term < LOCAL}
    while tests != before:
        before = tests
        tests = [test for test in dict.fromkeys(tests) if test not in given]
        uses = collections.Counter([term for test in tests if test.positive for term in test.terms])
        denied = in_denials.union(*(test.terms for test in tests if not test.positive))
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
    denials = tuple(dict.fromkeys(rule.denials))
    return renumbered(rule._replace(tests=tuple(sorted(tests, key=_place)), denials=denials), order)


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
