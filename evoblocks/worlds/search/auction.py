"""Single rules over a world's features as agents."""

import functools
import operator
import random
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import AS_NEW, upgrades
from evoblocks.economy.auction import AUCTION_WORK, CurriculumProgress
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.ledger import Ledger
from evoblocks.economy.market import Market, traded
from evoblocks.rules.program import Policy
from evoblocks.search.breeder import TreeOperators
from evoblocks.worlds.language.rules import CONSTANT, FeatureRule, Rules, closed, rules_in, table_of
from evoblocks.worlds.language.task import FeatureTask
from evoblocks.worlds.language.variation import RuleEdits
from evoblocks.worlds.search.learners import RowWorld, RuleLearning, TableLearning
from evoblocks.worlds.settings import PolicySettings
from evoblocks.worlds.survey import Survey

TRIED = 12  # wins, before a general rule is read into a program
_OPERATORS = (operator.eq, operator.ne, operator.le, operator.ge, operator.lt, operator.gt)


@upgrades("LearnedMarket")
def _of_format_2(fields: dict[str, Any]) -> Market:
    """It held a padded row for each slot, and had no curriculum."""
    ledger, counts = fields["ledger"], (fields["bankruptcies"], fields["evictions"])
    rows = fields["rules"][ledger.accounts["alive"]]
    table = rows[np.arange(rows.shape[1]) < 2 + 4 * rows[:, 1:2]]
    return Market(ledger, AS_NEW, table, True, 0.0, *counts)


class RuleAgents:
    """The engine's `Agents` for rules over features.

    With `tabular`, every newborn tests every feature. `operators` are the user's, if they have any.
    """

    def __init__(
        self,
        task: FeatureTask,
        survey: Survey,
        settings: PolicySettings,
        tabular: bool,
        operators: TreeOperators | None = None,
    ) -> None:
        self._task, self._survey, self._settings, self.tabular = task, survey, settings, tabular
        self._operators = operators
        self.world: Any = RowWorld(task)

    @functools.cached_property
    def _edits(self) -> RuleEdits:
        """They draw from `random`, which the market seeds."""
        return RuleEdits(self._survey, random)  # type: ignore[arg-type]

    def policy(self, agent: FeatureRule) -> Policy:
        schema = self._task.schema
        return functools.partial(_offer, agent, len(schema.features) if schema.masked else 0)

    def drafted(self, parent: FeatureRule | None, row: list[float]) -> FeatureRule:
        """A new rule for the state in `row`, or a mutant of `parent`."""
        if self.tabular:
            return self._edits.specific(row)
        if parent is None:
            return self._edits.fresh(row)
        if self._operators is None:
            return self._edits.varied(parent, row)
        genome = table_of(closed([parent, FeatureRule((), parent.action)]))
        mutant = rules_in(self._operators.mutant(genome))[0]
        return mutant._replace(tests=tuple(test for test in mutant.tests if not test.terms))

    def create(self, parent: FeatureRule | None, observation: Any, standing: Any) -> FeatureRule:
        settings, row = self._settings, list(observation)
        if parent is not None and random.random() < settings.clone_share:
            return parent
        for _ in range(1 + settings.redraws):
            child = self.drafted(None if random.random() < settings.fresh_share else parent, row)
            if self.policy(child)(observation) not in (None, standing):
                break
        return child

    def bid(self, best_bid: float) -> float:
        return best_bid + self._settings.epsilon

    def tax(self, agent: FeatureRule) -> float:
        return self._settings.rule_tax

    def next_size(self, progress: CurriculumProgress) -> int:
        return progress.suggested

    def read(self, stored: Array) -> Rules:
        return rules_in(stored)

    def write(self, agents: Sequence[FeatureRule]) -> Array:
        return table_of(agents)

    def learned_auction(self, ledger: Ledger, curriculum: Curriculum) -> RuleLearning:
        kind = TableLearning if self.tabular else RuleLearning
        return kind(self, ledger, curriculum, self._task, self.drafted)


def _offer(rule: FeatureRule, mask_at: int, row: tuple[float, ...]) -> int | None:
    for feature, kind, other, constant, _ in rule.tests:
        if not _OPERATORS[kind](row[feature], constant if other == CONSTANT else row[other]):
            return None
    return rule.action if not mask_at or row[mask_at + rule.action] else None


class RulePeriod(NamedTuple):
    market: Market
    program: Array  # its tried agents, highest bid first: a table, which is quick to send
    steps: int
    mean_return: float


def traded_period(
    market: Market, agents: RuleAgents, steps: int, seed: int, aimless: bool
) -> RulePeriod:
    """Whole episodes in a copy of the market, of at least so many steps."""
    market, auction = traded(market, agents, steps * AUCTION_WORK, seed, aimless)
    slots, accounts = np.array(auction.bidders(), int), market.ledger.accounts
    if market.learns:
        tried = accounts["sales"][slots] >= (1 if agents.tabular else TRIED)
    else:
        tried = accounts["wealth"][slots] > accounts["endowment"][slots]
    program = closed([*map(auction.living.__getitem__, slots[tried].tolist()), FeatureRule((), 0)])
    return RulePeriod(
        market, table_of(program), int(auction.work / AUCTION_WORK), auction.mean_return
    )
