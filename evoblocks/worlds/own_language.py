"""An economy whose agents are trees of the user's own primitive set, in their own world."""

import functools
import math
import random
from collections.abc import Sequence

import numpy as np
from deap import gp, tools

from evoblocks.core.chance import numpy_generator, seeding_global_random, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.economy.audit import Audit, audit
from evoblocks.economy.curriculum import Curriculum
from evoblocks.economy.fixed_bids import FixedBidAuction
from evoblocks.economy.ledger import Ledger, living_bidders
from evoblocks.economy.selection import AuctionSelection
from evoblocks.economy.trees.agents import (
    TreeAgents,
    add_economy_slots,
    drafted_child,
    with_insertion,
)
from evoblocks.economy.trees.experiment import NO_TREES, Audited, TreeEconomy, TreePeriod, TreeState
from evoblocks.economy.trees.learners import TreeLearning
from evoblocks.rules.generate import generate
from evoblocks.rules.grammar import Individual, Tree
from evoblocks.rules.program import Policy
from evoblocks.rules.report import Tally
from evoblocks.rules.trees.compiler import compile_tree
from evoblocks.rules.trees.program import RuleList
from evoblocks.rules.trees.storage import check_primitives, write_trees
from evoblocks.search import final_check
from evoblocks.search.cases import make_cases
from evoblocks.search.checker import (
    Behaviour,
    Walk,
    behaviour_of,
    check_world,
    plays_alike,
    random_walks,
)
from evoblocks.search.experiment import Conclusion, Row
from evoblocks.search.judge import Judge
from evoblocks.search.slots import Slots, Toolbox
from evoblocks.search.standing import Standing, has_goal, has_stalled, is_aimless, restored
from evoblocks.search.task import Task, goal_for
from evoblocks.search.world import (
    ABANDONED,
    RETURN,
    STEPS,
    SUCCESS,
    World,
    is_count,
    knows_success,
    memory_key,
)
from evoblocks.worlds.settings import OwnLanguageSettings
from evoblocks.worlds.tree_task import TreeEvaluation, TreeTask

AUDITED = 100  # instances
MOST_SIZES = 12  # that are checked, spread over the world's range
WALK_STEPS = 600


