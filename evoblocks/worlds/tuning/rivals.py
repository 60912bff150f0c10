"""Race a few tuners: choose whose turn it is, and replace those that have stopped gaining.

A world's best-paid habit may be a trap, such as hovering or standing still until time runs out. So
some tuners train on only the first part of each episode, and some pay for each step. All of them
are compared on whole episodes and true returns.
"""

import random
import statistics
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import stored
from evoblocks.worlds.language.rules import Rules, rules_in, terms_of
from evoblocks.worlds.language.sums import finite
from evoblocks.worlds.language.task import FeatureTask, joined_rows
from evoblocks.worlds.survey import Survey
from evoblocks.worlds.tuning.layouts import Layouts
from evoblocks.worlds.tuning.tuner import Tuner, centred_on

TUNERS, TURNS = 4, 2  # at one time, and in a round
SHORTEST_HORIZON = 200
FEWEST_TURNS, FEWEST_GENERATIONS = 5, 30  # that a tuner waits for a gain
GENERATIONS_PER_NUMBER = 4  # a tuner with few numbers shows sooner what it can do
MOST_EPISODES = 8
CATCHING_UP = 1 / 3  # the share of its gap to the leader that a scout closes in two turns
LEVEL, LEVEL_GENERATIONS = 0.01, 8  # of what is left to gain; and how long a tuner tries first
# For a fresh layout: the share of each episode to train on, whether steps cost, the rules beyond
# the fewest, and the boldness of the first draws.
RECIPES = (
    (1 / 5, False, 0, 1.0),
    (1 / 2, True, 0, 0.5),
    (1, False, 1, 1.0),
    (1 / 3, True, 0, 1.0),
    (1 / 5, False, 1, 0.5),
    (1, True, 0, 0.5),
)


@stored("TuningState")
class TuningState(NamedTuple):
    tuners: tuple[Tuner, ...] = (Tuner(),) * TUNERS  # each is empty until it is begun
    starts: int = 0  # how many tuners the run has begun
    trap_pay: float = 0.0  # what a step earned for a tuner that got no further than staying alive
    first_return: float = 0.0  # the lowest after the first turns, from which gains count
    next_split: int = 0  # the number of the next layout with two rules; 0 until one is drawn


