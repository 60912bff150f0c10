"""A control with no economy: generational evolution of whole rule lists, by lexicase selection.

It has the economy's rule operators and mirror images, and replays its best program's failures.
"""

import numpy as np

from evoblocks.core.chance import numpy_generator
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.economy.curriculum import make_cases, validate_cases
from evoblocks.experiments.breeder import Breeder
from evoblocks.experiments.experiment import Conclusion, Row, with_reject
from evoblocks.experiments.generational import Generation, Generational, Scores
from evoblocks.experiments.hayek import TAKE_OFF, judged, sampled_score
from evoblocks.experiments.settings import HayekSettings
from evoblocks.genome.packed import Packed
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.champion import PATIENCE
from evoblocks.post.cleaning import cleaned
from evoblocks.post.language import PostLanguage
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.reduction import proved_and_reduced
from evoblocks.post.variation import PostVariation
from evoblocks.worlds.stacks import four_stacks

LARGEST_SIZE = 16
PROBE = 64


class PostLexicase(Generational):
    command = "hayek"
    EFFORT = "instances played, audits included"

    def __init__(self, settings: HayekSettings) -> None:
        self.world = four_stacks(settings.colours)
        self.language = PostLanguage(self.world)
        alphabet = new_alphabet(self.world, settings)
        variation = PostVariation(alphabet, self.language.first_action, settings.mirror)
        super().__init__(settings, Breeder(self.language.grammar, variation, None))

    def draw_cases(self, rng: Array) -> Array:
        return self._cases(self.settings.cases, 4, numpy_generator(rng))

    @staticmethod
    def _cases(count: int, largest: int, generator: np.random.Generator) -> Array:
        return make_cases(1 + np.arange(count) * largest // count, generator)

    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        player = Player(self.world, self.settings.match_steps)
        programs = map(self.language.rules_of_codes, population.unpack())
        failed = ~np.array([player.play(rules, cases).solved for rules in programs])
        return Scores(failed, failed.mean(axis=1), (~failed).sum(axis=1))

    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        count, generator = len(state.cases), numpy_generator(state.rng)
        codes = state.population.genome(best).copy()
        rules, largest = self.language.rules_of_codes(codes), int(state.cases["size"].max())
        largest = min(largest + int(scores.hits[best] > 0.75 * count), LARGEST_SIZE)
        effort, cases = (
            state.effort + scores.errors.size - len(scores.totals),
            self._cases(count, largest, generator),
        )
        program = self._cleaned(codes)
        score = sampled_score(program, self.settings.match_steps, generator)
        if scores.hits[best] >= 0.9 * count:  # a sound program overruns the limit now and then
            probe = self._cases(16 * PROBE, largest, generator)
            solved = Player(self.world).play(rules, probe, patience=PATIENCE).solved
            failures, effort = (
                generator.permutation(probe[~solved])[: count // 4],
                effort + len(probe),
            )
            cases[generator.permutation(count - 1)[: len(failures)]] = failures
            mark = hash(tuple(codes.tolist()))
            if solved.all() and score >= TAKE_OFF and mark not in state.rejects:
                proved = proved_and_reduced(program) is not None
                state = with_reject(state, mark)._replace(solved=proved)
        row = {"centre": largest, "sampled_score": score}
        return state._replace(best=codes, cases=cases, effort=effort), row

    def validate_cases(self, cases: Array) -> None:
        validate_cases(cases, LARGEST_SIZE)

    def validated(self, state: Generation, fresh: Generation) -> Generation:
        state = super().validated(state, fresh)
        return state._replace(solved=state.solved and bool(proved_and_reduced(self.program(state))))

    def exhausted(self, state: Generation) -> bool:
        return bool(state.effort >= self.settings.max_instances)

    def program(self, state: Generation) -> PostProgram:
        return self._cleaned(state.best)

    def _cleaned(self, codes: Array) -> PostProgram:
        rules = self.language.rules_of_codes(codes)
        return cleaned(PostProgram(self.world, rules, np.full(len(rules), np.nan)))

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        program = self.program(state)
        return judged(proved_and_reduced(program) or program, self.settings, map_)
