"""The one ledger: bids, payments, tax, dividends, bankruptcy and who may create a child.

An agent is a slot in `accounts`. Money only moves between accounts, so the wealth of all agents
and of Root always equals the rewards taken in less the taxes paid out.

Most economies ask their agents in the order of the ledger's list of bidders, and settle every
account after each instance. An economy that looks its bidders up by the situation keeps no such
list, and settles an account only when its agent has traded, so idle agents cost it no time.
"""

from typing import NamedTuple, Protocol

import numpy as np

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Array, Record, copy_terms, inlined, kernel, record
from evoblocks.core.stored import copy_fields, require, stored, within_range

ROOT = -1  # owns the world between instances, and founds agents
NOBODY = -2
LEARNERS_CAPITAL = 4.0  # where bids are learned: times the largest price or reward so far

ACCOUNT = record(
    bid="f8",  # NaN until the agent's first auction
    wealth="f8",
    owed="f8",  # tax run up in this instance
    upkeep="f8",  # tax for each auction held
    endowment="f8",
    opening="f8",  # wealth at the start of the instance, less gifts: profit is counted from here
    id="i8",
    parent_id="i8",  # tells a living parent from a stranger in the parent's old slot
    parent="i8",
    wins="i8",  # since they were last reported
    sales="i8",  # where bids are learned: its wins in all its life
    last_sale="i8",  # and the auction of the last
    alive="?",
)
BOOKS = record(
    epsilon="f8",
    parent_share="f8",
    parent_fee="f8",
    rich_multiple="f8",
    root_rate="f8",
    root_fills_gaps="?",
    staggered_births="?",
    looks_up_bidders="?",  # then the lists of bidders, newborns and the rich stay empty
    capital="f8",  # the paper's W
    root_wealth="f8",
    rewards="f8",
    taxes="f8",
    births="i8",
    instances="i8",
    auctions="i8",
    turns="i8",  # auctions in this instance
    owner="i8",
    disturbed="?",  # a newborn has won an auction in this instance
    bidders="i8",  # this and the next three: how much of the ledger's list is in use
    newborns="i8",
    rich="i8",
    vacant="i8",
)


@stored("Ledger")
class Ledger(NamedTuple):
    books: Array  # one BOOKS
    accounts: Array
    bidders: Array  # slots, highest bid first
    newborns: Array  # slots that have yet to bid
    rich: Array  # slots that could afford a child when the instance began
    vacant: Array  # a stack of free slots
    rng: Array


class LedgerSettings(Protocol):
    """Settings may also have any of the terms in BOOKS. A term that they lack is 0."""

    @property
    def max_agents(self) -> int: ...


def new_ledger(settings: LedgerSettings, rng: Array) -> Ledger:
    size = settings.max_agents
    books = np.zeros(1, BOOKS)
    copy_terms(books, settings)
    books["owner"], books["vacant"] = ROOT, size
    bidders, newborns, rich = (np.zeros(size, np.int32) for _ in range(3))
    vacant = np.arange(size, dtype=np.int32)[::-1].copy()
    return Ledger(books, np.zeros(size, ACCOUNT), bidders, newborns, rich, vacant, rng)


@inlined
def open_auction(ledger: Ledger) -> None:
    ledger.books[0].auctions += 1
    ledger.books[0].turns += 1


@inlined
def list_creators(ledger: Ledger, size: int, unsold: bool, creators: Array) -> int:
    """List in `creators` who may create a child in this auction, and return how many."""
    books, rng, count = ledger.books[0], ledger.rng, 0
    if not books.vacant:
        return 0
    needed = books.capital == 0 or (unsold and books.root_fills_gaps)
    if needed or (books.turns == 1 and happens(rng, books.root_rate)):
        creators[0] = ROOT
        count = 1
    for slot in ledger.rich[: books.rich]:
        if ledger.accounts[slot].wealth >= books.rich_multiple * books.capital and (
            not books.staggered_births or below(rng, size) == 0
        ):
            creators[count] = slot
            count += 1
    return min(count, books.vacant)


@kernel
def open_account(ledger: Ledger, parent: int, upkeep: float) -> int:
    """Endow a child of `parent` with W and return its slot. A slot must be vacant."""
    books, slot = ledger.books[0], _endow(ledger, parent, upkeep)
    ledger.newborns[books.newborns] = slot
    books.newborns += 1
    return slot


@inlined
def open_looked_up_account(ledger: Ledger, bid: float) -> int:
    """Root founds an agent with this bid for life. Return its slot. A slot must be vacant."""
    slot = _endow(ledger, ROOT, 0.0)
    ledger.accounts[slot].bid = bid
    ledger.books[0].disturbed = True
    return slot


