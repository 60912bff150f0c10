"""Found an economy of Post agents, and read its rules in bid order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array, copy_terms
from evoblocks.economy.curriculum import new_curriculum
from evoblocks.economy.ledger import ROOT, new_ledger, open_account
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.auction import TERMS, Market, trade
from evoblocks.post.language import PostLanguage
from evoblocks.post.matcher import new_matcher
from evoblocks.post.pool import AGENT, MAX_AGENT_RULES, file_draft, give_rule, has_room, new_pool
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import StringWorld


def new_market(world: StringWorld, settings: PostSettings, seed: int) -> Market:
    terms = np.zeros(1, TERMS)
    copy_terms(terms, settings)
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


class PostExchange:
    """The compiled economy with its own creation switched off: its agents come as DEAP trees."""

    def __init__(self, world: StringWorld, **settings: Any) -> None:
        self.settings = PostSettings.make(**settings)
        self.language, self._physics = PostLanguage(world), world.physics()
        self.market = new_market(world, self.settings, self.settings.seed)
        self.market.terms["breeding"] = False
        self.ledger = self.market.ledger

    def admit(self, tree: Sequence[Any], parent: int = ROOT) -> int | None:
        """Open an account for `tree` and return its slot, or None if there is no room."""
        pool, rules = self.market.pool, self.language.rules(tree)[:MAX_AGENT_RULES]
        if not (has_room(pool) and self.ledger.books["vacant"][0]):
            return None
        slot = open_account(self.ledger, parent, self.settings.rule_tax * len(rules))
        for place, rule in enumerate(rules):
            pool.draft[0] = rule
            give_rule(pool, self.market.agents[slot], place, file_draft(pool))
        return slot

    def trade(self, instances: int) -> None:
        trade(self.market, self._physics, instances, 10**9)