class RivalTuners:
    """Arranges the tuners for one round. Afterwards, read `state` and the `steps` that it took."""

    def __init__(
        self, task: FeatureTask, survey: Survey, state: TuningState, rng: np.random.Generator
    ) -> None:
        self._task, self._survey, self._rng = task, survey, rng
        self._chance = random.Random(int(rng.integers(2**62)))
        self._layouts = Layouts(survey, task.most_rules, self._chance)
        self.tuners, self.steps = list(state.tuners), 0
        _, self._starts, self._trap_pay, self._first_return, self._next_split = state
        self._limit = task.world.limit(task.world.largest_size)

    @property
    def state(self) -> TuningState:
        return TuningState(
            tuple(self.tuners), self._starts, self._trap_pay, self._first_return, self._next_split
        )

    def due(self, rounds: int, champion: Rules | None) -> list[int]:
        """The places of those that take a turn: the most promising, and one that has waited.

        Close to the target, the leader may be the best of a poor kind. So in every other round the
        second turn goes to a *scout*, which begins afresh.
        """
        if not self._first_return:
            self._first_return = min(
                (float(t.returns[0]) for t in self.tuners if len(t.returns)), default=0.0
            )
        self._retire_trapped()
        order = sorted(range(TUNERS), key=lambda place: -self._promise(self.tuners[place]))
        waits = [(rounds - self.tuners[p].last_round) / (n + 2) for n, p in enumerate(order[1:])]
        places = [order[0], order[1 + int(np.argmax(waits))]]
        leader, scouts = self.tuners[order[0]], [p for p in order[1:] if self.tuners[p].scouts]
        if is_scouting := self._is_close(leader) and rounds % 2 == 1:
            places[1] = (scouts or order)[-1]
            if not scouts:
                self.tuners[places[1]] = Tuner()
        for place in places:
            tuner = self.tuners[place] = self._going_on(self.tuners[place], leader)
            if not len(tuner.table) and is_scouting and place != order[0]:
                tuner = self._begun(None)._replace(scouts=True)
            elif not len(tuner.table):
                tuner = self._begun(champion)
            self.tuners[place] = tuner._replace(last_round=rounds)
        return places

    def _going_on(self, tuner: Tuner, leader: Tuner) -> Tuner:
        """The tuner as it takes its next turn, or an empty one if it gives up its place."""
        if not len(tuner.table):
            return tuner
        if not self._has_had_a_fair_try(tuner, leader):
            return _reviewed(tuner, leads=tuner is leader)
        if not self._is_far_behind(tuner, leader):
            return _reviewed(tuner._replace(scouts=False), leads=tuner is leader)
        if tuner.scouts and len(progress := _progress(tuner)) > 1:
            gain = progress[-2:].max() - progress[: max(len(progress) - 2, 1)].max()
            if gain > CATCHING_UP * (_latest(leader) - tuner.returns.max()):
                return tuner
        return Tuner()

    def due_to_shorten(self) -> list[int]:
        """Once both are short enough, the better goes on in both places, with more episodes."""
        pair = self.tuners[:TURNS]
        if len(pair[0].returns) > 2:
            better = max(pair, key=lambda tuner: tuner.returns[-1])
            more = min(better.episodes + 2, MOST_EPISODES)
            self.tuners[:TURNS] = [better._replace(episodes=more)] * TURNS
        return list(range(TURNS))

    def _retire_trapped(self) -> None:
        """A tuner is trapped if its return is level, and a target is far off or there is none."""
        target = self._task.goal.target_return
        for place, tuner in enumerate(self.tuners):
            if len(latest := tuner.returns[-3:]) < 3 or tuner.updates < LEVEL_GENERATIONS:
                continue
            scale = max(np.ptp(tuner.returns), abs(latest[-1]))
            left = scale / 20 if target is None else target - latest.max()
            if np.ptp(latest) <= LEVEL * min(left, scale):
                self.tuners[place] = Tuner()
                if tuner.lengths[-1] == self._limit and self._survey.usual_reward > 0:
                    self._trap_pay = max(float(latest[-1] / self._limit), 0.0)

    def _promise(self, tuner: Tuner) -> float:
        """What it earns beyond a known trap, and has gained lately. A newcomer goes first."""
        if not len(tuner.returns):
            return np.inf
        earned, progress = tuner.returns - self._trap_pay * tuner.lengths, _progress(tuner)
        gain = progress[-2:].mean() - progress[-5:][:2].mean()
        return float(earned[-2:].mean() + max(gain, 0))

    def _has_had_a_fair_try(self, tuner: Tuner, leader: Tuner) -> bool:
        most = FEWEST_GENERATIONS * (1 if self._is_close(leader) and not tuner.scouts else 2)
        numbers = len(tuner.paths) // 2
        fair = min(most, GENERATIONS_PER_NUMBER * numbers)
        return tuner.updates >= fair and len(leader.returns) > 0 and len(tuner.returns) > 0

    def _is_far_behind(self, tuner: Tuner, leader: Tuner) -> bool:
        """Whether it has come much less far than the leader."""
        first = min(tuner.returns[0], leader.returns[0], self._first_return)
        least = (0.85 if self._is_close(leader) else 0.5) * (self._promise(leader) - first)
        return bool(self._promise(tuner) - first < least)

    def _is_close(self, tuner: Tuner) -> bool:
        """Whether it has come nine tenths of the way to the target."""
        if (target := self._task.goal.target_return) is None:
            return False
        return bool(target - _latest(tuner) < 0.1 * (target - self._first_return))

    def _begun(self, champion: Rules | None) -> Tuner:
        """Once the first ones have begun, at least half build on the best program so far."""
        self._starts, survey, chance = self._starts + 1, self._survey, self._chance
        is_due = self._starts % (4 if self._is_close(max(self.tuners, key=_latest)) else 2)
        if champion is not None and self._starts > TUNERS and is_due:
            tuner, rows, earned = self._for_states_of(champion)
            if not 0 < earned < 1.2 * self._trap_pay * self._limit:
                rules, boldness = self._layouts.varied(champion, rows), chance.choice((0.25, 0.5))
                tuner = self._hurried(tuner) if chance.random() < 0.5 else tuner
                return centred_on(tuner, rules, survey.schema, boldness, rows)
        recipe = RECIPES[self._starts - 1] if self._starts <= TUNERS else chance.choice(RECIPES)
        if self._trap_pay and not recipe[1]:
            recipe = chance.choice([each for each in RECIPES if each[1]])
        share, costs, extra_rules, boldness = recipe
        leading = rules_in(max(self.tuners, key=_latest).table)
        if survey.schema.continuous and len(leading) > 1 and not self._trap_pay:
            extra_rules = max(extra_rules, self._starts > TUNERS and chance.random() < 0.5)
        tuner = Tuner(means=survey.means, spreads=np.where(survey.spreads > 0, survey.spreads, 1.0))
        tuner = self._hurried(tuner, share, costs)
        if survey.schema.continuous and (extra_rules or self._has_twin(tuner)):
            self._next_split = (self._next_split or chance.randrange(2**30)) + 1
            rules = self._layouts.split(self._next_split)
        else:
            rules = self._layouts.fresh(extra_rules)
        return centred_on(tuner, rules, survey.schema, boldness, survey.rows[:0])

    def _has_twin(self, tuner: Tuner) -> bool:
        """Whether another is already tuning a single rule in the same way."""
        return any(
            len(rules_in(other.table)) == 1 and self._training(other) == self._training(tuner)
            for other in self.tuners
        )

    def _training(self, tuner: Tuner) -> tuple[int, float]:
        return min(tuner.horizon or self._limit, self._limit), tuner.step_cost

    def _hurried(self, tuner: Tuner, share: float = 1 / 3, costs: bool = True) -> Tuner:
        return tuner._replace(
            horizon=max(int(share * self._limit), SHORTEST_HORIZON) if share < 1 else 0,
            step_cost=self._step_cost() if costs and self._survey.behaviour.pays else 0.0,
        )

    def _step_cost(self) -> float:
        """What staying alive pays; or else so much that a whole episode would cost the target."""
        hurry = max(self._task.goal.target_return or 0.0, 0.0) / self._limit
        is_paid = self._survey.usual_reward > 0
        return self._trap_pay or (self._survey.usual_reward if is_paid else hurry)

    def _for_states_of(self, rules: Rules) -> tuple[Tuner, Array, float]:
        """A tuner that knows the features as this program meets them; those states; its return."""
        survey, traces = self._survey, self._task.traces(rules, self._task.cases(4, self._rng))
        self.steps += len(rows := joined_rows(traces)[0])
        features = finite(rows[:, : len(survey.means)])
        spreads = np.maximum(features.std(axis=0), survey.spreads / 10)
        spreads = np.where(spreads > 0, spreads, 1.0)
        tuner = Tuner(means=features.mean(axis=0), spreads=spreads, episodes=2)
        return tuner, rows, statistics.fmean(trace.episode.reward for trace in traces)

    def begin_from(self, rules: Rules) -> None:
        """Begin again, with tuners for this program as it is and with more terms."""
        (tuner, rows, _), schema = self._for_states_of(rules), self._survey.schema
        # What a good program lacks shows in few episodes, so its tuners need many, and bold draws.
        hurried = self._hurried(tuner := tuner._replace(episodes=MOST_EPISODES // 2))
        begun = [
            centred_on(hurried, rules, schema, 0.4, rows),
            centred_on(tuner, self._layouts.widened(rules), schema, 0.25, rows),
            centred_on(hurried, self._layouts.widened(rules), schema, 0.5, rows),
        ]
        self.tuners = begun + [Tuner()] * (TUNERS - len(begun))

    def begin_shorter(self, rules: Rules, most_terms: int) -> None:
        """Let the first tuners, and no others, bring these rules down to so many terms.

        Dropping single terms seldom gets rid of a whole rule, so one of them starts with that.
        """
        (tuner, rows, _), schema = self._for_states_of(rules), self._survey.schema
        shorter = centred_on(tuner._replace(most_terms=most_terms), rules, schema, 0.2, rows)
        self.tuners = [shorter] * TURNS + [Tuner()] * (TUNERS - TURNS)
        merged = self._layouts.merged(rules, rows)
        if schema.continuous and terms_of(merged) < terms_of(rules):
            tuner = tuner._replace(most_terms=max(most_terms, terms_of(merged)))
            self.tuners[1] = centred_on(tuner, merged, schema, 0.25, rows)


def _latest(tuner: Tuner) -> float:
    return float(tuner.returns[-2:].mean()) if len(tuner.returns) else -np.inf


def _progress(tuner: Tuner) -> Array:
    return tuner.returns - tuner.step_cost * tuner.lengths


def _reviewed(tuner: Tuner, leads: bool) -> Tuner:
    """The tuner as it goes on, or an empty one if it gives up its place.

    A turn that brings no gain adds an episode, since few episodes hide rare failures.
    """
    progress = _progress(tuner)
    has_tried = len(progress) > 2 and tuner.updates >= 5 * tuner.episodes
    if has_tried and progress[-2:].max() < progress.max():
        tuner = tuner._replace(episodes=min(tuner.episodes + 1, MOST_EPISODES))
    window = max(FEWEST_TURNS, len(progress) // 2) // 2 + 1
    is_young = len(progress) < 2 * window or tuner.updates < FEWEST_GENERATIONS
    if is_young or len(progress) - tuner.waits_since < FEWEST_TURNS:
        return tuner
    earlier, later = np.split(progress[-2 * window :], 2)
    if later.mean() - earlier.mean() > 0.01 * np.ptp(progress):
        return tuner
    if not leads or (tuner.waits_since and tuner.episodes == MOST_EPISODES):
        return Tuner()
    return tuner._replace(horizon=3 * tuner.horizon // 2, waits_since=len(progress))
