"""Play rules over features in a world, and keep a trace of what they saw."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import UNLIMITED
from evoblocks.search import world as protocol
from evoblocks.search.checker import Behaviour
from evoblocks.search.outcome import GOING, SOLVED
from evoblocks.search.task import Goal, Task, in_parts
from evoblocks.search.world import Episode
from evoblocks.worlds.actions import named_actions
from evoblocks.worlds.features import Schema, plain
from evoblocks.worlds.language.rules import (
    Rules,
    action_of,
    actions_at,
    blind_programs,
    firing,
    size_of,
    steer,
    table_of,
)

MOST_BLIND = 12  # actions that are tried as the whole of a program


class Trace(NamedTuple):
    episode: Episode
    rows: Array  # the features at each step
    fired: list[int]  # the rule at each step
    foreseen: bool = False  # it was stopped in a loop, and its return is what that would come to


class FeatureTask(Task[Rules]):
    """The task of a world with features. Its programs are tuples of rules."""

    def __init__(
        self,
        world: Any,
        goal: Goal,
        behaviour: Behaviour,
        schema: Schema,
        most_rules: int = UNLIMITED,
    ) -> None:
        super().__init__(world, goal, behaviour, blind_programs(schema)[:MOST_BLIND])
        self.schema, self.most_rules, self.actions = schema, most_rules, []
        if not schema.continuous:
            own = {plain(action): action for action in named_actions(world).values()}
            self.actions = [own[action] for action in schema.actions]

    def size(self, program: Rules) -> int:
        return size_of(program)

    def traces(self, rules: Rules, cases: Array, roughly: bool = False) -> list[Trace]:
        player, table = EpisodePlayer(self, roughly), table_of(rules)
        return [player.trace(rules, case, table) for case in cases.tolist()]

    def detours(self, rules: Rules, cases: Array) -> list[Trace]:
        """Each case here also has a step, and the action to take at that step."""
        player, table = EpisodePlayer(self, False), table_of(rules)
        return [player.trace(rules, case, table, (case[2], case[3])) for case in cases.tolist()]

    def episodes(self, program: Rules, cases: Array, roughly: bool) -> list[Episode]:
        player, table = EpisodePlayer(self, roughly), table_of(program)
        return [player.trace(program, case, table).episode for case in cases.tolist()]

    def twins(self, cases: Sequence[Sequence[int]], traces: Sequence[Trace]) -> list[int]:
        """For each episode, the first that is the same for every program.

        Without chance, episodes that went alike for one program go alike for any other.
        """
        if not self.behaviour.deterministic:
            return list(range(len(traces)))
        first: dict[object, int] = {}
        return [
            first.setdefault((cases[place][0], trace.episode, trace.rows.tobytes()), place)
            for place, trace in enumerate(traces)
        ]

    def paired_results(
        self, old: Rules, new: Rules, cases: Array, map_: Map, length: float
    ) -> tuple[Array, Array, int]:
        """The new program plays only the episodes in which it would act otherwise."""
        parts = in_parts(functools.partial(self._pairs, old, new), cases, length, map_)
        first, second = np.array([pair for pairs, _ in parts for pair in pairs], float).swapaxes(
            0, 1
        )
        return first, second, sum(steps for _, steps in parts)

    def _pairs(self, old: Rules, new: Rules, cases: Array) -> tuple[list[tuple[Episode, ...]], int]:
        traces = self.traces(old, cases)
        rows, starts = joined_rows(traces)
        differs = actions_at(new, rows, self.schema) != actions_at(old, rows, self.schema)
        changed = np.flatnonzero(np.logical_or.reduceat(differs, starts))
        again = dict(zip(changed.tolist(), self.episodes(new, cases[changed], False), strict=True))
        pairs: list[tuple[Episode, ...]] = [
            (t.episode, again.get(n, t.episode)) for n, t in enumerate(traces)
        ]
        return pairs, len(rows) + sum(episode.actions for episode in again.values())


def joined_rows(traces: Sequence[Trace]) -> tuple[Array, Array]:
    """The rows of all these traces, and where each trace begins among them."""
    starts = np.cumsum([0] + [len(trace.rows) for trace in traces[:-1]])
    return np.concatenate([trace.rows for trace in traces]), starts


class EpisodePlayer:
    """Plays episodes one after another.

    A program that meets an observation twice in an episode may be in a loop. If the world seems to
    allow that and we may play `roughly`, the first such loop is played out. If it ends as foreseen,
    later ones are cut short.
    """

    def __init__(self, task: FeatureTask, roughly: bool) -> None:
        self._task = task
        self._cuts_loops: bool | None = None if roughly and task.behaviour.loops else False

    def trace(
        self,
        rules: Rules,
        case: Sequence[int],
        table: Array | None = None,
        detour: tuple[int, int] = (-1, 0),
        horizon: int = 0,
    ) -> Trace:
        """A `detour` is a step, and an action to take there in place of the program's.

        With a `horizon`, the episode is stopped after so many steps.
        """
        world, schema, actions = self._task.world, self._task.schema, self._task.actions
        table = table_of(rules) if table is None else table
        state, limit = protocol.draw(world, int(case[0]), int(case[1]))
        limit, box = min(limit, horizon or limit), schema.continuous
        values = np.empty(len(box.names) if box else 0)
        rows, fired = np.empty((min(limit, 256), schema.width)), list[int]()
        total, outcome, act, observe = 0.0, int(GOING), protocol.act, world.observe
        read, features, masked = schema.read, len(schema.features), schema.masked
        watching, foreseen, cut = self._cuts_loops is not False, None, False
        turn, other = detour
        met: dict[bytes, int] = {}
        totals: list[float] = []
        for step in range(limit):
            if not step & 15:
                heed_deadline()
                if step == len(rows):
                    rows = np.concatenate([rows, rows])
            row = rows[step]
            read(observe(state), row, getattr(world, "mask", None) if masked else None)
            if watching:
                totals.append(total)
                if (start := met.setdefault(row.tobytes(), step)) < step:
                    laps, rest = divmod(limit - start, step - start)
                    watching = False
                    foreseen = totals[start + rest] + laps * (total - totals[start])
                    if cut := bool(self._cuts_loops):
                        total, outcome = foreseen, self._loop_outcome
                        break
            if box is None:
                fired.append(number := firing(table, row, features) if step != turn else -1 - other)
                action = actions[action_of(rules, number)]
            else:
                fired.append(steer(table, row, box.bounds, values))
                action = box.action(values)
            state, reward, outcome = act(world, state, action)
            total += reward
            if outcome != GOING:
                break
        if foreseen is not None and self._cuts_loops is None:
            in_vain = len(fired) == limit and outcome != SOLVED
            self._cuts_loops = in_vain and math.isclose(total, foreseen, abs_tol=1e-9)
            self._loop_outcome: int = outcome
            if cut := self._cuts_loops:  # so that it equals the next of its kind
                total, fired = foreseen, fired[: len(met)]
        schema.refuse_gaps(rows := rows[: len(fired)].copy())
        return Trace(Episode.ending(total, outcome, len(fired)), rows, fired, cut)
