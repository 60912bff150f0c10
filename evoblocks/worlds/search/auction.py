"""Single rules over a world's features as agents, with learned bids."""

import collections
import copy
import random
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.chance import below, stream
from evoblocks.core.kernel import Array, kernel
from evoblocks.core.stored import require, stored, within_range
from evoblocks.economy.learning import SLOW_RATE, Floor, new_learners
from evoblocks.economy.ledger import NOBODY, Ledger, validate_ledger
from evoblocks.worlds.features import CATEGORY, Schema
from evoblocks.worlds.language.episodes import Arena
from evoblocks.worlds.language.rules import (
    Rule,
    closed,
    holds,
    rules_in,
    table_of,
    validate_table,
)
from evoblocks.worlds.language.variation import MAX_TESTS, Variation
from evoblocks.worlds.survey import Survey

TRIED = 12  # wins, before a general rule is read into a program


@stored("LearnedMarket")
class Market(NamedTuple):
    ledger: Ledger
    rules: Array  # [slot]: the table of one rule
    specific: bool  # its newborns test every feature; else a few
    bankruptcies: int = 0
    evictions: int = 0


def new_market(schema: Schema, size: int, specific: bool, seed: int) -> Market:
    rules = np.zeros((size, 2 + 4 * min(MAX_TESTS, len(schema.features) + 2)))
    return Market(new_learners(size, stream(seed, 1, specific)), rules, specific)


def _table(market: Market) -> Array:
    rows = market.rules[market.ledger.accounts["alive"]]
    return rows[np.arange(rows.shape[1]) < 2 + 4 * rows[:, 1:2]]


def validate_market(market: Market, fresh: Market, schema: Schema) -> None:
    validate_ledger(market.ledger, fresh.ledger)
    within_range(market.rules[:, 1], 0, (market.rules.shape[1] - 2) // 4, "number of tests")
    require(market.rules[:, 1] % 1 == 0, "number of tests")
    validate_table(_table(market), schema)


class Period(NamedTuple):
    market: Market
    program: Array  # its tried agents, highest bid first: a table, which is quick to send
    steps: int
    mean_return: float


def trade(arena: Arena, survey: Survey, market: Market, steps: int, seed: int) -> Period:
    """Whole episodes in a copy of the market, of at least so many steps."""
    floor = TableFloor if market.specific else FeatureFloor
    return floor(copy.deepcopy(market), arena, survey, seed).period(steps)


class FeatureFloor(Floor):
    """Its newborns test a few features."""

    def __init__(self, market: Market, arena: Arena, survey: Survey, seed: int) -> None:
        rate = 1.0 if market.specific and survey.deterministic else SLOW_RATE
        super().__init__(market.ledger, arena.world, random.Random(seed), arena.on_return, rate)
        self.market, self._arena, self._variation = market, arena, Variation(survey, self.rng)
        self._alive, self._end = np.zeros(len(self.bids), bool), 0
        self.agents: dict[int, Rule] = {}
        self._slots: dict[Rule, int] = {}
        slots = np.flatnonzero(market.ledger.accounts["alive"]).tolist()
        for slot, rule in zip(slots, rules_in(_table(market)), strict=True):
            self.seat(slot, rule)
        self.row = np.empty(len(arena.schema.features))

    def period(self, steps: int) -> Period:
        generator = np.random.default_rng(self.rng.getrandbits(62))
        cases, taken, returns = self._arena.cases(steps, generator, training=True), 0, list[float]()
        while taken < steps:
            episode = self.episode(*cases[len(returns)].tolist())
            taken += max(episode.actions, 1)
            returns.append(episode.reward)
        market, order = self.market, self.line_up()
        tried = order[self.sales[order] >= (1 if market.specific else TRIED)].tolist()
        market = market._replace(
            bankruptcies=market.bankruptcies + self.bankruptcies,
            evictions=market.evictions + self.evictions,
        )
        program = closed([*map(self.agents.__getitem__, tried), Rule((), 0)])
        return Period(market, table_of(program), taken, float(np.mean(returns)))

    def observed(self, state: Any) -> Any:
        return self.world.observe(state)  # `entrant` checks it, in fewer steps

    def highest_bidder(self, observation: Any) -> int:
        self._arena.schema.read(observation, self.row)
        rules, rng = self.market.rules, self.ledger.rng
        return highest_bidder(rules, self.bids, self._alive, self._end, self.row, rng)

    def drafted(self, winner: int, row: list[float]) -> Rule:
        if winner == NOBODY or self.rng.random() < 0.3:
            return self._variation.fresh(row)
        return self._variation.varied(self.agents[winner], row)

    def entrant(self, winner: int, price: float) -> int:
        self._arena.refuse_gaps(self.row)
        rules, rule = self.market.rules, self.drafted(winner, self.row.tolist())
        rule = Rule(rule.tests[: (rules.shape[1] - 2) // 4], rule.action)
        if rule not in self._slots and (slot := self.found(price)) != NOBODY:
            table = table_of([rule])
            rules[slot, : len(table)] = table
            self.seat(slot, rule)
        return self._slots.get(rule, NOBODY)

    def seat(self, slot: int, rule: Rule) -> None:
        self.agents[slot], self._slots[rule], self._alive[slot] = rule, slot, True
        self._end = max(self._end, slot + 1)

    def action(self, slot: int) -> Any:
        return self._arena.actions[self.agents[slot].action]

    def dismiss(self, slot: int) -> None:
        self._slots.pop(self.agents.pop(slot), None)
        self._alive[slot] = False


class TableFloor(FeatureFloor):
    """Its newborns test every feature, so the bidders for a state can be looked up."""

    def __init__(self, market: Market, arena: Arena, survey: Survey, seed: int) -> None:
        self._by_state = collections.defaultdict[bytes, list[int]](list)
        # No rule names a category that the survey did not meet: its code is below 0.
        self._least = np.array(
            [-1 if f.kind == CATEGORY else -np.inf for f in arena.schema.features]
        )
        super().__init__(market, arena, survey, seed)

    def _state_of(self, rule: Rule) -> bytes:
        row = self._least.tolist()
        for test in rule.tests:
            row[test.feature] = test.constant
        return np.array(row).tobytes()

    def highest_bidder(self, observation: Any) -> int:
        self._arena.schema.read(observation, self.row)
        slots = self._by_state.get(np.maximum(self.row, self._least).tobytes()) or [NOBODY]
        bids = [self.bids.item(slot) for slot in slots]
        top = max(bids)
        return self.rng.choice([s for s, bid in zip(slots, bids, strict=True) if not bid < top])

    def drafted(self, winner: int, row: list[float]) -> Rule:
        return self._variation.specific(row)

    def seat(self, slot: int, rule: Rule) -> None:
        super().seat(slot, rule)
        self._by_state[self._state_of(rule)].append(slot)

    def dismiss(self, slot: int) -> None:
        self._by_state[self._state_of(self.agents[slot])].remove(slot)
        super().dismiss(slot)


@kernel
def highest_bidder(
    rules: Array, bids: Array, alive: Array, end: int, row: Array, rng: Array
) -> int:
    """Of the agents in the slots up to `end` whose rules hold. Chance breaks a tie."""
    winner, top, equals = NOBODY, -np.inf, 0
    for slot in range(end):
        if bids[slot] >= top and alive[slot] and holds(rules[slot], 0, row):
            equals = equals + 1 if bids[slot] == top else 1
            if below(rng, equals) == 0:
                winner, top = slot, bids[slot]
    return winner
