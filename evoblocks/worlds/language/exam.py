"""Prune and refine rules over features, by comparing programs on the same fresh episodes.

A changed program does the same as before in every episode in which it takes the same actions, so
only the others are played again. In a discrete world, the paths that other programs took through
each episode are remembered too, and most changes then need no play at all.
"""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterator

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map, one_thread_at_a_time
from evoblocks.rules.reducer import Budget, reduced
from evoblocks.search import evidence
from evoblocks.search.evidence import gains_between
from evoblocks.search.task import PART_STEPS, Exam, Task, in_parts
from evoblocks.search.world import CLAIMED, RETURN, SUCCESS
from evoblocks.worlds.language.advantages import Advantages, best_rule
from evoblocks.worlds.language.notation import rule_lines
from evoblocks.worlds.language.reducible import Merging, Widening
from evoblocks.worlds.language.rules import (
    Rules,
    action_of,
    actions_at,
    closed,
    firing,
    has_sums,
    size_of,
    table_of,
)
from evoblocks.worlds.language.sums import Rounding, sites_of
from evoblocks.worlds.language.task import EpisodePlayer, FeatureTask, Trace, joined_rows
from evoblocks.worlds.language.variation import MAX_RULES, RuleEdits
from evoblocks.worlds.survey import Survey

FRUITLESS_EDITS = 1500  # in a row, after which refining ends
FEWEST_DETOURS = 1000  # fewer tell too little
MOST_PROPOSALS = 4  # of rules, from one set of detours
REMEMBERED = 6  # times the steps of the program's own paths
# Standard errors by which an edit must gain: one that adds to the program, and any other.
GROWING, ADJUSTING = 2.5, 1.5
PRUNINGS_OF_SUMS = 2.5  # times the steps of the exam itself
SAMPLED_ROWS = 5000
# Each is a tolerance, and whether a term may be rounded away.
ROUNDINGS = ((0.7, True), (0.35, True), (0.15, True), (0.15, False), (0.05, True), (0.02, False))
Hopeless = Callable[[list[float]], bool]  # from the gains in return so far