@inlined
def _endow(ledger: Ledger, parent: int, upkeep: float) -> int:
    books = ledger.books[0]
    books.vacant -= 1
    slot = ledger.vacant[books.vacant]
    books.births += 1
    child = ledger.accounts[slot]
    child.id, child.alive, child.wins, child.sales = books.births, True, 0, 0
    child.bid, child.owed, child.upkeep = np.nan, 0.0, upkeep
    child.wealth = child.endowment = child.opening = books.capital
    child.parent = parent
    child.parent_id = 0 if parent == ROOT else ledger.accounts[parent].id
    _give_to_parent(books, ledger.accounts, child, -books.capital)
    return slot


@inlined
def can_bid(ledger: Ledger, slot: int) -> bool:
    account = ledger.accounts[np.uint32(slot)]
    return account.wealth >= account.bid or ledger.books[0].capital == 0


@kernel
def place_bid(ledger: Ledger, slot: int, bid: float) -> None:
    """Fix a newborn's bid for life. It goes ahead of its equals."""
    books = ledger.books[0]
    waiting = 0
    while ledger.newborns[waiting] != slot:
        waiting += 1
    books.newborns -= 1
    ledger.newborns[waiting] = ledger.newborns[books.newborns]
    place = books.bidders
    while place > 0 and ledger.accounts[ledger.bidders[place - 1]].bid <= bid:
        ledger.bidders[place] = ledger.bidders[place - 1]
        place -= 1
    ledger.bidders[place] = slot
    books.bidders += 1
    ledger.accounts[slot].bid = bid
    books.disturbed = True


@inlined
def sell_world(ledger: Ledger, winner: int) -> None:
    """The winner pays its bid to the last owner of the world."""
    books, buyer = ledger.books[0], ledger.accounts[winner]
    buyer.wealth -= buyer.bid
    buyer.wins += 1
    if books.owner == ROOT:
        books.root_wealth += buyer.bid
    else:
        ledger.accounts[books.owner].wealth += buyer.bid
    books.owner = winner


@inlined
def reward_owner(ledger: Ledger, reward: float) -> None:
    books = ledger.books[0]
    ledger.accounts[books.owner].wealth += reward
    books.rewards += reward


@inlined
def charge(account: Record, tax: float) -> None:
    """Add to the tax that an agent pays when the instance is settled."""
    account.owed += tax


@inlined
def set_upkeep(ledger: Ledger, slot: int, upkeep: float) -> None:
    """Set the tax that an agent pays for each auction held."""
    ledger.accounts[slot].upkeep = upkeep


@inlined
def set_capital(ledger: Ledger, capital: float) -> None:
    """Set W, the sum with which each later child is endowed."""
    ledger.books[0].capital = capital


def evict(ledger: Ledger, slots: Array) -> None:
    """Tax these agents for more than they own, so that the next settlement removes them."""
    ledger.accounts["owed"][slots] = np.maximum(ledger.accounts["wealth"][slots], 0) * 2 + 1


@kernel
def open_learner_account(ledger: Ledger, bid: float) -> int:
    """Root founds an agent that will learn its bid. Return its slot. A slot must be vacant."""
    slot = open_account(ledger, ROOT, 0.0)
    ledger.accounts[slot].endowment = 0.0  # it may spend all its capital on learning
    ledger.accounts[slot].last_sale = ledger.books[0].auctions
    place_bid(ledger, slot, bid)
    return slot


@kernel
def book_sales(ledger: Ledger, sales: Array) -> int:
    """Enter the sales of an instance in which bids were learned, and `settle` it.

    Each row of `sales` holds the buyer's slot, its bid, its reward and what it resold for.
    """
    books, largest = ledger.books[0], 0.0
    for sale in range(len(sales)):
        slot, bid, reward = int(sales[sale, 0]), sales[sale, 1], sales[sale, 2]
        buyer = ledger.accounts[slot]
        learned, buyer.bid = buyer.bid, bid
        open_auction(ledger)
        sell_world(ledger, slot)
        reward_owner(ledger, reward)
        # Each sale goes through Root, which keeps the commission and makes up a short bid.
        buyer.wealth += sales[sale, 3]
        books.root_wealth -= sales[sale, 3]
        books.owner = ROOT
        buyer.bid, buyer.last_sale = learned, books.auctions
        largest = max(largest, abs(reward), abs(bid))
    grant = LEARNERS_CAPITAL * largest - books.capital
    if grant > 0:  # the stakes have risen, so Root raises everyone's capital
        books.capital += grant
        for slot in ledger.bidders[: books.bidders]:
            ledger.accounts[slot].wealth += grant
            books.root_wealth -= grant
    return settle(ledger)


@kernel
def settle(ledger: Ledger) -> int:
    """End an instance. Return how many went bankrupt: their slots are on top of `vacant`."""
    books = ledger.books[0]
    vacant_before = books.vacant
    books.rich = 0
    books.newborns = _settle_each(ledger, ledger.newborns[: books.newborns])
    books.bidders = _settle_each(ledger, ledger.bidders[: books.bidders])
    close_instance(ledger)
    return books.vacant - vacant_before


@inlined
def close_instance(ledger: Ledger) -> None:
    """Give the world back to Root, which pays nothing for it."""
    books = ledger.books[0]
    books.instances += 1
    books.turns, books.owner, books.disturbed = 0, ROOT, False


