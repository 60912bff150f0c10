"""A program that is one DEAP tree of the form If(condition, action, If(... null))."""

import abc
import dataclasses
from collections.abc import Iterator
from typing import ClassVar, Self

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import CODE, Grammar, Individual, subtree_end
from evoblocks.rules.operators import ALWAYS, IF, NOT
from evoblocks.rules.parts import rule_starts
from evoblocks.rules.program import Program
from evoblocks.rules.sexpression import write_rules


@dataclasses.dataclass(frozen=True, eq=False)
class RuleProgram(Program):
    codes: Array
    SUFFIX = ".tr"
    FORMS: ClassVar[tuple[str, ...]] = ("rules", "sexpr", "tree")

    @property
    @abc.abstractmethod
    def grammar(self) -> Grammar: ...

    @property
    def tree(self) -> Individual:
        return self.grammar.decode(self.codes)

    def __len__(self) -> int:
        return len(rule_starts(self.codes)) - 1

    def lines(self) -> list[str]:
        return write_rules(self.codes, self.grammar)

    def with_codes(self, codes: Array) -> Self:
        return dataclasses.replace(self, codes=codes)

    def only(self, kept: Array) -> Self:
        lengths = np.diff(rule_starts(self.codes))
        return self.with_codes(self.codes[np.append(np.repeat(kept, lengths), True)])

    def sites(self) -> range:
        return range(len(self.codes) - 2, -1, -1)

    def simpler(self, site: int) -> Iterator[Self]:
        """A whole condition gives way to T, an And or an Or to one side, Not Not to nothing."""
        codes, arity = self.codes, self.grammar.tables.arity
        node, parts = self.grammar.nodes[codes[site]], []
        if site and codes[site - 1] == IF and node.name not in ("T", "F"):
            parts.append(np.array([ALWAYS], CODE))
        if node.name in ("And", "Or"):
            middle = subtree_end(codes, site + 1, arity)
            parts += [codes[middle : subtree_end(codes, middle, arity)], codes[site + 1 : middle]]
        elif codes[site] == codes[site + 1] == NOT:
            parts.append(codes[site + 2 : subtree_end(codes, site, arity)])
        for part in parts:
            rest = codes[subtree_end(codes, site, arity) :]
            yield self.with_codes(np.concatenate([codes[:site], part, rest]))
