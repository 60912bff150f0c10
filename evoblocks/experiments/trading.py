"""An economy of tree agents on the Python episode loop. A subclass says how programs are judged."""

import abc
import copy
import math
from typing import Any, NamedTuple

import numpy as np
from deap import base, gp

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import require, stored
from evoblocks.economy import curriculum
from evoblocks.economy.agents import RuleList, read_trees, write_trees
from evoblocks.economy.exchange import Exchange
from evoblocks.economy.ledger import Ledger, leaders, new_ledger, validate_ledger
from evoblocks.economy.world import World
from evoblocks.experiments.experiment import Experiment, Row, Step

PERIOD = 5000  # auctions
AUCTION_WORK = 8  # an auction takes about as long as this many actions of an audit
NO_TREES = "[]"


@stored("Trading")
class Trading(NamedTuple):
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


class TreeEconomy(Experiment):
    EFFORT = "training instances"
    settings: Any
    world: World
    pset: gp.PrimitiveSetTyped
    toolbox: base.Toolbox
    _work = 0  # of the audit under way

    @abc.abstractmethod
    def audit(
        self, living: RuleList, generator: np.random.Generator
    ) -> tuple[RuleList, float, Array]:
        """What is left after deletions, its score on a fixed sample, and cases that it fails."""

    @abc.abstractmethod
    def passes(self, program: RuleList, score: float, seed: int) -> bool: ...

    def confirm(self, state: Trading) -> Trading:
        """The state in which a champion has just passed, after any further examination."""
        return state

    def results(self, state: Trading, exchange: Exchange) -> Row:
        """The log's `best` and `success`, and any columns of its own."""
        course = state.curriculum
        success = float(course.solved.sum() / course.tried.sum())
        return {"best": 1 - max(state.score, 0), "success": success}

    def start(self) -> Trading:
        self.check()
        settings, largest = self.settings, self.world.largest_size
        course = curriculum.new_curriculum(settings, largest, stream(settings.seed, 1))
        return Trading(
            new_ledger(settings, stream(settings.seed, 0)), course, stream(settings.seed, 2)
        )

    def exchange(self, state: Trading) -> Exchange:
        """The episode loop, on a copy of this state."""
        exchange = Exchange(
            self.world, self.toolbox, *copy.deepcopy((state.ledger, state.curriculum))
        )
        exchange.top_reward = state.top_reward
        living = np.flatnonzero(state.ledger.accounts["alive"]).tolist()
        for slot, tree in zip(living, read_trees(state.trees, self.pset), strict=True):
            exchange.seat(slot, tree)
        return exchange

    def advance(self, state: Trading, map_: Map) -> Step:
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

    def _crown(self, state: Trading, living: RuleList) -> Trading:
        self._work = 0
        program, score, failures = self.audit(living, numpy_generator(state.rng))
        curriculum.remember_failures(state.curriculum, failures)
        solved = self.passes(program, score, new_seed(state.rng))
        state = state._replace(audit_credit=min(state.audit_credit - self._work, 0.0))
        if not solved and score <= state.score and state.champion != NO_TREES:
            return state
        champion, bids = write_trees(program.trees), np.array(program.bids)
        state = state._replace(champion=champion, bids=bids, score=score, solved=solved)
        return self.confirm(state) if solved else state

    def _only(self, rules: RuleList, kept: Array) -> RuleList:
        numbers = np.flatnonzero(kept).tolist()
        return RuleList(
            [rules.trees[n] for n in numbers], [rules.bids[n] for n in numbers], self.toolbox
        )

    def validated(self, state: Trading, fresh: Trading) -> Trading:
        validate_ledger(state.ledger, fresh.ledger)
        curriculum.validate_curriculum(state.curriculum, fresh.curriculum)
        living = int(state.ledger.accounts["alive"].sum())
        require(len(read_trees(state.trees, self.pset)) == living, "agents")
        require(len(read_trees(state.champion, self.pset)) == len(state.bids), "champion")
        require(math.isfinite(state.top_reward + state.audit_credit), "reward")
        return state

    def exhausted(self, state: Trading) -> bool:
        return bool(state.effort >= self.settings.max_instances)

    def program(self, state: Trading) -> Any:
        return RuleList(read_trees(state.champion, self.pset), state.bids.tolist(), self.toolbox)
