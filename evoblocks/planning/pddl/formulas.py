"""Conjunctions of literals, checked against what is declared. All else is refused by name."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from evoblocks.planning.pddl.model import EQUALS, OBJECT, Atom, Domain, Literal, Type, type_text
from evoblocks.planning.pddl.syntax import Expression, show

UNSUPPORTED = {
    word: construct
    for construct, words in {
        "disjunctions": "or imply",
        "quantifiers": "forall exists",
        "conditional effects": "when",
        "numeric fluents": "= < <= > >= + - * / increase decrease assign scale-up scale-down",
        "preferences": "preference",
        "timed facts": "at over",
        "uncertain facts": "oneof unknown probabilistic",
    }.items()
    for word in words.split()
}


def conjuncts(formula: Expression, first: int = 1) -> Iterator[Expression]:
    """The items of `formula` from `first` on, with each `and` opened up."""
    for index in range(first, len(formula)):
        yield from opened(formula.part(index, "a fact in parentheses"))


def opened(formula: Expression) -> Iterator[Expression]:
    """The parts of a conjunction; any other formula is its own one part."""
    if formula.head == "and":
        yield from conjuncts(formula)
    elif formula:
        yield formula


def read_cost(formula: Expression, index: int) -> float:
    """The number at `index`. Raises InputError unless it is one that an action may cost."""
    word = formula.word(index, "a number")
    if not re.fullmatch(r"[0-9]{1,30}(\.[0-9]*)?|\.[0-9]+", word):
        raise formula.error(f"a cost must be a number of 0 or more, not {show(word)}", index)
    return float(word)


class Scope(NamedTuple):
    """The names that a formula may use. Each method raises InputError with file and line."""

    domain: Domain
    objects: Mapping[str, Type]
    parameters: Mapping[str, Type] | None = None  # within an action

    def literal(self, formula: Expression, equality: bool = True) -> Literal:
        positive = True
        while formula.head == "not":
            formula.ends_at(2)
            positive, formula = not positive, formula.part(1, "a fact in parentheses")
        name = formula.word(0, "a predicate")
        flat = Expression not in map(type, formula)
        if name == EQUALS and flat:
            if not equality:
                raise formula.error(f"equality can only be tested, not stated: {show(formula)}")
            return Literal(positive, self._atom(formula, [OBJECT, OBJECT]))
        if name in self.domain.predicates and (flat or name not in UNSUPPORTED):
            return Literal(positive, self._atom(formula, self.domain.predicates[name]))
        if name == "and" or (name in UNSUPPORTED and not flat):
            construct = UNSUPPORTED.get(name, "negated conjunctions")
            raise formula.error(
                f"{construct} ({name}) are not supported, only conjunctions of facts"
            )
        raise formula.error(f"the domain has no predicate {name[:40]!r}")

    def function(self, term: Expression) -> Atom:
        name = term.word(0, "a function")
        if name in self.domain.functions:
            return self._atom(term, self.domain.functions[name])
        if name in UNSUPPORTED:
            raise term.error(f"{UNSUPPORTED[name]} ({name}) are not supported")
        raise term.error(f"the domain has no function {name[:40]!r}")

    def _atom(self, formula: Expression, signature: list[Type]) -> Atom:
        if len(formula) != len(signature) + 1:
            count = f"{len(signature)} argument{'' if len(signature) == 1 else 's'}"
            raise formula.error(f"{show(formula)} needs {count}")
        atom, types = [formula.head], self.domain.types
        for index, wanted in enumerate(signature, 1):
            name = formula.word(index, "an object or a variable")
            if name in self.objects:
                given = self.objects[name]
                fits = types.fits(given, wanted)
            elif self.parameters and name in self.parameters:
                given = self.parameters[name]
                fits = types.overlap(given, wanted)  # the plan checker sees to the rest
            else:
                among = "objects" if self.parameters is None else "parameters or constants"
                raise formula.error(
                    f"{name[:40]!r}, in {show(formula)}, is not among the {among}", index
                )
            if not fits:
                raise formula.error(
                    f"{show(name)}, in {show(formula)}, is of type {show(type_text(given))}, "
                    f"not {show(type_text(wanted))}",
                    index,
                )
            atom.append(name)
        return tuple(atom)
