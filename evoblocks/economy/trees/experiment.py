"""An experiment in which economies of tree agents race. A subclass judges their programs."""

import abc
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import base

from evoblocks.core.chance import new_seed, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, one_thread_at_a_time
from evoblocks.core.stored import require, stored, upgrades
from evoblocks.economy.auction import AUCTION_WORK, Auction
from evoblocks.economy.audit import Audit
from evoblocks.economy.curriculum import Curriculum, remember_failures
from evoblocks.economy.ledger import Ledger, leaders
from evoblocks.economy.market import (
    Market,
    market_of_format_2,
    new_market,
    traded,
    validated_market,
)
from evoblocks.economy.settings import AuctionSettings
from evoblocks.economy.trees.agents import TreeAgents
from evoblocks.rules.grammar import Tree
from evoblocks.rules.program import Policy, Program
from evoblocks.rules.report import Evidence, Report
from evoblocks.rules.trees.program import RuleList
from evoblocks.rules.trees.storage import read_trees, write_trees
from evoblocks.search.experiment import Experiment, Row, Step
from evoblocks.search.portfolio import Contender, race
from evoblocks.search.standing import Standing
from evoblocks.search.world import World

PERIOD = 5000 * AUCTION_WORK
LEARNING_PERIOD = 4  # times as long, as agents with learned bids are many and slow to seat
ROOM = 8  # times `max_agents`, for agents with learned bids, who are narrower
NO_TREES = "[]"


@stored("Trading")
class TreeState(NamedTuple):
    markets: tuple[Market, ...]
    rng: Array
    audit_credit: Array  # the work that each market's audits may still spend
    turn_credit: Array = np.zeros(0)  # the portfolio's
    champion: str = NO_TREES
    bids: Array = np.zeros(0)
    score: float = -1.0
    found_by: int = 0  # the place of the champion's market
    standing: Standing = Standing()  # in a user's world
    effort: int = 0
    solved: bool = False
    files: int = 0  # a hash of those that the world is read from


@upgrades("Trading")
def _of_format_2(fields: dict[str, Any]) -> TreeState:
    markets = market_of_format_2(fields), *fields.get("rivals", ())
    kept = {
        k: fields[k]
        for k in fields.keys() & {"champion", "bids", "score", "effort", "solved", "files"}
    }
    found_by, standing = int(fields.get("by_rival", 0)), Standing(settled=fields["solved"])
    return TreeState(
        markets, fields["rng"], np.zeros(len(markets)), found_by=found_by, standing=standing, **kept
    )


class Audited(NamedTuple):
    """The program that an audit found in an economy."""

    trees: str
    bids: Array
    score: float


class TreePeriod(NamedTuple):
    """An economy after a period of trade, and what happened in it."""

    market: Market
    audit_credit: float
    audited: Audited | None
    work: float
    success: float  # the share of its instances that it solved
    mean_return: float


