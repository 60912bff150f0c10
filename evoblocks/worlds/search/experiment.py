"""Race lexicase GP against the economy in a world with features, under one judge."""

import functools
import math
import zlib
from typing import Any

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require
from evoblocks.economy.market import Market, new_market, validated_market
from evoblocks.rules.packed import pack
from evoblocks.rules.report import Evidence, Report
from evoblocks.search import final_check
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step
from evoblocks.search.judge import EXAM_STEPS, MOST_EXAMINED, Judge, OverBudget
from evoblocks.search.portfolio import Contender, race
from evoblocks.search.standing import has_goal, has_stalled, is_aimless, restored
from evoblocks.search.task import Goal, goal_for
from evoblocks.search.world import RETURN, SUCCESS
from evoblocks.worlds.language.exam import TracedExam
from evoblocks.worlds.language.notation import declarations
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import FeatureRule, Rules, rules_in, table_of
from evoblocks.worlds.language.task import FeatureTask
from evoblocks.worlds.language.variation import MAX_RULES, MAX_TESTS
from evoblocks.worlds.opening import as_world, close_world, opened_world, registered_world
from evoblocks.worlds.search import shortening
from evoblocks.worlds.search.auction import RuleAgents, traded_period
from evoblocks.worlds.search.breeding import PolicyEvolution, PolicyGeneration
from evoblocks.worlds.search.state import (
    AUCTION,
    LEXICASE,
    Accepted,
    PolicyState,
    programs_in,
    validate_programs,
)
from evoblocks.worlds.settings import PolicySettings
from evoblocks.worlds.survey import Survey, surveyed

SEARCHES = {"lexicase": "lexicase GP", "auction": "the economy"}
PERIOD = 10_000  # steps of an economy in a round, when it runs alone
SELDOM = 1 / 8  # the share of rounds in which an economy trades, if it does not suit the world
FEWEST_CASES, MOST_CASES, PARENT_STEPS = 16, 64, 1000  # of a generation
LAST_PRUNING_STEPS = 20_000
GENERAL, TABULAR, FIXED = "general rules with learned bids", "a table of learned bids", "fixed bids"


class SurveyedTask(FeatureTask):
    """A task whose exams can prune and refine rules."""

    def __init__(self, world: Any, goal: Goal, survey: Survey) -> None:
        super().__init__(world, goal, survey.behaviour, survey.schema)
        self.survey = survey

    def exam(self, program: Rules, cases: Array, map_: Map, length: float) -> TracedExam:
        return TracedExam(self, self.survey, program, cases, map_, length)


