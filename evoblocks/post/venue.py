"""The compiled economy with its own creation switched off: its agents come as DEAP trees."""

from collections.abc import Sequence
from typing import Any

from evoblocks.economy.ledger import ROOT, open_account
from evoblocks.post.auction import trade
from evoblocks.post.language import PostLanguage
from evoblocks.post.market import new_market
from evoblocks.post.pool import MAX_AGENT_RULES, file_draft, give_rule, has_room
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import StringWorld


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
        trade(self.market, self._physics, instances)
