"""Turn a partial goal into a whole state, since that is what a program works towards."""

import random

import numpy as np

from evoblocks.blocks.pddl.layout import HAND, Layout
from evoblocks.blocks.table import STATE, TABLE, towers
from evoblocks.core.kernel import Array

SEARCH_WORK = 100_000  # tries times the goal's size


def place_for_negations(goal: Layout, start: Array, has_arm: bool) -> bool:
    """Add to `goal` the places that its negations call for. False if none were found.

    A block that must be off the table needs a support, one that must not be clear needs a cover,
    and a busy hand needs a block. With `(not (on a b))` besides, that is as hard as a Hamiltonian
    path, so this makes a bounded number of greedy tries, always the same ones.
    """
    rng = random.Random(0)
    for number in range(4 + SEARCH_WORK // (10 + len(start) + len(goal.forbidden))):
        choice = _Choice(goal)
        if has_arm and (goal.hand_busy or (number > 1 and rng.random() < 0.5)):
            choice.fill_hand(start, rng if number else None)
        if number == 0:
            choice.keep(start)
        if choice.join_towers(rng if number > 2 else None):
            for block, place in choice.places.items():
                goal.rest(block, place)
            return True
    return False


class _Choice:
    """One try. It stands the goal's partial towers on each other."""

    def __init__(self, goal: Layout) -> None:
        self.goal = goal
        self.places: dict[int, int] = {}
        self.top = {tower[0]: tower[-1] for tower in goal.towers()}  # of each bottom
        self.bottom = {top: bottom for bottom, top in self.top.items()}
        # The ends of towers that the goal leaves open, and those of them that must be closed.
        self.loose = {block for block in self.top if block not in goal.support}
        self.bare = set(self.bottom) - goal.clear - {goal.cover.get(HAND)}
        self.to_lift = {block for block in self.loose if (block, TABLE) in goal.forbidden}
        self.to_cover = self.bare & goal.not_clear

    def fill_hand(self, start: Array, rng: random.Random | None) -> None:
        goal, covered = self.goal, set(start.tolist())
        free = [b for b in sorted(self.loose & self.bare) if (b, HAND) not in goal.forbidden]
        if free and HAND not in goal.cover and not goal.hand_empty:
            block = rng.choice(free) if rng else min(free, key=covered.__contains__)
            self._close(block, block)
            self.places[block] = HAND

    def keep(self, start: Array) -> None:
        """What is right already need not move."""
        for block, lower in enumerate(start.tolist()):
            if (block in self.to_lift or lower in self.to_cover) and self._fits(block, lower):
                self._stack(block, lower)

    def join_towers(self, rng: random.Random | None) -> bool:
        # Towers that stay open at their other end go first, as they leave the most choice.
        lifted = sorted(self.to_lift, key=lambda b: (self.top[b] not in self.bare, b))
        tops = sorted(
            self.bare, key=lambda b: (b in self.to_cover, self.bottom[b] in self.loose, b)
        )
        _shuffle(rng, lifted, tops)
        for block in lifted:
            for index in reversed(range(len(tops))):
                if self._fits(block, tops[index]):
                    self._stack(block, tops.pop(index))
                    break
        covered = sorted(self.to_cover, key=lambda b: (self.bottom[b] not in self.loose, b))
        bottoms = sorted(self.loose, key=lambda b: (self.top[b] not in self.to_cover, b))
        _shuffle(rng, covered, bottoms)
        for lower in covered:
            for index in reversed(range(len(bottoms))):
                if self._fits(bottoms[index], lower):
                    self._stack(bottoms.pop(index), lower)
                    break
        return not self.to_lift and not self.to_cover

    def _fits(self, block: int, lower: int) -> bool:
        open_ = block in self.loose and lower in self.bare
        return open_ and self.top[block] != lower and (block, lower) not in self.goal.forbidden

    def _stack(self, block: int, lower: int) -> None:
        bottom, top = self.bottom[lower], self.top[block]
        self.top[bottom], self.bottom[top], self.places[block] = top, bottom, lower
        self._close(block, lower)

    def _close(self, bottom: int, top: int) -> None:
        self.loose.remove(bottom)
        self.to_lift.discard(bottom)
        self.bare.remove(top)
        self.to_cover.discard(top)


def _shuffle(rng: random.Random | None, *lists: list[int]) -> None:
    if rng:
        for blocks in lists:
            rng.shuffle(blocks)


def whole_state(goal: Layout, start: Array) -> Array:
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
                and (block, lower) not in goal.forbidden
            )
            if block not in goal.support and free:
                whole[block] = lower
            if whole[block] != lower:
                break
    return whole