@inlined
def settle_account(ledger: Ledger, slot: int) -> bool:
    """Where bidders are looked up: settle with one agent, and return whether it is solvent."""
    account = ledger.accounts[np.uint32(slot)]
    ledger.books[0].taxes += account.owed
    return _settle_one(ledger, slot, account.owed)


@inlined
def close_account(ledger: Ledger, slot: int) -> None:
    """Where bidders are looked up: remove an agent that owes no tax. Its parent inherits."""
    account = ledger.accounts[slot]
    _give_to_parent(ledger.books[0], ledger.accounts, account, account.wealth)
    account.wealth = account.opening = 0.0
    _vacate(ledger, slot)


@inlined
def _settle_each(ledger: Ledger, slots: Array) -> int:
    """Settle these accounts, keep the solvent ones at the front, and return their number."""
    books, accounts = ledger.books[0], ledger.accounts
    kept, taxes = 0, 0.0
    for slot in slots:
        account = accounts[np.uint32(slot)]
        tax = account.owed + account.upkeep * books.turns
        taxes += tax
        if _settle_one(ledger, slot, tax):
            slots[kept] = slot
            kept += 1
        if account.wealth >= books.rich_multiple * books.capital > 0:
            ledger.rich[books.rich] = slot
            books.rich += 1
    books.taxes += taxes
    return kept


@inlined
def _settle_one(ledger: Ledger, slot: int, tax: float) -> bool:
    """Take the tax and the parent's dividend, and return whether the agent is still solvent."""
    books, account = ledger.books[0], ledger.accounts[np.uint32(slot)]
    wealth = account.wealth - tax
    dividend = books.parent_fee + books.parent_share * max(wealth - account.opening, 0.0)
    bankrupt = wealth - dividend < account.endowment
    if bankrupt:
        dividend = wealth
        _vacate(ledger, slot)
    account.wealth = account.opening = wealth - dividend
    account.owed = 0.0
    _give_to_parent(books, ledger.accounts, account, dividend)
    return not bankrupt


@inlined
def _vacate(ledger: Ledger, slot: int) -> None:
    books = ledger.books[0]
    ledger.accounts[np.uint32(slot)].alive = False
    ledger.vacant[books.vacant] = slot
    books.vacant += 1


@inlined
def _give_to_parent(books: Record, accounts: Array, child: Record, amount: float) -> None:
    if child.parent != ROOT:
        parent = accounts[child.parent]
        if parent.alive and parent.id == child.parent_id:
            parent.wealth += amount
            parent.opening += amount
            return
    books.root_wealth += amount


def living_bidders(ledger: Ledger) -> Array:
    """Their slots, highest bid first."""
    if ledger.books["looks_up_bidders"][0]:
        living = np.flatnonzero(ledger.accounts["alive"])
        return living[np.argsort(-ledger.accounts["bid"][living], kind="stable")]
    return ledger.bidders[: ledger.books["bidders"][0]]


def leaders(ledger: Ledger, count: int = 6) -> list[dict[str, float]]:
    """The living agents with the most wins since `wins` was last cleared."""
    accounts = ledger.accounts[living_bidders(ledger)]
    busiest = accounts[np.argsort(-accounts["wins"], kind="stable")[:count]]
    columns = ["id", "bid", "wealth", "wins"]
    return [dict(zip(columns, row, strict=True)) for row in busiest[columns].tolist()]


def validate_ledger(ledger: Ledger, fresh: Ledger) -> None:
    """Raises Damaged unless the books are as they are between two instances."""
    books, accounts, size = ledger.books[0], ledger.accounts, len(ledger.accounts)
    terms = "epsilon parent_share parent_fee rich_multiple root_rate looks_up_bidders"
    copy_fields(ledger.books, fresh.books, f"{terms} root_fills_gaps staggered_births owner turns")
    lists = {}
    for name in ("bidders", "newborns", "vacant", "rich"):
        within_range(books[name], 0, size, f"count of {name}")
        within_range(getattr(ledger, name), 0, size - 1, f"slot in {name}")
        lists[name] = getattr(ledger, name)[: books[name]].tolist()
    if books["looks_up_bidders"]:
        require(not (lists["bidders"] or lists["newborns"] or lists["rich"]), "list of bidders")
        lists["bidders"] = living_bidders(ledger).tolist()
    living = sorted(lists["bidders"] + lists["newborns"])
    require(sorted(living + lists["vacant"]) == list(range(size)), "list of accounts")
    require(living == np.flatnonzero(accounts["alive"]).tolist(), "list of the living")
    within_range(accounts["parent"], ROOT, size - 1, "parent")
    for name in ("births", "instances", "auctions", "capital"):
        within_range(books[name], 0, 2**62, name)
    money = [accounts[name] for name in ("wealth", "owed", "upkeep", "endowment", "opening")]
    require(np.isfinite(np.hstack([*money, accounts["bid"][lists["bidders"]]])), "sum of money")
