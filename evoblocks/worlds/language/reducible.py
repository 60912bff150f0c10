"""Rules over features, in the two forms in which the reducer shortens them."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Self

from evoblocks.core.kernel import Array
from evoblocks.worlds.language.rules import FeatureRule, Rules, closed, without_test


class Widening:
    """A rule is made simpler by deleting one of its tests."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def __len__(self) -> int:
        return len(self.rules)

    def only(self, kept: Array) -> Self:
        rules = tuple(itertools.compress(self.rules, kept))
        return type(self)(closed(rules)) if rules else self

    def sites(self) -> Sequence[int]:
        return [
            n << 16 | test for n, rule in enumerate(self.rules) for test in range(len(rule.tests))
        ][::-1]

    def simpler(self, site: int) -> Iterator[Self]:
        place, test = divmod(site, 1 << 16)
        if place < len(self.rules) and test < len(self.rules[place].tests):
            yield from self._with(without_test(self.rules[place], test), place)

    def _with(self, wider: FeatureRule, place: int) -> Iterator[Self]:
        yield type(self)(closed([*self.rules[:place], wider, *self.rules[place + 1 :]]))


class Merging(Widening):
    """The wider rule goes lower down, and stands for all the rules that it covers."""

    def _with(self, wider: FeatureRule, place: int) -> Iterator[Self]:
        covered = [n for n, rule in enumerate(self.rules) if _covers(wider, rule)]
        if len(covered) > 1 and wider.tests:
            rest = [rule for rule in self.rules if not _covers(wider, rule)]
            for at in dict.fromkeys((covered[-1] - len(covered) + 1, len(rest) - 1)):
                yield type(self)((*rest[:at], wider, *rest[at:]))


def _covers(wider: FeatureRule, rule: FeatureRule) -> bool:
    return wider[1:] == rule[1:] and all(test in rule.tests for test in wider.tests)
