"""Hayek4 on the four-stack world: race economies until one takes off, and prove its program."""

import math
from typing import Any

import numpy as np

from evoblocks.core.chance import numpy_generator, stream
from evoblocks.core.mapping import Map
from evoblocks.economy import curriculum
from evoblocks.economy.ledger import NOBODY
from evoblocks.experiments.experiment import Conclusion
from evoblocks.experiments.period import Brief
from evoblocks.experiments.race import PostEconomy, Race
from evoblocks.experiments.settings import HayekSettings
from evoblocks.post import verdict
from evoblocks.post.auction import sample
from evoblocks.post.champion import Auditor, Champion
from evoblocks.post.market import Market, living_rules
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.post.reduction import proved_and_reduced
from evoblocks.worlds.stacks import four_stacks

AUDIT_SIZES = np.arange(1, 17)
SCORED_SIZES = np.arange(1, 159)  # those of the paper's Figure 2
TAKE_OFF = 150.0
TRACED_SIZES = (100, 30, 10, 5, 3, 2, 1)
REPORTED_SIZES = (*range(1, 11), 15, 20, 30, 50, 100)


def sampled_score(program: PostProgram, match_steps: int, generator: np.random.Generator) -> float:
    """The paper's score, for a control that has one program in the place of an economy."""
    cases = curriculum.make_cases(SCORED_SIZES, generator)
    solved = Player(program.world, match_steps).play(program.rules, cases).solved
    return curriculum.score(np.bincount(SCORED_SIZES), np.bincount(SCORED_SIZES, solved))


def judged(program: PostProgram, settings: HayekSettings, map_: Map) -> Conclusion:
    """The verdict on the very program that is saved, and what the plots show."""
    rules, colours, seed = program.rules, settings.colours, settings.seed
    report = verdict.verify(rules, colours, seed=seed, map_=map_)
    counts = {size: 500 if size <= 30 else 100 for size in REPORTED_SIZES}
    if report["passed"]:
        counts[1000] = 20
    report["by_size"] = {
        str(size): verdict.sample(rules, colours, size, count, seed)
        for size, count in counts.items()
    }
    reached = report["passed"] and _pace(program, settings) <= _wanted_pace(settings)
    return Conclusion(program, report, reached)


def _pace(program: PostProgram, settings: HayekSettings) -> float:
    played = verdict.sample(program.rules, settings.colours, 100, verdict.SAMPLE, settings.seed)
    return played["actions_per_block"] or 1e9


def _wanted_pace(settings: HayekSettings) -> float:
    return settings.target_actions if settings.efficient else math.inf


class Hayek(PostEconomy):
    command = "hayek"

    def __init__(self, settings: HayekSettings) -> None:
        self.world, self.settings = four_stacks(settings.colours), settings

    def brief(self, state: Race) -> Brief:
        settings = self.settings
        # A program in hand is only a stand-by, unless the run is to end with it.
        auditing = not state.solved and (settings.early or not state.passed)
        return (
            super()
            .brief(state)
            ._replace(
                audited=AUDIT_SIZES,
                scored=SCORED_SIZES,
                audit_share=settings.audit_share if auditing else 0.0,
                take_off=math.inf if state.solved else TAKE_OFF,
                proportional=settings.selection == "proportional",
            )
        )

    def examine(self, state: Race, candidate: Champion, took_off: bool) -> Race:
        settings, final = self.settings, took_off or self.settings.early
        if state.passed and not final:
            return state
        program = proved_and_reduced(PostProgram(self.world, candidate.rules, candidate.bids))
        if program is None:
            return state
        pace = _pace(program, settings)
        solved = final and pace <= _wanted_pace(settings)
        if state.passed and not solved and pace >= _pace(self.program(state), settings):
            return state
        champion = candidate._replace(rules=program.rules, bids=program.bids)
        return state._replace(champion=champion, passed=True, solved=solved)

    def still_passes(self, champion: Champion) -> bool:
        return isinstance(prove(champion.rules), Proof)

    def conclude(self, state: Race, map_: Map) -> Conclusion:
        settings, generator = self.settings, numpy_generator(stream(self.settings.seed, 2))
        for economy in state.economies:
            if not state.passed and settings.audit_share:  # a last look, as the budget has ended
                auditor = Auditor(self.world, AUDIT_SIZES, settings.match_steps)
                candidate = auditor.audit(*living_rules(economy.market), 0.0, generator)
                state = self.examine(state, candidate, False) if candidate.flawless else state
        conclusion = judged(self.program(state), settings, map_)
        if state.score < 0:  # it has never been sampled
            return conclusion
        economy = state.economies[state.leader]
        conclusion.report["economy"] = {
            "number": economy.number,
            "took_off": state.took_off,
            "sampled_score": round(state.score, 1),
            "agents": int(economy.market.ledger.books["bidders"][0]),
        }
        conclusion.report["example"] = self._long_instance(economy.market, generator)
        return conclusion

    def _long_instance(self, market: Market, generator: np.random.Generator) -> dict[str, Any]:
        """Who wins each auction of an instance: as long a one as the economy solves."""
        for size in np.repeat(TRACED_SIZES, 5).tolist():
            cases = curriculum.make_cases(np.array([size]), generator)
            if (played := sample(market, self.world.physics(), cases)).solved[0]:
                break
        winners = market.ledger.accounts[played.winners[: played.winners.tolist().index(NOBODY)]]
        return {
            "size": size,
            "reward": size * int(played.solved[0]),
            "agents": winners["id"].tolist(),
            "bids": winners["bid"].round(3).tolist(),
        }
