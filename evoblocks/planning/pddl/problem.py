"""Read a STRIPS problem. Whatever its file says is kept, or refused with file and line."""

import re
from pathlib import Path

from evoblocks.core.errors import InputError
from evoblocks.planning.pddl.declarations import distinct_names, read_sections
from evoblocks.planning.pddl.domain import find_domain, read_domain
from evoblocks.planning.pddl.formulas import Scope, conjuncts, read_cost
from evoblocks.planning.pddl.model import TOTAL_COST, Atom, Domain, Problem, Type
from evoblocks.planning.pddl.syntax import Expression, read_definition, read_pddl, show

SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric")
_DOMAIN = re.compile(r"\(\s*define\s*\(\s*domain\s", re.IGNORECASE)


def read_problem(
    path: str | Path, domain: Domain | str | Path | None = None, text: str | None = None
) -> Problem:
    """The problem in this file, for a domain, a domain's file or the nearest `domain.pddl`.

    With its `text`, the file is not opened.
    Raises InputError if either is unsound, or more than STRIPS.
    """
    definition = read_definition(path, "problem", text)
    if not isinstance(domain, Domain):
        domain = read_domain(domain or find_domain(path))
    sections, _ = read_sections(definition, SECTIONS)
    for needed in (":init", ":goal"):
        if needed not in sections:
            raise definition.error(f"the problem has no {needed}")
    if ":domain" in sections:
        _check_domain_name(sections[":domain"], domain)
    objects = dict(domain.constants)
    if ":objects" in sections:
        objects |= _read_objects(sections[":objects"], domain)
    scope = Scope(domain, objects)
    init, values = _read_init(sections[":init"], scope)
    goal = [scope.literal(part) for part in conjuncts(sections[":goal"])]
    if ":metric" in sections:
        _check_metric(sections[":metric"], scope)
    places = {name: section.place() for name, section in sections.items()}
    return Problem(domain, objects, init, values, goal, places)


def problem_files(folder: str | Path) -> list[Path]:
    """The `.pddl` files in and below a folder, less domains and hidden files; or this one file.

    Raises InputError if there are none.
    """
    if (top := Path(folder)).is_file():
        return [top]
    if not top.is_dir():
        raise InputError(f"there is no folder {folder}")
    files = [
        path
        for path in sorted(top.rglob("*.[pP][dD][dD][lL]"))
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(top).parts)
        and not _DOMAIN.search(re.sub(";.*", "", read_pddl(path)))
    ]
    if not files:
        raise InputError(f"{folder} holds no problem in a .pddl file")
    return files


def _check_domain_name(section: Expression, domain: Domain) -> None:
    """Public sets pair problems for `blocksworld` with variants such as `blocksworld-3ops`."""
    name = section.word(1, "the name of a domain")
    section.ends_at(2)
    if not (domain.name.startswith(name) or name.startswith(domain.name)):
        raise section.error(
            f"the problem is for the domain {show(name)}, "
            f"but {domain.place} defines {show(domain.name)}"
        )


def _read_objects(section: Expression, domain: Domain) -> dict[str, Type]:
    objects = distinct_names(section, 1, domain.types.ancestors)
    for name, kind in domain.constants.items():
        if objects.get(name, kind) != kind:
            raise section.error(
                f"{show(name)} is a constant of the domain, of another type", section.index(name)
            )
    return objects


def _read_init(section: Expression, scope: Scope) -> tuple[list[Atom], dict[Atom, float]]:
    truth: dict[Atom, bool] = {}
    values: dict[Atom, float] = {}
    for fact in conjuncts(section):
        match fact:
            case ["=", Expression() as term, *_]:
                fact.ends_at(3)
                function, value = scope.function(term), read_cost(fact, 2)
                if values.setdefault(function, value) != value:
                    raise fact.error(f"the start is contradictory: {show(term)} has two values")
            case _:
                positive, atom = scope.literal(fact, equality=False)
                if truth.setdefault(atom, positive) != positive:
                    raise fact.error(f"the start is contradictory: {show(atom)} is true and false")
    return [atom for atom, positive in truth.items() if positive], values


def _check_metric(section: Expression, scope: Scope) -> None:
    """A metric ranks plans and rules none out. In a sequential plan, total-time is its length."""
    if section[1:] == ["minimize", [TOTAL_COST]]:
        scope.function(section.part(2, TOTAL_COST))
    elif section[1:] != ["minimize", ["total-time"]]:
        raise section.error(
            f"{show(section)} is not supported, only minimize ({TOTAL_COST}) or (total-time)"
        )