@lists_settings(PolicySettings)
class PolicySearch(Experiment[PolicyState]):
    """Learns a policy for a world with features.

    A step is an exam or else a *round*: a generation of GP and a period of trade in each economy,
    whose best programs then challenge the champion.
    """

    command = "tr_gp"
    EFFORT = "steps in the world"
    settings: PolicySettings

    def __init__(self, settings: PolicySettings, world: Any = None) -> None:
        self.settings, self.inputs, limit = settings, (world,), settings.episode_limit or None
        if settings.gym:
            world = registered_world(settings.gym, limit, settings.gym_option)
        else:
            world = opened_world(settings.world, limit) if world is None else as_world(world, limit)
        try:
            goal = goal_for(world, settings.target_return, settings.maximise)
            self.task = task = SurveyedTask(world, goal, surveyed(world))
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
        cases = task.cases(settings.cases or FEWEST_CASES, self._rng(4), training=True)
        program = functools.partial(_program, self._model)
        self._evolution = PolicyEvolution(task, self.survey, settings.population, program, cases)
        self.pset, self.toolbox = self._evolution.breeder.pset, self._evolution.breeder.toolbox
        self.world_facts = {
            "features_and_actions": zlib.crc32("\n".join(declarations(self.schema)).encode()),
            "largest_size": int(world.largest_size),
        }

    def close(self) -> None:
        close_world(self.task.world)

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def check(self) -> None:
        if not self._breeds:
            self.toolbox.slots.refuse_in_economy("individual")

    @property
    def _market_kinds(self) -> list[str]:
        tabular = self.schema.discrete and len(self.schema.features) <= MAX_TESTS
        kinds = [GENERAL, TABULAR][: 1 + tabular] * (self.settings.bids != "fixed")
        kinds += [FIXED] * (self.settings.bids != "learned")
        return [] if self.settings.selection == "lexicase" else kinds

    def _agents(self, kind: str) -> RuleAgents:
        operators = self._evolution.breeder.users_operators()
        return RuleAgents(self.task, self.survey, self.settings, kind == TABULAR, operators)

    def start(self) -> PolicyState:
        self.check()
        most = self.settings.max_agents
        learners = {GENERAL: most // 4, TABULAR: most, FIXED: 0}  # general rules need be fewer
        return PolicyState(
            tuple(
                new_market(self._agents(kind), self.settings, learners[kind], number)
                for number, kind in enumerate(self._market_kinds)
            )
        )

    def validated(self, state: PolicyState, fresh: PolicyState) -> PolicyState:
        require(len(state.markets) == len(fresh.markets), "number of economies")
        validate_programs(state, self.schema)
        kinds = zip(state.markets, fresh.markets, self._market_kinds, strict=True)
        markets = tuple(validated_market(saved, new, self._agents(k)) for saved, new, k in kinds)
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
            if (
                state.has_accepted
                and not state.done
                and shortening.exam_is_due(judge, state.accepted)
            ):
                accepted = shortening.examined(judge, state.accepted, allowance)
                state = self._with_accepted(state, accepted, judge)
            elif judge.exam_is_due:
                state = self._examined(state, judge, allowance)
            else:
                state, row = self._round(state, judge, map_)
        except OverBudget:  # to cut the exam short would let the budget steer the run
            return Step(state._replace(too_few_steps=budget), {})
        effort = state.effort + judge.steps
        state = state._replace(
            champion=table_of(judge.champion), standing=judge.standing, effort=effort
        )
        if state.has_accepted and not self._shortens(state, judge):
            always = self.task.goal.exists and state.accepted.success == 1
            state = state._replace(done=True, solved=always or has_goal(self.task, state.standing))
        return Step(state, self._row(state, row))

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
            if self._shortens(state, judge):
                shortening.begin_shorter(judge, accepted, self.survey)
                state = state._replace(finder=LEXICASE)
        return state

    def _round(self, state: PolicyState, judge: Judge[Rules], map_: Map) -> tuple[PolicyState, Row]:
        judge.begin_round()
        steps = max(state.bred // 4, PERIOD // 4) if self._breeds else PERIOD
        seeds, aimless = (
            judge.rng.integers(2**62, size=4).tolist(),
            is_aimless(self.task, state.standing),
        )
        contenders = [
            Contender(
                functools.partial(traded_period, market, self._agents(kind), steps, seed, aimless),
                share=0 if state.has_accepted and self._breeds else _share_of(market, kind),
            )
            for market, kind, seed in zip(state.markets, self._market_kinds, seeds, strict=False)
        ]
        if self._breeds:
            generation = self._generation(state, judge, seeds[-1])
            contenders.append(
                Contender(functools.partial(self._evolution.generation, generation), spreads=True)
            )
        turns, credit = race(contenders, map_, state.turn_credit)
        markets, challengers, returns, effort = list(state.markets), [], [], state.effort
        if self._breeds:
            bred, row, *_ = turns.pop(len(markets))
            state = state._replace(parents=bred.population.codes, bred=bred.effort)
            challengers.append((rules_in(bred.population.genome(0)), LEXICASE))
            returns, effort = [row["training_return"]], effort + bred.effort
        for number, period in turns.items():
            markets[number], effort = period.market, effort + period.steps
            challengers.append((rules_in(period.program), AUCTION))
            returns.append(period.mean_return)
        for rules, finder in challengers:
            if judge.challenge(rules):
                state = state._replace(finder=finder, refined=state.refined and finder == LEXICASE)
        judge.end_round()
        state = state._replace(markets=tuple(markets), turn_credit=credit, effort=effort)
        return state, {"training_return": float(np.fmax.reduce(returns))}

    def _generation(self, state: PolicyState, judge: Judge[Rules], seed: int) -> PolicyGeneration:
        rng, standing, count = stream(seed), judge.standing, self._evolution.parents
        if not (parents := [table_of(rules) for rules in programs_in(state.parents)]):
            actions = judge.rng.permutation(len(self.schema.actions)).tolist()
            blind = [table_of([FeatureRule((), action)]) for action in actions]
            parents = self._evolution.first_parents(blind, rng).unpack()
        if state.has_accepted:  # each loses other rules
            parents[-(count // 4 + 1) :] = [state.accepted.table] * (count // 4 + 1)
        if state.effort and state.finder == LEXICASE:
            parents[-1] = state.champion
        # Short episodes are cheap, and each tells little. Some are the champion's failures.
        size = np.clip(
            PARENT_STEPS // standing.length if state.effort else 0, FEWEST_CASES, MOST_CASES
        )
        cases = self.task.cases(self.settings.cases or int(size), judge.rng, training=True)
        if not self.task.on_return and standing.any_success:
            failed = judge.rng.permutation(standing.trials[standing.results[:, SUCCESS] == 0])
            cases[: min(len(failed), len(cases) // 4)] = failed[: len(cases) // 4]
        most_rules = max(len(state.best) - 1, 1) if state.has_accepted else MAX_RULES
        return PolicyGeneration(pack(parents), cases, most_rules, rng)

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
        return state._replace(
            champion=table_of(state.best),
            standing=judge.standing,
            finder=state.accepted.finder,
            accepted=Accepted(),
            done=False,
            solved=False,
        )

    def conclude(self, state: PolicyState, map_: Map) -> Conclusion:
        task, standing, rules = self.task, state.standing, state.best
        finder, first, rng = (
            state.accepted.finder,
            final_check.CHECKED_EPISODES,
            self._rng(2, state.effort),
        )
        if not state.has_accepted:
            finder = state.finder
            if not standing.refining or standing.gained_in > standing.examined_in:
                steps = EXAM_STEPS / (2 if finder == AUCTION else 8)  # a table has rarer rules
                cases = task.cases(int(np.clip(steps / standing.length, 50, MOST_EXAMINED)), rng)
                (exam := task.exam(rules, cases, map_, standing.length)).prune(LAST_PRUNING_STEPS)
                rules = exam.program
            # The budget is spent, and little time is left for a slow world.
            first = int(np.clip(EXAM_STEPS / standing.length, 100, first))
        report = final_check.checked(task, rules, rng, map_, first)
        _credit(report, state, finder)
        reached = final_check.add_outcome(
            report, task, standing, rules, self._has_stalled(state), rng, map_
        )
        program = self._model.with_rules(rules)
        if report.get("stopped") == "converged":
            program.origin = program.origin._replace(maximise=True)
        return Conclusion(program, report, reached)


def _credit(report: Report, state: PolicyState, finder: int) -> None:
    (winner, name), shortened = list(SEARCHES.items())[finder], state.accepted.shortened
    later = ["refined by hill climbing"] * state.refined
    later += ["shortened by GP"] * (shortened and finder == AUCTION)
    text = ", and ".join([f"Found by {name}", *later]) + "."
    figures = {"found_by": winner, "refined": state.refined, "shortened": shortened}
    report.add("search", Evidence.SAMPLED, True, text, **figures)


def _program(model: FeatureProgram, table: Array) -> FeatureProgram:
    return model.with_rules(rules_in(table))


def _share_of(market: Market, kind: str) -> float:
    """A table must fit. A general rule's learned bid cannot price the states of a long episode."""
    books = market.ledger.books[0]
    if kind == TABULAR:
        return SELDOM if market.evictions else 1
    return 1 if kind == FIXED or books["auctions"] <= 3 * books["instances"] else SELDOM
