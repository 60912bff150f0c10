"""A control with no economy: generational evolution of whole rule lists, by lexicase selection.

It has the economy's rule operators and mirror images, and replays its best program's failures.
"""

import numpy as np

from evoblocks.core.chance import numpy_generator
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.post.judges import ProofJudge, sampled_score, verified
from evoblocks.post.language import PostLanguage
from evoblocks.post.play import Player
from evoblocks.post.preset import TAKE_OFF
from evoblocks.post.program import PostProgram, post_program
from evoblocks.post.reduction import proved_and_reduced
from evoblocks.post.settings import PostLexicaseSettings
from evoblocks.post.stacks import four_stacks
from evoblocks.post.variation import failures, post_language
from evoblocks.rules.packed import Packed
from evoblocks.search.cases import make_cases, validate_cases
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Conclusion, Row, with_reject
from evoblocks.search.generational import Generation, Generational

LARGEST_SIZE = 16
PROBE = 64


@lists_settings(PostLexicaseSettings)
class PostLexicase(Generational):
    """Evolves whole lists of Post rules by lexicase selection, with no economy."""

    settings: PostLexicaseSettings
    command = "hayek"
    EFFORT = "instances played, audits included"

    def __init__(self, settings: PostLexicaseSettings) -> None:
        self.world = four_stacks(settings.colours)
        self.post = PostLanguage(self.world)
        super().__init__(settings, post_language(self.world, settings, settings.mirror), None)

    def draw_cases(self, rng: Array) -> Array:
        return self._cases(self.settings.cases, 4, numpy_generator(rng))

    @staticmethod
    def _cases(count: int, largest: int, generator: np.random.Generator) -> Array:
        return make_cases(1 + np.arange(count) * largest // count, generator)

    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        failed, shares = failures(self.post, self.settings.match_steps, cases, population)
        return Scores(failed, shares, (~failed).sum(axis=1))

    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        count, generator = len(state.cases), numpy_generator(state.rng)
        codes = state.population.genome(best).copy()
        rules, largest = self.post.rules_of_codes(codes), int(state.cases["size"].max())
        largest = min(largest + int(scores.hits[best] > 0.75 * count), LARGEST_SIZE)
        effort = state.effort + scores.errors.size - len(scores.totals)
        cases = self._cases(count, largest, generator)
        program = self.program(state._replace(best=codes))
        score = sampled_score(program, self.settings.match_steps, generator)
        if scores.hits[best] >= 0.9 * count:  # a sound program overruns the limit now and then
            probe = self._cases(16 * PROBE, largest, generator)
            solved = Player(self.world).play(rules, probe, patience=ProofJudge.limit_factor).solved
            failed = generator.permutation(probe[~solved])[: count // 4]
            effort = effort + len(probe)
            cases[generator.permutation(count - 1)[: len(failed)]] = failed
            mark = hash(tuple(codes.tolist()))
            if solved.all() and score >= TAKE_OFF and mark not in state.rejects:
                proved = proved_and_reduced(program) is not None
                state = state._replace(solved=proved, rejects=with_reject(state.rejects, mark))
        row = {"centre": largest, "sampled_score": score}
        return state._replace(best=codes, cases=cases, effort=effort), row

    def validate_cases(self, cases: Array) -> None:
        validate_cases(cases, LARGEST_SIZE)

    def spent(self, state: Generation) -> dict[str, int]:
        return {"max_instances": state.effort}

    def program(self, state: Generation) -> PostProgram:
        return post_program(self.world, self.post.rules_of_codes(state.best)).simplified()

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        program = self.program(state)
        return verified(proved_and_reduced(program) or program, self.settings, map_)
