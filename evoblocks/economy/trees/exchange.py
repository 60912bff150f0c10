"""The plain-Python episode loop: any agents bid for any world, on the same ledger."""

from collections.abc import Hashable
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
    set_capital,
    settle,
)
from evoblocks.rules.grammar import Tree
from evoblocks.search.outcome import GOING, SOLVED
from evoblocks.search.world import (
    Policy,
    World,
    act,
    draw,
    is_count,
    is_finite,
    knows_success,
    memory_key,
    observe,
)

REMEMBERED_SALES = 100_000
AUCTION_WORK = 8  # an auction takes about as long as this many actions of an audit


class Progress(NamedTuple):
    """What a replacement curriculum is told."""

    instances: int
    centre: int  # of the usual curriculum, which still follows the results
    suggested: int  # the size that it would present


class TreeExchange:
    """Uses the toolbox's `compile`, `create`, `bid`, `tax` and `curriculum`."""

    def __init__(
        self, world: World, toolbox: base.Toolbox, ledger: Ledger, curriculum: Curriculum
    ) -> None:
        self.world, self.toolbox, self.ledger, self.curriculum = world, toolbox, ledger, curriculum
        self.trees: dict[int, Tree] = {}  # by slot
        self.breeding = True  # off when a DEAP loop makes the children
        self.top_reward = self.work = 0.0
        self.returns, self.ended = 0.0, 0  # of the instances that were played to their end
        self._policies: dict[int, Policy] = {}
        self._books = ledger.books[0]
        # The auction in which each bidder first bid, oldest first; each observation's last sale.
        self._joined = dict.fromkeys(self.bidders(), 0)
        self._sales: dict[Hashable, tuple[int, int]] = {}
        self._creators = np.zeros(len(ledger.accounts) + 1, np.int32)

    def seat(self, slot: int, tree: Tree) -> None:
        self.trees[slot], self._policies[slot] = tree, self.toolbox.compile(tree)

    def admit(self, tree: Tree, parent: int = ROOT) -> int | None:
        """Open an account for `tree` and return its slot, or None if there is no room."""
        if not self._books["vacant"]:
            return None
        slot = open_account(self.ledger, parent, _money("tax", self.toolbox.tax(tree)))
        self.seat(slot, tree)
        return slot

    def bidders(self) -> list[int]:
        return self.ledger.bidders[: self._books["bidders"]].tolist()

    def trade_for(self, work: float) -> None:
        end = self._books["auctions"] + work / AUCTION_WORK
        while self._books["auctions"] < end:
            self.trade(10)
        self.work = work

    def trade(self, instances: int) -> None:
        books, course = self._books, self.curriculum.course[0]
        for _ in range(instances):
            size, seed = chosen_case(self.toolbox, self.curriculum, self.ledger)
            # With no success to wait for, the curriculum moves on through the sizes.
            solved = self._play(size, seed) or not knows_success(self.world)
            note_outcome(self.curriculum, size, solved, bool(books["disturbed"]))
            # W must cover the reward, whatever its scale. While it is 0 anyone may bid anything,
            # and a long wait for success breeds a bubble; filling gaps needs no such time.
            least = float(books["root_fills_gaps"])
            set_capital(self.ledger, max(capital(course), self.top_reward, least))
            bankrupt = settle(self.ledger)
            for slot in self.ledger.vacant[books["vacant"] - bankrupt : books["vacant"]].tolist():
                del self.trees[slot], self._policies[slot]
                self._joined.pop(slot, None)

    def _play(self, size: int, seed: int) -> bool:
        world, ledger = self.world, self.ledger
        (state, limit), total = draw(world, size, seed), 0.0
        for _ in range(limit):
            open_auction(ledger)
            observation = observe(world, state)
            winner, action = self._hold_auction(observation)
            best_bid = 0.0 if winner == NOBODY else float(ledger.accounts["bid"][winner])
            creators = list_creators(ledger, size, winner == NOBODY, self._creators)
            for parent in self._creators[: creators * self.breeding].tolist():
                self.admit(self.toolbox.create(self.trees.get(parent), observation, action), parent)
            if waiting := self._books["newborns"]:
                newborn, offer = self._first_offer(ledger.newborns[:waiting].tolist(), observation)
                if newborn != NOBODY:
                    bid = _money("bid", self.toolbox.bid(best_bid))
                    place_bid(ledger, newborn, bid)
                    self._joined[newborn] = int(self._books["auctions"])
                    if bid >= best_bid or winner == NOBODY:
                        winner, action = newborn, offer
            if winner == NOBODY:
                return False
            sell_world(ledger, winner)
            state, reward, outcome = act(world, state, action)
            if reward:
                reward_owner(ledger, reward)
                total += reward
            if outcome != GOING:
                self.top_reward = max(self.top_reward, reward)
                break
        self.returns, self.ended = self.returns + total, self.ended + 1
        return outcome == SOLVED

    def _hold_auction(self, observation: Any) -> tuple[int, Any]:
        """The best bidder that offers an action and can pay, and that action."""
        key = memory_key(observation)
        sale = self._sales.pop(key, None)
        slots = None if sale is None else self._challengers(*sale)
        winner, action = self._first_offer(self.bidders() if slots is None else slots, observation)
        if winner == NOBODY or can_bid(self.ledger, winner):
            if key is not None and len(self._sales) < REMEMBERED_SALES:
                self._sales[key] = int(self._books["auctions"]), winner
            return winner, action
        offering = [s for s in self.bidders() if self._policies[s](observation) is not None]
        return self._first_offer([s for s in offering if can_bid(self.ledger, s)], observation)

    def _challengers(self, auction: int, winner: int) -> list[int] | None:
        """Who can win an observation that was sold before: its last winner, or a newer bidder.

        None if that winner has died, so that all must be asked.
        """
        if winner != NOBODY and self._joined.get(winner, auction) >= auction:
            return None
        slots = []
        for slot, joined in reversed(self._joined.items()):
            if joined < auction:
                break
            slots.append(slot)
        slots += [winner] * (winner != NOBODY)
        return sorted(slots, key=self.ledger.accounts["bid"].item, reverse=True)

    def _first_offer(self, slots: list[int], observation: Any) -> tuple[int, Any]:
        for slot in slots:
            if (action := self._policies[slot](observation)) is not None:
                return slot, action
        return NOBODY, None


def chosen_case(toolbox: base.Toolbox, curriculum: Curriculum, ledger: Ledger) -> tuple[int, int]:
    """The size that the toolbox's `curriculum` chooses, and a seed."""
    (suggested, seed), course = next_case(curriculum), curriculum.course[0]
    progress = Progress(int(ledger.books["instances"][0]), int(course["centre"]), suggested)
    size, largest = toolbox.curriculum(progress), course["largest_size"]
    if not is_count(size, largest):
        raise InputError(f"the curriculum chose {size!r:.40}: sizes are 1 to {largest}")
    return int(size), seed if size == suggested else new_seed(curriculum.rng)


def _money(slot: str, amount: Any) -> float:
    if not is_finite(amount):
        raise InputError(f"the toolbox's {slot} returned {amount!r:.40}: it must be a number")
    return float(amount)
