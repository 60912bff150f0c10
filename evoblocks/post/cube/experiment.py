"""An economy of Post agents learns Rubik's cube, until its highest bidders can be proved."""

import copy
import math
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, stored
from evoblocks.economy.ledger import leaders
from evoblocks.post.cube.auction import new_auction, trade
from evoblocks.post.cube.births import new_breeding
from evoblocks.post.cube.geometry import puzzle_of
from evoblocks.post.cube.language import cube_pset
from evoblocks.post.cube.market import (
    CUBE_AGENT,
    CubeMarket,
    new_cube_market,
    rules_of_agents,
    validate_agents,
    validated_cube_market,
    winners,
)
from evoblocks.post.cube.notation import post_rules
from evoblocks.post.cube.program import CubeProgram, read_cube_program
from evoblocks.post.cube.proof import CubeProof, prove
from evoblocks.post.cube.sequences import DRAFT
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.post.cube.toolbox import cube_toolbox, mutant_drafts
from evoblocks.rules.program import Check
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step
from evoblocks.search.slots import Slots

STEP_AUCTIONS = {2: 500_000, 3: 2_000_000}  # for each size of cube; under a tenth of a second


@stored("CubeState")
class CubeState(NamedTuple):
    """The champion is the best set of highest bidders that the economy has had after any step."""

    market: CubeMarket
    champion: Array
    bids: Array  # of the champion's agents
    improved_at: int = 0  # the count of auctions when the champion was found
    effort: int = 0
    solved: bool = False  # the champion is proved


def _rank(proof: CubeProof) -> tuple[int, float]:
    return len(proof.failures), float(proof.mean_turns)


@lists_settings(CubeSettings)
class CubeEconomy(Experiment[CubeState]):
    """An economy of Post agents that learns to solve Rubik's cube. See docs/cube.md.

    Its `pset` and `toolbox` are DEAP's. If you register a `mutate` of your own, it makes the
    turns of the newborns, at the speed of Python.
    """

    settings: CubeSettings
    command = "hayek"
    EFFORT = "instances played"

    def __init__(self, settings: CubeSettings) -> None:
        self.settings, self.puzzle = settings, puzzle_of(settings.cube)
        self.pset, self.toolbox = cube_pset(settings.cube), cube_toolbox(settings)
        Slots(self.toolbox)

    def check(self) -> None:
        self.toolbox.slots.refuse_in_economy("individual")

    def start(self) -> CubeState:
        market = new_cube_market(self.puzzle, self.settings)
        return CubeState(market, np.zeros(0, CUBE_AGENT), np.zeros(0))

    def advance(self, state: CubeState, map_: Map) -> Step[CubeState]:
        market = self._traded(state)
        books, slots = market.ledger.books[0], winners(market)
        instances, auctions = int(books["instances"]), int(books["auctions"])
        state = state._replace(market=market, effort=instances)
        living, best = self._proof(market.agents[slots]), self._proof(state.champion)
        if _rank(living) < _rank(best):
            best, bids = living, market.ledger.accounts["bid"][slots]
            state = state._replace(champion=market.agents[slots], bids=bids, improved_at=auctions)
        course = market.curriculum
        row: Row = {
            "instances": instances,
            "effort": instances,
            "auctions": auctions,
            "births": int(books["births"]),
            "best": len(best.failures) / best.cases,
            "centre": int(course.course["centre"][0]),
            "agents": int(market.ledger.accounts["alive"].sum()),
            "success": float(course.solved.sum() / course.tried.sum()),
            "proved_cases": living.cases - len(living.failures),
            "moves": math.nan if best.failures else float(best.mean_turns),
        }
        busiest = tuple({"instances": instances} | each for each in leaders(market.ledger))
        return Step(state._replace(solved=not best.failures), row, busiest)

    def _traded(self, state: CubeState) -> CubeMarket:
        """A copy of the market, after one step of trade."""
        puzzle, settings, market = self.puzzle, self.settings, copy.deepcopy(state.market)
        market.curriculum.tried[:] = market.curriculum.solved[:] = 0
        market.ledger.accounts["wins"] = 0
        supplied, auction = np.zeros(0, DRAFT), new_auction(puzzle, settings)
        if self.toolbox.slots.replaced("mutate"):
            rules = rules_of_agents(puzzle, market.agents[winners(market)])
            supplied = mutant_drafts(self.toolbox, settings.cube, rules, market.rng)
        breeding = new_breeding(puzzle, settings, supplied)
        # Screening makes each birth slower, and a step must stay short.
        auctions = STEP_AUCTIONS[settings.cube] // (1 + settings.drafts // 10)
        trade(market, puzzle, auction, breeding, auctions)
        return market

    def _proof(self, agents: Array) -> CubeProof:
        return prove(self.puzzle, rules_of_agents(self.puzzle, agents))

    def finished(self, state: CubeState) -> bool:
        idle = state.market.ledger.books["auctions"][0] - state.improved_at
        gaining = self.settings.efficient and idle < self.settings.patience * 10**6
        return bool(state.solved and not gaining)

    def spent(self, state: CubeState) -> dict[str, int]:
        return {"max_instances": state.effort}

    def validated(self, state: CubeState, fresh: CubeState) -> CubeState:
        validate_agents(self.puzzle, state.champion)
        require(len(state.bids) == len(state.champion) and np.isfinite(state.bids).all(), "bids")
        market = validated_cube_market(self.puzzle, state.market, fresh.market)
        return state._replace(market=market, solved=not self._proof(state.champion).failures)

    def program(self, state: CubeState) -> CubeProgram:
        rules = post_rules(rules_of_agents(self.puzzle, state.champion))
        return CubeProgram(self.puzzle, rules, state.bids.round(3))

    def conclude(self, state: CubeState, map_: Map) -> Conclusion:
        """The proof is of the program as it is read back from the text that is saved."""
        program = read_cube_program(str(self.program(state)))
        report = program.verify(Check(seed=self.settings.seed))
        return Conclusion(program, report, report.passed)
