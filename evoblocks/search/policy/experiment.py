"""Run lexicase GP and the economy side by side, and keep the best program that either finds."""

import functools
import random
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from evoblocks.analysis.report import Evidence, Report
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import require, stored, within_range
from evoblocks.languages.features.episodes import RETURN, STEPS, SUCCESS, Arena, standard_error
from evoblocks.languages.features.notation import declarations
from evoblocks.languages.features.program import FeatureProgram, Origin
from evoblocks.languages.features.pruning import Pruner
from evoblocks.languages.features.rules import Rule, Rules, rules_in, table_of, validate_table
from evoblocks.languages.features.variation import MAX_TESTS
from evoblocks.search.economy.features import Market, Period, new_market, trade, validate_market
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step
from evoblocks.search.policy.breeding import BROOD, Raised, families, raised, selected
from evoblocks.search.policy.settings import PolicySettings
from evoblocks.worlds.survey import as_world, registered_world, surveyed, world_in_file

SEARCHES = {"lexicase": "lexicase GP", "auction": "the economy"}
LEXICASE, AUCTION = range(2)
TRIALS = 200  # the episodes on which a challenger meets the champion
PERIOD = 10_000  # steps of an economy in a round, when it runs alone
PATIENCE_ROUNDS, PATIENCE_STEPS = 25, 1_500_000  # without a gain, once the goal is met
FEW_ROUNDS = 4
FEWEST_CASES, MOST_CASES, PARENT_STEPS = 16, 64, 1000  # of a generation
EXAM_STEPS, PRUNING_STEPS, LAST_PRUNING_STEPS = 80_000, 500_000, 20_000


@stored("PolicyState")
class PolicyState(NamedTuple):
    parents: Array  # their tables, end to end
    markets: tuple[Market, ...]
    trials: Array  # cases
    champion: Array  # its table
    results: Array  # of the champion in the trials
    finder: int = LEXICASE  # of the champion
    rounds: int = 0
    gained_in: int = 0  # the round of the last clear gain, or of the last failed exam
    gained_at: int = 0  # the effort then
    improved_at: int = 0  # the effort at the last clear gain
    varied: bool = False  # two returns have differed
    bred: int = 0  # the steps of the last generation
    effort: int = 0
    solved: bool = False


