"""What domains and problems both declare: sections, requirements and typed names."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from evoblocks.core.errors import unknown
from evoblocks.planning.pddl.model import OBJECT, Type, type_text
from evoblocks.planning.pddl.syntax import Expression, show

UNSUPPORTED_SECTIONS = {
    ":derived": "derived predicates",
    ":axiom": "derived predicates",
    ":durative-action": "durative actions",
    ":process": "processes",
    ":event": "events",
    ":constraints": "constraints",
    ":safety": "constraints",
    ":length": "bounds on a plan's length",
    ":timeless": "timeless facts",
    ":extends": "extensions of other domains",
}
# Each only permits some constructs, which are read or refused where they stand. Those that change
# the meaning of plain STRIPS, such as :open-world, are not here.
REQUIREMENTS = frozenset(
    """:strips :typing :equality :negative-preconditions :action-costs :adl
    :disjunctive-preconditions :existential-preconditions :universal-preconditions
    :quantified-preconditions :conditional-effects :derived-predicates :domain-axioms :fluents
    :numeric-fluents :object-fluents :durative-actions :duration-inequalities :continuous-effects
    :timed-initial-literals :preferences :constraints""".split()
)


class Declared(NamedTuple):
    name: str
    type: Type
    position: int  # in its list


def read_sections(
    definition: Expression, known: Collection[str]
) -> tuple[dict[str, Expression], list[Expression]]:
    """The sections by name, and the actions. Raises InputError for one that is not `known`."""
    sections, actions = {}, []
    for index in range(2, len(definition)):
        section = definition.part(index, "a section")
        name = section.word(0, "the name of a section")
        if name in UNSUPPORTED_SECTIONS:
            raise section.error(f"{UNSUPPORTED_SECTIONS[name]} ({name}) are not supported")
        if name not in known:
            raise section.error(unknown("section", name[:40], known))
        if name in sections:
            raise section.error(f"the section {name} is given twice")
        if name == ":action":
            actions.append(section)
        else:
            sections[name] = section
    if requirements := sections.get(":requirements"):
        for index in range(1, len(requirements)):
            if (name := requirements.word(index, "a requirement")) not in REQUIREMENTS:
                raise requirements.error(f"the requirement {show(name)} is not supported", index)
    return sections, actions


def read_name(words: Expression, index: int, what: str, variable: bool = False) -> str:
    """The word at `index`. Raises InputError unless it can be the name of `what`."""
    name = words.word(index, what)
    bare = name.removeprefix("?")
    if variable == (bare == name) or not bare or bare[0] in ":-=" or not name.isprintable():
        raise words.error(f"expected {what}, not {show(name)}", index)
    return name


def typed_list(
    words: Expression, first: int, types: Collection[str] | None, variables: bool = False
) -> Iterator[Declared]:
    """`a b - block c`, from the item `first` on. With `types`, any other is an InputError."""
    what = "a variable such as ?x" if variables else "a name"
    waiting: list[tuple[str, int]] = []
    indices = iter(range(first, len(words)))
    for index in indices:
        word = words.word(index, what)
        if not word.startswith("-"):
            waiting.append((read_name(words, index, what, variables), index))
            continue
        if word == "-":
            index = next(indices, len(words))
            kind = _read_type(words, index)
        else:
            kind = frozenset({word[1:]})
        if types is not None and (strangers := [name for name in kind if name not in types]):
            raise words.error(f"the type {show(min(strangers))} is not declared in :types", index)
        # No names before it is how generators write that a problem has nothing of a type.
        if variables and not waiting:
            raise words.error(f"expected {what} before the type {show(type_text(kind))}", index)
        yield from (Declared(name, kind, position) for name, position in waiting)
        waiting = []
    yield from (Declared(name, OBJECT, position) for name, position in waiting)


def _read_type(words: Expression, index: int) -> Type:
    either = words[index] if index < len(words) else None
    if isinstance(either, Expression) and either.head == "either" and len(either) > 1:
        return frozenset(read_name(either, at, "a type") for at in range(1, len(either)))
    return frozenset({read_name(words, index, "a type")})


def distinct_names(
    words: Expression, first: int, types: Collection[str], variables: bool = False
) -> dict[str, Type]:
    """A `typed_list` in which a repeated name is an InputError."""
    names: dict[str, Type] = {}
    for name, kind, position in typed_list(words, first, types, variables):
        if name in names:
            raise words.error(f"{show(name)} is declared twice", position)
        names[name] = kind
    return names
