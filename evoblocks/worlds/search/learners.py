"""Find the highest bidder quickly, among rules over features that learn their bids."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np

from evoblocks.core.chance import below
from evoblocks.core.kernel import Array, kernel
from evoblocks.economy.auction import Agents
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.learned_bids import LearnedBidAuction
from evoblocks.economy.ledger import NOBODY, Ledger
from evoblocks.worlds.features import CATEGORY
from evoblocks.worlds.language.rules import FeatureRule, applies, table_of
from evoblocks.worlds.language.task import FeatureTask
from evoblocks.worlds.language.variation import MAX_TESTS

Drafter = Callable[
    [FeatureRule | None, list[float]], FeatureRule
]  # from a parent, if any, and a state


class RowWorld:
    """A task's world as rules meet it: it shows rows of features, and takes actions by number."""

    def __init__(self, task: FeatureTask) -> None:
        self._task, self._world, self._row = task, task.world, np.empty(task.schema.width)
        self.largest_size = task.world.largest_size
        self.draw, self.limit = task.world.draw, task.world.limit

    @property
    def cut_short(self) -> bool:
        return getattr(self._world, "cut_short", False)

    def row(self, state: Any) -> Array:
        mask = getattr(self._world, "mask", None)
        self._task.schema.read(self._world.observe(state), self._row, mask)
        return self._row

    def observe(self, state: Any) -> tuple[float, ...]:
        self._task.schema.refuse_gaps(self.row(state)[None])
        return tuple(self._row.tolist())

    def act(self, state: Any, action: int) -> Any:
        return self._world.act(state, self._task.actions[action])


class RuleLearning(LearnedBidAuction[FeatureRule]):
    """Its agents test a few features each, so a kernel asks them all."""

    world: RowWorld
    is_table = False

    def __init__(
        self,
        agents: Agents[FeatureRule],
        ledger: Ledger,
        curriculum: Curriculum,
        task: FeatureTask,
        drafted: Drafter,
    ) -> None:
        certain = self.is_table and task.behaviour.deterministic
        super().__init__(agents, ledger, curriculum, not task.on_return, certain)
        self._schema, self._drafted, self._features = (
            task.schema,
            drafted,
            len(task.schema.features),
        )
        self._most_tests = min(MAX_TESTS, self._features + 2)
        self._tables = np.zeros((0 if self.is_table else len(self.bids), 2 + 4 * self._most_tests))
        self._alive, self._end, self._slots = (
            np.zeros(len(self.bids), bool),
            0,
            dict[FeatureRule, int](),
        )

    def next_case(self) -> tuple[int, int]:
        """A rule's worth must be learned at every size at once, so there is no curriculum."""
        largest, rng = self.world.largest_size, self.rng
        return largest if rng.random() < 0.5 else rng.randint(1, largest), rng.getrandbits(62)

    def observed(self, state: Any) -> Array:
        self._row = self.world.row(state)  # only `entrant` checks it, which saves time
        return self._row

    def highest_bidder(self, observation: Array) -> int:
        return highest_bidder(
            self._tables,
            self.bids,
            self._alive,
            self._end,
            observation,
            self._features,
            self.ledger.rng,
        )

    def entrant(self, winner: int, price: float) -> int:
        self._schema.refuse_gaps(self._row[None])
        parent = None if winner == NOBODY or self.rng.random() < 0.3 else self.living[winner]
        tests, action, _ = self._drafted(parent, row := self._row.tolist())
        allowed = [number for number, flag in enumerate(row[self._features :]) if flag]
        action = action if not allowed or action in allowed else self.rng.choice(allowed)
        rule = FeatureRule(tests[: self._most_tests], action)
        if rule not in self._slots and (slot := self.found(price)) != NOBODY:
            self.seat(slot, rule)
        return self._slots.get(rule, NOBODY)

    def seat(self, slot: int, agent: FeatureRule) -> None:
        self.living[slot], self._slots[agent] = agent, slot
        if not self.is_table:
            table = table_of([FeatureRule(agent.tests[: self._most_tests], agent.action)])
            self._tables[slot, : len(table)], self._alive[slot] = table, True
            self._end = max(self._end, slot + 1)

    def action(self, slot: int) -> int:
        return self.living[slot].action

    def dismiss(self, slot: int) -> None:
        self._slots.pop(self.living.pop(slot), None)
        self._alive[slot] = False


class TableLearning(RuleLearning):
    """Its agents test every feature, so the bidders for a state can be looked up."""

    is_table = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._by_state = collections.defaultdict[bytes, list[int]](list)
        # No rule names a category that the survey did not meet: its code is below 0.
        self._least = np.array(
            [-1 if f.kind == CATEGORY else -np.inf for f in self._schema.features]
        )

    def _state_of(self, rule: FeatureRule) -> bytes:
        row = self._least.tolist()
        for test in rule.tests:
            row[test.feature] = test.constant
        return np.array(row).tobytes()

    def highest_bidder(self, observation: Array) -> int:
        count = self._features
        slots = self._by_state.get(np.maximum(observation[:count], self._least).tobytes(), [])
        if self._schema.masked:
            slots = [slot for slot in slots if observation[count + self.living[slot].action]]
        if not slots:
            return NOBODY
        bids = [self.bids.item(slot) for slot in slots]
        top = max(bids)
        return self.rng.choice([s for s, bid in zip(slots, bids, strict=True) if not bid < top])

    def seat(self, slot: int, agent: FeatureRule) -> None:
        super().seat(slot, agent)
        self._by_state[self._state_of(agent)].append(slot)

    def dismiss(self, slot: int) -> None:
        self._by_state[self._state_of(self.living[slot])].remove(slot)
        super().dismiss(slot)


@kernel
def highest_bidder(
    rules: Array, bids: Array, alive: Array, end: int, row: Array, features: int, rng: Array
) -> int:
    """Of the agents in the slots up to `end` whose rules apply. Chance breaks a tie."""
    winner, top, equals = NOBODY, -np.inf, 0
    for slot in range(end):
        if bids[slot] >= top and alive[slot] and applies(rules[slot], 0, row, features):
            equals = equals + 1 if bids[slot] == top else 1
            if below(rng, equals) == 0:
                winner, top = slot, bids[slot]
    return winner
