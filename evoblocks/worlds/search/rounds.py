"""One round of the race between lexicase GP, the economies and the tuners."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.economy.market import Market
from evoblocks.rules.packed import pack
from evoblocks.search.experiment import Row
from evoblocks.search.judge import EXAM_ROUNDS, Judge
from evoblocks.search.portfolio import Contender, race
from evoblocks.search.samples import TRIALS
from evoblocks.search.standing import is_aimless
from evoblocks.search.world import SUCCESS
from evoblocks.worlds.language.rules import (
    Rules,
    blind_programs,
    closed,
    has_sums,
    rules_in,
    table_of,
)
from evoblocks.worlds.language.surveyed_task import SurveyedTask
from evoblocks.worlds.language.variation import MAX_RULES, MAX_TESTS
from evoblocks.worlds.search.auction import RuleAgents, traded_period
from evoblocks.worlds.search.breeding import PolicyEvolution, PolicyGeneration
from evoblocks.worlds.search.state import AUCTION, LEXICASE, TUNING, PolicyState, programs_in
from evoblocks.worlds.settings import PolicySettings
from evoblocks.worlds.tuning.rivals import TURNS, RivalTuners
from evoblocks.worlds.tuning.tuner import tuned

PERIOD = 10_000  # steps of an economy in a round, when it runs alone
SELDOM = 1 / 8  # the share of rounds in which an economy trades, if it does not suit the world
FEWEST_CASES, MOST_CASES, PARENT_STEPS = 16, 64, 1000  # of a generation
LONG_EPISODE, CASES_IF_LONG = 250, 4  # beside the tuners, a generation then has only so many
GENERAL, TABULAR, FIXED = "general rules with learned bids", "a table of learned bids", "fixed bids"
# A tuner's turn grows with the run, so that an easy world is learned in few steps.
TURN_SHARE, SHORTEST_TURN, LONGEST_TURN, TURN_EPISODES = 1 / 16, 3000, 60_000, 400
# GP's steps for each of the tuners': while a plain program leads, while one with sums does, and
# where actions are continuous.
LEADING, TRAILING, CONTINUOUS = 3.0, 1 / 5, 1 / 16
HEAD_START = 6  # rounds that the tuners have to themselves, if episodes are long
START_ROUNDS = 12  # and that the two tuners of a user's own program have, with no other tuner


class PolicyRounds:
    """Knows which searches a run has, and gives each its share of the steps."""

    def __init__(
        self, task: SurveyedTask, settings: PolicySettings, evolution: PolicyEvolution
    ) -> None:
        self._task, self._settings, self._evolution = task, settings, evolution
        schema, self._breeds = task.schema, settings.selection != "auction"
        self.tunes = self._breeds and task.seeks_sums
        tabular = schema.discrete and len(schema.features) <= MAX_TESTS
        kinds = [GENERAL, TABULAR][: 1 + tabular] * (settings.bids != "fixed")
        kinds += [FIXED] * (settings.bids != "learned")
        self.market_kinds = [] if settings.selection == "lexicase" or schema.continuous else kinds
        limit = task.world.limit(task.world.largest_size)
        # Otherwise GP does most of the work, and the tuners get a part of what it spends.
        self._favours_tuning = self.tunes and bool(schema.continuous or limit > LONG_EPISODE)
        self._longest_turn = min(LONGEST_TURN, max(TURN_EPISODES * limit, SHORTEST_TURN))
        # The tuners are compared on these for the whole run. They train on others.
        self._tuners_cases = task.cases(TRIALS, np.random.default_rng([settings.seed, 5]))

    def agents(self, kind: str) -> RuleAgents:
        task, operators = self._task, self._evolution.breeder.users_operators()
        return RuleAgents(task, task.survey, self._settings, kind == TABULAR, operators)

    def _rivals(self, state: PolicyState, judge: Judge[Rules]) -> RivalTuners:
        task = self._task
        return RivalTuners(task, task.survey, state.tuning, judge.rng)

    def _with(self, state: PolicyState, judge: Judge[Rules], rivals: RivalTuners) -> PolicyState:
        judge.steps += rivals.steps
        return state._replace(tuning=rivals.state)

    def starting_from(
        self, state: PolicyState, judge: Judge[Rules], parents: Sequence[Rules]
    ) -> PolicyState:
        """GP goes on from these `parents`, if there are any, and the tuners from the champion."""
        if parents:
            count = self._evolution.parents
            chosen = [*parents, *[judge.champion] * count][:count]
            state = state._replace(parents=pack(list(map(table_of, chosen))).codes)
        if not self.tunes:
            return state
        rivals = self._rivals(state, judge)
        rivals.begin_from(judge.champion)
        if parents and self._favours_tuning:
            state = state._replace(start_tuned_until=judge.standing.rounds + START_ROUNDS)
        return self._with(state, judge, rivals)

    def with_term_limit(self, state: PolicyState, judge: Judge[Rules]) -> PolicyState:
        (rivals := self._rivals(state, judge)).begin_shorter(state.best, state.accepted.most_terms)
        return self._with(state, judge, rivals)

    def _shares(self, state: PolicyState) -> tuple[float, float]:
        """The turns that GP and the tuners are due in a round."""
        if not self.tunes or state.has_accepted:
            return (0, 1) if state.accepted.most_terms else (1, 0)
        if self._task.schema.continuous:
            return CONTINUOUS, 1
        plain_leads = state.effort and state.finder != TUNING and not has_sums(state.best)
        if plain_leads:
            return 1, 1 / LEADING
        if not self._favours_tuning:
            return 1, 1
        return 1 / 2 if state.standing.idle > EXAM_ROUNDS else TRAILING, 1

    def played(self, state: PolicyState, judge: Judge[Rules]) -> tuple[PolicyState, Row]:
        judge.begin_round()
        (breeding, tuning), credit = self._shares(state), state.turn_credit
        seeds = judge.rng.integers(2**62, size=4).tolist()
        turn = int(np.clip(TURN_SHARE * state.effort, SHORTEST_TURN, self._longest_turn))
        if not (self._favours_tuning or state.has_accepted):
            turn = min(turn, max(state.bred // 6, SHORTEST_TURN))
        # GP spends far more steps in a turn than the tuners do, if episodes are long.
        unit = TURNS * turn if self._favours_tuning and not state.has_accepted else 0
        contenders = self._economies(state, seeds, breeding, unit)
        if self._breeds:
            generation = self._generation(state, judge, seeds[-1])
            breed = functools.partial(self._evolution.generation, generation)
            cost = functools.partial(_cost_of_generation, unit)
            contenders.append(Contender(breed, breeding, cost, spreads=True))
        if self.tunes:
            tune = functools.partial(self._tuning, state, judge, turn)
            contenders.append(Contender(tune, tuning, spreads=True))
            if len(credit) != len(contenders):
                is_usual = (
                    self._favours_tuning and not self._evolution.breeder.toolbox.slots.replaced()
                )
                credit = np.append(
                    np.full(len(contenders) - 1, -HEAD_START * TRAILING * is_usual), 0
                )
        turns, credit = race(contenders, judge.map_, credit)
        state, offers = self._collected(state._replace(turn_credit=credit), judge, turns)
        for rules, finder, _ in offers:
            if rules and judge.challenge(self._within_limit(rules, judge)):
                state = state._replace(finder=finder, refined=state.refined and finder == LEXICASE)
        judge.end_round()
        return state, {"training_return": float(np.fmax.reduce([mean for *_, mean in offers]))}

    def _collected(
        self, state: PolicyState, judge: Judge[Rules], turns: dict[int, Any]
    ) -> tuple[PolicyState, list[tuple[Rules, int, float]]]:
        """The state after these turns; and each one's program, with its finder and its return."""
        markets, offers, effort = list(state.markets), [], state.effort
        if len(markets) in turns:
            bred, row, *_ = turns.pop(len(markets))
            state = state._replace(parents=bred.population.codes, bred=bred.effort)
            offers.append((rules_in(bred.population.genome(0)), LEXICASE, row["training_return"]))
            effort += bred.effort
        if len(markets) + 1 in turns:
            rivals, results = turns.pop(len(markets) + 1)
            state = self._with(state, judge, rivals)
            for tuner, program, steps in sorted(results, key=lambda each: -each.tuner.returns[-1]):
                offers.append((rules_in(program), TUNING, tuner.returns[-1]))
                effort += steps
        for number, period in turns.items():
            markets[number], effort = period.market, effort + period.steps
            offers.append((rules_in(period.program), AUCTION, period.mean_return))
        return state._replace(markets=tuple(markets), effort=effort), offers

    def _within_limit(self, rules: Rules, judge: Judge[Rules]) -> Rules:
        """An economy's program may be too long. Its busiest rules are then kept."""
        if len(rules) <= (most := self._task.most_rules):
            return rules
        traces = self._task.traces(rules, judge.standing.trials[:FEWEST_CASES], roughly=True)
        fired = np.concatenate([trace.fired for trace in traces])
        judge.steps += len(fired)
        busiest = np.argsort(-np.bincount(fired[fired >= 0], minlength=len(rules)), kind="stable")
        return closed([rules[place] for place in sorted(busiest[:most])])

    def _tuning(self, state: PolicyState, judge: Judge[Rules], steps: int, map_: Any) -> Any:
        rivals, champion = self._rivals(state, judge), rules_in(state.champion) or None
        if state.has_accepted:
            places = rivals.due_to_shorten()
        elif judge.standing.rounds <= state.start_tuned_until:
            places = list(range(TURNS))
        else:
            places = rivals.due(judge.standing.rounds, champion)
        seeds = judge.rng.integers(2**62, size=len(places)).tolist()
        turn = functools.partial(
            tuned, self._task, self._tuners_cases, judge.standing.outliers, steps
        )
        results = list(map_(turn, zip([rivals.tuners[p] for p in places], seeds, strict=True)))
        for place, result in zip(places, results, strict=True):
            rivals.tuners[place] = result.tuner
        return rivals, results

    def _economies(
        self, state: PolicyState, seeds: list[int], share: float, unit: int
    ) -> list[Contender]:
        steps = max(state.bred // 4, PERIOD // 4) if self._breeds else PERIOD
        aimless = is_aimless(self._task, state.standing)
        share = 0 if state.has_accepted and self._breeds else share
        return [
            Contender(
                functools.partial(traded_period, market, self.agents(kind), steps, seed, aimless),
                share * _share_of(market, kind),
                lambda period: 4 * period.steps / unit if unit else 1,
            )
            for market, kind, seed in zip(state.markets, self.market_kinds, seeds, strict=False)
        ]

    def _generation(self, state: PolicyState, judge: Judge[Rules], seed: int) -> PolicyGeneration:
        task, rng, standing, count = (
            self._task,
            stream(seed),
            judge.standing,
            self._evolution.parents,
        )
        if not (parents := [table_of(rules) for rules in programs_in(state.parents)]):
            blind = blind_programs(task.schema)
            tables = [table_of(blind[place]) for place in judge.rng.permutation(len(blind))]
            parents = self._evolution.first_parents(tables, rng).unpack()
        if state.has_accepted:  # each loses other rules
            parents[-(count // 4 + 1) :] = [state.accepted.table] * (count // 4 + 1)
        if state.effort and state.finder != AUCTION:
            parents[-1] = state.champion
        # Short episodes are cheap, and each tells little. Some are the champion's failures.
        length = standing.length if state.effort else PARENT_STEPS
        size = int(np.clip(PARENT_STEPS // length, FEWEST_CASES, MOST_CASES))
        if self._shares(state)[0] < 1 and length > PARENT_STEPS / 8:
            size = CASES_IF_LONG
        cases = task.cases(self._settings.cases or size, judge.rng, training=True)
        if not task.on_return and standing.any_success:
            failed = judge.rng.permutation(standing.trials[standing.results[:, SUCCESS] == 0])
            cases[: min(len(failed), len(cases) // 4)] = failed[: len(cases) // 4]
        most_rules = max(len(state.best) - 1, 1) if state.has_accepted else MAX_RULES
        if state.finder != AUCTION and not state.has_accepted:  # a user's start may be longer
            most_rules = max(most_rules, len(state.best))
        return PolicyGeneration(pack(parents), cases, min(most_rules, task.most_rules), rng)


def _cost_of_generation(unit: int, step: Any) -> float:
    return step.state.effort / unit if unit else 1


def _share_of(market: Market, kind: str) -> float:
    """A table must fit. A general rule's learned bid cannot price the states of a long episode."""
    books = market.ledger.books[0]
    if kind == TABULAR:
        return SELDOM if market.evictions else 1
    return 1 if kind == FIXED or books["auctions"] <= 3 * books["instances"] else SELDOM
