"""All that the search for a policy holds between two rounds."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import require, stored, within_range
from evoblocks.worlds.language.episodes import STEPS, Arena
from evoblocks.worlds.language.rules import Rules, rules_in, validate_table
from evoblocks.worlds.search.auction import Market, validate_market

LEXICASE, AUCTION = range(2)


@stored("PolicySolver")
class Solver(NamedTuple):
    """The shortest program that has passed an exam, and the search for a shorter one."""

    table: Array = np.zeros(0)
    mean_return: float = 0.0
    success: float = 0.0
    finder: int = LEXICASE  # of the first that passed
    shortened: bool = False  # by GP, since then
    bar: float = 0.0  # the mean return that a shorter one must keep
    until: int = 0  # the effort at which that search ends


@stored("PolicyState")
class PolicyState(NamedTuple):
    markets: tuple[Market, ...]
    parents: Array = np.zeros(0)  # their tables, end to end
    trials: Array = np.zeros((0, 2), np.int64)  # cases
    champion: Array = np.zeros(0)  # its table; it is shorter than any solver
    results: Array = np.zeros((0, 3))  # of the champion in the trials
    finder: int = LEXICASE  # of the champion
    solver: Solver = Solver()
    rounds: int = 0
    gained_in: int = 0  # the round of the last clear gain, or of the last exam
    gained_at: int = 0  # the effort then
    improved_at: int = 0  # the effort at the last clear gain
    varied: bool = False  # two returns have differed
    bred: int = 0  # the steps of the last generation
    effort: int = 0
    solved: bool = False

    @property
    def has_solver(self) -> bool:
        return len(self.solver.table) > 0

    @property
    def best(self) -> Rules:
        return rules_in(self.solver.table if self.has_solver else self.champion)

    def spending(self, steps: float) -> "PolicyState":
        return self._replace(effort=self.effort + int(steps))

    def waiting(self) -> "PolicyState":
        return self._replace(gained_in=self.rounds, gained_at=self.effort)


def programs_in(table: Array) -> list[Rules]:
    rules = rules_in(table)
    require(not rules or not rules[-1].tests, "last rule")
    ends = [place for place, rule in enumerate(rules, 1) if not rule.tests]
    return [rules[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def validate_state(state: PolicyState, fresh: PolicyState, arena: Arena) -> None:
    require(len(state.markets) == len(fresh.markets), "number of economies")
    for market, model in zip(state.markets, fresh.markets, strict=True):
        validate_market(market, model, arena.schema)
    for table in (state.parents, state.champion, state.solver.table):
        validate_table(table, arena.schema)
    programs_in(state.parents)
    require(len(programs_in(state.champion)) == (state.effort > 0), "champion")
    require(len(programs_in(state.solver.table)) <= (state.effort > 0), "solver")
    require(len(state.trials) == len(state.results) >= (state.effort > 0), "trials")
    require(np.isfinite(state.results).all() and (state.results[:, STEPS] >= 1).all(), "trials")
    within_range(state.trials[:, 0], 1, arena.world.largest_size, "size")
    within_range(np.array([state.finder, state.solver.finder]), LEXICASE, AUCTION, "finder")
