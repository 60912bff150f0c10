"""Found an economy of Post agents, and read its rules in bid order."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array, copy_terms, record
from evoblocks.core.stored import stored
from evoblocks.economy.curriculum import Curriculum, new_curriculum
from evoblocks.economy.learned_bids import new_learners
from evoblocks.economy.ledger import Ledger, living_bidders, new_ledger
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.economy.pool import AGENT, MAX_AGENT_RULES, RulePool, held_rules, new_pool
from evoblocks.post.matcher import new_matcher
from evoblocks.post.settings import PostSettings
from evoblocks.post.strings import StringWorld

TERMS = record(
    rule_tax="f8",
    step_tax="f8",
    clone_share="f8",
    single_share="f8",
    fresh_share="f8",
    cover_share="f8",
    redraws="i8",
    max_symbols="i8",
    mirror="?",
    rule_lifetime="i8",
    end_repeats="?",
    pruned_at="i8",  # the first auction since idle rules were last removed
    proportional="?",  # the control: draw the winner in proportion to its bid
    partial_reward="?",
    breeding="?",  # off when a DEAP loop makes the children
)


@stored("Market")
class PostMarket(NamedTuple):
    """All the state of one economy of Post agents."""

    ledger: Ledger
    curriculum: Curriculum
    pool: RulePool
    agents: Array  # the rules of each account
    terms: Array
    alphabet: Array
    matcher: Array
    creators: Array
    rng: Array  # for creation


def new_market(
    world: StringWorld, settings: PostSettings, seed: int, learns: bool = False
) -> PostMarket:
    money = stream(seed, 0)
    terms = np.zeros(1, TERMS)
    copy_terms(terms, settings)
    terms["breeding"], terms["max_symbols"] = True, settings.symbols_allowed(world.fields, 0)
    return PostMarket(
        new_learners(settings.max_agents, money) if learns else new_ledger(settings, money),
        new_curriculum(settings, world.largest_size, stream(seed, 1)),
        new_pool(settings.max_agents + 2 * MAX_AGENT_RULES),
        np.zeros(settings.max_agents, AGENT),
        terms,
        new_alphabet(world, settings),
        new_matcher(settings.match_steps),
        np.zeros(settings.max_agents + 1, np.int32),
        stream(seed, 2),
    )


def living_rules(market: PostMarket, among: Array | None = None) -> tuple[Array, Array]:
    """The rules of all bidders, highest bid first, and those bids. A repeat could never fire.

    `among` is a flag for each rule of the pool.
    """
    slots = living_bidders(market.ledger)
    agents = market.agents[slots]
    held = held_rules(agents)
    bids = np.repeat(market.ledger.accounts["bid"][slots], agents["size"])
    first = np.sort(np.unique(held, return_index=True)[1])
    if among is not None:
        first = first[among[held[first]]]
    return market.pool.rules[held[first]], bids[first]