class TreeEconomy(Experiment[TreeState]):
    """A step is a period of trade in each economy that is due one, and an audit of its agents."""

    EFFORT = "training instances"
    settings: AuctionSettings
    world: World

    @abc.abstractmethod
    def policy(self, tree: Tree) -> Policy:
        """Return the function from an observation to the action that this agent offers."""

    @abc.abstractmethod
    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        """Return the audit of these agents, and cases that it leaves failing."""

    def passes(self, program: RuleList, score: float) -> bool:
        """Return whether a program that an audit found reaches the goal."""
        return False

    @abc.abstractmethod
    def learning(self, agents: TreeAgents, ledger: Ledger, curriculum: Curriculum) -> Auction[Tree]:
        """Return the auction in which these agents learn their bids."""

    @property
    def agents(self) -> TreeAgents:
        return TreeAgents(self.world, self.pset, self.toolbox, self.policy, self.learning)

    @property
    def bid_kinds(self) -> Sequence[str]:
        """Of each market."""
        return self.settings.bid_kinds

    def is_aimless(self, state: TreeState) -> bool:
        return False

    def start(self) -> TreeState:
        self.check()
        self.toolbox.slots.refuse_in_economy()
        markets = tuple(self.new_market(kind, number) for number, kind in enumerate(self.bid_kinds))
        return TreeState(markets, stream(self.settings.seed, 2), np.zeros(len(markets)))

    def new_market(self, kind: str, number: int = 0) -> Market:
        learners = ROOM * self.settings.max_agents if kind == "learned" else 0
        return new_market(self.agents, self.settings, learners, number)

    def advance(self, state: TreeState, map_: Map) -> Step[TreeState]:
        state, map_ = state._replace(rng=state.rng.copy()), self.toolbox.slots.map_or(map_)
        # Rivals do equal work. The first periods are short, as a small problem may need no more.
        racing = len(state.markets) > 1
        young = state.markets[0].ledger.books["auctions"][0] < 2 * PERIOD / AUCTION_WORK
        long = not young if racing else state.markets[0].learns
        work, aimless = PERIOD * (LEARNING_PERIOD if long else 1), self.is_aimless(state)
        contenders = [
            Contender(
                functools.partial(self._period, market, credit, work, new_seed(state.rng), aimless),
                cost=lambda period: period.work / work - 0.1,  # one that overran a little goes on
            )
            for market, credit in zip(state.markets, state.audit_credit.tolist(), strict=True)
        ]
        periods, turn_credit = race(contenders, map_, state.turn_credit)
        markets, audit_credit = list(state.markets), state.audit_credit.copy()
        for number, period in periods.items():
            markets[number], audit_credit[number] = period.market, period.audit_credit
        books = np.hstack([market.ledger.books for market in markets])
        state = state._replace(
            markets=tuple(markets),
            audit_credit=audit_credit,
            turn_credit=turn_credit,
            effort=int(books["instances"].sum()),
        )
        found = {number: period.audited for number, period in periods.items() if period.audited}
        state = self.judged(state, found, map_)
        row = {
            "instances": state.effort,
            "effort": state.effort,
            "auctions": int(books["auctions"].sum()),
            "centre": max(int(market.curriculum.course["centre"][0]) for market in markets),
            "agents": int((books["bidders"] + books["newborns"]).sum()),
        }
        agents = tuple(
            {"instances": state.effort, "economy": number} | agent
            for number in periods
            for agent in leaders(markets[number].ledger)
        )
        return Step(state, row | self.results(state, list(periods.values())), agents)

    def _period(
        self, market: Market, credit: float, work: float, seed: int, aimless: bool
    ) -> TreePeriod:
        market, auction = traded(market, self.agents, work, seed, aimless)
        share, audited = self.settings.audit_share, None
        credit += auction.work * share / (1 - share)
        if credit > 0 and (slots := auction.bidders()):
            bids = market.ledger.accounts["bid"][slots].tolist()
            living = self.rule_list([auction.living[slot] for slot in slots], bids)
            with one_thread_at_a_time():
                found, failures = self.audit(living, np.random.default_rng(seed))
            remember_failures(market.curriculum, failures)
            program, credit = living.only(found.kept), min(credit - found.work, 0.0)
            audited = Audited(write_trees(program.trees), np.array(program.bids), found.score)
        success = float(np.mean([episode.solved for episode in auction.episodes]))
        return TreePeriod(market, credit, audited, auction.work, success, auction.mean_return)

    def judged(self, state: TreeState, found: dict[int, Audited], map_: Map) -> TreeState:
        """Return the state with the best program so far. `found` is by the place of each market."""
        for number, (trees, bids, score) in found.items():
            rival = state._replace(champion=trees, bids=bids, score=score, found_by=number)
            if self.passes(self.champion_of(rival), score):
                return rival._replace(solved=True)
            if score > state.score or state.champion == NO_TREES:
                state = rival
        return state

    def results(self, state: TreeState, periods: Sequence[TreePeriod]) -> Row:
        """The log's `best` and `success`, and any columns of its own."""
        return {"best": 1 - max(state.score, 0), "success": max(each.success for each in periods)}

    def credited(self, state: TreeState, report: Report) -> Report:
        kind = self.bid_kinds[state.found_by]
        text = f"Found by the economy with {kind} bids."
        report.add("search", Evidence.SAMPLED, True, text, found_by=f"{kind} bids")
        return report

    def validated(self, state: TreeState, fresh: TreeState) -> TreeState:
        require(state.found_by < len(state.markets) == len(fresh.markets), "number of economies")
        pairs = zip(state.markets, fresh.markets, strict=True)
        markets = tuple(validated_market(market, model, self.agents) for market, model in pairs)
        require(len(read_trees(state.champion, self.pset)) == len(state.bids), "champion")
        require(math.isfinite(state.audit_credit.sum() + state.turn_credit.sum()), "credit")
        return state._replace(markets=markets)

    def spent(self, state: TreeState) -> dict[str, int]:
        return {"max_instances": state.effort}

    def rule_list(self, trees: Sequence[Tree], bids: Sequence[float]) -> RuleList:
        toolbox = base.Toolbox()
        toolbox.compile = self.policy
        return RuleList(trees, bids, toolbox)

    def champion_of(self, state: TreeState) -> RuleList:
        return self.rule_list(read_trees(state.champion, self.pset), state.bids.tolist())

    def program(self, state: TreeState) -> Program:
        return self.champion_of(state)
