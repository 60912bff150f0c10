"""Hayek4 on the four-stack world: race economies until one takes off, and prove its program."""

import math

import numpy as np

from evoblocks.core.chance import numpy_generator, stream
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.economy import curriculum
from evoblocks.economy.ledger import NOBODY
from evoblocks.post.checks import verdict
from evoblocks.post.economy.auction import sample
from evoblocks.post.economy.champion import AUDIT_STEPS, PostChampion, audit_rules
from evoblocks.post.economy.market import PostMarket, living_rules
from evoblocks.post.economy.period import PeriodPlan
from evoblocks.post.economy.race import PostEconomy, PostRace
from evoblocks.post.play import Player
from evoblocks.post.preset import LARGEST_SCORED, TAKE_OFF
from evoblocks.post.program import PostProgram
from evoblocks.post.reduction import mended, proved_and_reduced
from evoblocks.post.settings import HayekSettings
from evoblocks.post.stacks import four_stacks
from evoblocks.rules.program import Check
from evoblocks.rules.report import Evidence
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Conclusion

AUDIT_SIZES = np.arange(1, 17)
SCORED_SIZES = np.arange(1, LARGEST_SCORED + 1)
TRACED_SIZES = (100, 30, 10, 5, 3, 2, 1)
REPORTED_SIZES = (*range(1, 11), 15, 20, 30, 50, 100)


def sampled_score(program: PostProgram, match_steps: int, generator: np.random.Generator) -> float:
    """The paper's score, for a control that has one program in the place of an economy."""
    cases = make_cases(SCORED_SIZES, generator)
    solved = Player(program.world, match_steps).play(program.rules, cases).solved
    return curriculum.score(np.bincount(SCORED_SIZES), np.bincount(SCORED_SIZES, solved))


def verified(program: PostProgram, settings: HayekSettings, map_: Map) -> Conclusion:
    """The verdict on the very program that is saved, and what the plots show."""
    report = program.verify(Check(seed=settings.seed, map_=map_))
    counts = {size: 500 if size <= 30 else 100 for size in REPORTED_SIZES}
    samples = [
        verdict.sample(program.rules, settings.colours, size, count, settings.seed)
        for size, count in (counts | {1000: 20} if report.passed else counts).items()
    ]
    report["by_size"] = {str(each.size): each.figures for each in samples}
    if report.passed:
        samples[-1].add_to(report)
        report.findings["proof"] = report.findings.pop("proof")  # it comes last
    reached = report.passed and _pace(program, settings) <= _wanted_pace(settings)
    return Conclusion(program, report, reached)


def _pace(program: PostProgram, settings: HayekSettings) -> float:
    played = verdict.sample(program.rules, settings.colours, 100, verdict.SAMPLE, settings.seed)
    return played.pace or math.inf


def _wanted_pace(settings: HayekSettings) -> float:
    return settings.target_actions if settings.efficient else math.inf


@lists_settings(HayekSettings)
class Hayek(PostEconomy):
    """Races economies of Post agents on the four-stack world."""

    settings: HayekSettings
    command = "hayek"

    def __init__(self, settings: HayekSettings) -> None:
        self.world, self.settings = four_stacks(settings.colours), settings

    def plan(self, state: PostRace) -> PeriodPlan:
        settings = self.settings
        # A program in hand is only a stand-by, unless the run is to end with it.
        auditing = not state.solved and (settings.early or not state.passed)
        usual = super().plan(state)
        return usual._replace(
            audited=AUDIT_SIZES,
            scored=SCORED_SIZES,
            audit_share=settings.audit_share if auditing else 0.0,
            take_off=math.inf if state.solved else TAKE_OFF,
            proportional=settings.selection == "proportional",
        )

    def examine(self, state: PostRace, candidate: PostChampion, took_off: bool) -> PostRace:
        settings, final = self.settings, took_off or self.settings.early
        if state.passed and not final:
            return state
        read_off = self.program(state._replace(champion=candidate))
        program = proved_and_reduced(read_off if candidate.flawless else mended(read_off))
        if program is None:
            return state
        pace = _pace(program, settings)
        solved = final and pace <= _wanted_pace(settings)
        if state.passed and not solved and pace >= _pace(self.program(state), settings):
            return state
        champion = candidate._replace(rules=program.rules, bids=program.bids)
        return state._replace(champion=champion, passed=True, solved=solved)

    def conclude(self, state: PostRace, map_: Map) -> Conclusion:
        settings, generator = self.settings, numpy_generator(stream(self.settings.seed, 2))
        for economy in state.economies:
            if not state.passed and settings.audit_share:  # a last look, as the budget has ended
                player = Player(self.world, AUDIT_STEPS * settings.match_steps)
                living = living_rules(economy.market)
                candidate, _ = audit_rules(player, *living, AUDIT_SIZES, 0.0, generator)
                state = self.examine(state, candidate, False) if candidate.flawless else state
        conclusion = verified(self.program(state), settings, map_)
        if state.score < 0:  # it has never been sampled
            return conclusion
        economy, score = state.economies[state.leader], round(state.score, 1)
        agents = int(economy.market.ledger.books["bidders"][0])
        text = (
            f"\nThe economy {'took off' if state.took_off else 'did not take off'}: with creation "
            f"off, its {agents} agents have a sampled score of {score} over sizes 1 to "
            f"{LARGEST_SCORED}, where the goal is {TAKE_OFF}. Solving all up to n scores about n."
        )
        figures = {"took_off": state.took_off, "sampled_score": score, "agents": agents}
        conclusion.report.add("economy", Evidence.SAMPLED, state.took_off, text, economy=figures)
        conclusion.report["example"] = self._long_instance(economy.market, generator)
        return conclusion

    def _long_instance(
        self, market: PostMarket, generator: np.random.Generator
    ) -> dict[str, object]:
        """Who wins each auction of an instance: as long a one as the economy solves."""
        for size in np.repeat(TRACED_SIZES, 5).tolist():
            cases = make_cases(np.array([size]), generator)
            if (played := sample(market, self.world.physics(), cases)).solved[0]:
                break
        winners = market.ledger.accounts[played.winners[: played.winners.tolist().index(NOBODY)]]
        return {
            "size": size,
            "reward": size * int(played.solved[0]),
            "agents": winners["id"].tolist(),
            "bids": winners["bid"].round(3).tolist(),
        }
