"""One reporting period of one economy of Post agents: trade, audit, and measure."""

import copy
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed, numpy_generator
from evoblocks.core.kernel import Array
from evoblocks.core.stored import stored
from evoblocks.economy import curriculum
from evoblocks.economy.ledger import leaders
from evoblocks.experiments.experiment import Row
from evoblocks.post.auction import Market, trade
from evoblocks.post.champion import Auditor, Champion
from evoblocks.post.market import living_rules, new_market
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import StringWorld

AUCTIONS_BETWEEN_AUDITS = 20_000
SAMPLED_INSTANCES = 200
PRICED_FROM = 6  # the centre; below it, a price on actions keeps an economy from ever learning


@stored
class Contender(NamedTuple):
    market: Market
    rng: Array
    audit_work: int = 0


class Brief(NamedTuple):
    """What a period is asked to do."""

    world: StringWorld
    settings: PostSettings
    instances: int
    sizes: Array  # that audits draw from
    to_beat: float  # the reigning champion's score
    proportional: bool = False
    price: float = 0.0  # of an action


class Report(NamedTuple):
    economy: Contender
    champion: Champion  # the best that this period's audits found
    candidates: list[Champion]  # those that failed no case
    auctions: int
    audited: int  # instances
    row: Row
    leaders: list[Row]


def found(world: StringWorld, settings: PostSettings, rng: Array) -> Contender:
    return Contender(new_market(world, settings, new_seed(rng)), rng)


def run_period(task: tuple[Contender, Brief]) -> Report:
    economy, brief = copy.deepcopy(task[0]), task[1]
    settings = brief.settings
    market, generator = economy.market, numpy_generator(economy.rng)
    books = market.ledger.books[0]
    market.terms["proportional"] = brief.proportional
    market.curriculum.tried[:] = market.curriculum.solved[:] = market.ledger.accounts["wins"] = 0
    auditor = Auditor(brief.world, brief.sizes, settings.match_steps)
    best, candidates = Champion(), []
    first_auction, end = int(books["auctions"]), books["instances"] + brief.instances
    while books["instances"] < end:
        market.terms["price"] = brief.price * (market.curriculum.course["centre"][0] >= PRICED_FROM)
        trade(market, auditor.player.physics, end - books["instances"], AUCTIONS_BETWEEN_AUDITS)
        allowed = market.matcher["steps"][0] * settings.audit_share / (1 - settings.audit_share)
        if economy.audit_work + auditor.work <= allowed and books["bidders"]:
            champion = auditor.audit(
                *living_rules(market), max(brief.to_beat, best.score), generator
            )
            best = max(best, champion, key=lambda each: each.score)
            candidates += [champion] * champion.flawless
    return Report(
        economy._replace(audit_work=economy.audit_work + auditor.work),
        best,
        candidates,
        int(books["auctions"]) - first_auction,
        auditor.instances,
        _measure(market, auditor, economy.rng),
        leaders(market.ledger),
    )


def _measure(market: Market, auditor: Auditor, rng: Array) -> Row:
    """Figure 2's numbers. The sampled score is the economy's with creation switched off."""
    course, books = market.curriculum.course[0], market.ledger.books[0]
    sizes = np.array([curriculum.draw_size(course, rng) for _ in range(SAMPLED_INSTANCES)])
    cases = curriculum.make_cases(sizes, numpy_generator(rng))
    solved = auditor.player.play(living_rules(market)[0], cases).solved
    return {
        "centre": int(course["centre"]),
        "agents": int(books["bidders"] + books["newborns"]),
        "rules": int(market.pool.used[0]),
        "solved_score": curriculum.score(market.curriculum.tried, market.curriculum.solved),
        "sampled_score": curriculum.score(np.bincount(sizes), np.bincount(sizes, solved)),
    }
