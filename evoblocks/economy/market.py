"""An economy between two periods of trade, and how it is traded for one more."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.chance import seeding_global_random, stream
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.core.stored import require, stored, upgrades
from evoblocks.economy.auction import Agent, Agents, Auction
from evoblocks.economy.curriculum import Curriculum, new_curriculum, validate_curriculum
from evoblocks.economy.fixed_bids import FixedBidAuction
from evoblocks.economy.learned_bids import new_learners
from evoblocks.economy.ledger import Ledger, new_ledger, validate_ledger
from evoblocks.economy.settings import MarketSettings


@stored("Market of any agents", growing="agents")
class Market(NamedTuple):
    """All the state of one economy."""

    ledger: Ledger
    curriculum: Curriculum
    agents: Any  # the living, in the order of their slots, as `Agents.write` gives them
    learns: bool  # its agents learn their bids
    top_reward: float = 0.0
    bankruptcies: int = 0
    evictions: int = 0


@upgrades("TreeMarket")
def market_of_format_2(fields: dict[str, Any]) -> Market:
    agents, top_reward = fields.get("trees", "[]"), fields.get("top_reward", 0.0)
    return Market(fields["ledger"], fields["curriculum"], agents, False, top_reward)


def new_market(
    agents: Agents[Any], settings: MarketSettings, learners: int, number: int = 0
) -> Market:
    """With room for so many `learners`; or, for 0, with fixed bids. Rivals differ in `number`."""
    money, cases = (stream(settings.seed, 5 * number + purpose) for purpose in (0, 1))
    ledger = new_learners(learners, money) if learners else new_ledger(settings, money)
    curriculum = new_curriculum(settings, agents.world.largest_size, cases)
    return Market(ledger, curriculum, agents.write([]), learners > 0)


def validated_market(market: Market, fresh: Market, agents: Agents[Any]) -> Market:
    validate_ledger(market.ledger, fresh.ledger)
    validate_curriculum(market.curriculum, fresh.curriculum)
    require(len(agents.read(market.agents)) == market.ledger.accounts["alive"].sum(), "agents")
    require(math.isfinite(market.top_reward), "reward")
    return market._replace(learns=fresh.learns)


def traded(
    market: Market, agents: Agents[Agent], work: float, seed: int, aimless: bool = False
) -> tuple[Market, Auction[Agent]]:
    """A copy of the market after so much `work`, and the auction that it was traded in."""
    ledger, curriculum = copy.deepcopy((market.ledger, market.curriculum))
    curriculum.tried[:] = curriculum.solved[:] = ledger.accounts["wins"] = 0
    with one_thread_at_a_time(), seeding_global_random(stream(seed)):
        if market.learns:
            auction = agents.learned_auction(ledger, curriculum)
        else:
            auction = FixedBidAuction(agents, ledger, curriculum)
        auction.top_reward, auction.aimless = market.top_reward, aimless
        slots = np.flatnonzero(ledger.accounts["alive"]).tolist()
        for slot, agent in zip(slots, agents.read(market.agents), strict=True):
            auction.seat(slot, agent)
        auction.trade_for(work)
    return Market(
        ledger,
        curriculum,
        agents.write([auction.living[slot] for slot in sorted(auction.living)]),
        market.learns,
        auction.top_reward,
        market.bankruptcies + auction.bankruptcies,
        market.evictions + auction.evictions,
    ), auction
