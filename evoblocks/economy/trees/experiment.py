"""An economy of tree agents on the Python episode loop. A subclass says how programs are judged."""

import abc
import copy
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from deap import base, gp

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import require, stored
from evoblocks.economy import curriculum
from evoblocks.economy.audit import Audit
from evoblocks.economy.learning import new_learners
from evoblocks.economy.ledger import Ledger, leaders, new_ledger, validate_ledger
from evoblocks.economy.settings import ExchangeSettings
from evoblocks.economy.trees.exchange import AUCTION_WORK, TreeExchange
from evoblocks.economy.trees.learners import Narrowing, TreeFloor
from evoblocks.rules.program import Program
from evoblocks.rules.report import Evidence, Report
from evoblocks.rules.trees.program import RuleList
from evoblocks.rules.trees.storage import read_trees, write_trees
from evoblocks.search.experiment import Experiment, Row, Step
from evoblocks.search.probe import Walk, walked
from evoblocks.search.world import World

PERIOD = 5000 * AUCTION_WORK
ROOM = 8  # times `max_agents`, for agents with learned bids, who are narrower
NO_TREES = "[]"
Exchange = TreeExchange | TreeFloor


@stored("TreeMarket")
class TreeMarket(NamedTuple):
    ledger: Ledger
    curriculum: curriculum.Curriculum
    trees: str = NO_TREES  # of the living accounts, in slot order


@stored("Trading")
class TreeState(NamedTuple):
    """Its first market is in its own fields, where format 1 has it."""

    ledger: Ledger
    curriculum: curriculum.Curriculum
    rng: Array
    trees: str = NO_TREES
    top_reward: float = 0.0
    audit_credit: float = 0.0  # work that audits may still spend
    champion: str = NO_TREES
    bids: Array = np.zeros(0)
    score: float = -1.0
    effort: int = 0
    solved: bool = False
    doubts: int = 0  # programs that passed an examination, and then failed a harder one
    rivals: tuple[TreeMarket, ...] = ()  # one with learned bids, if the first has fixed ones
    rival_credit: float = 0.0  # as `audit_credit`
    lead: float = 0.0  # of the first market over the rival, in work
    by_rival: bool = False  # the champion is the rival's
    improved_at: int = 0  # the effort when the champion last changed
    files: int = 0  # a hash of those that the world is read from

    @property
    def markets(self) -> list[TreeMarket]:
        return [TreeMarket(self.ledger, self.curriculum, self.trees), *self.rivals]


