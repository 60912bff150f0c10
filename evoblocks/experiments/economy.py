"""An economy of tree agents in a user's own world, as an experiment."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from deap import gp

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.deadline import OutOfTime, within
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import normal_key
from evoblocks.economy import curriculum
from evoblocks.economy.agents import RuleList, check_primitives, default_toolbox, write_trees
from evoblocks.economy.audit import Trial, prune
from evoblocks.economy.exchange import REMEMBERED_SALES, Exchange
from evoblocks.economy.goal import choose_goal, report
from evoblocks.economy.policies import compile_tree
from evoblocks.economy.probe import check_world, worst_reward
from evoblocks.economy.selection import AuctionSelection
from evoblocks.economy.settings import WorldSettings
from evoblocks.economy.world import (
    Episode,
    World,
    average_return,
    is_count,
    knows_success,
    memory_key,
    play,
    sample,
)
from evoblocks.experiments.experiment import Conclusion, Row, Step
from evoblocks.experiments.trading import NO_TREES, Trading, TreeEconomy

AUDITED = 100  # instances
MOST_SIZES = 12  # that are checked, spread over the world's range
RIGOUR = 3  # a champion is confirmed on this many times `checked`, and as many for each doubt
MOST_DOUBTS = 9  # that count
ABANDONING = 1e-3  # costs this much beyond the worst steps, so that playing on is always better


class Economy(TreeEconomy):
    """Agents are trees of `pset` that turn an observation into an action, or None for no bid.

    With a `target_return`, the goal is that mean return at the world's largest size. The other
    keywords are listed in docs/api.md; a bad one raises InputError. Register your own operators
    in `toolbox` before the run.
    """

    command = "economy"

    def __init__(
        self,
        world: World,
        pset: gp.PrimitiveSetTyped,
        *,
        target_return: float | None = None,
        **settings: Any,
    ) -> None:
        self.world, self.pset = world, pset
        self.settings = WorldSettings.make(**settings)
        self.toolbox = default_toolbox(pset, self.settings)
        share = self.settings.target if "target" in map(normal_key, settings) else None
        self.goal = choose_goal(world, share, target_return)
        self.on_return = self.goal.mean_return is not None or getattr(
            world, "judged_on_return", False
        )
        largest: Any = getattr(world, "largest_size", None)
        self.world_facts: dict[str, Any] = {
            "largest_size": int(largest) if is_count(largest) else None
        }
        if target_return is not None:
            self.world_facts |= {"target_return": self.goal.mean_return}
        # What was measured in this world. A checkpoint's own figures may be from another.
        self._yardsticks: dict[str, list[Episode]] = {}
        self._verdicts: dict[tuple[str, int], bool] = {}

    def check(self) -> None:
        """Raise InputError if the world breaks the protocol, or agents cannot see it."""
        self._yardsticks, self._verdicts = {}, {}
        if not self.pset.arguments and self.toolbox.compile.func is compile_tree:
            raise InputError("the primitive set needs an argument, for the observation")
        with seeding_global_random(stream(self.settings.seed, 3)):
            check_primitives(self.pset)
            check_world(self.world, self._any_action)

    def _any_action(self, observation: Any) -> Any:
        return self.toolbox.compile(self.toolbox.create(None, observation, None))(observation)

    def selection(self, instances: int = 2) -> AuctionSelection:
        """This economy as a `select` operator, for a DEAP loop that makes the children itself."""
        exchange = self.exchange(self.start())
        exchange.breeding = False
        return AuctionSelection(exchange, instances)

    def champion(self, auction: AuctionSelection) -> RuleList:
        """The program that an audit finds among the living agents of `selection`."""
        ledger, generator = auction.venue.ledger, np.random.default_rng(self.settings.seed)
        bids = ledger.accounts["bid"][ledger.bidders[: ledger.books["bidders"][0]]].tolist()
        program, _, _ = self.audit(RuleList(auction.agents(), bids, self.toolbox), generator)
        return self._without_idle(program, generator)

    def advance(self, state: Trading, map_: Map) -> Step:
        if state.champion != NO_TREES:
            score = self._score(self._yardstick, self._measured(state))
            state = state._replace(score=float(score.mean()))
        return super().advance(state._replace(solved=self.finished(state)), map_)

    def results(self, state: Trading, exchange: Exchange) -> Row:
        row, episodes = super().results(state, exchange), self._measured(state)
        row["best"] = 1 - sum(episode.solved for episode in episodes) / len(episodes)
        if not knows_success(self.world):
            row = dict.fromkeys(row, math.nan)
        if self.on_return:
            row["return"] = average_return(self._of_largest_size(episodes))
            row["training_return"] = (
                exchange.returns / exchange.ended if exchange.ended else math.nan
            )
        return row

    @property
    def sizes(self) -> list[int]:
        """Those that audits and checks use."""
        return (
            np.unique(np.linspace(1, self.world.largest_size, MOST_SIZES).round())
            .astype(int)
            .tolist()
        )

    def _cases(self, count: int, generator: np.random.Generator) -> Array:
        return curriculum.make_cases(np.resize(self.sizes, count), generator)

    @functools.cached_property
    def _yardstick(self) -> Array:
        """The cases on which programs are compared."""
        return self._cases(2 * AUDITED, np.random.default_rng(self.settings.seed))

    def _of_largest_size(self, episodes: list[Episode]) -> list[Episode]:
        return [episodes[row] for row in np.flatnonzero(self._yardstick["size"] == self.sizes[-1])]

    def _measured(self, state: Trading) -> list[Episode]:
        """The champion's episodes on the yardstick."""
        if state.champion not in self._yardsticks:
            program, cases = self.program(state), self._yardstick.tolist()
            self._yardsticks[state.champion] = [play(self.world, program, *case) for case in cases]
        self._yardsticks = {state.champion: self._yardsticks[state.champion]}
        return self._yardsticks[state.champion]

    @functools.cached_property
    def _worst_reward(self) -> float:
        with seeding_global_random(stream(self.settings.seed, 4)):
            return worst_reward(self.world, self._any_action)

    def _score(self, cases: Array, episodes: Sequence[Episode]) -> Array:
        if not self.on_return:
            return np.array([episode.solved for episode in episodes], float)
        scores = np.array([episode.reward for episode in episodes])
        for row, episode in enumerate(episodes):
            if episode.abandoned:  # or else the best program for a costly world would do nothing
                left = self.world.limit(int(cases["size"][row])) - episode.actions
                scores[row] += left * self._worst_reward - ABANDONING
        return scores

    def audit(
        self, living: RuleList, generator: np.random.Generator
    ) -> tuple[RuleList, float, Array]:
        cases = self._cases(AUDITED, generator)
        firsts = {write_trees([tree]): n for n, tree in reversed(list(enumerate(living.trees)))}
        kept = np.isin(np.arange(len(living)), list(firsts.values()))
        play_all = self._player(living)

        def try_out(kept: Array, cases: Array) -> Trial:
            episodes, fired = play_all(kept, cases)
            return Trial(self._score(cases, episodes), fired)

        kept, trial = prune(try_out, kept, cases)
        program, (episodes, _) = self._only(living, kept), play_all(kept, self._yardstick)
        self._yardsticks[write_trees(program.trees)] = episodes
        failed = trial.scores < (trial.scores.mean() if self.on_return else 1)
        return program, float(self._score(self._yardstick, episodes).mean()), cases[failed]

    def _player(self, rules: RuleList) -> Callable[[Array, Array], tuple[list[Episode], Array]]:
        """From a mask of rules and some cases, to their episodes and [case, rule] who acted."""
        known: dict[Any, list[tuple[int, Any]]] = {}

        def offers(observation: Any, among: list[int]) -> Iterable[tuple[int, Any]]:
            if (key := memory_key(observation)) is None or len(known) > REMEMBERED_SALES:
                return rules.offers(observation, among)
            if (found := known.get(key)) is None:
                known[key] = found = list(rules.offers(observation))
                self._work += len(rules) // 8
            return found

        def policy(kept: Array, among: list[int], fired: Array, observation: Any) -> Any:
            self._work += 1
            for index, action in offers(observation, among):
                if kept[index]:
                    fired[index] = True
                    return action
            return None

        def play_all(kept: Array, cases: Array) -> tuple[list[Episode], Array]:
            fired = np.zeros((len(cases), len(rules)), bool)
            among = np.flatnonzero(kept).tolist()
            self._work += 5 * len(cases)
            return [
                play(self.world, functools.partial(policy, kept, among, row), size, seed)
                for row, (size, seed) in zip(fired, cases.tolist(), strict=True)
            ], fired

        return play_all

    def _without_idle(self, program: RuleList, generator: np.random.Generator) -> RuleList:
        """Drop the agents that never act in a large sample."""
        cases = self._cases(min(10 * self.settings.checked + AUDITED, 20_000), generator)
        play_all, everyone = self._player(program), np.ones(len(program), bool)
        acted = ~everyone
        for row in range(len(cases)):
            if acted.all():
                break
            acted |= play_all(everyone, cases[row : row + 1])[1][0]
        return self._only(program, acted)

    def passes(self, program: RuleList, score: float, seed: int) -> bool:
        episodes = self._yardsticks[write_trees(program.trees)]
        share, mean = self.goal
        if share is not None and sum(each.solved for each in episodes) / len(episodes) < share:
            return False
        if mean is not None and not average_return(self._of_largest_size(episodes)) >= mean:
            return False
        return self._examine(program, self.settings.checked, seed)

    def _examine(self, program: RuleList, count: int, seed: int) -> bool:
        largest = self.sizes[-1]
        return all(
            self.goal.met_by(sample(self.world, program, size, count, seed), count, size == largest)
            for size in self.sizes[::-1]
        )

    def confirm(self, state: Trading) -> Trading:
        """Of many programs just short of the goal, one would pass by luck. So the sample grows with
        each that is found out, and the run stops only on one that passes the final check too."""
        count = RIGOUR * (1 + min(state.doubts, MOST_DOUBTS)) * self.settings.checked
        seed = new_seed(stream(int(state.rng[0]), 0))
        if self._examine(self.program(state), count, seed) and self._verdict(state):
            return state
        return state._replace(solved=False, doubts=state.doubts + 1)

    def finished(self, state: Trading) -> bool:
        """A resumed run is judged afresh, as its world may have changed."""
        if not state.solved:
            return False
        try:
            with within(self.settings.max_seconds):
                return self._verdict(state)
        except OutOfTime:
            self._verdicts = {_identity(state): False}
            return False

    def _verdict(self, state: Trading) -> bool:
        known = self._verdicts.get(_identity(state))
        return self.conclude(state, map).reached if known is None else known

    def conclude(self, state: Trading, map_: Map) -> Conclusion:
        count, rng = self.settings.checked, state.rng.copy()
        program = self._without_idle(self.program(state), numpy_generator(rng))
        samples = {
            size: list(sample(self.world, program, size, count, new_seed(rng)))
            for size in self.sizes
        }
        found = report(self.world, self.goal, samples, self.on_return)
        # One lucky sample at the end of a budget does not overrule the examinations.
        reached = state.solved and self.goal.met_by_all(samples)
        self._verdicts = {_identity(state): reached}
        return Conclusion(program, found, reached)


def _identity(state: Trading) -> tuple[str, int]:
    """All of a state that its conclusion depends on."""
    return state.champion, int(state.rng[0])
