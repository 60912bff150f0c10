"""T-R GP under a cap on rules, which falls each time that a program meets it."""

from evoblocks.blocks.searches.stacking import Stacking
from evoblocks.blocks.settings import StackingSettings
from evoblocks.blocks.teleo.simplify import pruned
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.rules.operators import capped
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Step
from evoblocks.search.generational import Generation

RULES_A_BLOCK = 2  # the first cap
SPARE_RULES = 2  # that the user's own program may gain, if it is over that cap
ATTEMPT = 8  # generations before the first fresh start, times the cube of the number of blocks


@lists_settings(StackingSettings)
class Shortening(Stacking):
    """Evolves a short T-R program for a fixed set of blocks.

    With room to spare, evolution lists cases. Under a cap it has to find what they share.
    """

    def __init__(self, settings: StackingSettings) -> None:
        super().__init__(settings)
        self.extra_generations = settings.shorten

    @property
    def _bred_by_user(self) -> bool:
        """Then nothing is cut or thrown away until there is a solver to beat."""
        return bool(self.breeder.replaced("individual", "population", "mate", "mutate", "expr"))

    def guidance(self, cases: Array, scores: Scores) -> dict[str, object]:
        return super().guidance(cases, scores) | ({} if self._bred_by_user else {"thinned": 0.0})

    def advance(self, state: Generation, map_: Map) -> Step[Generation]:
        step = super().advance(self._within_cap(state), map_)
        found = pruned(self.evolved(step.state).resting()) if step.state.solved else None
        if found is not None and not (state.solved and len(found) >= len(self.evolved(state))):
            state = step.state._replace(best=found.codes)
        elif state.solved:
            state = step.state._replace(best=state.best, solved=True, solved_at=state.solved_at)
        else:
            state = step.state
        solver = {"best": 0.0, "hits": len(state.cases), "size": len(state.best)}
        solver |= dict.fromkeys(step.row.keys() & {"probe_solved"}, 1.0)
        row = step.row | (solver if state.solved else {})
        return Step(state, row | {"length": len(self.evolved(state))})

    def _within_cap(self, state: Generation) -> Generation:
        blocks, population, rng = self.settings.blocks, state.population, state.rng.copy()
        if state.solved:  # one rule fewer, and one to rest at the goal
            population = capped(population, max(len(self.evolved(state)) - 2, 0), rng)
        elif not self._bred_by_user:
            first = ATTEMPT * blocks**3  # each attempt is twice as long as the last
            failed = (state.number // first + 1).bit_length() - 1
            if failed and state.number == first * (2**failed - 1):
                population = self.first_generation(rng)
            room = 0 if self.start_program is None else len(self.start_program) + SPARE_RULES
            population = capped(population, max(RULES_A_BLOCK * blocks, room) + failed // 2, rng)
        return state._replace(population=population, rng=rng, solved=False, solved_at=0)
