"""The economy in which each agent learns its bid, by temporal-difference learning with bankruptcy.

The highest bidder buys the world and acts. Its takings are the reward and the next sale, less
Root's commission, and it moves its bid toward them. Root founds all agents, and pays the difference
when it lets one act that is not the highest bidder. An agent that loses its capital is bankrupt.
"""

import abc
import random
from typing import Any

import numpy as np

from evoblocks.core.chance import new_seed
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.economy.auction import Agent, Agents, Auction
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.ledger import (
    NOBODY,
    ROOT,
    Ledger,
    book_sales,
    evict,
    living_bidders,
    new_ledger,
    open_learner_account,
)
from evoblocks.economy.settings import MarketSettings
from evoblocks.search import world as protocol
from evoblocks.search.outcome import ENDED_ON_REWARD, GOING, SOLVED
from evoblocks.search.world import Episode

KEPT = 0.98  # of a sale, after the commission
SLOW_RATE = 0.1  # of learning, where takings vary
EXPLORATION = 0.2  # the mean share of auctions in which Root picks who acts


class LearnedBidAuction(Auction[Agent]):
    """Bids move at each step, and money at the end of each episode. A subclass finds the bidders.

    Args:
        agents: The kind of agent.
        ledger: Their accounts.
        curriculum: It chooses the instances.
        pays_success: Whether SOLVED pays at least 1, whatever the world's own reward.
        deterministic: Whether an agent's takings never vary, so that it can learn them at once.
    """

    def __init__(
        self,
        agents: Agents[Agent],
        ledger: Ledger,
        curriculum: Curriculum,
        pays_success: bool,
        deterministic: bool,
    ) -> None:
        super().__init__(agents, ledger, curriculum)
        self.rng = random.Random(new_seed(ledger.rng))
        self._pays_success, self._rate = pays_success, 1.0 if deterministic else SLOW_RATE
        self.bids, self.sales = ledger.accounts["bid"], ledger.accounts["sales"]
        self._explored = False  # in the last episode, Root chose someone over the highest bidder

    @abc.abstractmethod
    def highest_bidder(self, observation: Any) -> int:
        """Its slot, or NOBODY. The next two methods are about this same observation."""

    @abc.abstractmethod
    def entrant(self, winner: int, price: float) -> int:
        """The slot of an agent drawn to act here, or NOBODY. A new one comes from `found`."""

    @abc.abstractmethod
    def action(self, slot: int) -> Any:
        """The action that this agent offers."""

    def trade_for(self, work: float) -> None:
        super().trade_for(work)
        self.bidders()

    def play(self) -> None:
        size, seed = self.next_case()
        episode = self.episode(size, seed)
        self.note(size, episode, self._explored and not episode.solved)

    def found(self, price: float) -> int:
        """The slot of a new agent that bids `price`, or NOBODY in a full market."""
        return open_learner_account(self.ledger, price) if self.books["vacant"] else NOBODY

    def observed(self, state: Any) -> Any:
        return protocol.observe(self.world, state)

    def bid(self, slot: int) -> float:
        return self.bids.item(slot)

    def learn(self, slot: int, takings: float) -> None:
        bid, step = self.bids.item(slot), max(1 / self.sales.item(slot), self._rate)
        self.bids[slot] = bid + step * (takings - bid)

    def episode(self, size: int, seed: int) -> Episode:
        world, rng = self.world, self.rng
        state, limit = protocol.draw(world, size, seed)
        exploration = 4 * EXPLORATION * rng.random() ** 3
        sales: list[tuple[int, float, float, float]] = []  # buyer, bid, reward, resale
        owner, bid, reward, total, outcome = ROOT, 0.0, 0.0, 0.0, int(GOING)
        self._explored = False
        while True:
            if not len(sales) % 16:
                heed_deadline()
            winner = NOBODY
            if outcome == GOING or getattr(world, "cut_short", False):
                winner = self.highest_bidder(self.observed(state))
            price = 0.0 if winner == NOBODY else self.bid(winner)
            ended = outcome != GOING or len(sales) + (owner != ROOT) == limit
            if not ended and (winner == NOBODY or rng.random() < exploration):
                entrant = self.entrant(winner, price)
                self._explored |= winner != NOBODY and entrant not in (NOBODY, winner)
                winner = winner if entrant == NOBODY else entrant
            if owner != ROOT:
                sales.append((owner, bid, reward, KEPT * price))
                self.learn(owner, reward + KEPT * price)
            if ended or winner == NOBODY:
                break
            owner, bid = winner, self.bid(winner)
            self.sales[owner] += 1
            state, reward, outcome = protocol.act(world, state, self.action(owner))
            total += reward
            if self._pays_success and outcome == SOLVED and outcome is not ENDED_ON_REWARD:
                reward = max(reward, 1.0)
        self._settle(np.array(sales).reshape(-1, 4))
        return Episode.ending(total, outcome, len(sales))._replace(abandoned=not ended)

    def _settle(self, sales: Array) -> None:
        ledger, accounts = self.ledger, self.ledger.accounts
        evicted = np.zeros(0, int)
        if self.books["vacant"] <= len(accounts) // 16:  # full, so those longest idle must go
            idle = np.setdiff1d(living_bidders(ledger), sales[:, 0].astype(int))
            order = np.argsort(accounts["last_sale"][idle], kind="stable")
            evicted = idle[order[: 1 + len(accounts) // 8]]
            evict(ledger, evicted)
        self.dismiss_last(gone := book_sales(ledger, sales))
        self.bankruptcies += gone - len(evicted)
        self.evictions += len(evicted)

    def bidders(self) -> list[int]:
        """Put the ledger's bidders back in the order of their bids, and give their slots."""
        bidders = living_bidders(self.ledger)
        bidders[:] = bidders[np.lexsort((bidders, -self.sales[bidders], -self.bids[bidders]))]
        return bidders.tolist()


def new_learners(size: int, rng: Array) -> Ledger:
    """A ledger for so many agents at most. Root is their parent, and takes no dividend."""
    return new_ledger(MarketSettings(max_agents=size, parent_share=0.0, parent_fee=0.0), rng)
