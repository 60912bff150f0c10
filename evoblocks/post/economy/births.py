"""How a Post agent of the compiled economy gets its rules."""

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Record, inlined, kernel
from evoblocks.economy.ledger import ROOT, open_account, set_upkeep
from evoblocks.post.covering import draw_covering_rule
from evoblocks.post.economy.creation import found_agent, inherit, modify_agent
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.pool import any_rule, give_rule, store_draft
from evoblocks.post.matcher import MATCH, match
from evoblocks.post.mutation import draw_rule, mutate_rule, swap_fields
from evoblocks.post.planner import plan
from evoblocks.post.play import perform
from evoblocks.post.rule import MAX_RIGHT, copy_tokens
from evoblocks.post.strings import GOING, Physics, copy_board, same_board

NO_RULE = -1


@kernel
def create(market: PostMarket, physics: Physics, parent: int, standing_rule: int) -> None:
    terms, alphabet, pool, rng = market.terms[0], market.alphabet[0], market.pool, market.rng
    slot = open_account(market.ledger, parent, 0.0)
    child = market.agents[slot]
    if parent == ROOT and terms.cover_share:
        draw_covering_rule(pool.draft[0], physics.boards[0], alphabet, rng)
        give_rule(pool, child, 0, store_draft(pool))
    elif parent == ROOT or market.agents[parent].size == 0:
        found_agent(child, pool, alphabet, rng)
    elif happens(rng, terms.clone_share):  # the only way for a good rule to raise its bid
        inherit(child, market.agents[parent], pool)
    elif happens(rng, terms.single_share):
        _draft_novel_rule(market, physics, market.agents[parent], standing_rule)
        give_rule(pool, child, 0, store_draft(pool))
        if terms.mirror and alphabet.mirror >= 0:
            swap_fields(pool.draft[0], alphabet.mirror, alphabet)
            image = store_draft(pool)
            if image != child.rules[0]:
                give_rule(pool, child, 1, image)
    else:
        inherit(child, market.agents[parent], pool)
        modify_agent(child, pool, alphabet, rng)
    set_upkeep(market.ledger, slot, terms.rule_tax * child.size)
    for rule in child.rules[: child.size]:
        if pool.uses[rule].holders == 1:  # a new rule has its whole lifetime ahead
            pool.uses[rule].last_match = market.ledger.books[0].auctions


@inlined
def _draft_novel_rule(market: PostMarket, physics: Physics, parent: Record, standing: int) -> None:
    """Draft rules until one would change this world, and not as the standing winner would."""
    terms, pool, rng, draft = market.terms[0], market.pool, market.rng, market.pool.draft[0]
    board, usual, changed = physics.boards[0], physics.boards[1], physics.boards[2]
    alphabet, usual_outcome = market.alphabet[0], GOING
    if terms.redraws:
        copy_board(usual, board)
        if standing != NO_RULE:
            usual_outcome, _ = perform(pool.rules[standing], physics, usual, 0, MAX_RIGHT)
    for redraws in range(terms.redraws, -1, -1):
        if terms.cover_share and happens(rng, terms.cover_share):
            draw_covering_rule(draft, board, alphabet, rng)
        elif happens(rng, terms.fresh_share):
            draw_rule(draft, alphabet, rng)
        else:
            own = happens(rng, 0.5)
            source = parent.rules[below(rng, parent.size)] if own else any_rule(pool, rng)
            copy_tokens(draft, pool.rules[source])
            mutate_rule(draft, alphabet, rng)
            if draft.left_size > terms.max_symbols + alphabet.fields:
                copy_tokens(draft, pool.rules[source])
        if not redraws:
            return
        copy_board(changed, board)
        outcome, _ = perform(draft, physics, changed, 0, MAX_RIGHT)
        idle = outcome == GOING and same_board(changed, board)
        if not idle and not (outcome == usual_outcome and same_board(changed, usual)):
            plan(draft, pool.planner[0])
            if match(draft, board.cells, market.matcher[0]) == MATCH:
                return
