"""An economy of tree agents in a world written in Python, as an experiment."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from deap import gp

from evoblocks.core.chance import new_seed, numpy_generator, seeding_global_random, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import stored
from evoblocks.economy import curriculum
from evoblocks.economy.agents import RuleList, default_toolbox, read_trees, write_trees
from evoblocks.economy.audit import Trial, prune
from evoblocks.economy.exchange import REMEMBERED_SALES, Exchange
from evoblocks.economy.ledger import Ledger, leaders, new_ledger
from evoblocks.economy.selection import AuctionSelection
from evoblocks.economy.settings import WorldSettings
from evoblocks.economy.world import World, check_world, is_plain, play, success_rate
from evoblocks.experiments.experiment import Conclusion, Experiment, Step

PERIOD = 5000  # auctions
AUCTION_WORK = 8  # an auction takes about as long as this many actions of an audit
AUDITED = 100  # instances
MOST_SIZES = 12  # that are checked, spread over the world's range


@stored
class Trading(NamedTuple):
    ledger: Ledger
    curriculum: curriculum.Curriculum
    rng: Array
    trees: str = "[]"  # of the living accounts, in slot order
    top_reward: float = 0.0
    audit_credit: float = 0.0  # work that audits may still spend
    champion: str = "[]"
    bids: Array = np.zeros(0)
    score: float = -1.0
    effort: int = 0
    solved: bool = False


class Economy(Experiment):
    """Agents are trees of `pset` that turn an observation into an action, or None for no bid.

    Keywords are `WorldSettings`. Register your own operators in `toolbox` before the run.
    """

    command = "economy"
    EFFORT = "training instances"
    settings: Any
    _work = 0  # of the audit under way

    def __init__(self, world: World, pset: gp.PrimitiveSetTyped, **settings: Any) -> None:
        self.world, self.pset = world, pset
        self.settings = WorldSettings.make(**settings)
        self.toolbox = default_toolbox(pset, self.settings)
        self.world_facts = {"largest_size": getattr(world, "largest_size", None)}

    def check(self) -> None:
        """Raise InputError if the world breaks the protocol, or agents cannot see it."""
        arguments = len(self.pset.arguments)

        def any_action(observation: Any) -> Any:
            if arguments > 1 and (
                not hasattr(observation, "__len__") or len(observation) != arguments
            ):
                raise InputError(
                    f"the primitive set has {arguments} arguments, so observe must return a tuple "
                    f"of {arguments}, not {observation!r:.60}"
                )
            return self.toolbox.compile(self.toolbox.create(None, observation, None))(observation)

        named: dict[str, Any] = {}
        for node in itertools.chain(*self.pset.primitives.values(), *self.pset.terminals.values()):
            if named.setdefault(node.name, node) != node:
                raise InputError(
                    f"{node.name!r} is in the primitive set at two types: name them apart"
                )
        if not arguments and hasattr(self.toolbox.compile.func, "_pset"):
            raise InputError("the primitive set needs an argument, for the observation")
        with seeding_global_random(stream(self.settings.seed, 3)):
            check_world(self.world, any_action)

    def start(self) -> Trading:
        self.check()
        settings, largest = self.settings, self.world.largest_size
        course = curriculum.new_curriculum(settings, largest, stream(settings.seed, 1))
        return Trading(
            new_ledger(settings, stream(settings.seed, 0)), course, stream(settings.seed, 2)
        )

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

    def exchange(self, state: Trading) -> Exchange:
        """The episode loop, on a copy of this state."""
        exchange = Exchange(
            self.world, self.toolbox, *copy.deepcopy((state.ledger, state.curriculum))
        )
        exchange.top_reward = state.top_reward
        living = np.flatnonzero(state.ledger.accounts["alive"]).tolist()
        for slot, tree in zip(living, read_trees(state.trees, self.pset), strict=True):
            exchange.seat(slot, tree)
        return exchange

    def advance(self, state: Trading, map_: Map) -> Step:
        exchange, rng = self.exchange(state), state.rng.copy()
        ledger, course, books = exchange.ledger, exchange.curriculum, exchange.ledger.books[0]
        course.tried[:] = course.solved[:] = ledger.accounts["wins"] = 0
        end, share = books["auctions"] + PERIOD, self.settings.audit_share
        with seeding_global_random(rng):
            while books["auctions"] < end:
                exchange.trade(10)
        state = state._replace(
            ledger=ledger,
            curriculum=course,
            rng=rng,
            trees=write_trees([exchange.trees[slot] for slot in sorted(exchange.trees)]),
            top_reward=exchange.top_reward,
            audit_credit=state.audit_credit + AUCTION_WORK * PERIOD * share / (1 - share),
            effort=int(books["instances"]),
        )
        if state.audit_credit > 0 and books["bidders"]:
            slots = exchange.bidders()
            trees = [exchange.trees[slot] for slot in slots]
            state = self._crown(
                state, RuleList(trees, ledger.accounts["bid"][slots].tolist(), self.toolbox)
            )
        row = {
            "instances": state.effort,
            "effort": state.effort,
            "auctions": int(books["auctions"]),
            "best": 1 - max(state.score, 0),
            "centre": int(course.course["centre"][0]),
            "agents": len(exchange.trees),
            "success": float(course.solved.sum() / course.tried.sum()),
        }
        marks = {"instances": state.effort, "economy": 0}
        return Step(state, row, tuple(marks | agent for agent in leaders(ledger)))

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

    def _crown(self, state: Trading, living: RuleList) -> Trading:
        self._work = 0
        program, score, failures = self.audit(living, numpy_generator(state.rng))
        curriculum.remember_failures(state.curriculum, failures)
        solved = self.passes(program, score, new_seed(state.rng))
        state = state._replace(audit_credit=min(state.audit_credit - self._work, 0.0))
        if not solved and score <= state.score:
            return state
        champion, bids = write_trees(program.trees), np.array(program.bids)
        return state._replace(champion=champion, bids=bids, score=score, solved=solved)

    def audit(
        self, living: RuleList, generator: np.random.Generator
    ) -> tuple[RuleList, float, Array]:
        """What is left after deletions, its share of a fixed sample solved, and cases it fails."""
        cases = self._cases(AUDITED, generator)
        firsts = {str(tree): index for index, tree in reversed(list(enumerate(living.trees)))}
        kept = np.isin(np.arange(len(living)), list(firsts.values()))
        try_out = self._trials(living)
        kept, trial = prune(try_out, kept, cases)
        yardstick = self._cases(2 * AUDITED, np.random.default_rng(self.settings.seed))
        score = float(try_out(kept, yardstick).scores.mean())
        return self._only(living, kept), score, cases[trial.scores == 0]

    def _trials(self, rules: RuleList) -> Callable[[Array, Array], Trial]:
        known: dict[Any, list[tuple[int, Any]]] = {}

        def offers(observation: Any) -> Iterable[tuple[int, Any]]:
            if not is_plain(observation) or len(known) > REMEMBERED_SALES:
                return rules.offers(observation)
            if observation not in known:
                known[observation] = list(rules.offers(observation))
                self._work += len(rules) // 8
            return known[observation]

        def policy(kept: Array, fired: Array, observation: Any) -> Any:
            self._work += 1
            for index, action in offers(observation):
                if kept[index]:
                    fired[index] = True
                    return action
            return None

        def try_out(kept: Array, cases: Array) -> Trial:
            trial = Trial(np.zeros(len(cases)), np.zeros((len(cases), len(rules)), bool))
            for row, (size, seed) in enumerate(cases.tolist()):
                watched = functools.partial(policy, kept, trial.fired[row])
                trial.scores[row] = play(self.world, watched, size, seed).solved
            self._work += 5 * len(cases)
            return trial

        return try_out

    def _only(self, rules: RuleList, kept: Array) -> RuleList:
        numbers = np.flatnonzero(kept).tolist()
        return RuleList(
            [rules.trees[n] for n in numbers], [rules.bids[n] for n in numbers], self.toolbox
        )

    def _without_idle(self, program: RuleList, generator: np.random.Generator) -> RuleList:
        """Drop the agents that never act in a large sample."""
        cases = self._cases(min(10 * self.settings.checked + AUDITED, 20_000), generator)
        fired = self._trials(program)(np.ones(len(program), bool), cases).fired
        return self._only(program, fired.sum(axis=0) > 0)

    def passes(self, program: RuleList, score: float, seed: int) -> bool:
        count, target = self.settings.checked, self.settings.target
        return score >= target and all(
            success_rate(self.world, program, size, count, seed) >= target
            for size in self.sizes[::-1]
        )

    def exhausted(self, state: Trading) -> bool:
        return bool(state.effort >= self.settings.max_instances)

    def program(self, state: Trading) -> Any:
        return RuleList(read_trees(state.champion, self.pset), state.bids.tolist(), self.toolbox)

    def conclude(self, state: Trading, map_: Map) -> Conclusion:
        count, rng = self.settings.checked, state.rng.copy()
        program = self._without_idle(self.program(state), numpy_generator(rng))
        rates = {
            size: success_rate(self.world, program, size, count, new_seed(rng))
            for size in self.sizes
        }
        by_size = {
            str(size): {"solved": round(rate * count), "total": count}
            for size, rate in rates.items()
        }
        return Conclusion(program, {"by_size": by_size}, state.solved)
