"""Play rules in a world, and say whether the results meet its goal."""

import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, kernel
from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Report
from evoblocks.search import world as protocol
from evoblocks.search.outcome import GOING, SOLVED
from evoblocks.worlds.features import Schema, plain
from evoblocks.worlds.language.rules import Rules, firing, table_of
from evoblocks.worlds.survey import named_actions

CHECKED_EPISODES, PARTS = 1000, 8
RETURN, SUCCESS, STEPS = range(3)  # the columns of a table of results
Case = Sequence[int]  # a size and a seed
Part = TypeVar("Part")


class Trace(NamedTuple):
    reward: float
    solved: bool
    rows: Array  # the features at each step
    fired: list[int]  # the rule at each step

    @property
    def result(self) -> tuple[float, float, float]:
        return self.reward, self.solved, len(self.fired)


class Arena:
    """A world as rules meet it. The goal is a mean return of `target`, or else to solve all.

    `loops` says that a program which meets an observation twice in an episode is thought to loop.
    """

    def __init__(
        self, world: Any, schema: Schema, target: float | None, loops: bool = False
    ) -> None:
        self.world, self.schema, self._loops = world, schema, loops
        self._cuts_loops: bool | None = False  # None until one has been played out
        own = {plain(action): action for action in named_actions(world).values()}
        self.actions = [own[action] for action in schema.actions]
        self.target = getattr(world, "target_return", None) if target is None else target
        self.knows_success = protocol.knows_success(world)
        self.on_return = self.target is not None or getattr(world, "judged_on_return", False)
        self.on_return |= not self.knows_success
        self.measure = RETURN if self.on_return else SUCCESS

    def cases(self, count: int, rng: np.random.Generator, training: bool = False) -> Array:
        """Half are of the largest size, and half of any. A return is measured at the largest."""
        largest = self.world.largest_size
        sizes = rng.integers(1, largest + 1, count)
        sizes[:: 1 if self.on_return and not training else 2] = largest
        return np.column_stack([sizes, rng.integers(2**62, size=count)])

    def hasty(self) -> "Arena":
        """For one task of a search: it cuts loops short, if the first one ends as foreseen."""
        arena = copy.copy(self)
        arena._cuts_loops = None if self._loops else False
        return arena

    def play(self, rules: Rules, case: Case, table: Array | None = None) -> Trace:
        world, read, actions = self.world, self.schema.read, self.actions
        table = table_of(rules) if table is None else table
        state, limit = protocol.draw(world, int(case[0]), int(case[1]))
        rows, fired = np.empty((min(limit, 256), len(self.schema.features))), list[int]()
        total, outcome, act, observe = 0.0, int(GOING), protocol.act, world.observe
        watching, foreseen = self._cuts_loops is not False, None
        met: dict[bytes, int] = {}
        totals: list[float] = []
        for step in range(limit):
            if not step & 15:
                heed_deadline()
                if step == len(rows):
                    rows = np.concatenate([rows, rows])
            row = rows[step]
            read(observe(state), row)
            if watching:
                totals.append(total)
                if (start := met.setdefault(row.tobytes(), step)) < step:
                    laps, rest = divmod(limit - start, step - start)
                    watching, foreseen = (
                        False,
                        totals[start + rest] + laps * (total - totals[start]),
                    )
                    if self._cuts_loops:
                        total = foreseen
                        break
            fired.append(number := firing(table, row))
            state, reward, outcome = act(world, state, actions[rules[number].action])
            total += reward
            if outcome != GOING:
                break
        if foreseen is not None and self._cuts_loops is None:
            in_vain = len(fired) == limit and outcome != SOLVED
            self._cuts_loops = in_vain and math.isclose(total, foreseen, abs_tol=1e-9)
            if self._cuts_loops:  # so that it equals the next of its kind
                total, fired = foreseen, fired[: len(met)]
        self.refuse_gaps(rows := rows[: len(fired)].copy())
        return Trace(total, outcome == SOLVED, rows, fired)

    def refuse_gaps(self, rows: Array) -> None:
        if not _is_finite(rows.ravel()):
            raise InputError(f"{type(self.world).__name__}.observe gave NaN, None or an infinity")

    def results(self, rules: Rules, cases: Array, map_: Map = map, hasty: bool = False) -> Array:
        """A row for each case."""
        return np.concatenate(self._in_parts(_results, rules, cases, map_, hasty))

    def traces(self, rules: Rules, cases: Array, map_: Map) -> list[Trace]:
        return list(itertools.chain(*self._in_parts(_traces, rules, cases, map_, hasty=True)))

    def _in_parts(
        self, task: Callable[..., Part], rules: Rules, cases: Array, map_: Map, hasty: bool
    ) -> list[Part]:
        parts = np.array_split(cases, min(PARTS, 1 + len(cases) // PARTS))
        return list(map_(functools.partial(task, self, rules, hasty), parts))

    def meets_goal(self, results: Array, errors: float = 0.0) -> bool:
        """With `errors`, a target must be passed by so many standard errors."""
        if self.target is None:
            return self.knows_success and bool(results[:, SUCCESS].all())
        returns = results[:, RETURN]
        return bool(returns.mean() - errors * standard_error(returns) >= self.target - 1e-9)

    def check(
        self, rules: Rules, rng: np.random.Generator, map_: Map, first: int = CHECKED_EPISODES
    ) -> Report:
        """A program that misses the goal in so many `first` episodes plays no more."""
        cases = self.cases(CHECKED_EPISODES, rng)
        results = self.results(rules, cases[:first], map_)
        if first < len(cases) and self.meets_goal(results):
            results = np.concatenate([results, self.results(rules, cases[first:], map_)])
        mean, error = float(results[:, RETURN].mean()), standard_error(results[:, RETURN])
        passed = self.meets_goal(results)
        report = Report(passed=passed, rules=len(rules), episodes=len(results))
        text = f"Mean return {mean:.5g} (standard error {error:.2g}) in {len(results):,} episodes."
        if self.target is not None:
            text += f" The target is {self.target:g}."
        elif not self.knows_success:
            text += " There is no goal to reach: give a target return."
        holds = passed or (self.target is None and self.knows_success)
        figures = {"mean_return": mean, "standard_error": error, "target_return": self.target}
        report.add("return", Evidence.SAMPLED, holds, text, **figures)
        if self.knows_success:
            solved = int(results[:, SUCCESS].sum())
            text = f"Succeeds in {solved:,} of them."
            report.add("success", Evidence.SAMPLED, solved == len(results), text, solved=solved)
        return report


@kernel
def _is_finite(values: Array) -> bool:
    total = 0.0
    for value in values:
        total += value - value
    return total == 0


def _traces(arena: Arena, rules: Rules, hasty: bool, cases: Array) -> list[Trace]:
    return list(_played(arena, rules, hasty, cases))


def _results(arena: Arena, rules: Rules, hasty: bool, cases: Array) -> Array:
    return np.array([trace.result for trace in _played(arena, rules, hasty, cases)], float)


def _played(arena: Arena, rules: Rules, hasty: bool, cases: Array) -> Iterator[Trace]:
    table, arena = table_of(rules), arena.hasty() if hasty else arena
    return (arena.play(rules, case, table) for case in cases.tolist())


def standard_error(values: Array) -> float:
    return float(values.std()) / math.sqrt(max(len(values) - 1, 1))