class PolicySearch(Experiment[PolicyState]):
    """A round is a generation and a period of each economy. Then their best challenge."""

    command = "tr_gp"
    EFFORT = "steps in the world"
    settings: PolicySettings

    def __init__(self, settings: PolicySettings, world: Any = None) -> None:
        self.settings, limit = settings, settings.episode_limit or None
        if settings.gym:
            world = registered_world(settings.gym, limit)
        world = as_world(world_in_file(settings.world) if world is None else world)
        self.survey = surveyed(world)
        self.schema = self.survey.schema
        self.arena = Arena(world, self.schema, settings.target, self.survey.loops)
        self._origin = Origin(settings.gym or None, limit, settings.target)
        self.world_facts = {
            "features_and_actions": zlib.crc32("\n".join(declarations(self.schema)).encode()),
            "largest_size": int(world.largest_size),
        }

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def start(self) -> PolicyState:
        settings, schema = self.settings, self.schema
        tabular = schema.discrete and len(schema.features) <= MAX_TESTS
        kinds = () if settings.selection == "lexicase" else (False, True)[: 1 + tabular]
        sizes = settings.max_agents // 4, settings.max_agents  # general rules need be fewer
        markets = (new_market(schema, sizes[kind], kind, settings.seed) for kind in kinds)
        empty, trials = np.zeros(0), np.zeros((0, 2), np.int64)
        return PolicyState(empty, tuple(markets), trials, empty, np.zeros((0, 3)))

    def validated(self, state: PolicyState, fresh: PolicyState) -> PolicyState:
        require(len(state.markets) == len(fresh.markets), "number of economies")
        for market, model in zip(state.markets, fresh.markets, strict=True):
            validate_market(market, model, self.schema)
        for table in (state.parents, state.champion):
            validate_table(table, self.schema)
        self._programs(state.parents)
        require(len(self._programs(state.champion)) == (state.effort > 0), "champion")
        require(len(state.trials) == len(state.results) >= (state.effort > 0), "trials")
        require(np.isfinite(state.results).all() and (state.results[:, STEPS] >= 1).all(), "trials")
        within_range(state.trials[:, 0], 1, self.arena.world.largest_size, "size")
        within_range(state.finder, LEXICASE, AUCTION, "finder")
        return state

    def _programs(self, table: Array) -> list[Rules]:
        rules = rules_in(table)
        require(not rules or not rules[-1].tests, "last rule")
        ends = [place for place, rule in enumerate(rules, 1) if not rule.tests]
        return [rules[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def spent(self, state: PolicyState) -> dict[str, int]:
        return {"max_steps": state.effort}

    def program(self, state: PolicyState) -> FeatureProgram:
        return FeatureProgram(rules_in(state.champion), self.schema, self._origin)

    def advance(self, state: PolicyState, map_: Map) -> Step[PolicyState]:
        rng, arena = self._rng(0, state.rounds), self.arena
        parents, seeds = self._parents(state, rng), random.Random(int(rng.integers(2**62)))
        steps = max(state.bred // 4, PERIOD // 4) if parents else PERIOD
        tasks = [
            functools.partial(
                trade, arena, self.survey, each, steps // (1 if _is_apt(each) else 10), seed
            )
            for seed, each in enumerate(state.markets, seeds.getrandbits(62))
        ]
        cases = arena.cases(self._cases(state), rng, training=True)
        raise_ = functools.partial(raised, arena, self.survey, cases)
        done = list(
            map_(
                _done,
                [*tasks, *(functools.partial(raise_, each) for each in families(parents, seeds))],
            )
        )
        periods: list[Period] = done[: len(tasks)]
        broods: list[Raised] = done[len(tasks) :]
        challengers = [(each.program, AUCTION) for each in periods]
        returns, steps = [each.mean_return for each in periods], sum(each.steps for each in done)
        row: Row = {"generation": state.rounds + 1}
        if broods:
            parents, mean = selected(broods, len(parents), seeds.getrandbits(62))
            table, bred = np.concatenate(list(map(table_of, parents))), sum(b.steps for b in broods)
            state = state._replace(parents=table, bred=bred)
            challengers, returns = [(parents[0], LEXICASE), *challengers], [mean, *returns]
        if periods:
            state = state._replace(markets=tuple(each.market for each in periods))
            row["agents"] = sum(int(m.ledger.books["bidders"][0]) for m in state.markets)
            row["bankruptcies"] = sum(market.bankruptcies for market in state.markets)
            row["training_return"] = max(each.mean_return for each in periods)
        state = state._replace(rounds=state.rounds + 1, effort=state.effort + steps)
        for rules, finder in challengers:
            state = self._challenged(state, rules, finder, map_)
        varied = state.varied or bool(np.ptp([*returns, *state.results[:, RETURN]]))
        state = state._replace(varied=varied)
        if self._is_ready(state):
            state = self._examined(state, rng, map_)
        elif arena.target is not None and state.rounds % PATIENCE_ROUNDS == 0:
            # These trials may be so hard that no program can meet the target in them.
            state = state._replace(trials=arena.cases(TRIALS, rng))
            state = self._crowned(state, rules_in(state.champion), map_)
        mean, success, _ = state.results.mean(axis=0).tolist()
        row |= {"effort": state.effort, "best": -mean if arena.on_return else 1 - success}
        return Step(state, row | {"return": mean, "rules": len(rules_in(state.champion))})

    def _parents(self, state: PolicyState, rng: np.random.Generator) -> list[Rules]:
        if self.settings.selection == "auction":
            return []
        count = max(self.settings.population // BROOD, 2)
        actions = rng.integers(len(self.schema.actions), size=count).tolist()
        parents = self._programs(state.parents) or [(Rule((), action),) for action in actions]
        if state.effort and state.finder == LEXICASE:
            parents[-1] = rules_in(state.champion)
        return parents

    def _cases(self, state: PolicyState) -> int:
        """Short episodes are cheap, and each tells little."""
        if self.settings.cases or not state.effort:
            return self.settings.cases or FEWEST_CASES
        steps = state.results[:, STEPS].mean()
        return int(np.clip(PARENT_STEPS / steps, FEWEST_CASES, MOST_CASES))

    def _challenged(self, state: PolicyState, rules: Rules, finder: int, map_: Map) -> PolicyState:
        """The challenger plays ever more trials, the champion's worst first, while it may win."""
        arena, old, measure = self.arena, state.results, self.arena.measure
        if not len(old):
            trials = arena.cases(TRIALS, self._rng(1))
            return self._crowned(state._replace(trials=trials, finder=finder), rules, map_)
        if np.array_equal(table := table_of(rules), state.champion):
            return state
        shorter = len(table) < len(state.champion)
        worst = np.lexsort((old[:, RETURN], old[:, measure]))[:3]
        order = np.concatenate([worst, np.setdiff1d(np.arange(len(old)), worst)])
        new, done = old.copy(), 0
        for end in (3, 10, 25, 60, 120, len(old)):
            if len(places := order[done:end]):
                new[places] = arena.results(rules, state.trials[places], map_, hasty=True)
            state, done = state._replace(effort=state.effort + int(new[places, STEPS].sum())), end
            gains = (new - old)[order[3:end] if end > 3 else worst]
            hope = gains[:, measure].mean() + standard_error(gains[:, measure])
            total = (new - old).sum(axis=0)
            ahead = (total[measure], total[RETURN], shorter) > (0, 0, False)
            if not ahead if end in (3, len(old)) else hope < 0:
                return state
        gain = new[:, measure] - old[:, measure]
        if gain.mean() > 2 * standard_error(gain):
            state = self._waiting(state)._replace(improved_at=state.effort)
        return state._replace(champion=table, results=new, finder=finder)

    def _crowned(self, state: PolicyState, rules: Rules, map_: Map) -> PolicyState:
        results = self.arena.results(rules, state.trials, map_, hasty=True)
        effort = state.effort + int(results[:, STEPS].sum())
        return state._replace(champion=table_of(rules), results=results, effort=effort)

    @staticmethod
    def _waiting(state: PolicyState) -> PolicyState:
        return state._replace(gained_in=state.rounds, gained_at=state.effort)

    def _is_ready(self, state: PolicyState) -> bool:
        """The user's target ends the search. Past any other goal, it goes on to a plateau."""
        rounds, steps = state.rounds - state.gained_in, state.effort - state.gained_at
        if not self.arena.meets_goal(state.results):
            return False
        if self.settings.target is not None:
            return rounds >= FEW_ROUNDS or self.arena.meets_goal(state.results, errors=2)
        patience = PATIENCE_ROUNDS if self.arena.on_return else FEW_ROUNDS
        return rounds >= patience or steps >= PATIENCE_STEPS

    def _examined(self, state: PolicyState, rng: np.random.Generator, map_: Map) -> PolicyState:
        """Try the champion on many new episodes. Prune it if it passes; else they become trials."""
        arena, rules = self.arena, rules_in(state.champion)
        count = int(np.clip(EXAM_STEPS / state.results[:, STEPS].mean(), TRIALS, 20_000))
        results = arena.results(rules, cases := arena.cases(count, rng), map_)
        state = state._replace(effort=state.effort + int(results[:, STEPS].sum()))
        if arena.meets_goal(results, errors=2):
            pruner = Pruner(arena, rules, cases.tolist(), PRUNING_STEPS)
            rules = pruner.pruned()
            state = self._crowned(state._replace(effort=state.effort + pruner.steps), rules, map_)
            return state._replace(solved=True)
        if arena.target is not None:  # the champion was lucky in the old trials
            return self._waiting(state)._replace(trials=cases[:TRIALS], results=results[:TRIALS])
        failed = np.flatnonzero(results[:, SUCCESS] == 0)[: TRIALS // 10]
        return state._replace(
            trials=np.concatenate([state.trials[len(failed) :], cases[failed]]),
            results=np.concatenate([state.results[len(failed) :], results[failed]]),
        )

    def doubted(self, state: PolicyState) -> PolicyState:
        return self._waiting(state)._replace(solved=False)

    def conclude(self, state: PolicyState, map_: Map) -> Conclusion:
        arena, rules = self.arena, rules_in(state.champion)
        if not state.solved:
            steps = EXAM_STEPS / (2 if state.finder == AUCTION else 8)  # a table has rarer rules
            count = int(np.clip(steps / state.results[:, STEPS].mean(), 50, 20_000))
            cases = arena.cases(count, self._rng(3, state.rounds)).tolist()
            rules = Pruner(arena, rules, cases, LAST_PRUNING_STEPS).pruned()
        report = arena.check(rules, self._rng(2, state.rounds), map_)
        winner, name = list(SEARCHES.items())[state.finder]
        report.add("search", Evidence.SAMPLED, True, f"Found by {name}.", found_by=winner)
        if not report.passed:
            self._diagnose(state, report)
        return Conclusion(FeatureProgram(rules, self.schema, self._origin), report, report.passed)

    def _diagnose(self, state: PolicyState, report: Report) -> None:
        if not state.varied:
            cause = "no reward"
            text = "Every return was the same, so nothing guided the search: add easier sizes."
        elif state.improved_at > 0.6 * state.effort or state.rounds < 10:
            cause, text = "still improving", "It was still improving: give it more time."
        else:
            cause = "stalled"
            text = (
                f"It has not clearly improved since step {state.improved_at:,}: the features may "
                "not tell enough, or the goal may be out of reach."
            )
        report.add("diagnosis", Evidence.SAMPLED, False, text, diagnosis=cause)


def _done(task: Callable[[], Any]) -> Any:
    """Families and markets go in one map, so that no worker waits for the other kind."""
    return task()


def _is_apt(market: Market) -> bool:
    """A table must fit. A general rule's one bid cannot price the states of a long episode."""
    books = market.ledger.books[0]
    if market.specific:
        return not market.evictions
    return bool(books["auctions"] <= 3 * books["instances"])
