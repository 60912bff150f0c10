"""The plain-Python episode loop: any agents bid for any world, on the same ledger."""

import random
from typing import Any, NamedTuple

import numpy as np
from deap import base

from evoblocks.core.chance import new_seed
from evoblocks.core.errors import InputError
from evoblocks.economy.curriculum import Curriculum, capital, next_case, note_outcome
from evoblocks.economy.ledger import (
    NOBODY,
    ROOT,
    Ledger,
    can_bid,
    list_creators,
    open_account,
    open_auction,
    place_bid,
    reward_owner,
    sell_world,
    settle,
)
from evoblocks.economy.world import Policy, World


class Progress(NamedTuple):
    """What a replacement curriculum is told."""

    instances: int
    centre: int  # of the usual curriculum, which still follows the results
    suggested: int  # the size that it would present


class Exchange:
    """Uses the toolbox's `compile`, `create`, `bid`, `tax` and `curriculum`."""

    def __init__(
        self, world: World, toolbox: base.Toolbox, ledger: Ledger, curriculum: Curriculum
    ) -> None:
        self.world, self.toolbox, self.ledger, self.curriculum = world, toolbox, ledger, curriculum
        self.trees: dict[int, Any] = {}  # by slot
        self.breeding = True  # off when a DEAP loop makes the children
        self.asked = 0  # agents, as a measure of work
        self.top_reward = 0.0
        self._policies: dict[int, Policy] = {}
        self._books = ledger.books[0]
        self._creators = np.zeros(len(ledger.accounts) + 1, np.int32)

    def seat(self, slot: int, tree: Any) -> None:
        self.trees[slot], self._policies[slot] = tree, self.toolbox.compile(tree)

    def admit(self, tree: Any, parent: int = ROOT) -> int | None:
        """Open an account for `tree` and return its slot, or None if there is no room."""
        if not self._books["vacant"]:
            return None
        slot = open_account(self.ledger, parent, float(self.toolbox.tax(tree)))
        self.seat(slot, tree)
        return slot

    def bidders(self) -> list[int]:
        return self.ledger.bidders[: self._books["bidders"]].tolist()

    def trade(self, instances: int) -> None:
        books, course = self._books, self.curriculum.course[0]
        for _ in range(instances):
            size, seed = self._next_case()
            solved = self._play(size, seed)
            note_outcome(self.curriculum, size, solved, bool(books["disturbed"]))
            # W must cover the reward, whatever its scale in this world.
            books["capital"] = max(capital(course), self.top_reward)
            bankrupt = settle(self.ledger)
            for slot in self.ledger.vacant[books["vacant"] - bankrupt : books["vacant"]].tolist():
                del self.trees[slot], self._policies[slot]

    def _next_case(self) -> tuple[int, int]:
        suggested, seed = next_case(self.curriculum)
        centre = int(self.curriculum.course["centre"][0])
        size = self.toolbox.curriculum(Progress(int(self._books["instances"]), centre, suggested))
        if size == suggested:
            return suggested, seed
        if not 1 <= size <= self.world.largest_size:
            raise InputError(
                f"the curriculum chose {size}: sizes are 1 to {self.world.largest_size}"
            )
        return int(size), new_seed(self.curriculum.rng)

    def _play(self, size: int, seed: int) -> bool:
        world, ledger = self.world, self.ledger
        state = world.draw(size, random.Random(seed))
        for _ in range(world.limit(size)):
            open_auction(ledger)
            observation = world.observe(state)
            winner, action = self._first_offer(self.bidders(), observation, must_afford=True)
            best_bid = 0.0 if winner == NOBODY else float(ledger.accounts["bid"][winner])
            creators = list_creators(ledger, size, winner == NOBODY, self._creators)
            for parent in self._creators[: creators * self.breeding].tolist():
                self.admit(self.toolbox.create(self.trees.get(parent), observation, action), parent)
            if waiting := self._books["newborns"]:
                newborn, offer = self._first_offer(ledger.newborns[:waiting].tolist(), observation)
                if newborn != NOBODY:
                    bid = float(self.toolbox.bid(best_bid))
                    place_bid(ledger, newborn, bid)
                    if bid >= best_bid or winner == NOBODY:
                        winner, action = newborn, offer
            if winner == NOBODY:
                return False
            sell_world(ledger, winner)
            state, reward, over = world.act(state, action)
            if reward:
                reward_owner(ledger, float(reward))
            if over:
                self.top_reward = max(self.top_reward, float(reward))
                return bool(reward > 0)
        return False

    def _first_offer(
        self, slots: list[int], observation: Any, must_afford: bool = False
    ) -> tuple[int, Any]:
        policies = self._policies
        for asked, slot in enumerate(slots, 1):
            action = policies[slot](observation)
            if action is not None and (not must_afford or can_bid(self.ledger, slot)):
                self.asked += asked
                return slot, action
        self.asked += len(slots)
        return NOBODY, None
