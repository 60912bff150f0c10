"""A relational T-R program. Its `.tr` file has the header `vocabulary: relational`."""

import dataclasses

from evoblocks.core.kernel import Array
from evoblocks.genome.grammar import Grammar, Individual
from evoblocks.genome.sexpression import write_rules, write_tree
from evoblocks.relational.language import grammar


@dataclasses.dataclass(frozen=True, eq=False)
class RelationalProgram:
    codes: Array
    SUFFIX = ".tr"

    @property
    def grammar(self) -> Grammar:
        return grammar()

    @property
    def tree(self) -> Individual:
        return self.grammar.decode(self.codes)

    def lines(self) -> list[str]:
        return write_rules(self.codes, self.grammar)

    def __str__(self) -> str:
        return f"vocabulary: relational\n{write_tree(self.codes, self.grammar)}"
