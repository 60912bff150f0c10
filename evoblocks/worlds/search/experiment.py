"""Run lexicase GP and the economy side by side, and keep the best program that either finds."""

import functools
import random
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.rules.report import Evidence
from evoblocks.search.diagnosis import diagnose
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step
from evoblocks.worlds.language.episodes import CHECKED_EPISODES, RETURN, STEPS, SUCCESS, Arena
from evoblocks.worlds.language.notation import declarations
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.pruning import Pruner
from evoblocks.worlds.language.rules import Rule, Rules, rules_in, table_of
from evoblocks.worlds.language.variation import MAX_RULES, MAX_TESTS
from evoblocks.worlds.search import trials
from evoblocks.worlds.search.auction import Market, new_market, trade
from evoblocks.worlds.search.breeding import BROOD, Nursery, cut_to, families, raised, selected
from evoblocks.worlds.search.state import (
    AUCTION,
    LEXICASE,
    PolicyState,
    Solver,
    programs_in,
    validate_state,
)
from evoblocks.worlds.search.toolbox import Operators
from evoblocks.worlds.settings import PolicySettings
from evoblocks.worlds.survey import as_world, registered_world, surveyed, world_in_file

SEARCHES = {"lexicase": "lexicase GP", "auction": "the economy"}
PERIOD = 10_000  # steps of an economy in a round, when it runs alone
SELDOM = 8  # an economy that does not suit the world trades in one round of so many
PATIENCE_ROUNDS, PATIENCE_STEPS = 25, 1_500_000  # without a gain, once the goal is met
FEW_ROUNDS = 4
FEWEST_CASES, MOST_CASES, PARENT_STEPS = 16, 64, 1000  # of a generation
SHORTENED = range(4, 31)  # rules: fewer are read at a glance, and more are a table
LAST_PRUNING_STEPS = 20_000


