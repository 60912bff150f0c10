"""Teleo-Reactive GP for a fixed set of blocks: the paper's tableau, and our default."""

import functools

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.lanes import from_lanes, to_lanes
from evoblocks.blocks.searches.claims import best_so_far, conclusion_for
from evoblocks.blocks.searches.start import fixed_start
from evoblocks.blocks.searches.towers import goal_of, language_of
from evoblocks.blocks.settings import StackingSettings
from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.fitness import FitnessCases, fitness_of
from evoblocks.blocks.teleo.interpreter import Evaluation, step_once
from evoblocks.blocks.teleo.language import grammar, rule_variation, situations
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.scoring import goal_places
from evoblocks.core.chance import numpy_generator
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require
from evoblocks.rules.language import Variation
from evoblocks.rules.packed import Packed
from evoblocks.rules.subtree import SubtreeVariation
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Conclusion, Row
from evoblocks.search.generational import Generation, Generational, split

BONUSES = ("none", "listed", "described")
SWAPPED_CASES = 2
PROBE = 256  # states searched for failures while the best program still fails its own cases


@lists_settings(StackingSettings)
class Stacking(Generational):
    """Evolves a T-R program for a fixed set of blocks."""

    settings: StackingSettings
    command = "tr_gp"

    def __init__(self, settings: StackingSettings) -> None:
        self.goal, clear = goal_of(settings), settings.vocabulary == "clear"
        self.evaluation = Evaluation(
            goal_places(self.goal),
            nilsson=settings.semantics == "tr",
            unpile=settings.unpile,
            graded=settings.fitness == "graded",
            regression=settings.regression,
            bonus=BONUSES.index(settings.regression_bonus),
            count_moves=settings.optimal or settings.fewer_moves > 0,
        )
        language = grammar(settings.blocks, clear)
        variation: Variation = rule_variation(
            settings.blocks, clear, settings.crossover, settings.max_nodes
        )
        if settings.variation == "subtree":
            limits = settings.max_depth, settings.max_nodes
            variation = SubtreeVariation(
                language.tables, settings.crossover, settings.mutation, *limits
            )
        super().__init__(
            settings, language_of(settings, variation, settings.semantics), settings.tournament
        )
        self.start_program = fixed_start(settings, settings.semantics, settings.max_nodes)
        self.elitist = settings.training == "failures"
        self.extra_generations = settings.fewer_moves

    def draw_cases(self, rng: Array) -> Array:
        settings, generator = self.settings, numpy_generator(rng)
        if settings.training == "grid":
            return table.grid_states(settings.blocks, settings.cases, generator)
        if settings.blocks > table.MAX_LISTED_BLOCKS:
            return table.random_states(settings.blocks, settings.cases, generator)
        return generator.permutation(table.all_states(settings.blocks))[: settings.cases].copy()

    def validate_cases(self, cases: Array) -> None:
        require(table.are_states(cases), "state")

    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        settings, (states, repeats) = self.settings, _distinct(cases.tobytes(), len(self.goal))
        distinct = FitnessCases(
            self.evaluation,
            to_lanes(states),
            repeats,
            fewest=self._fewest(states) if settings.optimal else None,
            rank_by_moves=settings.fewer_moves > 0,
            by_case=settings.selection == "lexicase"
            or settings.variation == "rules"
            or self._selects_by_case,
        )
        weight = len(states) * (1 + settings.blocks // 4) * (1 + 9 * self.evaluation.nilsson) // 4
        parts = map_(fitness_of, [(part, distinct) for part in split(population, weight)])
        errors, totals, hits = map(np.concatenate, zip(*parts, strict=True))
        return Scores(errors, totals, hits)

    @property
    def _selects_by_case(self) -> bool:
        """A copy that `evaluate` has sent elsewhere has no breeder, and needs only the totals."""
        return hasattr(self, "breeder") and bool(self.breeder.replaced("select"))

    def guidance(self, cases: Array, scores: Scores) -> dict[str, object]:
        states, _ = _distinct(cases.tobytes(), self.settings.blocks)
        if self.settings.variation != "rules" or scores.errors.shape[1] != len(states):
            return {}
        clear = self.settings.vocabulary == "clear"
        return {"situations": situations(states, scores.errors > 0, clear)}

    def _fewest(self, states: Array) -> Array:
        places = self._keys.searchsorted(table.state_keys(states))
        return checks.distances(self.goal, self.settings.unpile)[places]

    @functools.cached_property
    def _keys(self) -> Array:
        return table.state_keys(table.all_states(self.settings.blocks))

    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        if self.settings.training == "grid":
            return self._review_on_fixed_cases(state, scores, best)
        best = int(np.lexsort((state.population.sizes, scores.totals, -scores.hits))[0])
        codes, generator = state.population.genome(best).copy(), numpy_generator(state.rng)
        start = self.start_program
        is_untried = start is not None and state.number == 1
        if is_untried and not len(self._search_all(start.codes, generator, map_)):
            return state._replace(best=start.codes, solved=True), {"probe_solved": 1.0}
        probe = table.random_states(self.settings.blocks, PROBE, generator)
        failures = self._failures(codes, probe, map)
        row = {"probe_solved": 1 - len(failures) / PROBE}
        if not len(failures) and scores.hits[best] == len(state.cases):
            failures = self._search_all(codes, generator, map_)
            state = state._replace(solved=not len(failures))
        known = {case.tobytes() for case in state.cases}
        if len(failures) and self.evaluation.nilsson:
            failures = self._root_causes(codes, failures[:64])
        new = [case for case in np.unique(failures[:64], axis=0) if case.tobytes() not in known]
        cases = state.cases.copy()
        if new:
            places = generator.permutation(len(cases))[: min(SWAPPED_CASES, len(new))]
            cases[places] = generator.permutation(new)[: len(places)]
        return state._replace(best=codes, cases=cases), row

    def _root_causes(self, codes: Array, failures: Array) -> Array:
        """Follow failing runs to the last state that still fails: where the mistake is made."""
        path = [failures]
        for _ in range(2 * len(self.goal)):
            rows, _ = step_once(codes, to_lanes(path[-1]), self.evaluation)
            path.append(from_lanes(rows, *failures.shape))
        failing = self._fails(codes, np.concatenate(path), map).reshape(len(path), -1)
        last = failing.cumprod(axis=0).sum(axis=0) - 1
        return np.array(path)[last, np.arange(len(failures))]

    def _failures(self, codes: Array, states: Array, map_: Map) -> Array:
        return states[self._fails(codes, states, map_)]

    def _fails(self, codes: Array, states: Array, map_: Map) -> Array:
        solved, moves = checks.outcomes(codes, states, self.evaluation, map_)
        return ~(solved & (moves == self._fewest(states)) if self.settings.optimal else solved)

    def _search_all(self, codes: Array, generator: np.random.Generator, map_: Map) -> Array:
        """Some states that the program fails. None is found only when all have been tried."""
        blocks = self.settings.blocks
        if blocks > 6:
            failures = self._failures(codes, table.random_states(blocks, 4096, generator), map)
            if len(failures):
                return failures
        states = checks.states_to_check(blocks, int(generator.integers(2**63)))
        return generator.permutation(self._failures(codes, states, map_))

    def _review_on_fixed_cases(
        self, state: Generation, scores: Scores, best: int
    ) -> tuple[Generation, Row]:
        perfect = np.flatnonzero(scores.hits == len(state.cases))
        if len(perfect):
            best = perfect[np.lexsort((state.population.sizes[perfect], scores.totals[perfect]))[0]]
        total, codes = float(scores.totals[best]), state.population.genome(best).copy()
        if (not len(perfect), total) < (not state.solved, state.best_total):
            state = state._replace(best=codes, best_total=total, solved=len(perfect) > 0)
        raw = max(total, 0.0)
        row = {"standardized": raw / state.cases.size, "adjusted": 1 / (1 + raw)}
        if self.settings.fewer_moves:
            row["moves"] = int(checks.outcomes(codes, state.cases, self.evaluation)[1].sum())
        return state, row

    def doubted(self, state: Generation) -> Generation:
        """On fixed cases the same program would win again, so the failures join the cases."""
        state, settings = super().doubted(state), self.settings
        if settings.training != "grid":
            return state
        generator = numpy_generator(rng := state.rng.copy())
        failures = np.unique(self._search_all(state.best, generator, map), axis=0)
        # The paper's generator repeats itself, and a repeat is the case that can best be spared.
        repeats = np.setdiff1d(
            np.arange(len(state.cases)), np.unique(state.cases, axis=0, return_index=True)[1]
        )
        places = np.concatenate([repeats, generator.permutation(len(state.cases))])[
            : min(len(failures), len(state.cases))
        ]
        cases = state.cases.copy()
        cases[places] = failures[: len(places)]
        return state._replace(cases=cases, rng=rng, best_total=np.inf)

    def evolved(self, state: Generation) -> TeleoProgram:
        return TeleoProgram(state.best, self.goal, self.settings.semantics, self.settings.unpile)

    def program(self, state: Generation) -> TeleoProgram:
        return best_so_far(self.evolved(state), self.start_program)

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        fixed = state.cases if self.settings.training == "grid" else None
        settings = self.settings
        return conclusion_for(
            self.evolved(state),
            settings.seed,
            map_,
            regression=settings.regression,
            optimal=settings.optimal,
            keep_rest=settings.shorten > 0,
            cases=fixed,
            start=self.start_program,
            fewer_moves=settings.fewer_moves > 0,
        )


@functools.lru_cache(maxsize=2)
def _distinct(cases: bytes, blocks: int) -> tuple[Array, Array]:
    """The paper's generator repeats itself, so run each state once and count its repeats."""
    states = np.frombuffer(cases, table.STATE).reshape(-1, blocks)
    rows = states.view(np.dtype((np.void, states.strides[0])))[:, 0]
    _, first, repeats = np.unique(rows, return_index=True, return_counts=True)
    order = first.argsort()
    return states[first[order]], repeats[order].astype(np.int32)
