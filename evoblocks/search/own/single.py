"""Genetic programming in a language of the user's, on errors that the user computes."""

import copy
import dataclasses
import functools
import zlib
from collections.abc import Callable, Hashable
from typing import Any, Self

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.core.settings import UNLIMITED, RunSettings, lists_settings, option
from evoblocks.rules.language import Language
from evoblocks.rules.own.language import OwnLanguage
from evoblocks.rules.packed import Packed
from evoblocks.rules.program import Program
from evoblocks.rules.reducer import reduce_program
from evoblocks.rules.report import Evidence, Report
from evoblocks.search.evolution import Scores
from evoblocks.search.experiment import Conclusion, Row
from evoblocks.search.generational import Generation, Generational


@dataclasses.dataclass(frozen=True, kw_only=True)
class OwnErrorSettings(RunSettings):
    BUDGETS = ("max_seconds", "generations")

    population: int = option(200, "programs in a generation", 2, 200_000)
    generations: int = option(UNLIMITED, "stop after this many generations", 1)
    polish: int = option(0, "generations spent on a lower error after the goal is reached")
    tasks: int = option(1, "parts in which a generation is shared among the workers", 1, 10_000)


class UsersFunction(HoldsFunctions):
    """It pickles, even if it is a lambda or only a script defines it."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        if not callable(function):
            raise InputError(f"{name} must be a function, not {function!r:.40}")
        self._function = function

    def __call__(self, *programs: Program) -> Any:
        return self._function(*programs)


@lists_settings(OwnErrorSettings)
class GeneticProgramming(Generational):
    """An experiment for `evolve`, which breeds programs to lower errors that you compute.

    Parents are chosen by lexicase selection. At the end, the best program loses whatever it can
    do without.

    Args:
        language: A `RuleLanguage` or a `TreeLanguage`.
        errors: From a program to its error on each case. Lower is better, and 0 is perfect. It
            must give the same errors for programs that act alike.
        goal: Says whether a program is good enough. By default, one with no error is.
        settings: Any of those below.

    Raises:
        InputError: For a setting that is unknown or out of range. In the run, if `errors` returns
            anything but the same count of finite numbers.
    """

    settings: OwnErrorSettings
    command = "own errors"

    def __init__(
        self,
        language: OwnLanguage,
        errors: Callable[[Any], Any],
        goal: Callable[[Any], object] | None = None,
        **settings: object,
    ) -> None:
        if not isinstance(language, OwnLanguage):
            raise InputError(f"give a RuleLanguage or a TreeLanguage, not {language!r:.40}")
        self.own, self.errors = language, UsersFunction(errors, "errors")
        self.goal = None if goal is None else UsersFunction(goal, "goal")
        parts = Language(language.grammar, language.variation, language.program)
        super().__init__(OwnErrorSettings.make(**settings), parts, None)
        self.world_facts = {"language": zlib.crc32(" ".join(language.grammar.code).encode())}

    def scored_by(
        self, errors: Callable[[Any], Any], goal: Callable[[Any], object] | None = None
    ) -> Self:
        """The same search, with its toolbox, on other errors and perhaps for another goal."""
        other = copy.copy(self)
        other.goal = self.goal if goal is None else UsersFunction(goal, "goal")
        other.errors = UsersFunction(errors, "errors")
        return other

    def draw_cases(self, rng: Array) -> Array:
        return np.zeros(0)  # they are the user's

    def validate_cases(self, cases: Array) -> None:
        pass

    def first_generation(self, rng: Array) -> Packed:
        return self.own.within_limits(super().first_generation(rng), rng)

    def offspring(self, state: Generation, scores: Scores, before: Generation) -> Packed:
        return self.own.within_limits(super().offspring(state, scores, before), state.rng)

    def guidance(self, cases: Array, scores: Scores) -> dict[str, object]:
        return self.own.guidance(scores.errors)

    def score(self, population: Packed, cases: Array, map_: Map) -> Scores:
        genomes, count = population.unpack(), min(self.settings.tasks, len(population.sizes))
        parts = [genomes[first::count] for first in range(count)]
        rows: list[Any] = [None] * len(genomes)
        for first, found in enumerate(
            map_(functools.partial(_errors, self.own, self.errors), parts)
        ):
            rows[first::count] = found
        if len({len(row) for row in rows}) > 1:
            raise InputError("errors must return as many numbers for each program")
        errors = np.array(rows)
        return Scores(errors, errors.sum(axis=1), (errors == 0).sum(axis=1))

    def reaches_goal(self, program: Program) -> bool:
        if self.goal is None:
            return not checked_errors(self.errors(program)).any()
        return bool(self.goal(program))

    def review(
        self, state: Generation, scores: Scores, best: int, map_: Map
    ) -> tuple[Generation, Row]:
        codes = state.population.genome(best).copy()
        if (solved := self.reaches_goal(self.own.program(codes))) or not state.solved:
            state = state._replace(best=codes, solved=solved)
        return state, {}

    def finished(self, state: Generation) -> bool:
        return state.solved and state.number >= state.solved_at + self.settings.polish

    def program(self, state: Generation) -> Program:
        return self.own.program(state.best)

    def shortened(self, program: Program) -> Program:
        """Without any part whose loss does not raise its total error, or cost it the goal."""
        total, reached = checked_errors(self.errors(program)).sum(), self.reaches_goal(program)

        def is_no_worse(shorter: Program) -> bool:
            is_as_low = checked_errors(self.errors(shorter)).sum() <= total
            return bool(is_as_low and (not reached or self.reaches_goal(shorter)))

        return reduce_program(program, is_no_worse)

    def conclude(self, state: Generation, map_: Map) -> Conclusion:
        program = self.shortened(self.program(state))
        report = Report(passed=(reached := self.reaches_goal(program)))
        add_errors(report, "errors", "It", checked_errors(self.errors(program)))
        return Conclusion(program, report, reached)


def add_errors(report: Report, name: str, who: str, errors: Array) -> None:
    hits, mean = int((errors == 0).sum()), float(errors.mean())
    text = f"{who} has a mean error of {mean:.4g}, and none on {hits:,} of {len(errors):,} cases."
    figures = {name: {"mean": mean, "hits": hits, "cases": len(errors)}}
    report.add(name, Evidence.SAMPLED, hits == len(errors), text, **figures)


def checked_errors(values: Any) -> Array:
    try:
        errors = np.asarray(values, float).ravel()
    except (TypeError, ValueError):
        errors = np.zeros(0)
    if not errors.size or not np.isfinite(errors).all():
        raise InputError(f"errors must return a finite number for each case, not {values!r:.40}")
    return errors


def _errors(language: OwnLanguage, errors: UsersFunction, genomes: list[Array]) -> list[Array]:
    known: dict[Hashable, Array] = {}
    rows = []
    for program in map(language.program, genomes):
        if (key := language.behaviour(program)) not in known:
            heed_deadline()
            known[key] = checked_errors(errors(program))
        rows.append(known[key])
    return rows