@lists_settings(OwnLanguageSettings)
class Economy(TreeEconomy):
    """An experiment for `evolve`, in which trees of your own primitive set bid to act in a world.

    Its program is a `RuleList`. To change how agents are made, bid or pay, register your own
    operators in its `toolbox` before the run.

    Args:
        world: The world.
        pset: Agents are its trees. They turn an observation into an action, or None for no bid.
        settings: Any of those below.

    Raises:
        InputError: For a setting that is unknown or out of range, or a goal that the world lacks.
    """

    settings: OwnLanguageSettings
    command = "economy"

    def __init__(self, world: World, pset: gp.PrimitiveSetTyped, **settings: object) -> None:
        self._set_up(OwnLanguageSettings.make(**settings), world, pset)

    def remade(self, settings: OwnLanguageSettings) -> "Economy":
        remade = object.__new__(type(self))
        remade._set_up(settings, self.world, self.pset)
        return remade

    def _set_up(
        self, settings: OwnLanguageSettings, world: World, pset: gp.PrimitiveSetTyped
    ) -> None:
        self.settings, self.world, self.pset = settings, world, pset
        share = settings.target if "target" in settings.given or settings.target < 1 else None
        self.goal = goal_for(world, settings.target_return, settings.maximise, share)
        self.toolbox = toolbox = Toolbox()
        toolbox.register("expr", generate, pset=pset, min_=0, max_=2)
        toolbox.register("individual", lambda: Individual(generate(pset, 1, 3)))
        toolbox.register("population", lambda n: [toolbox.individual() for _ in range(n)])
        toolbox.register("compile", compile_tree, pset)
        toolbox.evaluate = TreeEvaluation(
            Task(world, self.goal, Behaviour()), toolbox, settings.seed
        )
        toolbox.register("select", tools.selLexicase)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", lambda tree: gp.mutUniform(tree, toolbox.expr, pset))
        create = functools.partial(drafted_child, toolbox, settings, settings.max_nodes)
        add_economy_slots(toolbox, settings, create)
        Slots(toolbox)
        largest = getattr(world, "largest_size", 0)
        self.world_facts = {"largest_size": int(largest) if is_count(largest) else 0}

    def policy(self, tree: Tree) -> Policy:
        return self.toolbox.compile(tree)

    def rule_list(self, trees: Sequence[Tree], bids: Sequence[float]) -> RuleList:
        return RuleList(trees, bids, self.toolbox)

    @property
    def bid_kinds(self) -> Sequence[str]:
        if not self.toolbox.slots.replaced("bid", "tax"):
            return super().bid_kinds
        if self.settings.bids == "learned":
            raise InputError("your `bid` or `tax` would do nothing: they are for fixed bids")
        return ("fixed",)

    def check(self) -> None:
        """Raise InputError if the world has a fault, or agents cannot see it."""
        if not self.pset.arguments and not self.toolbox.slots.replaced("compile"):
            raise InputError("the primitive set needs an argument, for the observation")
        with seeding_global_random(stream(self.settings.seed, 3)):
            check_primitives(self.pset)
            check_world(self.world, self.agents.guess)

    @functools.cached_property
    def _walks(self) -> list[Walk]:
        with seeding_global_random(stream(self.settings.seed, 7)):
            return random_walks(self.world, self.agents.guess, random.Random(0), WALK_STEPS)

    @functools.cached_property
    def task(self) -> TreeTask:
        behaviour = behaviour_of(self._walks, memory_key)
        return TreeTask(self.world, self.goal, behaviour, [self.agents.guess])

    @functools.cached_property
    def _has_one_instance(self) -> bool:
        """Whether the seed makes no difference to anything in the first walks."""
        others = (
            Walk(size, seed + 1, turns[:-1] if turns[-1].action is None else turns)
            for size, seed, turns in self._walks[:12]
        )
        alike = all(plays_alike(self.world, walk) for walk in others)
        return self.world.largest_size == 1 and self.task.behaviour.deterministic and alike

    def learning(self, agents: TreeAgents, ledger: Ledger, curriculum: Curriculum) -> TreeLearning:
        own_way = self.toolbox.slots.replaced("create", "individual", "mutate", "expr")
        narrow = functools.partial(with_insertion, self.pset, self.settings.max_nodes)
        met = {memory_key(t.observation): t.observation for walk in self._walks for t in walk.turns}
        return TreeLearning(
            agents,
            ledger,
            curriculum,
            not self.task.on_return,
            self.task.behaviour.deterministic,
            None if own_way else narrow,
            [] if None in met else list(met.values()),
        )

    def is_aimless(self, state: TreeState) -> bool:
        return is_aimless(self.task, state.standing)

    def selection(self, instances: int = 2) -> AuctionSelection:
        """Return this economy as a `select` operator, for a DEAP loop that makes the children.

        So many `instances` are played after each individual joins.
        """
        self.check()
        auction = FixedBidAuction(self.agents, *self.new_market("fixed")[:2])
        auction.breeding, auction.aimless = False, is_aimless(self.task, Standing())
        return AuctionSelection(auction, instances)

    def champion(self, auction: AuctionSelection) -> RuleList:
        """Return the program that an audit finds among the living agents of a `selection`."""
        ledger, generator = auction.exchange.ledger, np.random.default_rng(self.settings.seed)
        bids = ledger.accounts["bid"][living_bidders(ledger)].tolist()
        living = self.rule_list(auction.agents(), bids)
        return self._without_idle(living.only(self.audit(living, generator)[0].kept), generator)

    @property
    def sizes(self) -> list[int]:
        """Those that audits and the final check use."""
        spread = np.linspace(1, self.world.largest_size, MOST_SIZES)
        return np.unique(spread.round()).astype(int).tolist()

    def _cases(self, count: int, generator: np.random.Generator) -> Array:
        return make_cases(np.resize(self.sizes, count), generator)

    def audit(self, living: RuleList, generator: np.random.Generator) -> tuple[Audit, Array]:
        firsts = {write_trees([tree]): n for n, tree in reversed(list(enumerate(living.trees)))}
        kept = np.isin(np.arange(len(living)), [*firsts.values()])
        cases = self._cases(1 if self._has_one_instance else AUDITED, generator)
        found = audit(self.task.try_out(living), kept, [(cases, 0)], None, keep_idle=True)
        first = next((column for column in found.scores.T if np.ptp(column)), found.scores[:, 0])
        return found, found.cases[first < first.mean()]

    def _without_idle(self, program: RuleList, generator: np.random.Generator) -> RuleList:
        """Drop the agents that never act in a large sample."""
        cases = self._cases(min(10 * self.settings.checked + AUDITED, 20_000), generator)
        try_out, everyone = self.task.try_out(program), np.ones(len(program), bool)
        acted = ~everyone
        for row in range(len(cases)):
            if acted.all():
                break
            acted |= try_out(everyone, cases[row : row + 1]).fired[0]
        return program.only(acted)

    def judged(self, state: TreeState, found: dict[int, Audited], map_: Map) -> TreeState:
        begun = len(state.standing.trials) > 0
        if begun and not found:  # an audit that is put off is no sign that the search has stalled
            return state
        champion = self.champion_of(state) if begun else None
        judge = Judge(self.task, state.standing, champion, numpy_generator(state.rng), map_)
        judge.begin_round()
        if not begun and (state.champion != NO_TREES or not found):
            judge.appoint(self.champion_of(state))
        for number, (trees, bids, _) in found.items():
            rival = state._replace(champion=trees, bids=bids, found_by=number)
            if (trees != state.champion or not begun) and judge.challenge(self.champion_of(rival)):
                state = rival
        judge.end_round()
        if judge.exam_is_due:
            judge.examine()
        standing = judge.standing
        always = self.goal.exists and bool(standing.results[:, SUCCESS].all())
        solved = standing.settled and (always or has_goal(self.task, standing))
        return state._replace(standing=standing, solved=solved)

    def results(self, state: TreeState, periods: Sequence[TreePeriod]) -> Row:
        standing, row, aimless = (
            state.standing,
            super().results(state, periods),
            self.is_aimless(state),
        )
        row["best"] = 1 - float(standing.results[:, SUCCESS].mean())
        if aimless and not standing.any_success:
            row = dict.fromkeys(row, math.nan)
        if self.task.on_return or aimless or standing.graded:
            gave_up = standing.results[:, ABANDONED].any()
            row["return"] = math.nan if gave_up else float(standing.results[:, RETURN].mean())
            row["training_return"] = float(np.fmax.reduce([each.mean_return for each in periods]))
        return row

    def validated(self, state: TreeState, fresh: TreeState) -> TreeState:
        state = super().validated(state, fresh)
        return state._replace(standing=restored(self.task, state.standing, self.champion_of(state)))

    def finished(self, state: TreeState) -> bool:
        return state.standing.settled or self._has_stalled(state)

    def _has_stalled(self, state: TreeState) -> bool:
        return state.effort > 0 and has_stalled(self.task, state.standing, self.settings.patience)

    def doubted(self, state: TreeState) -> TreeState:
        return state._replace(solved=False, standing=state.standing.doubted())

    def conclude(self, state: TreeState, map_: Map) -> Conclusion:
        task, rng, count = self.task, numpy_generator(state.rng.copy()), self.settings.checked
        program = self._without_idle(self.champion_of(state), rng)
        if not state.standing.settled:  # no exam vouches for it, so this check must be large
            count = max(count, min(5 * count, final_check.CHECKED_EPISODES) // len(self.sizes))
        samples = {}
        for size in self.sizes:
            # A target for the return is for the largest size alone.
            goal = self.goal if size == self.sizes[-1] else self.goal._replace(target_return=None)
            cases = functools.partial(_cases_of_size, size, rng)
            at_size = TreeTask(self.world, goal, task.behaviour)
            samples[size], _ = final_check.deciding_sample(
                at_size, program, cases, map_, count, count
            )
        report = final_check.report_on(task, list(samples.values()), len(program))
        if knows_success(self.world) and (report["solved"] or not self.is_aimless(state)):
            solved = {size: each[each[:, SUCCESS] > 0] for size, each in samples.items()}
            report.add_sizes(
                {size: Tally(len(solved[size]), len(each)) for size, each in samples.items()},
                {size: int(each[:, STEPS].sum()) for size, each in solved.items()},
            )
        self.credited(state, report)
        stalled = self._has_stalled(state)
        reached = final_check.add_outcome(report, task, state.standing, program, stalled, rng, map_)
        return Conclusion(program, report, reached)


def _cases_of_size(size: int, rng: np.random.Generator, count: int) -> Array:
    return np.column_stack([np.full(count, size), rng.integers(2**62, size=count)])
