"""Learn a policy in a world with features: rounds of search and exams, under one judge."""

import functools
import math
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require
from evoblocks.economy.market import new_market, validated_market
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step
from evoblocks.search.judge import Judge, OverBudget
from evoblocks.search.standing import has_goal, has_stalled, is_aimless, restored
from evoblocks.search.task import goal_for
from evoblocks.search.world import RETURN, SUCCESS
from evoblocks.worlds.imitation.sources import source_for
from evoblocks.worlds.language.files import rules_for
from evoblocks.worlds.language.notation import declarations
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import Rules, has_sums, rules_in, table_of
from evoblocks.worlds.language.surveyed_task import SurveyedTask
from evoblocks.worlds.opening import as_world, close_world, opened_world, registered_world
from evoblocks.worlds.search import shortening
from evoblocks.worlds.search.breeding import PolicyEvolution
from evoblocks.worlds.search.ending import PolicyEnding
from evoblocks.worlds.search.front import archived
from evoblocks.worlds.search.rounds import FEWEST_CASES, FIXED, GENERAL, TABULAR, PolicyRounds
from evoblocks.worlds.search.state import (
    IMITATION,
    LEXICASE,
    START,
    TUNING,
    Accepted,
    PolicyState,
    validate_programs,
)
from evoblocks.worlds.settings import PolicySettings
from evoblocks.worlds.survey import surveyed


