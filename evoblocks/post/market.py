"""Found an economy of Post agents, and read its rules in bid order."""

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array
from evoblocks.economy.curriculum import new_curriculum
from evoblocks.economy.ledger import new_ledger
from evoblocks.post.auction import TERMS, Market
from evoblocks.post.matcher import new_matcher
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.pool import AGENT, MAX_AGENT_RULES, new_pool
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import StringWorld


def new_market(world: StringWorld, settings: PostSettings, seed: int) -> Market:
    terms = np.zeros(1, TERMS)
    for term in TERMS.names or ():
        terms[term] = getattr(settings, term, 0)
    terms["breeding"] = True
    return Market(
        new_ledger(settings, stream(seed, 0)),
        new_curriculum(settings, world.largest_size, stream(seed, 1)),
        new_pool(settings.max_agents + 2 * MAX_AGENT_RULES),
        np.zeros(settings.max_agents, AGENT),
        terms,
        new_alphabet(world, settings),
        new_matcher(settings.match_steps),
        np.zeros(settings.max_agents + 1, np.int32),
        stream(seed, 2),
    )


def living_rules(market: Market) -> tuple[Array, Array]:
    """The rules of all bidders, highest bid first, and those bids. A repeat could never fire."""
    slots = market.ledger.bidders[: market.ledger.books["bidders"][0]]
    agents = market.agents[slots]
    held = agents["rules"][np.arange(MAX_AGENT_RULES) < agents["size"][:, None]]
    bids = np.repeat(market.ledger.accounts["bid"][slots], agents["size"])
    first = np.sort(np.unique(held, return_index=True)[1])
    return market.pool.rules[held[first]], bids[first]
