"""Recognize Blocks World in a domain: predicates by name, and actions by what they do."""

import re
from typing import NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.planning.pddl.model import ActionSchema, Atom, Domain, Literal

ROLES = {
    "on": "on",
    "ontable": "table",
    "clear": "clear",
    "holding": "hand",
    "handempty": "empty",
    "armempty": "empty",
    "emptyhand": "empty",
    "handfull": "full",
}
PLACES = ("on", "table", "hand")
WITH_ARM = {("table", "hand"), ("on", "hand"), ("hand", "table"), ("hand", "on")}
WITHOUT_ARM = {("on", "on"), ("on", "table"), ("table", "on")}
BLOCK, SOURCE, TARGET = range(3)
Pattern = tuple[bool, str, tuple[int | None, ...]]  # a literal's sign, role and blocks


class Mover(NamedTuple):
    """An action that takes one block from one place to another."""

    action: ActionSchema
    parts: dict[str, int]  # which parameters are the BLOCK, its SOURCE and its TARGET


class BlocksDomain:
    """Raises InputError if the domain is not Blocks World."""

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.roles = {
            name: role
            for name in domain.predicates
            if (role := ROLES.get(re.sub("[-_]", "", name)))
        }
        if len(domain.predicates.get("on", ())) != 2 or {"table", "clear"} - {*self.roles.values()}:
            raise self._unrecognized("it needs the predicates on, ontable and clear")
        self.block_type = domain.predicates["on"][0]
        self._block_arguments = {name: self._find_blocks(name) for name in self.roles}
        self.robot_types = {
            kind
            for name, blocks in self._block_arguments.items()
            for index, kind in enumerate(domain.predicates[name], 1)
            if index not in blocks
        }
        self.movers: dict[tuple[str, str], list[Mover]] = {}  # by source and target
        # Whether blocks obey the usual laws here. If not, what breaks them may yet be possible.
        self.lawful = len(set(self.roles.values())) == len(self.roles)
        for action in domain.actions.values():
            self._classify(action)
        self.has_arm = WITH_ARM <= self.movers.keys()
        if not (self.has_arm or WITHOUT_ARM <= self.movers.keys()):
            raise self._unrecognized("it has neither the 3 nor the 4 usual actions")

    def _unrecognized(self, cause: str) -> InputError:
        return InputError(f"{self.domain.place}: not a Blocks World domain: {cause}")

    def _find_blocks(self, predicate: str) -> list[int]:
        count = {"on": 2, "empty": 0, "full": 0}.get(self.roles[predicate], 1)
        found = [
            index
            for index, kind in enumerate(self.domain.predicates[predicate], 1)
            if count and self.domain.types.overlap(self.block_type, kind)
        ]
        if len(found) != count:
            blocks = "one block" if count == 1 else "two blocks"
            raise self._unrecognized(f"{predicate} must speak of {blocks}")
        return found

    def blocks_in(self, atom: Atom) -> list[str]:
        """The arguments of an atom that has a role, less any robot."""
        return [atom[index] for index in self._block_arguments[atom[0]]]

    def _classify(self, action: ActionSchema) -> None:
        placed = sorted({each for each in action.effect if self.roles.get(each.atom[0]) in PLACES})
        if [literal.positive for literal in placed] != [False, True]:
            self.lawful &= not self._patterns(action.effect, {})
            return
        old, new = (literal.atom for literal in placed)
        parts = dict(zip(self.blocks_in(old), (BLOCK, SOURCE), strict=False))
        parts |= dict(zip(self.blocks_in(new), (BLOCK, TARGET), strict=False))
        kind = self.roles[old[0]], self.roles[new[0]]
        precondition, effect = _usual_move(*kind)
        usual = (
            kind in WITH_ARM | WITHOUT_ARM
            and self._patterns(action.precondition, parts) >= precondition
            and self._patterns(action.effect, parts) == effect
        )
        self.lawful &= usual
        movers = self.movers.setdefault(kind, [])
        movers.insert(0 if usual else len(movers), Mover(action, parts))

    def _patterns(self, literals: list[Literal], parts: dict[str, int]) -> set[Pattern]:
        return {
            (positive, self.roles[atom[0]], tuple(map(parts.get, self.blocks_in(atom))))
            for positive, atom in literals
            if self.roles.get(atom[0]) not in (None, "full")
        }


def _usual_move(source: str, target: str) -> tuple[set[Pattern], set[Pattern]]:
    """The precondition and the effect of a textbook move."""
    old = source, ((BLOCK, SOURCE) if source == "on" else (BLOCK,))
    new = target, ((BLOCK, TARGET) if target == "on" else (BLOCK,))
    precondition: set[Pattern] = {(True, *old)}
    effect: set[Pattern] = {(False, *old), (True, *new)}
    if source == "hand":
        effect |= {(True, "clear", (BLOCK,)), (True, "empty", ())}
    else:
        precondition.add((True, "clear", (BLOCK,)))
    if source == "on":
        effect.add((True, "clear", (SOURCE,)))
    if target == "on":
        precondition.add((True, "clear", (TARGET,)))
        effect.add((False, "clear", (TARGET,)))
    if target == "hand":
        precondition.add((True, "empty", ()))
        effect |= {(False, "clear", (BLOCK,)), (False, "empty", ())}
    return precondition, effect
