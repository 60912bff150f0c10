"""All that the search for a policy holds between two rounds."""

from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import require, stored, upgrades, within_range
from evoblocks.economy.market import Market
from evoblocks.search.standing import Standing
from evoblocks.worlds.features import Schema
from evoblocks.worlds.language.rules import Rules, rules_in, validate_table
from evoblocks.worlds.tuning.rivals import TUNERS, TURNS, TuningState
from evoblocks.worlds.tuning.tuner import validate_tuner

LEXICASE, AUCTION, TUNING, IMITATION, START = range(5)  # what found a program


@stored("PolicyAccepted")
class Accepted(NamedTuple):
    """The shortest program that has passed an exam, and the search for a shorter one."""

    table: Array = np.zeros(0)
    first: Array = np.zeros(0)  # the table of the first that passed: no later one may be worse
    bar: Array = Standing().results  # the results of that one on the trials
    mean_return: float = 0.0
    success: float = 0.0
    finder: int = LEXICASE  # of the first that passed
    shortened: bool = False  # by another search, since then
    until: int = 0  # the effort at which that search ends
    most_terms: int = 0  # that the tuners are now trying to do with
    too_few_terms: int = 0  # the most that they have failed with
    tried_since: int = 0  # the round in which they began on `most_terms`
    retrying: bool = False  # every limit failed while the program was long, so they began again


@stored("PolicyState")
class PolicyState(NamedTuple):
    markets: tuple[Market, ...]
    turn_credit: Array = np.zeros(0)  # the portfolio's
    parents: Array = np.zeros(0)  # their tables, end to end
    tuning: TuningState = TuningState()
    start_tuned_until: int = 0  # the last round in which only the user's own program is tuned
    archive: Array = np.zeros(0)  # the tables of the best program of each size, end to end
    archive_returns: Array = np.zeros(0)  # their mean returns, each on the trials of its time
    champion: Array = np.zeros(0)  # its table; it is shorter than any accepted program
    standing: Standing = Standing()
    finder: int = LEXICASE  # of the champion
    refined: bool = False  # an exam has edited the champion, or a program that it was bred from
    accepted: Accepted = Accepted()
    bred: int = 0  # the steps of the last generation
    too_few_steps: int = 0  # a budget that the exam now due does not fit in
    effort: int = 0
    done: bool = False  # nothing is left to seek
    solved: bool = False

    @property
    def has_accepted(self) -> bool:
        return len(self.accepted.table) > 0

    @property
    def best(self) -> Rules:
        return rules_in(self.accepted.table if self.has_accepted else self.champion)


@upgrades("PolicySolver")
def _accepted_of_format_2(fields: dict[str, Any]) -> Accepted:
    kept = {name: fields[name] for name in (fields.keys() & Accepted._fields) - {"bar"}}
    return Accepted(first=fields["table"], **kept)


@upgrades("PolicyState")
def _state_of_format_2(fields: dict[str, Any]) -> PolicyState:
    """The champion's results are found again when the state is validated."""
    accepted, rounds = fields["solver"], fields["rounds"]
    standing = Standing(
        fields["trials"], rounds=rounds, gained_in=rounds, settled=len(accepted.table) > 0
    )
    kept = {name: fields[name] for name in fields.keys() & PolicyState._fields}
    return PolicyState(standing=standing, accepted=accepted, done=fields["solved"], **kept)


def programs_in(table: Array) -> list[Rules]:
    rules = rules_in(table)
    require(not rules or not rules[-1].tests, "last rule")
    ends = [place for place, rule in enumerate(rules, 1) if not rule.tests]
    return [rules[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def validate_programs(state: PolicyState, schema: Schema) -> None:
    accepted, begun = state.accepted, state.effort > 0
    tables = [market.agents for market in state.markets]
    for table in (
        *tables,
        state.archive,
        state.parents,
        state.champion,
        accepted.table,
        accepted.first,
    ):
        validate_table(table, schema)
    programs_in(state.parents)
    require(len(programs_in(state.archive)) == len(state.archive_returns), "archive")
    require(len(state.tuning.tuners) == TUNERS, "number of tuners")
    if state.standing.rounds < state.start_tuned_until:
        require(all(len(tuner.table) for tuner in state.tuning.tuners[:TURNS]), "tuner")
    for tuner in state.tuning.tuners:
        validate_tuner(tuner, schema)
    require(
        len(programs_in(state.champion)) == begun == (len(state.standing.trials) > 0), "champion"
    )
    require(len(programs_in(accepted.table)) == len(programs_in(accepted.first)) <= begun, "solver")
    require(np.isfinite(state.turn_credit), "credit")
    within_range(np.array([state.finder, accepted.finder]), LEXICASE, START, "finder")
