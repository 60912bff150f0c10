"""Evolve a relational program on small generated problems: to solve them, and in few moves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from evoblocks.blocks.relational import checks
from evoblocks.blocks.relational.interpreter import AT_GOAL, Limits, Problems, run_programs
from evoblocks.blocks.relational.language import grammar, rule_variation
from evoblocks.blocks.relational.program import RelationalProgram
from evoblocks.blocks.searches.start import no_worse, relational_start
from evoblocks.blocks.settings import RelationalSettings
from evoblocks.blocks.table import are_states
from evoblocks.core.chance import new_seed, numpy_generator
from evoblocks.core.kernel import Array, record
from evoblocks.core.mapping import Map, mostly_compiled
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, within_range
from evoblocks.rules.language import Language
from evoblocks.rules.packed import Packed, pack
from evoblocks.rules.program import Check
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Conclusion, Row, with_reject
from evoblocks.search.generational import Generation, Generational, split

LARGEST = 40  # blocks in a training problem
FIRST_SIZES = (2, 3, 3, 4, 4, 5, 6, 8)  # until some program solves them
SIZES = (2, 3, 4, 5, 8, 12, 16, 20, 24, 30, 30, LARGEST)
CASE = record(size="i8", start=("i2", LARGEST), goal=("i2", LARGEST))
LIMITS = Limits(moves=4, work=15)
UNSOLVED = 1000  # more than any plan that training allows
REVIEW_EVERY = 10  # generations, once a program is verified
YARDSTICK = 400  # problems of the largest size, on which verified programs are compared


@lists_settings(RelationalSettings)
class RelationalSearch(Generational):
    """Evolves a relational T-R program, for any blocks and any goal."""

    settings: RelationalSettings
    command = "tr_gp"

    def __init__(self, settings: RelationalSettings) -> None:
        variation = rule_variation(settings.crossover, settings.max_nodes)
        super().__init__(
            settings, Language(grammar(), variation, RelationalProgram), settings.tournament
        )
        self.extra_generations = settings.polish
        self.start_program = relational_start(settings)
        self._yardstick = _draw([LARGEST], YARDSTICK, np.random.default_rng(settings.seed))

    def draw_cases(self, rng: Array) -> Array:
        return _draw(FIRST_SIZES, self.settings.cases, numpy_generator(rng))

    def validate_cases(self, cases: Array) -> None:
        within_range(cases["size"], 1, LARGEST, "size of a problem")
        for size, start, goal in cases.tolist():
            require(are_states(np.array([start[:size], goal[:size]])), "state")

    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        problems = Problems(
            *(np.ascontiguousarray(cases[name]) for name in ("size", "start", "goal"))
        )
        parts = split(population, 20 * int(problems.sizes.sum()))
        results = np.concatenate(list(map_(_run_part, [(part, problems) for part in parts])))
        solved = results["outcome"] == AT_GOAL
        errors = np.where(
            solved, results["moves"], UNSOLVED + 2 * results["misplaced"] + results["piled"]
        )
        return Scores(errors, errors.mean(axis=1), solved.sum(axis=1))

    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        generator, count = numpy_generator(state.rng), len(state.cases)
        if self.start_program is not None and state.number == 1:
            state = self._examine(state, [self.start_program.codes], map_)
        perfect = scores.hits[best] == count
        cases = _draw(SIZES if perfect or state.solved else FIRST_SIZES, count, generator)
        if not state.solved:
            state = state._replace(best=state.population.genome(best).copy())
        if perfect:
            probe = _draw(FIRST_SIZES, 256, generator)
            errors = self.score(pack([state.population.genome(best)]), probe, map).errors[0]
            failures = probe[errors >= UNSOLVED][: count // 8]
            cases[: len(failures)] = failures
            if not len(failures) and (not state.solved or state.number % REVIEW_EVERY == 0):
                leaders = np.lexsort((state.population.sizes, scores.totals))[:4]
                programs = [state.population.genome(index).copy() for index in leaders]
                state = self._examine(state, programs, map_)
        moves = state.best_total / LARGEST if state.solved else np.nan
        return state._replace(cases=cases), {"moves_per_block": moves}

    def _examine(self, state: Generation, programs: list[Array], map_: Map) -> Generation:
        """Keep the best of these few, if its plans are shorter and it passes every check."""
        totals = self.score(pack(programs), self._yardstick, map).totals
        codes, total = programs[totals.argmin()], float(totals.min())
        mark = hash(tuple(codes.tolist()))
        if (state.solved and total >= state.best_total) or mark in state.rejects:
            return state
        report = checks.verify(codes, seed=new_seed(state.rng), map_=map_, thorough=False)
        if not report.passed or not checks.solves_samples(codes, self.settings.seed):
            return state._replace(rejects=with_reject(state.rejects, mark))
        return state._replace(best=codes, best_total=total, solved=True)

    def program(self, state: Generation) -> RelationalProgram:
        if self.start_program is None or state.solved:
            return RelationalProgram(state.best)
        rivals = [self.start_program.codes, state.best]
        cases = _draw(SIZES, 256, np.random.default_rng(self.settings.seed))
        return RelationalProgram(rivals[self.score(pack(rivals), cases, map).hits.argmax()])

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        found = self._checked(RelationalProgram(state.best), map_)
        if self.start_program is None:
            return found
        return no_worse(found, self._checked(self.start_program, map_), _standing)

    def _checked(self, evolved: RelationalProgram, map_: Map) -> Conclusion:
        check = Check(seed=self.settings.seed, map_=map_)
        program = checks.simplify(evolved, check.seed)
        report = program.verify(check)
        if not report.passed and (first := evolved.verify(check)).findings != report.findings:
            program, report = evolved, first  # the simplifier only samples
        report.update(nodes=len(program.codes), nodes_evolved=len(evolved.codes))
        return Conclusion(program, report, report.passed)


def _standing(conclusion: Any) -> tuple[float, ...]:
    """Problems solved come first, then short plans, then few rules."""
    report, sampled = conclusion.report, conclusion.report["sampled"].values()
    solved = report["exhaustive"]["solved"], sum(each["solved"] for each in sampled)
    moves = sum(each["moves"] for each in sampled)
    return *solved, -moves, -len(conclusion.program), -len(conclusion.program.codes)


def _draw(sizes: Sequence[int], count: int, generator: np.random.Generator) -> Array:
    problems = checks.random_problems(np.resize(sizes, count), generator)
    cases = np.zeros(count, CASE)
    cases["size"], width = problems.sizes, problems.starts.shape[1]
    cases["start"][:, :width], cases["goal"][:, :width] = problems.starts, problems.goals
    return cases


@mostly_compiled
def _run_part(task: tuple[Packed, Problems]) -> Array:
    return run_programs(*task, LIMITS)
