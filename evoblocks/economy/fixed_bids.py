"""The economy of Hayek4, in which an agent's bid is fixed for life, for any agents in any world."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.economy.auction import REMEMBERED_SALES, Agent, Agents, Auction
from evoblocks.economy.curriculum import Curriculum, capital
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
from evoblocks.rules.program import Policy
from evoblocks.search.outcome import GOING
from evoblocks.search.world import Episode, act, draw, is_finite, memory_key, observe


class FixedBidAuction(Auction[Agent]):
    """The highest bidder pays the last owner of the world and acts. The rich create children."""

    def __init__(self, agents: Agents[Agent], ledger: Ledger, curriculum: Curriculum) -> None:
        super().__init__(agents, ledger, curriculum)
        self.breeding = True  # off when a DEAP loop makes the children
        self._policies: dict[int, Policy] = {}
        # The auction in which each bidder first bid, oldest first; each observation's last sale.
        self._joined = dict.fromkeys(self.bidders(), 0)
        self._sales: dict[Hashable, tuple[int, int]] = {}
        self._creators = np.zeros(len(ledger.accounts) + 1, np.int32)

    def seat(self, slot: int, agent: Agent) -> None:
        self.living[slot], self._policies[slot] = agent, self.agents.policy(agent)

    def dismiss(self, slot: int) -> None:
        del self.living[slot], self._policies[slot]
        self._joined.pop(slot, None)

    def admit(self, agent: Agent, parent: int = ROOT) -> int | None:
        """Open an account for `agent` and return its slot, or None if there is no room."""
        if not self.books["vacant"]:
            return None
        slot = open_account(self.ledger, parent, _money("tax", self.agents.tax(agent)))
        self.seat(slot, agent)
        return slot

    def trade(self, instances: int) -> None:
        for _ in range(instances):
            self.play()
        self.episodes.clear()  # a DEAP loop may call this without end

    def play(self) -> None:
        size, seed = self.next_case()
        self.note(size, self._episode(size, seed), bool(self.books["disturbed"]))
        # W must cover the reward, whatever its scale. While it is 0 anyone may bid anything,
        # and a long wait for success breeds a bubble; filling gaps needs no such time.
        least = float(self.books["root_fills_gaps"])
        set_capital(self.ledger, max(capital(self.curriculum.course[0]), self.top_reward, least))
        self.dismiss_last(bankrupt := settle(self.ledger))
        self.bankruptcies += bankrupt

    def _episode(self, size: int, seed: int) -> Episode:
        world, ledger, agents = self.world, self.ledger, self.agents
        (state, limit), total = draw(world, size, seed), 0.0
        for taken in range(limit):
            open_auction(ledger)
            observation = observe(world, state)
            winner, action = self._hold_auction(observation)
            best_bid = 0.0 if winner == NOBODY else float(ledger.accounts["bid"][winner])
            creators = list_creators(ledger, size, winner == NOBODY, self._creators)
            for parent in self._creators[: creators * self.breeding].tolist():
                self.admit(agents.create(self.living.get(parent), observation, action), parent)
            if waiting := self.books["newborns"]:
                newborn, offer = self._first_offer(ledger.newborns[:waiting].tolist(), observation)
                if newborn != NOBODY:
                    bid = _money("bid", agents.bid(best_bid))
                    place_bid(ledger, newborn, bid)
                    self._joined[newborn] = int(self.books["auctions"])
                    if bid >= best_bid or winner == NOBODY:
                        winner, action = newborn, offer
            if winner == NOBODY:
                return Episode(total, False, taken, abandoned=True)
            sell_world(ledger, winner)
            state, reward, outcome = act(world, state, action)
            if reward:
                reward_owner(ledger, reward)
                total += reward
            if outcome != GOING:
                self.top_reward = max(self.top_reward, reward)
                break
        return Episode.ending(total, outcome, taken + 1)

    def _hold_auction(self, observation: Any) -> tuple[int, Any]:
        """The best bidder that offers an action and can pay, and that action."""
        key = memory_key(observation)
        sale = self._sales.pop(key, None)
        slots = None if sale is None else self._challengers(*sale)
        winner, action = self._first_offer(self.bidders() if slots is None else slots, observation)
        if winner == NOBODY or can_bid(self.ledger, winner):
            if key is not None and len(self._sales) < REMEMBERED_SALES:
                self._sales[key] = int(self.books["auctions"]), winner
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


def _money(slot: str, amount: Any) -> float:
    if not is_finite(amount):
        raise InputError(f"the toolbox's {slot} returned {amount!r:.40}: it must be a number")
    return float(amount)
