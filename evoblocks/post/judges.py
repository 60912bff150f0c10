"""Who decides that a Post program is finished: the prover on the four stacks, and else samples."""

import abc
import math
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.economy import curriculum
from evoblocks.post.checks import verdict
from evoblocks.post.checks.sampling import verify_by_samples
from evoblocks.post.play import Player
from evoblocks.post.preset import LARGEST_SCORED
from evoblocks.post.program import PostProgram
from evoblocks.post.reduction import mended, proved_and_reduced, sampled_and_reduced
from evoblocks.post.rule import tokens
from evoblocks.post.settings import HayekSettings, PostSettings, StacksSettings
from evoblocks.rules.program import Check
from evoblocks.rules.reducer import Budget
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Conclusion

REPORTED_SIZES = (*range(1, 11), 15, 20, 30, 50, 100)


class ExaminationTerms(NamedTuple):
    """What a race tells its judge about one candidate."""

    flawless: bool  # it failed nothing in its audit
    effort: int  # of the run so far, which makes a sample fresh
    budget: Budget  # the race trades for longer before its next try, the more of this is spent
    to_beat: float  # a program that costs this or more is of no use, and need not be checked


class PostJudge(abc.ABC):
    """All that a race does differently from one world to another."""

    limit_factor: int  # times the action limit, which an audit allows a program
    worth_mending: float  # the score from which an audit's program is examined despite failures
    cost_is_length: bool  # if so, audits go on after a program has passed, for a shorter one

    @abc.abstractmethod
    def reduce(self, program: PostProgram, terms: ExaminationTerms) -> PostProgram | None:
        """What deletions leave of `program`, if that passes."""

    @abc.abstractmethod
    def cost(self, program: PostProgram) -> float:
        """Of two programs that have passed, the one that costs less is kept."""

    @abc.abstractmethod
    def suffices(self, program: PostProgram) -> bool:
        """Whether the run may end with this program, which has passed."""

    def is_worth_improving(self, program: PostProgram) -> bool:
        """Whether to wait for a better program than this one, even after a take-off."""
        return False

    @abc.abstractmethod
    def conclude(self, program: PostProgram, map_: Map) -> Conclusion:
        """The verdict on the very program that is saved, and what the plots show."""


class ProofJudge(PostJudge):
    """For the four stacks. A program must be proved, and its cost is its actions a block."""

    limit_factor = 4  # a sound program can overrun the action limit on a small instance
    worth_mending = math.inf
    cost_is_length = False

    def __init__(self, settings: StacksSettings) -> None:
        self.settings = settings

    def reduce(self, program: PostProgram, terms: ExaminationTerms) -> PostProgram | None:
        return proved_and_reduced(program if terms.flawless else mended(program))

    def cost(self, program: PostProgram) -> float:
        return self._sample(program, 100, verdict.SAMPLE).pace or math.inf

    def suffices(self, program: PostProgram) -> bool:
        settings = self.settings
        if isinstance(settings, HayekSettings) and settings.efficient:
            return self.cost(program) <= settings.target_actions
        return True

    def conclude(self, program: PostProgram, map_: Map) -> Conclusion:
        report = program.verify(Check(seed=self.settings.seed, map_=map_))
        counts = {size: 500 if size <= 30 else 100 for size in REPORTED_SIZES}
        samples = [
            self._sample(program, size, count)
            for size, count in (counts | {1000: 20} if report.passed else counts).items()
        ]
        report["by_size"] = {str(each.size): each.figures for each in samples}
        if report.passed:
            samples[-1].add_to(report)
            report.findings["proof"] = report.findings.pop("proof")  # it comes last
        return Conclusion(program, report, report.passed and self.suffices(program))

    def _sample(self, program: PostProgram, size: int, count: int) -> verdict.SizeSample:
        return verdict.sample(program.rules, self.settings.colours, size, count, self.settings.seed)


class SampleJudge(PostJudge):
    """For any other world. A program must solve fresh instances, and its cost is its rules."""

    limit_factor = 1
    worth_mending = 0.75
    cost_is_length = True

    def __init__(self, settings: PostSettings) -> None:
        self.seed = settings.seed

    def reduce(self, program: PostProgram, terms: ExaminationTerms) -> PostProgram | None:
        # On instances of its own, so that luck in the final check alone earns nothing.
        return sampled_and_reduced(program, (self.seed, terms.effort), terms.budget, terms.to_beat)

    def cost(self, program: PostProgram) -> float:
        return len(program)

    def suffices(self, program: PostProgram) -> bool:
        return True

    def is_worth_improving(self, program: PostProgram) -> bool:
        """Where two rules take the same actions, one more general rule may do for both."""
        return len({tokens(rule)[1] for rule in program.rules}) < len(program)

    def conclude(self, program: PostProgram, map_: Map) -> Conclusion:
        report = verify_by_samples(program.world, program.rules, seed=self.seed)
        return Conclusion(program, report, report.passed)


def sizes_up_to(largest: int) -> Array:
    return np.arange(1, largest + 1)


def sampled_score(program: PostProgram, match_steps: int, generator: np.random.Generator) -> float:
    """The paper's score, for a control that has one program in the place of an economy."""
    sizes = sizes_up_to(LARGEST_SCORED)
    cases = make_cases(sizes, generator)
    solved = Player(program.world, match_steps).play(program.rules, cases).solved
    return curriculum.score(np.bincount(sizes), np.bincount(sizes, solved))


def verified(program: PostProgram, settings: StacksSettings, map_: Map) -> Conclusion:
    """The conclusion of a control on the four stacks."""
    return ProofJudge(settings).conclude(program, map_)
