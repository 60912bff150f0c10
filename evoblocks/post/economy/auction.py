"""The compiled episode loop: Post agents bid for a string world, on the economy's ledger."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import uniform
from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.economy.curriculum import Curriculum, capital, next_case, note_outcome
from evoblocks.economy.ledger import (
    NOBODY,
    can_bid,
    charge,
    list_creators,
    open_auction,
    place_bid,
    reward_owner,
    sell_world,
    set_capital,
    set_upkeep,
    settle,
)
from evoblocks.post.economy.births import NO_RULE, create
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.partial_reward import BLOCK_REWARD, blocks_in_place, pay_for_progress
from evoblocks.post.economy.pool import has_room, release, take_rule
from evoblocks.post.matcher import MATCH, follow_plan, lacks_room, look, match
from evoblocks.post.play import SLICE, perform, repeats
from evoblocks.post.rule import LENGTH_TEST
from evoblocks.post.strings import GOING, SOLVED, Physics, set_up

AUCTION_WORK = 20  # an auction's own cost, in steps of the matcher
PYTHON_WORK = 1500  # and that of one that is held in Python
TRACED = 10_000  # auctions of an instance
OFFER = record(
    **LENGTH_TEST,
    rule="i4",
    slot="i4",
    next_unlike="i4",  # the next offer that compares the fields' lengths in another way
)


class OfferQueue(NamedTuple):
    """Each distinct rule once, with its highest bidder, in the order in which they are asked."""

    offers: Array
    length: Array  # one number
    listed: Array  # working memory: a flag for each rule of the pool


class MatchContext(NamedTuple):
    """What it takes to ask a rule in this auction: far quicker to pass than the whole market."""

    rules: Array
    uses: Array
    accounts: Array
    matcher: Array
    step_tax: float
    auction: int


class SampledAuctions(NamedTuple):
    """What the economy did with creation switched off."""

    solved: Array  # for each case
    wins: Array  # for each rule of the pool
    winners: Array  # the slot that won each auction of the last case, then NOBODY


def trade(market: PostMarket, physics: Physics, instances: int, work: int = 2**62) -> None:
    """Play so many instances, or fewer if they take this much work."""
    _trade(market, physics, _new_queue(market), instances, work_done(market) + work)


def sample(market: PostMarket, physics: Physics, cases: Array) -> SampledAuctions:
    """Hold the auctions of these cases among the living bidders. The market is left as it was."""
    ledger, pool = market.ledger, market.pool
    scratch = market._replace(
        ledger=ledger._replace(books=ledger.books.copy(), accounts=ledger.accounts.copy()),
        pool=pool._replace(uses=pool.uses.copy()),
        matcher=market.matcher.copy(),
        rng=market.rng.copy(),
    )
    winners = np.zeros(TRACED + 1, int)
    found = SampledAuctions(np.zeros(len(cases), bool), np.zeros(len(pool.rules), int), winners)
    queue, done = _new_queue(market), 0
    while done < len(cases):
        heed_deadline()
        done = _sample(scratch, physics, queue, cases, found, done)
    return found


def work_done(market: PostMarket) -> int:
    return int(market.matcher["steps"][0] + AUCTION_WORK * market.ledger.books["auctions"][0])


def _new_queue(market: PostMarket) -> OfferQueue:
    count = len(market.pool.rules)
    return OfferQueue(np.zeros(count, OFFER), np.zeros(1, np.int64), np.zeros(count, bool))


@kernel
def _trade(
    market: PostMarket, physics: Physics, queue: OfferQueue, instances: int, work: int
) -> None:
    ledger, curriculum = market.ledger, market.curriculum
    books, lifetime = ledger.books[0], market.terms[0].rule_lifetime
    _fill_queue(market, queue)
    for _ in range(instances):
        size, seed = next_case(curriculum)
        set_up(physics, size, seed)
        solved = _play_instance(market, physics, queue)
        note_outcome(curriculum, size, solved, books.disturbed)
        if not (solved or books.disturbed):
            _remember_failure(curriculum, size, seed)
        set_capital(ledger, capital(curriculum.course[0]))
        bidders, bankrupt = books.bidders, settle(ledger)
        for slot in ledger.vacant[books.vacant - bankrupt : books.vacant]:
            release(market.pool, market.agents[slot])
        if lifetime and books.instances % lifetime == 0:
            _remove_idle_rules(market)
            _fill_queue(market, queue)
        elif books.bidders < bidders:
            _fill_queue(market, queue)
        if market.matcher[0].steps + AUCTION_WORK * books.auctions >= work:
            return


@inlined
def _remember_failure(curriculum: Curriculum, size: int, seed: int) -> None:
    """Keep a fresh instance that the standing agents failed, unless it is beyond them as yet."""
    course = curriculum.course[0]
    if course.replay_share and course.on_course and size <= course.centre + 1:
        case = curriculum.failures[course.failures % len(curriculum.failures)]
        case.size, case.seed = size, seed
        course.failures += 1


@inlined
def _play_instance(market: PostMarket, physics: Physics, queue: OfferQueue) -> bool:
    ledger, terms, board = market.ledger, market.terms[0], physics.boards[0]
    books, actions = ledger.books[0], 0
    at_start = highest = blocks_in_place(board) if terms.partial_reward else 0
    while not (terms.end_repeats and repeats(physics, books.turns)):
        open_auction(ledger)
        winner, rule, best_bid = _hold_auction(market, queue, board)
        creators = list_creators(ledger, board.size, winner == NOBODY, market.creators)
        for parent in market.creators[: creators * terms.breeding]:
            if has_room(market.pool):
                create(market, physics, parent, rule)
        for newborn in ledger.newborns[: books.newborns]:
            offer = _ask(market, newborn, board)
            if offer != NO_RULE:
                place_bid(ledger, newborn, best_bid + books.epsilon)
                _fill_queue(market, queue)
                winner, rule = newborn, offer
                break
        if winner == NOBODY:
            return False
        sell_world(ledger, winner)
        limit = physics.limits[board.size]
        outcome, actions = perform(market.pool.rules[rule], physics, board, actions, limit)
        if terms.partial_reward:
            highest = pay_for_progress(ledger, board, highest)
        if outcome == SOLVED:
            reward_owner(ledger, board.size - BLOCK_REWARD * (highest - at_start))
        if outcome != GOING:
            return outcome == SOLVED
    return False


@kernel
def _sample(
    market: PostMarket,
    physics: Physics,
    queue: OfferQueue,
    cases: Array,
    found: SampledAuctions,
    first: int,
) -> int:
    """Play from case `first` for a slice of work, and return the next case to play."""
    _fill_queue(market, queue)
    board, pause_at = physics.boards[0], market.matcher[0].steps + SLICE
    for index in range(first, len(cases)):
        set_up(physics, cases[index].size, cases[index].seed)
        outcome, actions, turns, limit = GOING, 0, 0, physics.limits[board.size]
        # The proportional auction draws lots, so a world that repeats need not repeat again.
        while outcome == GOING and (market.terms[0].proportional or not repeats(physics, turns)):
            open_auction(market.ledger)
            winner, rule, _ = _hold_auction(market, queue, board)
            if winner == NOBODY:
                break
            found.wins[rule] += 1
            found.winners[min(turns, TRACED)] = winner
            turns += 1
            outcome, actions = perform(market.pool.rules[rule], physics, board, actions, limit)
        found.solved[index], found.winners[min(turns, TRACED)] = outcome == SOLVED, NOBODY
        if market.matcher[0].steps > pause_at:
            return index + 1
    return len(cases)


@inlined
def _fill_queue(market: PostMarket, queue: OfferQueue) -> None:
    """Call it whenever the bidders have changed."""
    length = 0
    for slot in market.ledger.bidders[: market.ledger.books[0].bidders]:
        agent = market.agents[np.uint32(slot)]
        for place in range(agent.size):
            rule = np.uint32(agent.rules[place])
            if not queue.listed[rule]:
                offer, queue.listed[rule] = queue.offers[length], True
                held = market.pool.rules[rule]
                offer.forbidden, offer.gap = held.forbidden, held.gap
                offer.longer, offer.shorter = held.longer, held.shorter
                offer.rule, offer.slot = rule, slot
                length += 1
    unlike = length
    for place in range(length - 1, -1, -1):
        offer, before = queue.offers[place], queue.offers[max(place - 1, 0)]
        queue.listed[offer.rule], offer.next_unlike = False, unlike
        if (offer.longer, offer.shorter, offer.gap) != (before.longer, before.shorter, before.gap):
            unlike = place
    queue.length[0] = length


@inlined
def _hold_auction(market: PostMarket, queue: OfferQueue, board: Record) -> tuple[int, int, float]:
    """The winner among agents that have a bid, its rule, and the highest bid."""
    ledger, matcher = market.ledger, market.matcher[0]
    look(matcher, board.length, board.fields)
    if market.terms[0].proportional:
        return _ask_everyone(market, board)
    place = _first_offer(_match_context(market), queue.offers[: queue.length[0]], board)
    # Where idle rules are removed, those that lengths ruled out must be seen to have been asked.
    for offer in queue.offers[: place if market.terms[0].rule_lifetime else 0]:
        use = market.pool.uses[offer.rule]
        use.asked, use.matched = ledger.books[0].auctions, False
    if place == queue.length[0]:
        return NOBODY, NO_RULE, 0.0
    offer = queue.offers[place]
    if can_bid(ledger, offer.slot):
        return offer.slot, offer.rule, ledger.accounts[offer.slot].bid
    return _ask_everyone(market, board)


@inlined
def _match_context(market: PostMarket) -> MatchContext:
    pool, ledger = market.pool, market.ledger
    tax, auction = market.terms[0].step_tax, ledger.books[0].auctions
    return MatchContext(pool.rules, pool.uses, ledger.accounts, market.matcher, tax, auction)


@kernel
def _first_offer(context: MatchContext, offers: Array, board: Record) -> int:
    """The place of the first that matches, or else their number."""
    matcher, place = context.matcher[0], 0
    while place < len(offers):
        offer = offers[np.uint32(place)]
        if lacks_room(offer, matcher):
            place = offer.next_unlike
        elif offer.forbidden & matcher.lengths:
            place += 1
        else:
            before = matcher.steps
            result = follow_plan(context.rules[np.uint32(offer.rule)], board.cells, matcher)
            if _record_match(context, offer.slot, offer.rule, result, before):
                break
            place += 1
    return place


@kernel
def _ask_everyone(market: PostMarket, board: Record) -> tuple[int, int, float]:
    """The auction, agent by agent: for when the best bidder cannot pay, or lots are drawn."""
    ledger = market.ledger
    winner, rule, best_bid, total = NOBODY, NO_RULE, 0.0, 0.0
    for slot in ledger.bidders[: ledger.books[0].bidders]:
        bid = ledger.accounts[slot].bid
        if can_bid(ledger, slot):
            offer = _ask(market, slot, board)
            if offer != NO_RULE:
                if not market.terms[0].proportional:
                    return slot, offer, bid
                best_bid = max(best_bid, bid)
                total += bid
                if uniform(market.rng) * total <= bid:
                    winner, rule = slot, offer
    return winner, rule, best_bid


@inlined
def _ask(market: PostMarket, slot: int, board: Record) -> int:
    """The agent's first rule that matches. A rule is matched once an auction."""
    agent, context, matcher = (
        market.agents[np.uint32(slot)],
        _match_context(market),
        market.matcher[0],
    )
    for place in range(agent.size):
        rule = agent.rules[place]
        use, before = context.uses[np.uint32(rule)], matcher.steps
        if use.asked != context.auction:
            result = match(context.rules[np.uint32(rule)], board.cells, matcher)
            _record_match(context, slot, rule, result, before)
        if use.matched:
            return rule
    return NO_RULE


@inlined
def _record_match(
    context: MatchContext, slot: int, rule: int, result: int, steps_before: int
) -> bool:
    """Whether it was a match. The agent that asked first is taxed for the steps."""
    use, steps = context.uses[np.uint32(rule)], context.matcher[0].steps - steps_before
    charge(context.accounts[np.uint32(slot)], context.step_tax * steps)
    use.asked, use.matched = context.auction, result == MATCH
    if result == MATCH:
        use.last_match = context.auction
    return result == MATCH


@kernel
def _remove_idle_rules(market: PostMarket) -> None:
    """Remove the rules that were asked, and never matched, all through the time since last call."""
    terms = market.terms[0]
    for slot in range(len(market.agents)):
        agent = market.agents[slot]
        for place in range(agent.size - 1, -1, -1):
            use = market.pool.uses[agent.rules[place]]
            if use.last_match < terms.pruned_at < use.asked:
                take_rule(market.pool, agent, place)
                set_upkeep(market.ledger, slot, terms.rule_tax * agent.size)
    terms.pruned_at = market.ledger.books[0].auctions + 1