@lists_settings(PolicySettings)
class PolicySearch(Experiment[PolicyState]):
    """Learns a policy for a world with features. Its `toolbox` works on trees of its `pset`.

    A round is a generation and a period of each economy. Then their best challenge the champion.
    """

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
        cases = self.arena.cases(settings.cases or FEWEST_CASES, self._rng(4), training=True)
        self._operators = Operators(self.arena, self.survey, self._origin, cases)
        self.pset, self.toolbox = self._operators.pset, self._operators.toolbox
        self.world_facts = {
            "features_and_actions": zlib.crc32("\n".join(declarations(self.schema)).encode()),
            "largest_size": int(world.largest_size),
        }

    def _rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.settings.seed, *purpose])

    def check(self) -> None:
        self._operators.users_mutation()

    def start(self) -> PolicyState:
        settings, schema = self.settings, self.schema
        tabular = schema.discrete and len(schema.features) <= MAX_TESTS
        kinds = () if settings.selection == "lexicase" else (False, True)[: 1 + tabular]
        sizes = settings.max_agents // 4, settings.max_agents  # general rules need be fewer
        return PolicyState(tuple(new_market(schema, sizes[k], k, settings.seed) for k in kinds))

    def validated(self, state: PolicyState, fresh: PolicyState) -> PolicyState:
        validate_state(state, fresh, self.arena)
        return state

    def spent(self, state: PolicyState) -> dict[str, int]:
        return {"max_steps": state.effort}

    def program(self, state: PolicyState) -> FeatureProgram:
        return FeatureProgram(state.best, self.schema, self._origin)

    def advance(self, state: PolicyState, map_: Map) -> Step[PolicyState]:
        rng, arena = self._rng(0, state.rounds), self.arena
        if not state.effort:
            state = state._replace(trials=arena.cases(trials.TRIALS, self._rng(1)))
        state, challengers, returns = self._searched(state, rng, map_)
        for rules, finder in challengers:
            state = trials.challenged(arena, state, rules, finder, map_)
        varied = state.varied or bool(np.ptp([*returns, *state.results[:, RETURN]]))
        state = self._judged(state._replace(varied=varied), rng, map_)
        mean, success, _ = state.results.mean(axis=0).tolist()
        if state.has_solver:
            mean, success = state.solver.mean_return, state.solver.success
        row: Row = {"generation": state.rounds, "effort": state.effort}
        row |= {"best": -mean if arena.on_return else 1 - success}
        if state.markets:
            row["agents"] = sum(int(m.ledger.books["bidders"][0]) for m in state.markets)
            row["bankruptcies"] = sum(market.bankruptcies for market in state.markets)
        row |= {"training_return": max(returns), "return": mean, "length": len(state.best)}
        return Step(state, row)

    def _searched(
        self, state: PolicyState, rng: np.random.Generator, map_: Map
    ) -> tuple[PolicyState, list[tuple[Rules, int]], list[float]]:
        """One round. Also gives the best program of each search, and its return in training."""
        seeds, markets = random.Random(int(rng.integers(2**62))), list(state.markets)
        most_rules = max(len(state.best) - 1, 1) if state.has_solver else MAX_RULES
        parents = [cut_to(most_rules, each, seeds) for each in self._parents(state, rng)]
        steps = max(state.bred // 4, PERIOD // 4) if parents else PERIOD
        trading = [] if state.has_solver else _open_markets(markets, state.rounds, bool(parents))
        tasks: list[Callable[[], Any]] = [
            functools.partial(
                trade, self.arena, self.survey, markets[n], steps, seeds.getrandbits(62)
            )
            for n in trading
        ]
        mutate = self._operators.users_mutation()
        nursery = Nursery(self.arena, self.survey, self._cases(state, rng), most_rules, mutate)
        tasks += [functools.partial(raised, nursery, each) for each in families(parents, seeds)]
        done, challengers, returns = list(map_(_done, tasks)), [], []
        if broods := done[len(trading) :]:
            parents, mean = selected(broods, len(parents), seeds.getrandbits(62))
            table, bred = np.concatenate(list(map(table_of, parents))), sum(b.steps for b in broods)
            state = state._replace(parents=table, bred=bred)
            challengers, returns = [(parents[0], LEXICASE)], [mean]
        for number, period in zip(trading, done, strict=False):
            markets[number] = period.market
            challengers.append((rules_in(period.program), AUCTION))
            returns.append(period.mean_return)
        state = state._replace(markets=tuple(markets), rounds=state.rounds + 1)
        return state.spending(sum(each.steps for each in done)), challengers, returns

    def _parents(self, state: PolicyState, rng: np.random.Generator) -> list[Rules]:
        if self.settings.selection == "auction":
            return []
        count = max(self.settings.population // BROOD, 2)
        actions = rng.integers(len(self.schema.actions), size=count).tolist()
        parents = programs_in(state.parents) or [(Rule((), action),) for action in actions]
        if state.has_solver:  # each loses other rules
            parents[-(count // 4 + 1) :] = [state.best] * (count // 4 + 1)
        if state.effort and state.finder == LEXICASE:
            parents[-1] = rules_in(state.champion)
        return parents

    def _cases(self, state: PolicyState, rng: np.random.Generator) -> Array:
        """Short episodes are cheap, and each tells little. Some are the champion's failures."""
        steps = state.results[:, STEPS].mean() if state.effort else PARENT_STEPS
        count = self.settings.cases or int(np.clip(PARENT_STEPS / steps, FEWEST_CASES, MOST_CASES))
        cases = self.arena.cases(count, rng, training=True)
        if not self.arena.on_return and state.effort:
            failed = rng.permutation(state.trials[state.results[:, SUCCESS] == 0])[: count // 4]
            cases[: len(failed)] = failed
        return cases

    def _judged(self, state: PolicyState, rng: np.random.Generator, map_: Map) -> PolicyState:
        arena, passed = self.arena, False
        if self._is_ready(state):
            state, passed = trials.examined(arena, state, self.settings.target, rng, map_)
        elif arena.target is not None and state.rounds % PATIENCE_ROUNDS == 0:
            # These trials may be so hard that no program can meet the target in them.
            state = state._replace(trials=arena.cases(trials.TRIALS, rng))
            state = trials.crowned(arena, state, rules_in(state.champion), map_)
        if not state.has_solver:
            return state
        is_over = (
            state.effort >= state.solver.until or state.rounds - state.gained_in >= PATIENCE_ROUNDS
        )
        if is_over or self.settings.selection == "auction" or len(state.best) not in SHORTENED:
            return state._replace(solved=True)
        if passed:
            shorter = cut_to(len(state.best) - 1, state.best, random.Random(state.rounds))
            state = trials.crowned(arena, state._replace(finder=LEXICASE), shorter, map_)
        return state

    def _is_ready(self, state: PolicyState) -> bool:
        """The user's target ends the search. Past any other goal, it goes on to a plateau."""
        rounds, steps = state.rounds - state.gained_in, state.effort - state.gained_at
        good = functools.partial(trials.is_good_enough, self.arena, state, state.results)
        if self.settings.target is not None or state.has_solver:
            return good(errors=0 if rounds >= FEW_ROUNDS else 2)
        patience = PATIENCE_ROUNDS if self.arena.on_return else FEW_ROUNDS
        return good(errors=0) and (rounds >= patience or steps >= PATIENCE_STEPS)

    def doubted(self, state: PolicyState) -> PolicyState:
        state = trials.crowned(self.arena, state, state.best, map).waiting()
        return state._replace(solver=Solver(), finder=state.solver.finder, solved=False)

    def conclude(self, state: PolicyState, map_: Map) -> Conclusion:
        arena, rules, finder = self.arena, state.best, state.solver.finder
        first = CHECKED_EPISODES
        if not state.has_solver:
            finder = state.finder
            steps = trials.EXAM_STEPS / (2 if finder == AUCTION else 8)  # a table has rarer rules
            count = int(np.clip(steps / state.results[:, STEPS].mean(), 50, 20_000))
            cases = arena.cases(count, self._rng(3, state.rounds))
            rules = Pruner(arena, rules, cases, LAST_PRUNING_STEPS, map_).pruned()
            # The budget is spent, and little time is left for a slow world.
            first = int(np.clip(trials.EXAM_STEPS / state.results[:, STEPS].mean(), 100, first))
        report = arena.check(rules, self._rng(2, state.rounds), map_, first)
        shortened = state.solver.shortened
        winner, name = list(SEARCHES.items())[finder]
        text = (
            f"Found by {name}{', and shortened by GP' if shortened and finder == AUCTION else ''}."
        )
        report.add("search", Evidence.SAMPLED, True, text, found_by=winner, shortened=shortened)
        if not report.passed:
            diagnose(
                report, state.varied, state.improved_at / state.effort if state.rounds >= 10 else 1
            )
        return Conclusion(FeatureProgram(rules, self.schema, self._origin), report, report.passed)


def _done(task: Callable[[], Any]) -> Any:
    """Families and markets go in one map, so that no worker waits for the other kind."""
    return task()


def _open_markets(markets: list[Market], rounds: int, beside_gp: bool) -> list[int]:
    apt = [number for number, market in enumerate(markets) if _is_apt(market)]
    return apt if rounds % SELDOM and (apt or beside_gp) else list(range(len(markets)))


def _is_apt(market: Market) -> bool:
    """A table must fit. A general rule's one bid cannot price the states of a long episode."""
    books = market.ledger.books[0]
    if market.specific:
        return not market.evictions
    return bool(books["auctions"] <= 3 * books["instances"])
