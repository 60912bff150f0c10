"""An economy of single rules, each of which learns its bid from its own takings.

The highest bidder buys the world and acts. Its takings are the reward and the next sale, less
Root's commission, and it moves its bid toward them. Root founds all agents, and pays the difference
when it lets one act that is not the highest bidder. An agent that loses its capital is bankrupt.
"""

import copy
import random
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below, stream
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, kernel
from evoblocks.core.stored import require, stored, within_range
from evoblocks.languages.features.episodes import Arena
from evoblocks.languages.features.rules import (
    Rule,
    Rules,
    closed,
    holds,
    rules_in,
    table_of,
    validate_table,
)
from evoblocks.languages.features.variation import MAX_TESTS, Variation
from evoblocks.search.economy.ledger import (
    NOBODY,
    ROOT,
    Ledger,
    new_ledger,
    open_account,
    open_auction,
    place_bid,
    reward_owner,
    sell_world,
    settle,
    validate_ledger,
)
from evoblocks.search.economy.settings import EconomySettings
from evoblocks.worlds import protocol
from evoblocks.worlds.features import Schema
from evoblocks.worlds.outcome import GOING, SOLVED
from evoblocks.worlds.survey import Survey

KEPT = 0.98  # of a sale, after the commission
CAPITAL = 4.0  # times the largest price or reward so far
SLOW_RATE = 0.1  # of learning, where takings vary
TRIED = 12  # wins, before a general rule is read into a program
EXPLORATION = 0.2  # the mean share of auctions in which Root picks who acts
BID, WINS, LAST_WON = range(3)


@stored("LearnedMarket")
class Market(NamedTuple):
    ledger: Ledger
    rules: Array  # [slot]: the table of one rule
    records: Array  # [slot, BID or WINS or LAST_WON]. WINS is -1 in a vacant slot
    specific: bool  # its newborns test every feature; else a few
    bankruptcies: int = 0
    evictions: int = 0


def new_market(schema: Schema, size: int, specific: bool, seed: int) -> Market:
    terms = EconomySettings(max_agents=size, parent_share=0.0, parent_fee=0.0)
    records = np.zeros((size, 3))
    records[:, WINS] = -1
    rules = np.zeros((size, 2 + 4 * min(MAX_TESTS, len(schema.features) + 2)))
    return Market(new_ledger(terms, stream(seed, 1, specific)), rules, records, specific)


def agents(market: Market) -> dict[int, Rule]:
    """By their slots."""
    slots = np.flatnonzero(market.records[:, WINS] >= 0)
    return dict(zip(slots.tolist(), rules_in(_table(market)), strict=True))


def _table(market: Market) -> Array:
    rows = market.rules[market.records[:, WINS] >= 0]
    return rows[np.arange(rows.shape[1]) < 2 + 4 * rows[:, 1:2]]


