"""A Blocks World problem, checked, as a start state and a whole goal state."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.pddl.domain import PLACES, Domain, find_domain, read_domain
from evoblocks.pddl.syntax import Atom, literals, read_sections, show, typed_list
from evoblocks.worlds.table import STATE, TABLE, towers

MAX_BLOCKS = 10_000
HAND = -2


@dataclass(frozen=True, eq=False)
class Problem:
    domain: Domain
    objects: dict[str, str]
    facts: list[Atom]
    wanted: list[Atom]
    blocks: list[str]  # in the order of :objects, except that a block in the hand is first
    start: Array  # a block in the hand counts as on the table
    goal: Array
    held: int | None  # at the start
    wanted_held: int | None


class _Layout:
    """What some facts say about where blocks are. `what` is the start of any complaint."""

    def __init__(self, facts: list[Atom], domain: Domain, blocks: list[str], what: str) -> None:
        self.blocks, self.what = blocks, what
        self.support: dict[int, int] = {}
        self.cover: dict[int, int] = {}  # also of HAND
        self.clear: set[int] = set()
        self.hand_empty = False
        numbers = {name: number for number, name in enumerate(blocks)}
        for fact in facts:
            role = domain.role(fact[0])
            self.hand_empty |= role == "empty"
            if role in (*PLACES, "clear"):
                names = domain.blocks_in(fact)
                if not all(name in numbers for name in names):
                    raise InputError(f"{show(fact)} speaks of something that is not a block")
                if role == "clear":
                    self.clear.add(numbers[names[0]])
                else:
                    place = {"table": TABLE, "hand": HAND}.get(str(role), numbers[names[-1]])
                    self._rest(numbers[names[0]], place)
        self._check()

    def fail(self, cause: str) -> InputError:
        return InputError(f"{self.what}: {cause}")

    def _where(self, place: int) -> str:
        return {TABLE: "on the table", HAND: "in the hand"}.get(place) or f"on {self.blocks[place]}"

    def _rest(self, block: int, place: int) -> None:
        name = self.blocks[block]
        if self.support.setdefault(block, place) != place:
            raise self.fail(
                f"{name} is both {self._where(self.support[block])} and {self._where(place)}"
            )
        if place != TABLE and self.cover.setdefault(place, block) != block:
            raise self.fail(
                f"{self.blocks[self.cover[place]]} and {name} are both {self._where(place)}"
            )

    def _check(self) -> None:
        for lower, upper in self.cover.items():
            if lower in self.clear or self.support.get(lower) == HAND:
                state = "clear" if lower in self.clear else "in the hand"
                raise self.fail(
                    f"{self.blocks[lower]} is {state}, yet {self.blocks[upper]} is on it"
                )
        if self.hand_empty and HAND in self.cover:
            raise self.fail(f"the hand is empty, yet it holds {self.blocks[self.cover[HAND]]}")
        grounded = set()
        for block in range(len(self.blocks)):
            next_up = block if self.support.get(block, TABLE) < 0 else None
            while next_up is not None:
                grounded.add(next_up)
                next_up = self.cover.get(next_up)
        if ring := [name for block, name in enumerate(self.blocks) if block not in grounded]:
            raise self.fail(f"a cycle: {ring[0]} is above itself")


def read_problem(path: str | Path, domain_path: str | Path | None = None) -> Problem:
    listed = read_sections(path, "problem")
    sections = {name: body for name, *body in listed}
    domain = read_domain(domain_path or find_domain(path))
    try:
        if len(sections) < len(listed):
            raise InputError("a section is given twice")
        for needed in (":init", ":goal"):
            if needed not in sections:
                raise InputError(f"the problem has no {needed}")
        objects = domain.constants | typed_list(sections.get(":objects", []))
        facts = [atom for sign, atom in literals(["and", *sections[":init"]]) if sign]
        goal = list(literals(["and", *sections[":goal"]]))
        if not all(sign for sign, _ in goal):
            raise InputError("a goal with 'not' is not supported")
        return _build(domain, objects, facts, [atom for _, atom in goal])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build(
    domain: Domain, objects: dict[str, str], facts: list[Atom], wanted: list[Atom]
) -> Problem:
    blocks = [name for name, kind in objects.items() if domain.is_a(kind, domain.block_type)]
    if len(blocks) > MAX_BLOCKS:
        raise InputError(f"{len(blocks):,} blocks are over the limit of {MAX_BLOCKS:,}")
    for atom in (*facts, *wanted):
        domain.check_atom(atom)
        if strangers := [name for name in atom[1:] if name not in objects]:
            raise InputError(f"{strangers[0]!r}, in {show(atom)}, is not among the objects")
    in_hand = {name for fact in facts if domain.role(fact[0]) == "hand" for name in fact[1:]}
    blocks.sort(key=lambda name: name not in in_hand)
    start = _Layout(facts, domain, blocks, "the start is contradictory")
    for block, name in enumerate(blocks):
        if block not in start.support:
            raise start.fail(f"{name} is nowhere")
        if block not in start.cover and block not in start.clear and start.support[block] != HAND:
            raise start.fail(f"nothing is on {name}, yet it is not clear")
    goal = _Layout(wanted, domain, blocks, "the goal is impossible")
    state = np.array([max(start.support[block], TABLE) for block in range(len(blocks))], STATE)
    held = start.cover.get(HAND), goal.cover.get(HAND)
    return Problem(domain, objects, facts, wanted, blocks, state, _complete(goal, state), *held)


def _complete(goal: _Layout, start: Array) -> Array:
    """A block that the goal does not place stays if it is in nobody's way, or goes to the table."""
    whole = np.array(
        [max(goal.support.get(block, TABLE), TABLE) for block in range(len(start))], STATE
    )
    for tower in towers(start):
        for block in tower:
            lower = int(start[block])
            free = (
                lower not in goal.cover
                and lower not in goal.clear
                and goal.support.get(lower) != HAND
            )
            if block not in goal.support and (lower == TABLE or free):
                whole[block] = lower
            if whole[block] != lower:
                break
    return whole
