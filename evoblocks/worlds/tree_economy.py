"""An economy of tree agents in a user's own world, as an experiment."""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from deap import gp

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings, normal_key
from evoblocks.economy.audit import Audit, Trial, TryOut, audit
from evoblocks.economy.ledger import living_bidders
from evoblocks.economy.selection import AuctionSelection
from evoblocks.economy.trees.agents import default_toolbox, with_insertion
from evoblocks.economy.trees.exchange import REMEMBERED_SALES, TreeExchange
from evoblocks.economy.trees.experiment import NO_TREES, Exchange, TreeEconomy, TreeState
from evoblocks.economy.trees.learners import Narrowing
from evoblocks.rules.trees.compiler import compile_tree
from evoblocks.rules.trees.program import RuleList
from evoblocks.rules.trees.storage import check_primitives, write_trees
from evoblocks.search.cases import make_cases
from evoblocks.search.diagnosis import diagnose
from evoblocks.search.experiment import Conclusion, Row, Step
from evoblocks.search.probe import check_world, has_one_instance, worst_reward
from evoblocks.search.slots import Slots
from evoblocks.search.world import (
    Episode,
    World,
    average_return,
    is_count,
    knows_success,
    memory_key,
    play,
    sample,
)
from evoblocks.worlds.goal import choose_goal, report
from evoblocks.worlds.settings import WorldSettings

AUDITED = 100  # instances
MOST_SIZES = 12  # that are checked, spread over the world's range
RIGOUR = 3  # a champion is confirmed on this many times `checked`, and as many for each doubt
MOST_DOUBTS = 9  # that count
ABANDONING = 1e-3  # costs this much beyond the worst steps, so that playing on is always better


