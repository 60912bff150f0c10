"""The compiled loop: agents buy the cube, turn it, and sell it again, on the economy's ledger.

An instance of size n is a fully scrambled cube, and is solved when its first n cubies are home.
"""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import happens, uniform
from evoblocks.core.kernel import Array, Record, copy_terms, inlined, kernel, record
from evoblocks.economy.curriculum import next_case, note_outcome
from evoblocks.economy.ledger import (
    NOBODY,
    ROOT,
    charge,
    close_instance,
    open_auction,
    reward_owner,
    sell_world,
    settle_account,
)
from evoblocks.post.cube.births import Breeding, give_birth
from evoblocks.post.cube.geometry import PLACE_COUNT, Puzzle
from evoblocks.post.cube.market import CubeMarket, delist, highest_bidder
from evoblocks.post.cube.motion import POSITIONS, count_home, draw_cube, make_turns, move_places
from evoblocks.post.cube.settings import CubeSettings

MAX_AUCTIONS = 2000  # in an instance; its newborns almost always end it sooner
SPARE_AUCTIONS = 4  # about so many in an instance come on top of one for each cubie
AUCTION_TERMS = record(
    epsilon="f8",
    turn_price="f8",
    auction_fee="f8",
    births="f8",
    births_per_turn="f8",
    max_newborns="i8",
    tops_last_price="?",
    proportional="?",
    partial="?",
)


class CubeAuction(NamedTuple):
    """The terms of the auctions, and their working memory."""

    terms: Array  # one AUCTION_TERMS
    cube: Array
    spare: Array


def new_auction(puzzle: Puzzle, settings: CubeSettings) -> CubeAuction:
    terms = np.zeros(1, AUCTION_TERMS)
    copy_terms(terms, settings)
    terms["tops_last_price"] = settings.gap_bid == "price"
    terms["proportional"] = settings.selection == "proportional"
    terms["partial"] = settings.reward == "partial"
    return CubeAuction(terms, puzzle.homes.copy(), np.zeros(POSITIONS, np.uint8))


@kernel
def trade(
    market: CubeMarket, puzzle: Puzzle, auction: CubeAuction, breeding: Breeding, auctions: int
) -> None:
    """Play instances until so many auctions have been held, or the supplied drafts are used up."""
    books = market.ledger.books[0]
    end = books.auctions + auctions
    while (
        books.auctions < end and not 0 < len(breeding.supplied) <= breeding.terms[0].supplied_used
    ):
        size, _ = next_case(market.curriculum)
        draw_cube(puzzle, auction.cube, auction.spare, market.rng)
        solved = play_instance(market, puzzle, auction.terms[0], breeding, auction.cube[:size])
        note_outcome(market.curriculum, size, solved, books.disturbed)
        close_instance(market.ledger)


@inlined
def play_instance(
    market: CubeMarket, puzzle: Puzzle, terms: Record, breeding: Breeding, cube: Array
) -> bool:
    """Auction the cube until the cubies in `cube` are all home, and return whether they are."""
    ledger, books, size = market.ledger, market.ledger.books[0], len(cube)
    stage = furthest = count_home(puzzle, cube)
    last_birth, challenge = (
        books.births + terms.max_newborns,
        terms.births / (size + SPARE_AUCTIONS),
    )
    while stage < size and books.births < last_birth and books.turns < MAX_AUCTIONS:
        open_auction(ledger)
        place, seller = cube[stage], books.owner
        winner = _hold_auction(market, terms, stage, place)
        if winner == NOBODY or happens(
            market.rng, challenge + terms.births_per_turn * market.agents[winner].length
        ):
            bid = _newborn_bid(market, terms, stage, place)
            winner = give_birth(market, puzzle, breeding, stage, place, bid)
        sell_world(ledger, winner)
        _settle(market, seller)
        agent = market.agents[np.uint32(winner)]
        tax = terms.auction_fee + terms.turn_price * agent.length
        charge(ledger.accounts[np.uint32(winner)], tax)
        _act(puzzle, agent, cube)
        stage = count_home(puzzle, cube)
        if terms.partial and stage > furthest:
            reward_owner(ledger, float(stage - furthest))
            furthest = stage
    if stage == size and books.owner != ROOT and not terms.partial:
        reward_owner(ledger, float(size))
    _settle(market, books.owner)
    return stage == size


@inlined
def _hold_auction(market: CubeMarket, terms: Record, stage: int, place: int) -> int:
    """The winner among the agents that match, or NOBODY. The owner does not bid."""
    owner, accounts = market.ledger.books[0].owner, market.ledger.accounts
    if terms.proportional:
        winner, total = NOBODY, 0.0
        for slot in market.rivals[stage, place, : market.rival_counts[stage, place]]:
            if slot != owner:
                total += accounts[slot].bid
                if uniform(market.rng) * total <= accounts[slot].bid:
                    winner = slot
        return winner
    winner = highest_bidder(market, stage, place)
    if winner != owner:
        return winner
    count = market.rival_counts[stage, place]
    return market.rivals[stage, place, count - 2] if count > 1 else NOBODY


@inlined
def _newborn_bid(market: CubeMarket, terms: Record, stage: int, place: int) -> float:
    """Epsilon above the highest bid. Where there is none, epsilon above the last price paid.

    With only epsilon there, the agents of the last stage lose their whole bids when the size rises.
    The seller still makes a loss, because its tax is more than epsilon.
    """
    highest, ledger = highest_bidder(market, stage, place), market.ledger
    if highest != NOBODY:
        return ledger.accounts[highest].bid + terms.epsilon
    if ledger.books[0].owner == ROOT or not terms.tops_last_price:
        return terms.epsilon
    return ledger.accounts[ledger.books[0].owner].bid + terms.epsilon


@inlined
def _settle(market: CubeMarket, slot: int) -> None:
    if slot != ROOT and not settle_account(market.ledger, slot):
        delist(market, slot)


@inlined
def _act(puzzle: Puzzle, agent: Record, cube: Array) -> None:
    """Most agents act only once, so an agent's effect is worked out when it acts again."""
    if agent.sales == 0:
        make_turns(puzzle, agent, cube)
    else:
        if agent.sales == 1:
            for place in range(PLACE_COUNT):
                agent.effect[place] = place
            make_turns(puzzle, agent, agent.effect)
        move_places(agent.effect, cube)
    agent.sales += 1
