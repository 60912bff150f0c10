"""Delete the rules and tests that a program does as well without."""

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.worlds.language.episodes import Arena, Case, Trace
from evoblocks.worlds.language.rules import Rule, Rules, actions_at, closed, table_of
from evoblocks.worlds.language.variation import without_test

TOLERANCE = 0.1  # what all deletions together may cost, in standard deviations of the return


class Pruner:
    """Only the episodes in which a shorter program would act otherwise are played again."""

    def __init__(
        self, arena: Arena, rules: Rules, cases: Array, budget: int, map_: Map = map
    ) -> None:
        self._arena, self.steps = arena.hasty(), 0
        alike: dict[object, list[tuple[Case, Trace]]] = {}
        for case, trace in zip(cases.tolist(), arena.traces(rules, cases, map_), strict=True):
            self.steps += len(trace.fired)
            alike.setdefault((case[0], trace.rows.tobytes()), []).append((case, trace))
        self._budget = self.steps + budget
        self._cases = [each[0][0] for each in alike.values()]
        self._traces = [each[0][1] for each in alike.values()]
        self._weights = [len(each) for each in alike.values()]
        returns = np.repeat([trace.reward for trace in self._traces], self._weights)
        self._deviation = float(returns.std())
        self._slack = TOLERANCE * self._deviation * len(cases)
        if arena.target is not None:  # most of a margin over the target is kept
            margin = float(returns.sum()) - arena.target * len(cases)
            self._slack = min(self._slack, max(margin, 0.0) / 4)
        used = {number for trace in self._traces for number in trace.fired}
        self.rules = closed([rules[number] for number in sorted(used | {len(rules) - 1})])
        self._index()

    @property
    def means(self) -> list[float]:
        """The return and the share of successes, of the rules as they now stand."""
        results = [trace.result[:2] for trace in self._traces]
        return np.average(results, axis=0, weights=self._weights).tolist()

    def _index(self) -> None:
        rows = np.concatenate([trace.rows for trace in self._traces])
        self._states, self._state_at = rows, np.arange(len(rows))
        if self._arena.schema.discrete:
            keys = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0]
            _, first, self._state_at = np.unique(keys, return_index=True, return_inverse=True)
            self._states = rows[first]
        self._starts = np.cumsum([0] + [len(trace.rows) for trace in self._traces[:-1]])
        self._actions = actions_at(self.rules, self._states)

    def _accepts(self, shorter: Rules) -> bool:
        heed_deadline()
        if self.steps > self._budget:
            return False
        differs = actions_at(shorter, self._states) != self._actions
        if differs.any():
            changed = np.flatnonzero(np.logical_or.reduceat(differs[self._state_at], self._starts))
            table, loss, traces, lost = table_of(shorter), 0.0, {}, 0.0
            for count, place in enumerate(changed.tolist(), 1):
                old = self._traces[place]
                new = traces[place] = self._arena.play(shorter, self._cases[place], table)
                self.steps += len(new.fired)
                if self._arena.target is None and old.solved > new.solved:
                    return False
                lost += old.reward - new.reward
                loss += (old.reward - new.reward) * self._weights[place]
                hopeless = lost > self._deviation * (2 * count**0.5 + TOLERANCE * count)
                if self._arena.on_return and (hopeless or self.steps > self._budget):
                    return False
            if self._arena.on_return and loss > self._slack + 1e-9:
                return False
            self._slack -= loss
            self._traces = [traces.get(place, old) for place, old in enumerate(self._traces)]
            self.rules = shorter
            self._index()
        self.rules = shorter
        return True

    def pruned(self) -> Rules:
        before = None
        while before != self.rules:
            before = self.rules
            for place in reversed(range(len(self.rules))):
                if 1 < len(self.rules) > place:
                    self._accepts(closed(self.rules[:place] + self.rules[place + 1 :]))
            for place in reversed(range(len(self.rules))):
                self._widen(place)
            if before == self.rules:
                self._merge()
        return self.rules

    def _widen(self, place: int) -> None:
        for test in reversed(range(len(self.rules[place].tests))):
            rules = list(self.rules)
            rules[place] = without_test(rules[place], test)
            self._accepts(closed(rules))

    def _merge(self) -> None:
        """Let one wider rule, lower down, stand for all those that it covers."""
        for rule in self.rules[-2::-1]:
            for test in range(len(rule.tests)) if rule in self.rules else ():
                wider = without_test(rule, test)
                covered = [n for n, each in enumerate(self.rules) if _covers(wider, each)]
                if len(covered) < 2 or not wider.tests:
                    continue
                rest = [each for each in self.rules if not _covers(wider, each)]
                places = covered[-1] - len(covered) + 1, len(rest) - 1
                if any(self._accepts((*rest[:n], wider, *rest[n:])) for n in dict.fromkeys(places)):
                    break


def _covers(wider: Rule, rule: Rule) -> bool:
    return wider.action == rule.action and all(test in rule.tests for test in wider.tests)