@lists_settings(WorldSettings)
class Economy(TreeEconomy):
    """An economy of tree agents in a world of your own, as an experiment for `evolve`.

    Register your own operators in its `toolbox` before the run.

    Args:
        world: The world.
        pset: Agents are its trees. They turn an observation into an action, or None for no bid.
        target_return: If given, the goal is this mean return at the world's largest size.
        settings: Any of those below.

    Raises:
        InputError: For a setting that is unknown or out of range, or a goal that the world lacks.
    """

    settings: WorldSettings
    command = "economy"

    def __init__(
        self,
        world: World,
        pset: gp.PrimitiveSetTyped,
        *,
        target_return: float | None = None,
        **settings: object,
    ) -> None:
        self.world, self.pset = world, pset
        self.settings = WorldSettings.make(**settings)
        self.toolbox = default_toolbox(pset, self.settings, self.settings.max_nodes)
        self._replaced = Slots(self.toolbox).replaced
        share = self.settings.target if "target" in map(normal_key, settings) else None
        self.goal = choose_goal(world, share, target_return)
        self.on_return = self.goal.mean_return is not None or getattr(
            world, "judged_on_return", False
        )
        largest = getattr(world, "largest_size", 0)
        self.world_facts: dict[str, object] = {
            "largest_size": int(largest) if is_count(largest) else 0
        }
        if target_return is not None:
            self.world_facts |= {"target_return": self.goal.mean_return}
        self._latest: tuple[str, list[Episode]] | None = None  # what `_measured` found last

    @property
    def narrowing(self) -> Narrowing | None:
        if self._replaced("create", "individual", "mutate", "expr"):
            return None
        return functools.partial(with_insertion, self.pset, self.settings.max_nodes)

    @property
    def bid_kinds(self) -> tuple[str, ...]:
        if not self._replaced("bid", "tax"):
            return super().bid_kinds
        if self.settings.bids == "learned":
            raise InputError("your `bid` or `tax` would do nothing: they are for fixed bids")
        return ("fixed",)

    def check(self) -> None:
        """Raise InputError if the world breaks the protocol, or agents cannot see it."""
        self._latest = None
        if not self.pset.arguments and self.toolbox.compile.func is compile_tree:
            raise InputError("the primitive set needs an argument, for the observation")
        with seeding_global_random(stream(self.settings.seed, 3)):
            check_primitives(self.pset)
            check_world(self.world, self._any_action)

    def selection(self, instances: int = 2) -> AuctionSelection:
        """This economy as a `select` operator, for a DEAP loop that makes the children itself."""
        self.check()
        exchange = TreeExchange(self.world, self.toolbox, *self._market(0, "fixed")[:2])
        exchange.breeding = False
        return AuctionSelection(exchange, instances)

    def champion(self, auction: AuctionSelection) -> RuleList:
        """The program that an audit finds among the living agents of `selection`."""
        ledger, generator = auction.exchange.ledger, np.random.default_rng(self.settings.seed)
        bids = ledger.accounts["bid"][living_bidders(ledger)].tolist()
        living = RuleList(auction.agents(), bids, self.toolbox)
        return self._without_idle(living.only(self.audit(living, generator)[0].kept), generator)

    def advance(self, state: TreeState, map_: Map) -> Step[TreeState]:
        if state.champion != NO_TREES:  # a checkpoint's own score may be from another world
            score = self._score(self._yardstick, self._measured(self.agents(state)))
            state = state._replace(score=float(score.mean()))
        return super().advance(state, map_)

    def results(self, state: TreeState, exchange: Exchange) -> Row:
        row, episodes = super().results(state, exchange), self._measured(self.agents(state))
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
        return make_cases(np.resize(self.sizes, count), generator)

    @functools.cached_property
    def _yardstick(self) -> Array:
        """The cases on which programs are compared."""
        return self._cases(2 * AUDITED, np.random.default_rng(self.settings.seed))

    def _of_largest_size(self, episodes: list[Episode]) -> list[Episode]:
        return [episodes[row] for row in np.flatnonzero(self._yardstick["size"] == self.sizes[-1])]

    def _measured(self, program: RuleList) -> list[Episode]:
        """Its episodes on the yardstick."""
        text = write_trees(program.trees)
        if self._latest is None or self._latest[0] != text:
            self._latest = text, [play(self.world, program, *c) for c in self._yardstick.tolist()]
        return self._latest[1]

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

    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        firsts = {write_trees([tree]): n for n, tree in reversed(list(enumerate(living.trees)))}
        kept = np.isin(np.arange(len(living)), [*firsts.values()])
        cases, yardstick = self._cases(AUDITED, generator), self._yardstick
        if self._has_one_instance:
            cases, yardstick = cases[:1], yardstick[:1]
        found = audit(self._try_out(living), kept, [(cases, 0)], yardstick, keep_idle=True)
        return found, found.cases[found.scores < (found.scores.mean() if self.on_return else 1)]

    @functools.cached_property
    def _has_one_instance(self) -> bool:
        with seeding_global_random(stream(self.settings.seed, 8)):
            return len(self.sizes) == 1 and has_one_instance(self.world, self._any_action)

    def _try_out(self, rules: RuleList) -> TryOut:
        known: dict[Hashable, list[tuple[int, Any]]] = {}
        work = 0

        def offers(observation: Any) -> Iterable[tuple[int, Any]]:
            nonlocal work
            work += 1
            if (key := memory_key(observation)) is None or len(known) > REMEMBERED_SALES:
                work += len(rules) // 16
                return rules.offers(observation)
            if (found := known.get(key)) is None:
                known[key] = found = list(rules.offers(observation))
                work += len(rules) // 8
            return found

        def policy(kept: Array, fired: Array, observation: Any) -> Any:
            for index, action in offers(observation):
                if kept[index]:
                    fired[index] = True
                    return action
            return None

        def try_out(kept: Array, cases: Array) -> Trial:
            before, fired = work, np.zeros((len(cases), len(rules)), bool)
            episodes = [
                play(self.world, functools.partial(policy, kept, row), size, seed)
                for row, (size, seed) in zip(fired, cases.tolist(), strict=True)
            ]
            return Trial(self._score(cases, episodes), fired, work - before + 5 * len(cases))

        return try_out

    def _without_idle(self, program: RuleList, generator: np.random.Generator) -> RuleList:
        """Drop the agents that never act in a large sample."""
        cases = self._cases(min(10 * self.settings.checked + AUDITED, 20_000), generator)
        try_out, everyone = self._try_out(program), np.ones(len(program), bool)
        acted = ~everyone
        for row in range(len(cases)):
            if acted.all():
                break
            acted |= try_out(everyone, cases[row : row + 1]).fired[0]
        return program.only(acted)

    def passes(self, program: RuleList, score: float, seed: int) -> bool:
        share, mean = self.goal
        if not self.goal.exists or (not self.on_return and score < (share or 0)):
            return False
        if mean is not None and len(self.sizes) == 1 and score < mean - 1e-9:
            return False
        episodes = self._measured(program)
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

    def confirm(self, state: TreeState) -> TreeState:
        """Of many programs just short of the goal, one would pass by luck. So the sample grows with
        each that is found out."""
        count = RIGOUR * (1 + min(state.doubts, MOST_DOUBTS)) * self.settings.checked
        seed = new_seed(stream(int(state.rng[0]), 0))
        return state if self._examine(self.agents(state), count, seed) else self.doubted(state)

    def doubted(self, state: TreeState) -> TreeState:
        return state._replace(solved=False, doubts=state.doubts + 1)

    def conclude(self, state: TreeState, map_: Map) -> Conclusion:
        count, rng = self.settings.checked, state.rng.copy()
        program = self._without_idle(self.agents(state), numpy_generator(rng))
        samples = {
            size: list(sample(self.world, program, size, count, new_seed(rng)))
            for size in self.sizes
        }
        # One lucky sample at the end of a budget does not overrule the examinations.
        reached = state.solved and self.goal.met_by_all(samples)
        found = self.credited(state, report(self.world, self.goal, samples, self.on_return))
        if not reached and self.goal.exists:
            episodes = [each for some in samples.values() for each in some]
            failed = [each for each in episodes if not each.solved]
            silent = 2 * sum(each.abandoned for each in failed) > len(failed)
            varied = any(market.ledger.books["rewards"][0] for market in state.markets)
            varied |= any(each.solved for each in episodes)
            diagnose(found, varied, state.improved_at / max(state.effort, 1), silent)
        return Conclusion(program, found, reached)