def validate_market(market: Market, fresh: Market, schema: Schema) -> None:
    validate_ledger(market.ledger, fresh.ledger)
    require(np.isfinite(market.records), "bid")
    require((market.records[:, WINS] >= 0) == market.ledger.accounts["alive"], "list of agents")
    within_range(market.rules[:, 1], 0, (market.rules.shape[1] - 2) // 4, "number of tests")
    require(market.rules[:, 1] % 1 == 0, "number of tests")
    validate_table(_table(market), schema)


class Period(NamedTuple):
    market: Market
    program: Rules  # its tried agents, highest bid first
    steps: int
    mean_return: float


def trade(arena: Arena, survey: Survey, task: tuple[Market, int, int]) -> Period:
    """Whole episodes in a market, of at least so many steps, from a seed."""
    market, steps, seed = task
    floor = _Floor(copy.deepcopy(market), arena, survey, seed)
    taken, returns = 0, list[float]()
    cases = arena.cases(steps, np.random.default_rng(seed), training=True)
    while taken < steps:
        count, total = floor.episode(*cases[len(returns)].tolist())
        taken += count
        returns.append(total)
    return Period(floor.closed(), floor.program(), taken, float(np.mean(returns)))


class _Floor:
    """A market while it trades. Bids move at each step, and money at the end of each episode."""

    def __init__(self, market: Market, arena: Arena, survey: Survey, seed: int) -> None:
        self._market, self._arena, self._rng = market, arena, random.Random(seed)
        self._variation = Variation(survey, self._rng)
        self._rate = 1.0 if market.specific and survey.deterministic else SLOW_RATE
        self._agents = agents(market)
        self._slots = {rule: slot for slot, rule in self._agents.items()}
        self._end = max(self._agents, default=-1) + 1
        self._books = market.ledger.books[0]
        self._bankruptcies = self._evictions = 0

    def episode(self, size: int, seed: int) -> tuple[int, float]:
        arena, (ledger, rules, records, *_) = self._arena, self._market
        world, schema, rng = arena.world, arena.schema, self._rng
        state, limit = protocol.draw(world, size, seed)
        row, exploration = np.empty(len(schema.features)), 4 * EXPLORATION * rng.random() ** 3
        sales: list[tuple[int, float, float, float]] = []  # buyer, bid, reward, resale
        owner, bid, reward, total, outcome = ROOT, 0.0, 0.0, 0.0, int(GOING)
        while True:
            heed_deadline()
            winner, price = NOBODY, 0.0
            if outcome == GOING or getattr(world, "cut_short", False):
                schema.read(world.observe(state), row)
                winner = highest_bidder(rules, records, self._end, row, ledger.rng)
                price = 0.0 if winner == NOBODY else records.item(winner, BID)
            if owner != ROOT:
                sales.append((owner, bid, reward, KEPT * price))
                step = max(1 / records.item(owner, WINS), self._rate)
                records[owner, BID] += step * (reward + KEPT * price - records.item(owner, BID))
            if outcome != GOING or len(sales) == limit:
                break
            if winner == NOBODY or rng.random() < exploration:
                winner = self._founded(winner, price, row)
            owner, bid = winner, records.item(winner, BID)
            records[owner, WINS] += 1
            action = arena.actions[self._agents[owner].action]
            state, reward, outcome = protocol.act(world, state, action)
            total += reward
            if outcome == SOLVED and not arena.on_return:
                reward = max(reward, 1.0)
        self._settle(np.array(sales))
        return len(sales), total

    def _founded(self, winner: int, price: float, row: Array) -> int:
        """The slot of a rule drawn for this state. If it is new, it is founded at `price`."""
        if not np.isfinite(row).all():
            name = type(self._arena.world).__name__
            raise InputError(f"{name}.observe gave NaN, None or an infinity")
        ledger, rules, records, specific, *_ = self._market
        if specific:
            rule = self._variation.specific(row.tolist())
        elif winner == NOBODY or self._rng.random() < 0.3:
            rule = self._variation.fresh(row.tolist())
        else:
            rule = self._variation.varied(self._agents[winner], row.tolist())
        rule = Rule(rule.tests[: (rules.shape[1] - 2) // 4], rule.action)
        if rule in self._slots:
            return self._slots[rule]
        if not self._books["vacant"]:  # a full market: somebody must act all the same
            return self._rng.choice(list(self._agents)) if winner == NOBODY else winner
        slot = _found(ledger, price)
        table = table_of([rule])
        rules[slot, : len(table)], records[slot] = table, (price, 0, self._books["auctions"])
        self._agents[slot], self._slots[rule] = rule, slot
        self._end = max(self._end, slot + 1)
        return slot

    def _settle(self, sales: Array) -> None:
        ledger, _, records, *_ = self._market
        evicted: list[int] = []
        if self._books["vacant"] < len(records) // 16:  # the longest idle are taxed out
            idle = np.where(records[:, WINS] < 0, np.inf, records[:, LAST_WON])
            idle[sales[:, 0].astype(int)] = np.inf
            oldest = np.argsort(idle, kind="stable")[: len(records) // 8]
            evicted = oldest[idle[oldest] < np.inf].tolist()
            accounts = ledger.accounts
            accounts["owed"][evicted] = np.maximum(accounts["wealth"][evicted], 0) * 2 + 1
        if gone := _book(ledger, records, sales):
            vacant = self._books["vacant"]
            for slot in ledger.vacant[vacant - gone : vacant].tolist():
                self._slots.pop(self._agents.pop(slot), None)
                records[slot, WINS] = -1
        self._bankruptcies += gone - len(evicted)
        self._evictions += len(evicted)

    def closed(self) -> Market:
        market = self._market
        bidders = market.ledger.bidders[: self._books["bidders"]]
        bidders[:] = bidders[np.argsort(-market.records[bidders, BID], kind="stable")]
        market.ledger.accounts["bid"][bidders] = market.records[bidders, BID]
        return market._replace(
            bankruptcies=market.bankruptcies + self._bankruptcies,
            evictions=market.evictions + self._evictions,
        )

    def program(self) -> Rules:
        records = self._market.records
        order = np.lexsort((-records[:, WINS], -records[:, BID]))
        tried = order[records[order, WINS] >= (1 if self._market.specific else TRIED)]
        return closed([*(self._agents[slot] for slot in tried.tolist()), Rule((), 0)])


@kernel
def highest_bidder(rules: Array, records: Array, end: int, row: Array, rng: Array) -> int:
    """Of the agents in the slots up to `end` whose rules hold. Chance breaks a tie."""
    winner, top, equals = NOBODY, -np.inf, 0
    for slot in range(end):
        bid = records[slot, BID]
        if bid >= top and records[slot, WINS] >= 0 and holds(rules[slot], 0, row):
            equals = equals + 1 if bid == top else 1
            if below(rng, equals) == 0:
                winner, top = slot, bid
    return winner


@kernel
def _found(ledger: Ledger, bid: float) -> int:
    slot = open_account(ledger, ROOT, 0.0)
    ledger.accounts[slot].endowment = 0.0  # it may spend all its capital on learning
    place_bid(ledger, slot, bid)
    return slot


@kernel
def _book(ledger: Ledger, records: Array, sales: Array) -> int:
    """Enter an episode's sales and settle. Return how many agents are gone."""
    books, largest = ledger.books[0], 0.0
    for sale in range(len(sales)):
        buyer, bid, reward = int(sales[sale, 0]), sales[sale, 1], sales[sale, 2]
        open_auction(ledger)
        ledger.accounts[buyer].bid = bid
        sell_world(ledger, buyer)
        reward_owner(ledger, reward)
        # Each sale goes through Root, which keeps the commission and makes up a short bid.
        ledger.accounts[buyer].wealth += sales[sale, 3]
        books.root_wealth -= sales[sale, 3]
        books.owner = ROOT
        records[buyer, LAST_WON] = books.auctions
        largest = max(largest, abs(reward), abs(bid))
    if CAPITAL * largest > books.capital:  # the stakes have risen, and Root raises all capital
        grant = CAPITAL * largest - books.capital
        books.capital += grant
        for slot in ledger.bidders[: books.bidders]:
            ledger.accounts[slot].wealth += grant
            books.root_wealth -= grant
    return settle(ledger)
