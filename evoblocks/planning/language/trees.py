"""Rules as the codes of a tree, and back."""

import itertools
from collections.abc import Iterator, Sequence

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.planning.language.rules import Denial, LiftedRule, Rules, renumbered, spelled
from evoblocks.planning.language.words import Test, Vocabulary
from evoblocks.rules.operators import ALWAYS, AND, IF, NOT
from evoblocks.rules.parts import join_rules, split_rules

MAX_DENIALS = 1000  # that one condition may be spelled out into
# A conjunction of tests, and of other conjunctions, each of which is denied.
Formula = list["Test | Formula"]


def encode(rules: Rules, vocabulary: Vocabulary) -> Array:
    words, actions, terms, _ = vocabulary.codes

    def literal(test: Test) -> list[int]:
        return [NOT] * (not test.positive) + [words[test.word], *map(terms.__getitem__, test.terms)]

    parts = []
    for rule in rules:
        conditions = list(map(literal, rule.tests))
        for denial in rule.denials:  # with fewer than two parts, it would read as a plain Not
            inner = list(map(literal, spelled(denial, rule.variables)))
            conditions.append([NOT, *_conjunction(inner + [[ALWAYS]] * (2 - len(inner)))])
        action = [actions[rule.action], *map(terms.__getitem__, rule.terms)]
        parts.append([IF, *_conjunction(conditions), *action])
    return join_rules(parts)


def _conjunction(parts: Sequence[list[int]]) -> list[int]:
    joined = [code for part in parts[:-1] for code in (AND, *part)]
    return [*joined, *parts[-1]] if parts else [ALWAYS]


def decode(codes: Array, vocabulary: Vocabulary) -> Rules:
    """The rules of a well-typed tree."""
    rules, numbers = [], vocabulary.codes.numbers
    for part in split_rules(codes):
        rest = iter(part[1:].tolist())
        formula = _formula(next(rest), rest, vocabulary)
        tests = tuple(each for each in formula if isinstance(each, Test))
        denials = tuple(way for each in formula if isinstance(each, list) for way in _ways(each))
        action, *terms = map(numbers.__getitem__, rest)
        rules.append(renumbered(LiftedRule(action, tuple(terms), tests, denials)))
    return tuple(rules)


def nested_denial(codes: Array, vocabulary: Vocabulary) -> int | None:
    """The number, from 1, of the first rule that has one denial inside another."""
    for number, part in enumerate(split_rules(codes), 1):
        rest = iter(part[1:].tolist())
        denials = [
            each for each in _formula(next(rest), rest, vocabulary) if isinstance(each, list)
        ]
        if any(isinstance(inner, list) for denial in denials for inner in denial):
            return number
    return None


def _formula(code: int, rest: Iterator[int], vocabulary: Vocabulary) -> Formula:
    formula: Formula = []
    while code == AND:
        formula += _formula(next(rest), rest, vocabulary)
        code = next(rest)
    if code == ALWAYS:
        return formula
    if not (positive := code != NOT) and (code := next(rest)) <= ALWAYS:
        return [*formula, _formula(code, rest, vocabulary)]
    numbers = vocabulary.codes.numbers
    terms = itertools.islice(rest, vocabulary.words[numbers[code]].arity)
    return [*formula, Test(numbers[code], positive, tuple(map(numbers.__getitem__, terms)))]


def _ways(formula: "Test | Formula", holds: bool = True) -> list[Denial]:
    """The lists of tests by any of which a formula holds, or fails.

    DEAP's own operators can put one denial inside another. Their variables belong to the outer one.
    """
    if isinstance(formula, Test):
        return [(formula._replace(positive=formula.positive == holds),)]
    parts = [_ways(part, holds == isinstance(part, Test)) for part in formula]
    if not holds:
        return list(itertools.chain(*parts))
    ways = list(itertools.islice(itertools.product(*parts), MAX_DENIALS + 1))
    if len(ways) > MAX_DENIALS:
        raise InputError(f"a condition is over the limit of {MAX_DENIALS:,} denials")
    return [sum(way, ()) for way in ways]
