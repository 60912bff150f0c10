"""An economy of tree agents on the Python episode loop. A subclass says how programs are judged."""

import abc
import copy
import math
from typing import NamedTuple

import numpy as np
from deap import base, gp

from evoblocks.analysis.program import Program
from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import require, stored
from evoblocks.languages.trees.program import RuleList
from evoblocks.languages.trees.storage import read_trees, write_trees
from evoblocks.search.economy import curriculum
from evoblocks.search.economy.audit import Audit
from evoblocks.search.economy.ledger import Ledger, leaders, new_ledger, validate_ledger
from evoblocks.search.economy.settings import ExchangeSettings
from evoblocks.search.economy.trees.exchange import TreeExchange
from evoblocks.search.experiment import Experiment, Row, Step
from evoblocks.worlds.protocol import World

PERIOD = 5000  # auctions
AUCTION_WORK = 8  # an auction takes about as long as this many actions of an audit
NO_TREES = "[]"


@stored("Trading")
class TreeState(NamedTuple):
    ledger: Ledger
    curriculum: curriculum.Curriculum
    rng: Array
    trees: str = NO_TREES  # of the living accounts, in slot order
    top_reward: float = 0.0
    audit_credit: float = 0.0  # work that audits may still spend
    champion: str = NO_TREES
    bids: Array = np.zeros(0)
    score: float = -1.0
    effort: int = 0
    solved: bool = False
    doubts: int = 0  # programs that passed an examination, and then failed a harder one


class TreeEconomy(Experiment[TreeState]):
    EFFORT = "training instances"
    settings: ExchangeSettings
    world: World
    pset: gp.PrimitiveSetTyped
    toolbox: base.Toolbox

    @abc.abstractmethod
    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        """The audit of these agents, and cases that it leaves failing."""

    @abc.abstractmethod
    def passes(self, program: RuleList, score: float, seed: int) -> bool: ...

    def confirm(self, state: TreeState) -> TreeState:
        """The state in which a champion has just passed, after any further examination."""
        return state

    def results(self, state: TreeState, exchange: TreeExchange) -> Row:
        """The log's `best` and `success`, and any columns of its own."""
        course = state.curriculum
        success = float(course.solved.sum() / course.tried.sum())
        return {"best": 1 - max(state.score, 0), "success": success}

    def start(self) -> TreeState:
        self.check()
        settings, largest = self.settings, self.world.largest_size
        course = curriculum.new_curriculum(settings, largest, stream(settings.seed, 1))
        return TreeState(
            new_ledger(settings, stream(settings.seed, 0)), course, stream(settings.seed, 2)
        )

    def exchange(self, state: TreeState) -> TreeExchange:
        """The episode loop, on a copy of this state."""
        exchange = TreeExchange(
            self.world, self.toolbox, *copy.deepcopy((state.ledger, state.curriculum))
        )
        exchange.top_reward = state.top_reward
        living = np.flatnonzero(state.ledger.accounts["alive"]).tolist()
        for slot, tree in zip(living, read_trees(state.trees, self.pset), strict=True):
            exchange.seat(slot, tree)
        return exchange

    def advance(self, state: TreeState, map_: Map) -> Step[TreeState]:
        exchange, rng = self.exchange(state), state.rng.copy()
        ledger, course, books = exchange.ledger, exchange.curriculum, exchange.ledger.books[0]
        course.tried[:] = course.solved[:] = ledger.accounts["wins"] = 0
        end, share = books["auctions"] + PERIOD, self.settings.audit_share
        with seeding_global_random(rng):
            while books["auctions"] < end:
                exchange.trade(10)
        state = state._replace(
            ledger=ledger,
            curriculum=course,
            rng=rng,
            trees=write_trees([exchange.trees[slot] for slot in sorted(exchange.trees)]),
            top_reward=exchange.top_reward,
            audit_credit=state.audit_credit + AUCTION_WORK * PERIOD * share / (1 - share),
            effort=int(books["instances"]),
        )
        if state.audit_credit > 0 and books["bidders"]:
            slots = exchange.bidders()
            trees = [exchange.trees[slot] for slot in slots]
            state = self._crown(
                state, RuleList(trees, ledger.accounts["bid"][slots].tolist(), self.toolbox)
            )
        results = self.results(state, exchange)
        row = {
            "instances": state.effort,
            "effort": state.effort,
            "auctions": int(books["auctions"]),
            "best": results["best"],
            "centre": int(course.course["centre"][0]),
            "agents": len(exchange.trees),
        }
        marks = {"instances": state.effort, "economy": 0}
        return Step(state, row | results, tuple(marks | agent for agent in leaders(ledger)))

    def _crown(self, state: TreeState, living: RuleList) -> TreeState:
        found, failures = self.audit(living, numpy_generator(state.rng))
        program, score = living.only(found.kept), found.score
        curriculum.remember_failures(state.curriculum, failures)
        solved = self.passes(program, score, new_seed(state.rng))
        state = state._replace(audit_credit=min(state.audit_credit - found.work, 0.0))
        if not solved and score <= state.score and state.champion != NO_TREES:
            return state
        champion, bids = write_trees(program.trees), np.array(program.bids)
        state = state._replace(champion=champion, bids=bids, score=score, solved=solved)
        return self.confirm(state) if solved else state

    def validated(self, state: TreeState, fresh: TreeState) -> TreeState:
        validate_ledger(state.ledger, fresh.ledger)
        curriculum.validate_curriculum(state.curriculum, fresh.curriculum)
        living = int(state.ledger.accounts["alive"].sum())
        require(len(read_trees(state.trees, self.pset)) == living, "agents")
        require(len(read_trees(state.champion, self.pset)) == len(state.bids), "champion")
        require(math.isfinite(state.top_reward + state.audit_credit), "reward")
        return state

    def spent(self, state: TreeState) -> dict[str, int]:
        return {"max_instances": state.effort}

    def agents(self, state: TreeState) -> RuleList:
        """The champion's."""
        return RuleList(read_trees(state.champion, self.pset), state.bids.tolist(), self.toolbox)

    def program(self, state: TreeState) -> Program:
        return self.agents(state)
