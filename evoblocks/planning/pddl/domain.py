"""Read a STRIPS domain. Whatever its file says is kept, or refused with file and line."""

import graphlib
import itertools
import os
import re
from pathlib import Path

from evoblocks.core.errors import InputError, unknown
from evoblocks.planning.pddl.declarations import (
    distinct_names,
    read_name,
    read_sections,
    typed_list,
)
from evoblocks.planning.pddl.formulas import Scope, opened, read_cost
from evoblocks.planning.pddl.model import (
    OBJECT,
    TOTAL_COST,
    ActionSchema,
    Atom,
    Domain,
    Hierarchy,
    Type,
)
from evoblocks.planning.pddl.syntax import Expression, read_definition, show

MAX_TYPES = 1000
SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":action")
ACTION_KEYS = (":parameters", ":precondition", ":effect")


def find_domain(problem: str | Path) -> Path:
    """The problem's own domain file, or else the nearest `domain.pddl` beside it or above it.

    The competitions give `p02.pddl`, or `p02-airport.pddl`, a `p02-domain.pddl` or a
    `domain_p02.pddl`. Raises InputError if there is no domain.
    """
    stem = Path(problem).stem
    for name, joint in itertools.product((stem, re.split("[-_]", stem)[0]), "-_"):
        for own in (f"{name}{joint}domain.pddl", f"domain{joint}{name}.pddl"):
            if (path := Path(problem).parent / own).is_file():
                return path
    for folder in Path(os.path.abspath(problem)).parents:
        if (folder / "domain.pddl").is_file():
            return folder / "domain.pddl"
    raise InputError(f"no domain.pddl beside {problem} or above it: name one with --domain")


def read_domain(path: str | Path, text: str | None = None) -> Domain:
    """The domain in this file, or its `text`. Raises InputError if unsound, or more than STRIPS."""
    definition = read_definition(path, "domain", text)
    sections, actions = read_sections(definition, SECTIONS)
    nothing = Expression(definition.source, definition.start)
    types = _read_types(sections.get(":types", nothing))
    domain = Domain(
        name=definition.part(1, "a name").word(1, "a name"),
        place=definition.place(),
        types=types,
        constants=distinct_names(sections.get(":constants", nothing), 1, types.ancestors),
        predicates=_read_signatures(sections.get(":predicates", nothing), types, "predicate"),
        functions=_read_signatures(sections.get(":functions", nothing), types, "function"),
        actions={},
        text=definition.source.text[definition.start :].replace(" ?", "?").rstrip(),
    )
    for section in actions:
        action = _read_action(section, domain)
        if domain.actions.setdefault(action.name, action) is not action:
            raise section.error(f"the action {show(action.name)} is declared twice")
    return domain


def _read_types(section: Expression) -> Hierarchy:
    """A type may have several parents, and a parent needs no declaration of its own."""
    parents: dict[str, set[str]] = {"object": set()}
    for name, parent, position in typed_list(section, 1, None):
        if len(parent) > 1:
            raise section.error("`either` as the parent of a type is not supported", position)
        for each in (name, *parent):
            parents.setdefault(each, {"object"})
        if (name, parent) != ("object", OBJECT):
            parents[name] |= parent
        if len(parents) > MAX_TYPES:
            raise section.error(f"over the limit of {MAX_TYPES:,} types", position)
    ancestors: dict[str, frozenset[str]] = {}
    order = graphlib.TopologicalSorter({name: sorted(above) for name, above in parents.items()})
    try:
        for name in order.static_order():
            ancestors[name] = frozenset({name}).union(*(ancestors[up] for up in parents[name]))
    except graphlib.CycleError as cycle:
        raise section.error(f"the type {show(cycle.args[1][0])} is its own subtype") from None
    return Hierarchy(ancestors)


def _read_signatures(section: Expression, types: Hierarchy, what: str) -> dict[str, list[Type]]:
    signatures: dict[str, list[Type]] = {}
    indices = iter(range(1, len(section)))
    for index in indices:
        if what == "function" and section[index] in ("-", "-number"):
            if (
                section[index] == "-"
                and section.word(next(indices, index + 1), "a type") != "number"
            ):
                raise section.error("functions whose values are objects are not supported", index)
            continue
        declaration = section.part(index, f"a {what} in parentheses")
        name = read_name(declaration, 0, f"the name of a {what}")
        if name in ("and", "not"):
            raise declaration.error(f"a {what} cannot be called {name!r}")
        if name in signatures:
            raise declaration.error(f"the {what} {show(name)} is declared twice")
        # Only their number and types count: IPC Logistics declares (in ?obj ?obj).
        arguments = typed_list(declaration, 1, types.ancestors, variables=True)
        signatures[name] = [argument.type for argument in arguments]
    return signatures


def _read_action(section: Expression, domain: Domain) -> ActionSchema:
    name, parts = read_name(section, 1, "the name of an action"), {}
    for index in range(2, len(section), 2):
        key = section.word(index, "one of " + ", ".join(ACTION_KEYS))
        if key not in ACTION_KEYS:
            raise section.error(unknown("part of an action", key[:40], ACTION_KEYS), index)
        if key in parts:
            raise section.error(f"the action {show(name)} has {key} twice", index)
        parts[key] = section.part(index + 1, f"a list after {key}")
    nothing = Expression(section.source, section.start)
    listed, precondition, effect = (parts.get(key, nothing) for key in ACTION_KEYS)
    parameters = distinct_names(listed, 0, domain.types.ancestors, variables=True)
    scope = Scope(domain, domain.constants, parameters)
    action = ActionSchema(
        name, parameters, [scope.literal(part) for part in opened(precondition)], [], []
    )
    for part in opened(effect):
        if part.head == "increase" and part[1:2] in ([[TOTAL_COST]], [TOTAL_COST]):
            action.costs.append(_read_increase(part, scope))
        else:
            action.effect.append(scope.literal(part, equality=False))
    return action


def _read_increase(effect: Expression, scope: Scope) -> float | Atom:
    effect.ends_at(3)
    if isinstance(effect[1], str):  # the validator VAL allows it without parentheses
        effect[1] = bracketed = Expression(effect.source, effect.start)
        bracketed.append(TOTAL_COST)
    scope.function(effect.part(1, TOTAL_COST))
    amount = effect[-1]
    if len(effect) < 3 or isinstance(amount, str):
        return read_cost(effect, 2)
    if amount.head == TOTAL_COST:
        raise amount.error(f"an action's cost cannot depend on {TOTAL_COST}")
    return scope.function(amount)
