"""Reduce a Post program by deletions, to one that still passes its world's check."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.post.checks.sampling import failed_cases
from evoblocks.post.play import Player, Plays
from evoblocks.post.program import PostProgram
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.post.strings import StringWorld
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.search.cases import CASE, make_cases

SLACK = 1.02  # on the four stacks, a deletion may cost this factor in actions
TRIED_SIZES = (np.arange(32) % 8 + 1, np.arange(4000) % 6 + 1, np.arange(600) % 24 + 1)
MENDED_SIZES = (TRIED_SIZES[0], np.arange(200) % 24 + 1, np.arange(2000) % 6 + 1)
PACED_SIZES = np.full(100, 100)
LIMIT_FACTOR = 20  # times the four stacks' action limit, which is no part of the proof
MATCH_STEPS = 20_000
CALL_WORK = 5000  # matcher steps that take as long as making and trying a candidate
PROVER_WORK = 100_000
QUADRATIC = 2
# Where there is no prover: each sample's count and largest size, and the tries at reducing.
SAMPLES = ((32, 8), (200, 8), (100, 40), (2000, 8))
SAMPLED_ROUNDS = 8


class SampleReducer:
    """Deletes rules and parts of rules, and keeps each deletion that some samples allow.

    Args:
        world: The world of the programs.
        sizes: For each sample, the sizes of its instances. Put the quickest first.
        limit_factor: Multiplies the world's action limit.
        budget: In steps of the matcher. When it is spent, nothing more is deleted.
    """

    def __init__(
        self, world: StringWorld, sizes: Sequence[Array], limit_factor: int, budget: Budget
    ) -> None:
        self._player, generator = Player(world, MATCH_STEPS), np.random.default_rng(0)
        self._samples = [make_cases(each, generator) for each in sizes]
        self._limit_factor, self._budget = limit_factor, budget
        self._counterexamples = np.zeros(0, CASE)

    def _play(self, program: PostProgram, cases: Array) -> Plays:
        before = self._player.work
        plays = self._player.play(program.rules, cases, patience=self._limit_factor)
        self._budget.left -= CALL_WORK + self._player.work - before
        return plays

    def remember(self, cases: Array) -> None:
        """Try these cases first from now on: what failed one candidate will often fail the next."""
        self._counterexamples = np.concatenate([self._counterexamples, cases])

    def pace(self, program: PostProgram) -> float:
        """Its mean actions on the last sample, or infinity if it fails any case."""
        for cases in (self._counterexamples, *self._samples):
            plays = self._play(program, cases)
            if not plays.solved.all():
                if cases is not self._counterexamples:
                    self.remember(cases[~plays.solved][:1])
                return math.inf
        return float(plays.actions.mean())

    def reduce(
        self,
        program: PostProgram,
        slack: float = math.inf,
        sound: Callable[[PostProgram], bool] = lambda program: True,
    ) -> PostProgram:
        """What is left of a program that solves every case, when nothing more can go.

        A deletion may multiply the pace by `slack` at most, and its result must be `sound`.
        """
        paces = [self.pace(program)]

        def accept(shorter: PostProgram) -> bool:
            pace = self.pace(shorter)
            too_slow = pace == math.inf or pace > slack * paces[-1]
            if accepted := not too_slow and sound(shorter):
                paces.append(pace)
            return accepted

        # Rules for special cases bid highest, and their going lets the general ones act.
        return reduced(program, accept, self._budget, from_top=True)

    def mend(self, program: PostProgram) -> PostProgram:
        """What is left after each deletion that fails no more cases.

        An economy that has moved on to large sizes may keep a rule that errs on a few small ones.
        """

        def failures(candidate: PostProgram, cases: Array) -> int:
            return int((~self._play(candidate, cases).solved).sum())

        fewest = [sum(failures(program, cases) for cases in self._samples)]

        def accept(shorter: PostProgram) -> bool:
            found = 0
            for cases in self._samples:
                if (found := found + failures(shorter, cases)) > fewest[0]:
                    return False
            fewest[0] = found
            return True

        return reduced(program.simplified(), accept, self._budget, from_top=True)


def mended(program: PostProgram) -> PostProgram:
    """What is left of a four-stack program after each deletion that fails no more of a sample."""
    return SampleReducer(program.world, MENDED_SIZES, LIMIT_FACTOR // 4, Budget()).mend(program)


def proved_and_reduced(program: PostProgram) -> PostProgram | None:
    """What is left of a four-stack program that loses neither the proof nor the pace.

    None if no proof is found. Samples alone usually lead to such a program, at one proof's cost.
    """
    reducer = SampleReducer(program.world, (*TRIED_SIZES, PACED_SIZES), LIMIT_FACTOR, Budget())
    program = program.simplified()
    if reducer.pace(program) == math.inf:
        return None
    hoped = reducer.reduce(program, SLACK)
    if (hoped_degree := _degree(hoped)) <= QUADRATIC:
        return hoped
    if (degree := _degree(program)) < math.inf:
        return reducer.reduce(program, SLACK, lambda candidate: _degree(candidate) <= degree)
    return hoped if hoped_degree < math.inf else None


def sampled_and_reduced(
    program: PostProgram, seed: tuple[int, ...], budget: Budget, too_long: float = math.inf
) -> PostProgram | None:
    """What is left of a program, if that solves fresh instances at all its world's checked sizes.

    The reducer's samples are small, so its result is checked on fresh instances. Those that it
    fails join the samples, and the reducer starts again. None if that leads to nothing with fewer
    rules than `too_long`.
    """
    world, program = program.world, program.simplified()
    sizes = [np.arange(count) % min(most, world.largest_size) + 1 for count, most in SAMPLES]
    reducer = SampleReducer(world, sizes, 1, budget)
    if reducer.pace(program) == math.inf:
        program = reducer.mend(program)
    for attempt in range(SAMPLED_ROUNDS):
        if reducer.pace(program) == math.inf:
            break
        if len(shorter := reducer.reduce(program)) >= too_long:
            break
        if not len(failed := failed_cases(world, shorter.rules, (*seed, attempt), budget)):
            return shorter
        reducer.remember(failed[:8])
    return None


def _degree(program: PostProgram) -> float:
    found = prove(program.rules, PROVER_WORK)
    return found.degree if isinstance(found, Proof) else math.inf