@lists_settings(PolicySettings)
class PolicySearch(Experiment[PolicyState]):
    """Learns a policy for a world with features.

    A step is an exam or else a *round*: a turn of each search that is due, whose best programs
    then challenge the champion. The first step takes up whatever the user already has.
    """

    command = "tr_gp"
    EFFORT = "steps in the world"
    settings: PolicySettings

    def __init__(
        self,
        settings: PolicySettings,
        world: Any = None,
        teacher: Callable[[Any], Any] | None = None,
    ) -> None:
        self.settings, self.inputs, limit = (
            settings,
            (world, teacher),
            settings.episode_limit or None,
        )
        if settings.gym:
            world = registered_world(settings.gym, limit, settings.gym_option)
        else:
            world = opened_world(settings.world, limit) if world is None else as_world(world, limit)
        try:
            goal = goal_for(world, settings.target_return, settings.maximise)
            survey = surveyed(world, True, settings.feature_names, settings.action_names)
            self.task = task = SurveyedTask(
                world, goal, survey, settings.max_rules, settings.tuning
            )
            self._start = self._given_start()
            self._source = source_for(task, settings, teacher)
        except BaseException:
            close_world(world)
            raise
        self.survey, self.schema, self._breeds = (
            task.survey,
            task.schema,
            settings.selection != "auction",
        )
        origin = Origin(
            settings.gym or None,
            settings.gym_option,
            limit,
            settings.target_return,
            settings.maximise,
        )
        self._model = FeatureProgram(task.blind[0], self.schema, origin, task.actions)
        self.start_program = self._start and self._model.with_rules(self._start)
        cases = task.cases(settings.cases or FEWEST_CASES, self._rng(4), training=True)
        program = functools.partial(_program, self._model)
        self._evolution = PolicyEvolution(task, self.survey, settings.population, program, cases)
        self.pset, self.toolbox = self._evolution.breeder.pset, self._evolution.breeder.toolbox
        self._rounds = PolicyRounds(task, settings, self._evolution)
        self.world_facts = {
            "features_and_actions": zlib.crc32("\n".join(declarations(self.schema)).encode()),
            "largest_size": int(world.largest_size),
        }

    def _given_start(self) -> Rules | None:
        settings, schema = self.settings, self.task.schema
        if schema.continuous and settings.selection == "auction":
            raise InputError("the economy cannot learn continuous actions: leave selection out")
        if settings.start_from is None:
            return None
        rules = rules_for(schema, **settings.start_from)
        if len(rules) > settings.max_rules:
            raise InputError(
                f"{settings.start_from['file']} has {len(rules)} rules, "
                f"which is more than max_rules allows"
            )
        return rules

    def close(self) -> None:
        close_world(self.task.world)

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def check(self) -> None:
        if not self._breeds:
            self.toolbox.slots.refuse_in_economy("individual")

    def start(self) -> PolicyState:
        self.check()
        most = self.settings.max_agents
        learners = {GENERAL: most // 4, TABULAR: most, FIXED: 0}  # general rules need be fewer
        return PolicyState(
            tuple(
                new_market(self._rounds.agents(kind), self.settings, learners[kind], number)
                for number, kind in enumerate(self._rounds.market_kinds)
            )
        )

    def validated(self, state: PolicyState, fresh: PolicyState) -> PolicyState:
        require(len(state.markets) == len(fresh.markets), "number of economies")
        validate_programs(state, self.schema)
        kinds = zip(state.markets, fresh.markets, self._rounds.market_kinds, strict=True)
        markets = tuple(
            validated_market(saved, new, self._rounds.agents(k)) for saved, new, k in kinds
        )
        standing = restored(self.task, state.standing, rules_in(state.champion))
        accepted = state.accepted
        if state.has_accepted and accepted.bar.shape != standing.results.shape:
            accepted = accepted._replace(
                bar=self.task.results(rules_in(accepted.first), standing.trials)
            )
        return state._replace(markets=markets, standing=standing, accepted=accepted)

    def spent(self, state: PolicyState) -> dict[str, int]:
        return {"max_steps": max(state.effort, state.too_few_steps)}

    def finished(self, state: PolicyState) -> bool:
        return state.done or self._has_stalled(state)

    def _has_stalled(self, state: PolicyState) -> bool:
        return not state.has_accepted and has_stalled(
            self.task, state.standing, self.settings.patience
        )

    def has_solver(self, state: PolicyState) -> bool:
        return state.has_accepted

    def program(self, state: PolicyState) -> FeatureProgram:
        return self._model.with_rules(state.best)

    def _judge(self, state: PolicyState, map_: Map) -> Judge[Rules]:
        champion = rules_in(state.champion) or None
        return Judge(self.task, state.standing, champion, self._rng(0, state.effort), map_)

    def advance(self, state: PolicyState, map_: Map) -> Step[PolicyState]:
        map_, budget = self.toolbox.slots.map_or(map_), self.settings.max_steps
        judge, row = self._judge(state, map_), Row()
        allowance = budget - state.effort if state.effort < budget else math.inf
        try:
            if not state.effort and (self._start or self._source):
                state = self._begun(state, judge)
            elif (
                state.has_accepted
                and not state.done
                and shortening.exam_is_due(judge, state.accepted)
            ):
                accepted = shortening.examined(judge, state.accepted, allowance)
                state = self._with_accepted(state, accepted, judge)
            elif judge.exam_is_due and not self._puts_off_exam(state):
                state = self._examined(state, judge, allowance)
            else:
                state, row = self._rounds.played(state, judge)
            if state.has_accepted and shortening.has_failed_term_limit(judge, state.accepted):
                state = self._shortening(state, judge, failed=True)
        except OverBudget:  # to cut the exam short would let the budget steer the run
            return Step(state._replace(too_few_steps=budget), {})
        effort = state.effort + judge.steps
        state = state._replace(
            champion=table_of(judge.champion), standing=judge.standing, effort=effort
        )
        state = archived(state, judge.champion, float(judge.standing.results[:, RETURN].mean()))
        if state.has_accepted and not self._shortens(state, judge):
            always = self.task.goal.exists and state.accepted.success == 1
            state = state._replace(done=True, solved=always or has_goal(self.task, state.standing))
        return Step(state, self._row(state, row))

    def _puts_off_exam(self, state: PolicyState) -> bool:
        """A start may be near the target at once. Doubtful exams would then take most steps."""
        is_early = state.standing.rounds < state.start_tuned_until
        has_target = self.task.goal.target_return is not None
        return is_early and has_target and not self.task.meets_goal(state.standing.results, 2)

    def _begun(self, state: PolicyState, judge: Judge[Rules]) -> PolicyState:
        """The user's own program, and those that imitate their teacher or log, go first."""
        judge.begin_round()
        offers = [(self._start, START)] if self._start else []
        if self._source:
            imitations, steps = self._source.imitations(judge.rng)
            offers += [(rules, IMITATION) for rules in imitations]
            judge.steps += steps
        for rules, finder in offers:
            if judge.challenge(rules):
                state = state._replace(finder=finder)
            if offers[1:] and judge.standing.rounds == 1:  # a few trials would choose by luck
                judge.begin_round()
        return self._rounds.starting_from(state, judge, [rules for rules, _ in offers])

    def _shortens(self, state: PolicyState, judge: Judge[Rules]) -> bool:
        return self._breeds and shortening.is_worth_shortening(judge, state.accepted, state.effort)

    def _examined(self, state: PolicyState, judge: Judge[Rules], allowance: float) -> PolicyState:
        # What the economy finds alone must stay its own, so that is pruned and never edited.
        state = state._replace(refined=judge.examine(allowance, self._breeds) or state.refined)
        if not judge.standing.settled:
            return state
        accepted = shortening.first_accepted(judge, state.finder, state.effort + judge.steps)
        return self._with_accepted(state, accepted, judge)

    def _with_accepted(
        self, state: PolicyState, accepted: Accepted, judge: Judge[Rules]
    ) -> PolicyState:
        is_new, state = (
            accepted.table is not state.accepted.table,
            state._replace(accepted=accepted),
        )
        if is_new:
            judge.standing = judge.standing._replace(gained_in=judge.standing.rounds)
            state = archived(state, state.best, accepted.mean_return)
            state = self._shortening(state, judge, failed=False)
        return state

    def _shortening(self, state: PolicyState, judge: Judge[Rules], failed: bool) -> PolicyState:
        """Begin a search for a shorter program: by the tuners if it has sums, and else by GP."""
        accepted, effort = state.accepted._replace(most_terms=0), state.effort + judge.steps
        if has_sums(state.best) and self._rounds.tunes:
            rounds = judge.standing.rounds
            accepted = shortening.with_next_term_limit(state.accepted, rounds, effort, failed)
        if not self._shortens(state := state._replace(accepted=accepted), judge):
            return state
        shortening.begin_shorter(judge, accepted, self.survey)
        if accepted.most_terms:
            return self._rounds.with_term_limit(state, judge)._replace(finder=TUNING)
        return state._replace(finder=LEXICASE)

    def _row(self, state: PolicyState, searched: Row) -> Row:
        mean, success = state.standing.results[:, [RETURN, SUCCESS]].mean(axis=0).tolist()
        if state.has_accepted:
            mean, success = state.accepted.mean_return, state.accepted.success
        on_return = self.task.on_return or is_aimless(self.task, state.standing)
        row: Row = {"generation": state.standing.rounds, "effort": state.effort}
        row["best"] = -mean if on_return else 1 - success
        if state.markets:
            row["agents"] = sum(int(m.ledger.books["bidders"][0]) for m in state.markets)
            row["bankruptcies"] = sum(market.bankruptcies for market in state.markets)
        return (
            row
            | {"training_return": math.nan}
            | searched
            | {"return": mean, "length": len(state.best)}
        )

    def doubted(self, state: PolicyState) -> PolicyState:
        judge = self._judge(state, map)
        judge.standing = judge.standing.doubted()
        judge.appoint(state.best)
        if any(tuner.most_terms for tuner in state.tuning.tuners):
            state = self._rounds.starting_from(state, judge, [])
        return state._replace(
            champion=table_of(state.best),
            standing=judge.standing,
            effort=state.effort + judge.steps,
            finder=state.accepted.finder,
            accepted=Accepted(),
            done=False,
            solved=False,
        )

    def conclude(self, state: PolicyState, map_: Map) -> Conclusion:
        ending = PolicyEnding(self.task, state, self._rng(2, state.effort), map_)
        return ending.conclusion(self._model, self._start, self._has_stalled(state))


def _program(model: FeatureProgram, table: Array) -> FeatureProgram:
    return model.with_rules(rules_in(table))
