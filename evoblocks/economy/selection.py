"""The economy as a DEAP selection operator."""

import copy
import functools
import random
from collections.abc import Sequence
from typing import Protocol

from evoblocks.core.kernel import Array
from evoblocks.economy.ledger import ROOT, Ledger, living_bidders
from evoblocks.rules.grammar import Tree


class Exchange(Protocol):
    ledger: Ledger

    def admit(self, tree: Tree, parent: int) -> int | None: ...

    def trade(self, instances: int) -> None: ...


class AuctionSelection:
    """Stands in the toolbox's `select`, where `tools.selTournament` would.

    Each individual joins the economy as a child of the agent that it was bred from, which endows
    it if it can afford to, and `instances` instances are played. Agents stay from one generation
    to the next for as long as they are solvent. Parents are drawn in proportion to their savings.

    `savings(individual)` is fit for `evaluate`: what it, or the agent it was bred from, has earned.

    Args:
        exchange: Where they trade: a `PostExchange`, or what `Economy.selection` passes.
        instances: Played after each individual joins.
    """

    __name__ = "select"

    def __init__(self, exchange: Exchange, instances: int = 2) -> None:
        self.exchange, self.instances = exchange, instances
        self._agents: dict[int, Tree] = {}  # by slot
        # Not a method, so that any `map` can send it: it takes the accounts along, and no world.
        self.savings = functools.partial(_savings, exchange.ledger.accounts)

    def __call__(self, individuals: Sequence[Tree], k: int) -> list[Tree]:
        accounts, books = self.exchange.ledger.accounts, self.exchange.ledger.books[0]
        for individual in individuals:
            parent = _living_slot(accounts, individual)
            needed = books["rich_multiple"] * books["capital"]
            rich = parent != ROOT and accounts["wealth"][parent] >= needed
            agent = copy.deepcopy(individual)  # later operators change trees in place
            slot = self.exchange.admit(agent, parent if rich else ROOT)
            if slot is not None:
                agent.account, self._agents[slot] = (slot, int(accounts["id"][slot])), agent
            self.exchange.trade(self.instances)
        living = self.agents()
        savings = [self.savings(agent)[0] for agent in living]
        if any(savings):
            return random.choices(living, savings, k=k)
        return random.choices(individuals, k=k)

    def agents(self) -> list[Tree]:
        """The living agents that have bid, highest bid first."""
        return [self._agents[slot] for slot in living_bidders(self.exchange.ledger).tolist()]


def _living_slot(accounts: Array, individual: Tree) -> int:
    slot, number = getattr(individual, "account", (ROOT, 0))
    return slot if accounts["alive"][slot] and accounts["id"][slot] == number else ROOT


def _savings(accounts: Array, individual: Tree) -> tuple[float]:
    slot = _living_slot(accounts, individual)
    account = accounts[slot]
    return (0.0 if slot == ROOT else max(float(account["wealth"] - account["endowment"]), 0.0),)
