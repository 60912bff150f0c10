"""A Blocks World domain. Predicates are known by name, and actions by what they do."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.pddl.syntax import Atom, literals, read_sections, typed_list

ROLES = {
    "on": "on",
    "ontable": "table",
    "clear": "clear",
    "holding": "hand",
    "handempty": "empty",
    "armempty": "empty",
    "emptyhand": "empty",
}
PLACES = ("on", "table", "hand")
WITH_ARM = {("table", "hand"), ("on", "hand"), ("hand", "table"), ("hand", "on")}
WITHOUT_ARM = {("on", "on"), ("on", "table"), ("table", "on")}


class Action(NamedTuple):
    name: str
    parameters: dict[str, str]  # and their types
    precondition: list[tuple[bool, Atom]]
    effect: list[tuple[bool, Atom]]


@dataclass(frozen=True)
class Domain:
    predicates: dict[str, list[str]]  # the types of their arguments
    supertypes: dict[str, str]
    constants: dict[str, str]
    actions: dict[str, Action]

    def role(self, predicate: str) -> str | None:
        return ROLES.get(re.sub("[-_]", "", predicate))

    def is_a(self, kind: str, wanted: str) -> bool:
        for _ in range(len(self.supertypes) + 1):
            if wanted in (kind, "object"):
                return True
            kind = self.supertypes.get(kind, "object")
        return False

    @property
    def block_type(self) -> str:
        return self.predicates["on"][0]

    def blocks_in(self, atom: Atom) -> list[str]:
        """The atom's arguments, less any robot."""
        kinds = self.predicates[atom[0]]
        return [
            word
            for word, kind in zip(atom[1:], kinds, strict=True)
            if self.is_a(self.block_type, kind)
        ]

    def moves(self) -> dict[tuple[str, str], tuple[Action, dict[str, int]]]:
        """For each pair of places, the action that takes a block from one to the other.

        With it, which parameters are the block (0), the block it leaves (1) and its target (2).
        """
        found = {}
        for action in self.actions.values():
            placed = [(sign, atom) for sign, atom in action.effect if self.role(atom[0]) in PLACES]
            if sorted(sign for sign, _ in placed) == [False, True]:
                (_, old), (_, new) = sorted(placed)
                roles = dict(zip(self.blocks_in(old), (0, 1), strict=False))
                roles |= dict(zip(self.blocks_in(new), (0, 2), strict=False))
                found[str(self.role(old[0])), str(self.role(new[0]))] = action, roles
        return found

    def check_atom(self, atom: Atom) -> None:
        if atom[0] not in self.predicates:
            raise InputError(f"the domain has no predicate {atom[0]!r}")
        if len(atom) - 1 != len(self.predicates[atom[0]]):
            raise InputError(f"({' '.join(atom)}) needs {len(self.predicates[atom[0]])} arguments")


def find_domain(problem: str | Path) -> Path:
    for folder in Path(os.path.abspath(problem)).parents:
        if (folder / "domain.pddl").is_file():
            return folder / "domain.pddl"
    raise InputError(f"no domain.pddl beside {problem} or above it: name one with --domain")


def read_domain(path: str | Path) -> Domain:
    sections, domain = read_sections(path, "domain"), Domain({}, {}, {}, {})
    try:
        for name, *body in sections:
            if name == ":types":
                domain.supertypes.update(typed_list(body))
            elif name == ":constants":
                domain.constants.update(typed_list(body))
            elif name == ":predicates":
                for each in body:
                    domain.predicates[str(each[0] if each else "")] = list(
                        typed_list(each[1:]).values()
                    )
            elif name == ":action":
                action = _read_action(body)
                domain.actions[action.name] = action
        _check(domain)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return domain


def _read_action(body: list[Any]) -> Action:
    if len(body) % 2 == 0 or not all(isinstance(word, str) for word in (body[0], *body[1::2])):
        raise InputError("an action is a name, then :parameters, :precondition and :effect")
    parts = dict(zip(body[1::2], body[2::2], strict=True))
    precondition, effect = (
        list(literals(parts.get(key, []))) for key in (":precondition", ":effect")
    )
    return Action(body[0], typed_list(parts.get(":parameters", [])), precondition, effect)


def _check(domain: Domain) -> None:
    roles = set(map(domain.role, domain.predicates))
    if len(domain.predicates.get("on", ())) != 2 or not {"table", "clear"} <= roles:
        raise InputError("not a Blocks World domain: it needs the predicates on, ontable and clear")
    for name, kinds in domain.predicates.items():
        role = domain.role(name)
        if role in ("table", "clear", "hand") and len(domain.blocks_in((name, *kinds))) != 1:
            raise InputError(f"not a Blocks World domain: {name} must speak of one block")
    for action in domain.actions.values():
        for _, atom in action.effect:
            domain.check_atom(atom)
    kinds_of_move = domain.moves().keys()
    if not (WITH_ARM <= kinds_of_move or WITHOUT_ARM <= kinds_of_move):
        raise InputError("not a Blocks World domain: it has neither the 3 nor the 4 usual actions")
