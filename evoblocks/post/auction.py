"""The compiled episode loop: Post agents bid for a string world, on the economy's ledger."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below, happens, uniform
from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.core.stored import stored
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
from evoblocks.post.creation import found_agent, inherit, modify_agent
from evoblocks.post.matcher import MATCH, look, match
from evoblocks.post.mutation import draw_rule, exchange, mutate_rule
from evoblocks.post.planner import plan
from evoblocks.post.play import perform
from evoblocks.post.pool import Pool, any_rule, file_draft, give_rule, has_room, release, take_rule
from evoblocks.post.rule import MAX_RIGHT, copy_tokens
from evoblocks.worlds.strings import GOING, SOLVED, Physics, copy_board, same_board, set_up

NO_RULE = -1
TERMS = record(
    rule_tax="f8",
    step_tax="f8",
    price="f8",  # of an action
    single_share="f8",
    fresh_share="f8",
    redraws="i8",
    mirror="?",
    rule_lifetime="i8",
    pruned_at="i8",  # the first auction since idle rules were last removed
    proportional="?",  # the control: draw the winner in proportion to its bid
    breeding="?",  # off when a DEAP loop makes the children
)


@stored
class Market(NamedTuple):
    """All the state of one economy of Post agents."""

    ledger: Ledger
    curriculum: Curriculum
    pool: Pool
    agents: Array  # the rules of each account
    terms: Array
    alphabet: Array
    matcher: Array
    creators: Array
    rng: Array  # for creation


@kernel
def trade(market: Market, physics: Physics, instances: int, auctions: int) -> None:
    """Play instances until either count has been reached."""
    ledger, curriculum = market.ledger, market.curriculum
    books, lifetime = ledger.books[0], market.terms[0].rule_lifetime
    auctions += books.auctions
    for _ in range(instances):
        size, seed = next_case(curriculum)
        set_up(physics, size, seed)
        solved = _play_instance(market, physics)
        note_outcome(curriculum, size, solved, books.disturbed)
        books.capital = capital(curriculum.course[0])
        bankrupt = settle(ledger)
        for slot in ledger.vacant[books.vacant - bankrupt : books.vacant]:
            release(market.pool, market.agents[slot])
        if lifetime and books.instances % lifetime == 0:
            _remove_idle_rules(market)
        if books.auctions >= auctions:
            return


@inlined
def _play_instance(market: Market, physics: Physics) -> bool:
    ledger, terms, board = market.ledger, market.terms[0], physics.boards[0]
    actions = 0
    while True:
        open_auction(ledger)
        look(market.matcher[0], board.length, board.fields)
        winner, rule, best_bid = _hold_auction(market, board)
        creators = list_creators(ledger, board.size, winner == NOBODY, market.creators)
        for parent in market.creators[: creators * terms.breeding]:
            if has_room(market.pool):
                _create(market, physics, parent, rule)
        for newborn in ledger.newborns[: ledger.books[0].newborns]:
            offer = _ask(market, newborn, board, ledger.books[0].auctions)
            if offer != NO_RULE:
                place_bid(ledger, newborn, best_bid + ledger.books[0].epsilon)
                winner, rule = newborn, offer
                break
        if winner == NOBODY:
            return False
        sell_world(ledger, winner)
        before, limit = actions, physics.limits[board.size]
        outcome, actions = perform(market.pool.rules[rule], physics, board, actions, limit)
        ledger.accounts[winner].owed += terms.price * (actions - before)
        if outcome == SOLVED:
            reward_owner(ledger, float(board.size))
        if outcome != GOING:
            return outcome == SOLVED


@inlined
def _hold_auction(market: Market, board: Record) -> tuple[int, int, float]:
    """The winner among agents that have a bid, its rule, and the highest bid."""
    ledger, books = market.ledger, market.ledger.books[0]
    auction = books.auctions
    winner, rule, best_bid, total = NOBODY, NO_RULE, 0.0, 0.0
    for slot in ledger.bidders[: books.bidders]:
        account = ledger.accounts[slot]
        if can_bid(ledger, slot):
            offer = _ask(market, slot, board, auction)
            if offer != NO_RULE:
                if not market.terms[0].proportional:
                    return slot, offer, account.bid
                best_bid = max(best_bid, account.bid)
                total += account.bid
                if uniform(market.rng) * total <= account.bid:
                    winner, rule = slot, offer
    return winner, rule, best_bid


@inlined
def _ask(market: Market, slot: int, board: Record, auction: int) -> int:
    """The agent's first rule that matches. The agent is taxed for the matcher's steps."""
    agent, matcher = market.agents[np.uint32(slot)], market.matcher[0]
    offer, steps = NO_RULE, 0
    for place in range(agent.size):
        rule = np.uint32(agent.rules[place])
        use = market.pool.uses[rule]
        if use.asked != auction:
            before = matcher.steps
            use.matched = match(market.pool.rules[rule], board.cells, matcher) == MATCH
            use.asked, use.steps = auction, matcher.steps - before
        steps += use.steps
        if use.matched:
            offer, use.last_match = agent.rules[place], auction
            break
    market.ledger.accounts[np.uint32(slot)].owed += market.terms[0].step_tax * steps
    return offer


@kernel
def _create(market: Market, physics: Physics, parent: int, standing_rule: int) -> None:
    terms, alphabet, pool, rng = market.terms[0], market.alphabet[0], market.pool, market.rng
    slot = open_account(market.ledger, parent, 0.0)
    child = market.agents[slot]
    if parent == ROOT or market.agents[parent].size == 0:
        found_agent(child, pool, alphabet, rng)
    elif happens(rng, terms.single_share):
        _draft_novel_rule(market, physics, market.agents[parent], standing_rule)
        give_rule(pool, child, 0, file_draft(pool))
        if terms.mirror and alphabet.mirror >= 0:
            exchange(pool.draft[0], alphabet.mirror, alphabet)
            image = file_draft(pool)
            if image != child.rules[0]:
                give_rule(pool, child, 1, image)
    else:
        inherit(child, market.agents[parent], pool)
        modify_agent(child, pool, alphabet, rng)
    market.ledger.accounts[slot].upkeep = terms.rule_tax * child.size
    for rule in child.rules[: child.size]:
        if pool.uses[rule].holders == 1:  # a new rule has its whole lifetime ahead
            pool.uses[rule].last_match = market.ledger.books[0].auctions


@inlined
def _draft_novel_rule(market: Market, physics: Physics, parent: Record, standing: int) -> None:
    """Draft rules until one would change this world, and not as the standing winner would."""
    terms, pool, rng, draft = market.terms[0], market.pool, market.rng, market.pool.draft[0]
    board, usual, changed = physics.boards[0], physics.boards[1], physics.boards[2]
    alphabet, usual_outcome = market.alphabet[0], GOING
    copy_board(usual, board)
    if standing != NO_RULE:
        usual_outcome, _ = perform(pool.rules[standing], physics, usual, 0, MAX_RIGHT)
    for _ in range(1 + terms.redraws):
        if happens(rng, terms.fresh_share):
            draw_rule(draft, alphabet, rng)
        else:
            own = happens(rng, 0.5)
            source = parent.rules[below(rng, parent.size)] if own else any_rule(pool, rng)
            copy_tokens(draft, pool.rules[source])
            mutate_rule(draft, alphabet, rng)
        plan(draft, pool.planner[0])
        if match(draft, board.cells, market.matcher[0]) == MATCH:
            copy_board(changed, board)
            outcome, _ = perform(draft, physics, changed, 0, MAX_RIGHT)
            idle = outcome == GOING and same_board(changed, board)
            if not idle and not (outcome == usual_outcome and same_board(changed, usual)):
                return


@kernel
def _remove_idle_rules(market: Market) -> None:
    """Remove the rules that were asked, and never matched, all through the time since last call."""
    terms = market.terms[0]
    for slot in range(len(market.agents)):
        agent = market.agents[slot]
        for place in range(agent.size - 1, -1, -1):
            use = market.pool.uses[agent.rules[place]]
            if use.last_match < terms.pruned_at < use.asked:
                take_rule(market.pool, agent, place)
                market.ledger.accounts[slot].upkeep = terms.rule_tax * agent.size
    terms.pruned_at = market.ledger.books[0].auctions + 1