class TracedExam(Exam[Rules]):
    """An exam that keeps the program's traces."""

    def __init__(
        self,
        task: FeatureTask,
        survey: Survey,
        rules: Rules,
        cases: Array,
        map_: Map,
        length: float,
    ) -> None:
        self._task, self._survey, self._map = task, survey, map_
        traces = self._traces(rules, cases, length)
        super().__init__(rules, np.array([trace.episode for trace in traces], float))
        self._given = self.results
        self._must_succeed = task.goal.share == 1 and bool(self.results[:, CLAIMED].all())
        distinct, self._copies = np.unique(task.twins(cases.tolist(), traces), return_inverse=True)
        self._cases, self._latest = cases[distinct].tolist(), dict[int, float]()
        self._rough, self._exact = EpisodePlayer(task, True), EpisodePlayer(task, False)
        self._index([(n, traces[place], rules) for n, place in enumerate(distinct.tolist())])

    def _index(self, paths: list[tuple[int, Trace, Rules]]) -> None:
        """Begin with one path through each distinct episode: that of the program."""
        self._paths: list[tuple[int, Trace, Rules]] = []
        self._state_numbers: dict[bytes, int] = {}
        self._states = np.zeros((0, self._task.schema.width))
        self._state_at = self._taken = self._starts = self._episode_of = np.zeros(0, np.int64)
        self._outcomes = self.results[:0]
        self._add(paths)
        self._own, self._own_steps = np.arange(len(paths)), len(self._taken)
        self._actions = actions_at(self.program, self._states, self._task.schema)

    def _add(self, paths: list[tuple[int, Trace, Rules]]) -> None:
        rows, starts = joined_rows([trace for _, trace, _ in paths])
        numbers, known = np.arange(len(rows)), len(self._states)
        if self._task.schema.discrete:
            keys = rows.view(np.dtype((np.void, rows.strides[0])))[:, 0].tolist()
            numbered = self._state_numbers
            numbers = np.array([numbered.setdefault(key, len(numbered)) for key in keys]) - known
            rows = rows[np.unique(numbers, return_index=True)[1]][np.unique(numbers) >= 0]
        taken = np.concatenate([self._actions_of(trace, rules) for _, trace, rules in paths])
        self._starts = np.append(self._starts, starts + len(self._taken))
        self._states = np.concatenate([self._states, rows])
        self._state_at = np.append(self._state_at, numbers + known)
        self._taken = np.append(self._taken, taken)
        self._episode_of = np.append(self._episode_of, [episode for episode, *_ in paths])
        self._outcomes = np.vstack([self._outcomes, [trace.episode for _, trace, _ in paths]])
        self._paths += paths

    def _actions_of(self, trace: Trace, rules: Rules) -> Array:
        if self._task.schema.continuous:
            return actions_at(rules, trace.rows, self._task.schema)
        return np.array([action_of(rules, number) for number in trace.fired])

    def _followed(self, rules: Rules, hopeless: Hopeless, steps_left: float) -> Array | None:
        """The path of these rules through each distinct episode; or None, if they were given up."""
        schema = self._task.schema
        if len(self._taken) > (REMEMBERED if schema.discrete else 1) * self._own_steps:
            self._index([self._paths[path] for path in self._own.tolist()])
        actions = actions_at(rules, self._states, schema)
        if len(actions) != len(self._actions):
            self._actions = actions_at(self.program, self._states, schema)
        if np.array_equal(actions, self._actions):
            return self._own
        strays = np.logical_or.reduceat(actions[self._state_at] != self._taken, self._starts)
        chosen, fitting = np.full(len(self._own), -1), np.flatnonzero(~strays)
        chosen[self._episode_of[fitting]] = fitting
        returns, known = (
            self._outcomes[:, RETURN],
            np.flatnonzero((chosen >= 0) & (chosen != self._own)),
        )
        gains = (returns[chosen[known]] - returns[self._own[known]]).tolist()
        lost_success = self._must_succeed and not self._outcomes[chosen[known], SUCCESS].all()
        new: list[tuple[int, Trace, Rules]] = []
        end, episodes = self.steps + steps_left, np.flatnonzero(chosen < 0).tolist()
        traces = self._replayed(rules, episodes, end)
        for episode in episodes:
            if lost_success or hopeless(gains) or (trace := next(traces, None)) is None:
                break
            chosen[episode] = len(self._paths) + len(new)
            new.append((episode, trace, rules))
            gains.append(trace.episode.reward - returns[self._own[episode]])
            lost_success = not trace.episode.solved and self._must_succeed
        complete = chosen.min() >= 0 and not lost_success
        self._latest = {n: trace.episode.reward - returns[self._own[n]] for n, trace, _ in new}
        if new and (complete or schema.discrete):
            self._add(new)
        return chosen if complete else None

    def _replayed(self, rules: Rules, episodes: list[int], end: float) -> Iterator[Trace]:
        """Their traces, until the exam's steps reach `end`.

        Most changes soon prove bad, so the first are played one at a time. After that, workers can
        share them. In a world with loops, one player must see them all.
        """
        task, table, done = self._task, table_of(rules), 0
        length = self._own_steps / len(self._own)
        while done < len(episodes) and self.steps < end:
            share = episodes[done : done + done // 3]
            if task.behaviour.loops or len(share) * length < 2 * PART_STEPS:
                with one_thread_at_a_time():
                    traces = [self._trace(rules, episodes[done], table)]
            else:
                traces = self._traces(rules, np.array([self._cases[n] for n in share]), length)
            self.steps += sum(len(trace.fired) for trace in traces)
            done += len(traces)
            yield from traces

    def _trace(self, rules: Rules, episode: int, table: Array) -> Trace:
        trace = self._rough.trace(rules, self._cases[episode], table)
        if trace.foreseen and trace.episode.reward >= self._outcomes[self._own[episode], RETURN]:
            self.steps += len(trace.fired)  # a gain that is only foreseen must be borne out
            return self._exact.trace(rules, self._cases[episode], table)
        return trace

    def _traces(self, rules: Rules, cases: Array, length: float) -> list[Trace]:
        parts = in_parts(functools.partial(self._task.traces, rules), cases, length, self._map)
        return list(itertools.chain(*parts))

    @property
    def last_gains(self) -> Array:
        """What the last program that was tried gained in each case, where it was played."""
        return np.array([self._latest.get(episode, 0.0) for episode in self._copies.tolist()])

    def _results_on(self, paths: Array) -> Array:
        return self._outcomes[paths[self._copies]]

    def _gains(self, results: Array, over: Array) -> Array:
        return gains_between(self._task.scores(results), self._task.scores(over))

    def _adopt(self, rules: Rules, paths: Array) -> None:
        if paths is not self._own:
            self._own, self.results = paths, self._results_on(paths)
            self._own_steps = sum(len(self._paths[path][1].fired) for path in paths.tolist())
            self._actions = actions_at(rules, self._states, self._task.schema)
        self.program = rules

    def accepts(self, rules: Rules, steps_left: float = math.inf) -> bool:
        """Move on to these rules, unless they are measurably worse than the program first given.

        If that met its goal, they must meet it about as clearly.
        """
        task, spread = self._task, float(self._given[:, RETURN].std())
        negligible = self.negligible * has_sums(self.program)

        def hopeless(gains: list[float]) -> bool:
            count = len(gains)
            return (
                count % (1 + count // 16) == 0
                and -sum(gains) - count * negligible
                > spread * (2 * count**0.5 + 0.1 * count) + 1e-9
            )

        paths = self._followed(rules, hopeless, steps_left)
        if paths is None:
            return False
        if paths is not self._own:
            results = self._results_on(paths)
            if is_worse(task, results, self._given, negligible):
                return False
            if any(
                task.meets_goal(self._given, e) > task.meets_goal(results, e) for e in (3, 2, 0)
            ):
                return False
        self._adopt(rules, paths)
        return True

    def prune(self, steps: float) -> None:
        if has_sums(self.program):  # nearly every change then needs every episode again
            steps = min(steps, PRUNINGS_OF_SUMS * self._own_steps)
        budget, end = Budget(steps), self.steps + steps

        def accept(shorter: Widening) -> bool:
            accepted = shorter.rules != self.program and self.accepts(shorter.rules, budget.left)
            budget.left = end - self.steps
            return accepted

        table, features = table_of(self.program), len(self._task.schema.features)
        own = np.isin(
            np.repeat(np.arange(len(self._paths)), np.diff(self._starts, append=len(self._taken))),
            self._own,
        )
        used = {
            firing(table, row, features) for row in self._states[np.unique(self._state_at[own])]
        }
        last = len(self.program) - 1
        self.accepts(
            closed([rule for n, rule in enumerate(self.program) if n in used or n == last])
        )
        rounds = has_sums(self.program)
        if rounds:
            self._round(accept, budget, None)
        self._reduce(accept, budget)
        whole, place, schema = self.program, 0, self._task.schema
        while rounds and place < len(sites_of(self.program, schema)) and budget.left > 0:
            self._round(accept, budget, place)
            place += 1
        if self.program != whole:
            self._reduce(accept, budget)

    def _reduce(self, accept: Callable[[Widening], bool], budget: Budget) -> None:
        before = None
        while before != self.program and budget.left > 0:
            before = reduced(Widening(self.program), accept, budget).rules
            reduced(Merging(before), accept, budget)

    def _round(self, accept: Callable[[Widening], bool], budget: Budget, place: int | None) -> None:
        """Round all the sums, or the one at this `place`, as far as the return allows.

        The boldest change is tried first, since a bad one shows itself in a few episodes.
        """
        rows = self._states[:: 1 + len(self._states) // SAMPLED_ROWS]
        rounding = Rounding(self.program, rows, self._task.schema)
        for rules in dict.fromkeys(rounding.rounded(*each, place) for each in ROUNDINGS):
            if budget.left <= 0 or (self._is_simpler(rules) and accept(Widening(rules))):
                return

    def _is_simpler(self, rules: Rules) -> bool:
        new, old = (
            (size_of(each), len("".join(rule_lines(each, self._task.schema))))
            for each in (rules, self.program)
        )
        return new < old

    def refine(self, steps: float, price: float, rng: random.Random) -> None:
        edits, end, fruitless = RuleEdits(self._survey, rng), self.steps + steps, 0
        has_choices = not self._task.schema.continuous
        if (
            price
            and has_choices
            and min(len(self._own), steps * len(self._own) / self._own_steps) > FEWEST_DETOURS
        ):
            self._add_rules(self._advantages(rng), price, rng)
        tried, features = {self.program}, len(self._task.schema.features)
        while fruitless < FRUITLESS_EDITS and (self.steps < end or self._task.schema.discrete):
            heed_deadline()
            fruitless, rules = fruitless + 1, self.program
            traces = (self._paths[rng.choice(self._own)][1] for _ in range(2))
            trace = min(traces, key=lambda each: (each.episode.claimed, each.episode.reward))
            row = trace.rows[rng.randrange(len(trace.rows))]
            for _ in range(1 + (rng.random() < 0.3)):
                rules = edits.edited(
                    rules, row.tolist(), firing(table_of(rules), row, features), ()
                )
            if rules in tried:
                continue
            tried.add(rules)
            if self._gains_clearly(rules, price, _shows_no_promise, end - self.steps):
                fruitless, tried = 0, {rules}

    def _gains_clearly(
        self, rules: Rules, price: float, hopeless: Hopeless, steps_left: float
    ) -> bool:
        """Move on to these rules if they gain clearly, and enough to pay for their size."""
        if len(rules) > self._task.most_rules:
            return False
        paths = self._followed(rules, hopeless, steps_left)
        if paths is None or paths is self._own:
            return False
        gains = self._gains(self._results_on(paths), self.results)[
            :, : self._task.return_column + 1
        ]
        growth = (size_of(rules) - size_of(self.program)) / 3  # a rule has about two tests
        least = 0.0 if gains[:, :-1].any() else max(price * growth, 0.0)
        if not evidence.is_clearly_better(gains, GROWING if growth > 0 else ADJUSTING, least):
            return False
        self._adopt(rules, paths)
        self._given = self.results
        return True

    def _advantages(self, rng: random.Random) -> Advantages:
        """Play each episode again, with another action at one step."""
        schema, cases, rows, before = self._task.schema, [], [], []
        for episode, trace, rules in map(self._paths.__getitem__, self._own.tolist()):
            row = trace.rows[step := rng.randrange(len(trace.rows))]
            allowed = row[len(schema.features) :].tolist() or [1] * len(schema.actions)
            allowed[action_of(rules, trace.fired[step])] = 0
            if others := [action for action, flag in enumerate(allowed) if flag]:
                cases.append((*self._cases[episode], step, rng.choice(others)))
                rows.append(row)
                before.append((episode, trace.episode.reward, len(trace.rows)))
        if not cases:
            return Advantages(self._states[:0], np.zeros(0, int), np.zeros(0))
        play, length = functools.partial(self._task.detours, self.program), self._own_steps
        parts = in_parts(play, np.array(cases), length / len(self._own), self._map)
        traces = list(itertools.chain(*parts))
        self.steps += sum(len(trace.fired) for trace in traces)
        episodes, returns, lengths = zip(*before, strict=True)
        if schema.discrete:
            self._add([(n, each, self.program) for n, each in zip(episodes, traces, strict=True)])
        gains = gains_between(np.array([each.episode.reward for each in traces]), np.array(returns))
        # One step stands for all those of its episode.
        return Advantages(np.array(rows), np.array(cases)[:, 3], gains * lengths)

    def _add_rules(self, samples: Advantages, price: float, rng: random.Random) -> None:
        schema = self._task.schema
        for _ in range(MOST_PROPOSALS):
            if len(self.program) >= MAX_RULES or (rule := best_rule(samples, schema, rng)) is None:
                break
            rules = closed([rule, *self.program])
            old, new = (actions_at(each, samples.rows, schema) for each in (self.program, rules))
            self._gains_clearly(rules, price, lambda gains: False, math.inf)
            samples = samples.only(old == new)


def is_worse(task: Task[Rules], new: Array, old: Array, negligible: float) -> bool:
    """Whether the `new` results are measurably worse, by more than a `negligible` return."""
    gains = gains_between(task.scores(new), task.scores(old))
    if negligible:
        gains[:, task.return_column] += negligible
    return evidence.is_measurably_worse(gains)


def _shows_no_promise(gains: list[float]) -> bool:
    count = len(gains)
    if count < 6 or count % (1 + count // 16):
        return False
    total, noise = sum(gains), math.sqrt(sum(gain * gain for gain in gains))
    return total <= (-noise if count < 30 else 0 if count < 200 else noise / 2)