class TreeEconomy(Experiment[TreeState]):
    EFFORT = "training instances"
    settings: ExchangeSettings
    world: World
    pset: gp.PrimitiveSetTyped
    toolbox: base.Toolbox
    on_return = False  # else a success is what counts

    @abc.abstractmethod
    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        """The audit of these agents, and cases that it leaves failing."""

    @abc.abstractmethod
    def passes(self, program: RuleList, score: float, seed: int) -> bool: ...

    def confirm(self, state: TreeState) -> TreeState:
        """The state in which a champion has just passed, after any further examination."""
        return state

    def results(self, state: TreeState, exchange: Exchange) -> Row:
        """The log's `best` and `success`, and any columns of its own."""
        course = exchange.curriculum
        success = float(course.solved.sum() / course.tried.sum())
        return {"best": 1 - max(state.score, 0), "success": success}

    @property
    def bid_kinds(self) -> tuple[str, ...]:
        """Of each market."""
        return ("fixed", "learned") if self.settings.bids == "both" else (self.settings.bids,)

    @property
    def narrowing(self) -> Narrowing | None:
        """An edit that may make an agent act in fewer states."""
        return None

    @functools.cached_property
    def _walk(self) -> Walk:
        with seeding_global_random(stream(self.settings.seed, 7)):
            return walked(self.world, self._any_action)

    def _any_action(self, observation: Any) -> Any:
        return self.toolbox.compile(self.toolbox.create(None, observation, None))(observation)

    def start(self) -> TreeState:
        self.check()
        first, *rivals = (self._market(*each) for each in enumerate(self.bid_kinds))
        return TreeState(*first[:2], stream(self.settings.seed, 2), rivals=tuple(rivals))

    def _market(self, number: int, kind: str) -> TreeMarket:
        settings = self.settings
        money, cases = (stream(settings.seed, 5 * number + purpose) for purpose in (0, 1))
        course = curriculum.new_curriculum(settings, self.world.largest_size, cases)
        if kind == "fixed":
            return TreeMarket(new_ledger(settings, money), course)
        return TreeMarket(new_learners(ROOM * settings.max_agents, money), course)

    def _traded(self, state: TreeState, market: TreeMarket, kind: str) -> Exchange:
        """A copy of the market, a period later."""
        ledger, course = copy.deepcopy((market.ledger, market.curriculum))
        terms = self.world, self.toolbox, ledger, course
        exchange: Exchange = (
            TreeExchange(*terms)
            if kind == "fixed"
            else TreeFloor(*terms, self.on_return, self.narrowing, self._walk)
        )
        exchange.top_reward = state.top_reward
        living = np.flatnonzero(ledger.accounts["alive"]).tolist()
        for slot, tree in zip(living, read_trees(market.trees, self.pset), strict=True):
            exchange.seat(slot, tree)
        course.tried[:] = course.solved[:] = ledger.accounts["wins"] = 0
        with seeding_global_random(state.rng):
            exchange.trade_for(PERIOD)
        return exchange

    def advance(self, state: TreeState, map_: Map) -> Step[TreeState]:
        """A period of the market that has done less work."""
        markets, number = state.markets, int(bool(state.rivals) and state.lead > 0)
        state = state._replace(rng=state.rng.copy())
        exchange = self._traded(state, markets[number], self.bid_kinds[number])
        trees = write_trees([exchange.trees[slot] for slot in sorted(exchange.trees)])
        markets[number] = TreeMarket(exchange.ledger, exchange.curriculum, trees)
        books = np.hstack([market.ledger.books for market in markets])
        state = state._replace(
            **markets[0]._asdict(),
            rivals=tuple(markets[1:]),
            top_reward=exchange.top_reward,
            effort=int(books["instances"].sum()),
            lead=state.lead + (-exchange.work if number else exchange.work),
        )
        name, share = ("audit_credit", "rival_credit")[number], self.settings.audit_share
        credit = getattr(state, name) + exchange.work * share / (1 - share)
        if credit > 0 and exchange.bidders():
            state, work = self._crown(state, exchange, by_rival=bool(number))
            credit = min(credit - work, 0.0)
        state = state._replace(**{name: credit})
        results = self.results(state, exchange)
        row = {
            "instances": state.effort,
            "effort": state.effort,
            "auctions": int(books["auctions"].sum()),
            "best": results["best"],
            "centre": max(int(market.curriculum.course["centre"][0]) for market in markets),
            "agents": int((books["bidders"] + books["newborns"]).sum()),
        }
        marks = {"instances": state.effort, "economy": number}
        agents = tuple(marks | each for each in leaders(exchange.ledger))
        return Step(state, row | results | marks, agents)

    def _crown(self, state: TreeState, exchange: Exchange, by_rival: bool) -> tuple[TreeState, int]:
        """After an audit of its agents; and the work of that audit."""
        slots = exchange.bidders()
        bids = exchange.ledger.accounts["bid"][slots].tolist()
        living = RuleList([exchange.trees[slot] for slot in slots], bids, self.toolbox)
        found, failures = self.audit(living, numpy_generator(state.rng))
        program, score = living.only(found.kept), found.score
        curriculum.remember_failures(exchange.curriculum, failures)
        solved = self.passes(program, score, new_seed(state.rng))
        if not solved and score <= state.score and state.champion != NO_TREES:
            return state, found.work
        state = state._replace(champion=write_trees(program.trees), bids=np.array(program.bids))
        state = state._replace(
            score=score, solved=solved, by_rival=by_rival, improved_at=state.effort
        )
        return self.confirm(state) if solved else state, found.work

    def credited(self, state: TreeState, report: Report) -> Report:
        kind = self.bid_kinds[state.by_rival]
        text = f"Found by the economy with {kind} bids."
        report.add("search", Evidence.SAMPLED, True, text, found_by=f"{kind} bids")
        return report

    def validated(self, state: TreeState, fresh: TreeState) -> TreeState:
        require(state.by_rival <= len(state.rivals) == len(fresh.rivals), "number of economies")
        for market, model in zip(state.markets, fresh.markets, strict=True):
            validate_ledger(market.ledger, model.ledger)
            curriculum.validate_curriculum(market.curriculum, model.curriculum)
            living = int(market.ledger.accounts["alive"].sum())
            require(len(read_trees(market.trees, self.pset)) == living, "agents")
        require(len(read_trees(state.champion, self.pset)) == len(state.bids), "champion")
        require(
            math.isfinite(state.top_reward + state.audit_credit + state.rival_credit + state.lead),
            "reward",
        )
        return state

    def spent(self, state: TreeState) -> dict[str, int]:
        return {"max_instances": state.effort}

    def agents(self, state: TreeState) -> RuleList:
        """The champion's."""
        return RuleList(read_trees(state.champion, self.pset), state.bids.tolist(), self.toolbox)

    def program(self, state: TreeState) -> Program:
        return self.agents(state)
