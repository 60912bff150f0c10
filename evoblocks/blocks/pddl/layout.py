"""What some literals say about where blocks are."""

from collections.abc import Iterable

from evoblocks.blocks.pddl.domain import BlocksDomain
from evoblocks.blocks.table import TABLE
from evoblocks.core.errors import InputError
from evoblocks.planning.pddl.model import Literal
from evoblocks.planning.pddl.syntax import show

HAND = -2


class Layout:
    """Blocks are numbered as in `blocks`. Raises InputError if the facts are no arrangement.

    `place` and `verdict` are the start of that complaint.
    """

    def __init__(
        self,
        literals: Iterable[Literal],
        world: BlocksDomain,
        blocks: list[str],
        place: str,
        verdict: str,
    ) -> None:
        self.blocks, self._place, self._verdict = blocks, place, verdict
        self.support: dict[int, int] = {}
        self.cover: dict[int, int] = {}  # also of HAND
        self.clear: set[int] = set()
        self.hand_empty = self.hand_busy = False
        self.not_clear: set[int] = set()
        self.forbidden: set[tuple[int, int]] = set()  # a block, and where it must not be
        numbers = {name: number for number, name in enumerate(blocks)}
        for positive, atom in literals:
            role = world.roles.get(atom[0])
            if role in ("empty", "full"):
                self.hand_empty |= role == "empty" and positive
                self.hand_busy |= (role == "full") == positive
            elif role is not None:
                named = world.blocks_in(atom)
                if all(name in numbers for name in named):
                    self._note(positive, role, numbers[named[0]], numbers[named[-1]])
                elif positive:
                    raise InputError(
                        f"{place}: {show(atom)} speaks of something that is not a block"
                    )
        self._check()

    def fail(self, cause: str) -> InputError:
        return InputError(f"{self._place}: {self._verdict}: {cause}")

    def _note(self, positive: bool, role: str, block: int, lower: int) -> None:
        place = {"table": TABLE, "hand": HAND}.get(role, lower)
        if role == "clear":
            (self.clear if positive else self.not_clear).add(block)
        elif positive:
            self.rest(block, place)
        else:
            self.forbidden.add((block, place))

    def _where(self, place: int) -> str:
        return {TABLE: "on the table", HAND: "in the hand"}.get(place) or f"on {self.blocks[place]}"

    def rest(self, block: int, place: int) -> None:
        name = self.blocks[block]
        if self.support.setdefault(block, place) != place:
            raise self.fail(
                f"{name} is both {self._where(self.support[block])} and {self._where(place)}"
            )
        if place != TABLE and self.cover.setdefault(place, block) != block:
            raise self.fail(
                f"{self.blocks[self.cover[place]]} and {name} are both {self._where(place)}"
            )

    def towers(self) -> list[list[int]]:
        """Each from the bottom up. A block that rests on no block is the bottom of one."""
        found = [[b] for b in range(len(self.blocks)) if self.support.get(b, TABLE) < 0]
        for tower in found:
            while tower[-1] in self.cover:
                tower.append(self.cover[tower[-1]])
        return found

    def _check(self) -> None:
        for lower, upper in self.cover.items():
            if lower in self.clear or self.support.get(lower) == HAND:
                state = "clear" if lower in self.clear else "in the hand"
                raise self.fail(
                    f"{self.blocks[lower]} is {state}, yet {self.blocks[upper]} is on it"
                )
        if self.hand_empty and HAND in self.cover:
            raise self.fail(f"the hand is empty, yet it holds {self.blocks[self.cover[HAND]]}")
        grounded = {block for tower in self.towers() for block in tower}
        if ring := [name for block, name in enumerate(self.blocks) if block not in grounded]:
            raise self.fail(f"a cycle: {ring[0]} is above itself")
