"""One reporting period of one economy of Post agents: trade, audit, and measure."""

import copy
import math
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.core.stored import stored
from evoblocks.economy import curriculum
from evoblocks.economy.audit import Audit
from evoblocks.economy.ledger import leaders
from evoblocks.post.economy.auction import sample, trade, work_done
from evoblocks.post.economy.champion import AUDIT_STEPS, PostChampion, audit_rules
from evoblocks.post.economy.learners import PostLearning
from evoblocks.post.economy.market import PostMarket, living_rules, new_market
from evoblocks.post.economy.users_births import trade_with_users_births
from evoblocks.post.play import Player
from evoblocks.post.preset import LARGEST_SCORED, TAKE_OFF
from evoblocks.post.settings import PostSettings
from evoblocks.post.strings import Physics, StringWorld
from evoblocks.search.breeder import TreeOperators
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Row

PERIOD_WORK = 8_000_000  # about a seventh of a second
WORK_BETWEEN_AUDITS = 1_000_000
SAMPLED_INSTANCES = 150  # at least, and as many of each size
CONFIRMED, MARGIN = 8, 2.0  # samples, and score to spare, so that luck earns nothing
LARGEST_AUDITED = 16
SMALL_SIZES = np.arange(4000) % 8 + 1  # where the rules for rare cases win


@stored("Contender")
class PostContender(NamedTuple):
    market: PostMarket
    rng: Array  # for audits and samples; the market has its own
    audit_work: int = 0
    number: int = 0  # in the order of founding
    highest_centre: int = 0
    risen_at: int = 0  # the market's work when it reached that centre
    learns: bool = False  # its agents learn their bids


class PeriodPlan(NamedTuple):
    """What a period is asked to do."""

    world: StringWorld
    settings: PostSettings
    scored: Array  # the sizes of the sampled score
    to_beat: float  # the reigning champion's score
    audit_share: float
    limit_factor: int  # times the action limit, in audits
    take_off: float  # the sampled score at which the winning rules are read off
    operators: TreeOperators | None = None  # the user's, if they have registered any

    def audit(
        self, living: tuple[Array, Array], to_beat: float, generator: np.random.Generator
    ) -> tuple[PostChampion, Audit]:
        """The best program that deletions leave of these rules, which come with their bids."""
        player = Player(self.world, AUDIT_STEPS * self.settings.match_steps)
        sizes = self.scored[:LARGEST_AUDITED]
        return audit_rules(player, *living, sizes, self.limit_factor, to_beat, generator)


def new_plan(
    world: StringWorld, settings: PostSettings, limit_factor: int, to_beat: float
) -> PeriodPlan:
    """A world with fewer sizes than the paper scores needs the same share of the highest score."""
    largest = min(world.largest_size, LARGEST_SCORED)
    share = math.sqrt(largest * (largest + 1) / (LARGEST_SCORED * (LARGEST_SCORED + 1)))
    scored, audit_share = np.arange(1, largest + 1), settings.audit_share
    return PeriodPlan(world, settings, scored, to_beat, audit_share, limit_factor, TAKE_OFF * share)


class PeriodResult(NamedTuple):
    economy: PostContender
    champion: PostChampion  # the best that this period's audits found
    candidates: list[PostChampion]  # those that failed no case
    took_off: bool  # then the champion is of its winning rules, whatever it failed
    instances: int
    auctions: int
    audited: int  # instances
    row: Row
    leaders: list[Row]


def new_contender(
    world: StringWorld, settings: PostSettings, rng: Array, number: int, learns: bool = False
) -> PostContender:
    market = new_market(world, settings, new_seed(rng), learns)
    return PostContender(market, rng, number=number, learns=learns)


def run_period(economy: PostContender, plan: PeriodPlan) -> PeriodResult:
    economy = copy.deepcopy(economy)
    market, books = economy.market, economy.market.ledger.books[0]
    for_audits, for_samples = numpy_generator(economy.rng), numpy_generator(economy.rng)
    market.terms["max_symbols"] = plan.settings.symbols_allowed(plan.world.fields, economy.number)
    market.curriculum.tried[:] = market.curriculum.solved[:] = market.ledger.accounts["wins"] = 0
    physics, before = plan.world.physics(), books.copy()
    last = before["instances"] + _period_length(before["instances"])
    end, champions, audited = work_done(market) + PERIOD_WORK, [PostChampion()], 0
    while books["instances"] < last and (left := end - work_done(market)) > 0:
        _trade(economy, plan, physics, last - books["instances"], min(left, WORK_BETWEEN_AUDITS))
        allowed = work_done(market) * plan.audit_share / (1 - plan.audit_share)
        if economy.audit_work < allowed and books["bidders"]:
            to_beat = max(plan.to_beat, *(each.score for each in champions))
            champion, audit = plan.audit(living_rules(market), to_beat, for_audits)
            economy = economy._replace(audit_work=economy.audit_work + audit.work)
            champions, audited = [*champions, champion], audited + audit.played
    centre = int(market.curriculum.course["centre"][0])
    if centre > economy.highest_centre:
        economy = economy._replace(highest_centre=centre, risen_at=work_done(market))
    sizes = np.tile(plan.scored, math.ceil(SAMPLED_INSTANCES / len(plan.scored)))
    score, wins = sampled_score(market, physics, sizes, for_samples)
    if score >= plan.take_off:
        score, wins = sampled_score(market, physics, np.tile(sizes, CONFIRMED), for_samples)
    champion = max(champions, key=lambda each: each.score)
    if took_off := score >= plan.take_off + MARGIN * (plan.take_off / TAKE_OFF):
        small = (SMALL_SIZES - 1) % plan.world.largest_size + 1
        wins += sampled_score(market, physics, small, for_samples)[1]
        champion, audit = plan.audit(living_rules(market, wins > 0), 0.0, for_audits)
        audited += audit.played
    row: Row = {
        "centre": centre,
        "agents": int(books["bidders"] + books["newborns"]),
        "rules": int(market.pool.used[0]),
        "solved_score": curriculum.score(market.curriculum.tried, market.curriculum.solved),
        "sampled_score": score,
    }
    return PeriodResult(
        economy,
        champion,
        [each for each in champions if each.flawless],
        took_off,
        int(books["instances"] - before["instances"]),
        int(books["auctions"] - before["auctions"]),
        audited,
        row,
        leaders(market.ledger),
    )


def _trade(
    economy: PostContender, plan: PeriodPlan, physics: Physics, instances: int, work: int
) -> None:
    market = economy.market
    if economy.learns:
        with one_thread_at_a_time(), seeding_global_random(market.rng):
            PostLearning(market, plan.world, plan.operators).trade(instances, work)
    elif plan.operators is not None:
        trade_with_users_births(market, plan.world, plan.operators, instances, work)
    else:
        trade(market, physics, instances, work)


def _period_length(done: int) -> int:
    """It does not depend on the budget, which would steer the run."""
    return 500 if done < 5000 else 5000 if done < 30_000 else 10_000


def sampled_score(
    market: PostMarket, physics: Physics, sizes: Array, generator: np.random.Generator
) -> tuple[float, Array]:
    """The paper's score with creation switched off, and how often each rule of the pool won."""
    played = sample(market, physics, make_cases(sizes, generator))
    return curriculum.score(np.bincount(sizes), np.bincount(sizes, played.solved)), played.wins
