"""Economies of Post agents race on a string world until one holds a program that passes."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, stored
from evoblocks.post.economy.auction import work_done
from evoblocks.post.economy.champion import PostChampion
from evoblocks.post.economy.period import (
    PeriodPlan,
    PeriodResult,
    PostContender,
    new_contender,
    run_period,
)
from evoblocks.post.economy.validation import validated_market, validated_rules
from evoblocks.post.play import Player, Plays
from evoblocks.post.program import PostProgram, post_program
from evoblocks.post.rule import fingerprint
from evoblocks.post.settings import PostSettings
from evoblocks.post.strings import StringWorld
from evoblocks.rules.report import Report
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step, with_reject

CHECKED = 2000  # instances of each size, in a world that has no prover
EXAMINED = 4  # candidates in a period, at most


@stored("Race")
class PostRace(NamedTuple):
    economies: tuple[PostContender, ...]
    rng: Array
    champion: PostChampion = PostChampion()
    passed: bool = False  # the champion has passed its examination
    rejects: tuple[int, ...] = ()  # a program is examined once
    instances: int = 0
    auctions: int = 0
    effort: int = 0
    solved: bool = False
    leader: int = 0  # the place of the economy that the log follows
    score: float = -1.0  # its sampled score
    took_off: bool = False  # in the last period


@lists_settings(PostSettings)
class PostEconomy(Experiment[PostRace]):
    """An economy of Post agents in a string world of your own, as an experiment for `evolve`.

    The goal is a program that solves 2,000 fresh instances of every size up to `max_centre`.

    Args:
        world: The world. It is tried out here, uncompiled.
        settings: Any of those below.

    Raises:
        InputError: For a fault in the world, or a setting that is unknown or out of range.
    """

    settings: PostSettings
    command = "post"
    EFFORT = "instances played, audits included"

    def __init__(self, world: StringWorld, **settings: object) -> None:
        self.world, self.settings = world, PostSettings.make(**settings)
        facts = {key: getattr(world, key) for key in ("fields", "symbols", "largest_size")}
        self.world_facts = facts | {"actions": list(world.actions)}
        world.check()

    def start(self) -> PostRace:
        economies = tuple(map(self._contender, range(self.settings.economies)))
        return PostRace(economies, stream(self.settings.seed, 0))

    def _contender(self, number: int) -> PostContender:
        return new_contender(
            self.world, self.settings, stream(self.settings.seed, 1, number), number
        )

    @property
    def _sizes(self) -> Array:
        return np.arange(1, min(self.settings.max_centre, self.world.largest_size) + 1)

    def plan(self, state: PostRace) -> PeriodPlan:
        sizes, share = self._sizes, self.settings.audit_share
        return PeriodPlan(self.world, self.settings, sizes, sizes, state.champion.score, share)

    def advance(self, state: PostRace, map_: Map) -> Step[PostRace]:
        if state.solved:  # for whoever steps on: the race is over, and the winner lives on
            state = state._replace(economies=(state.economies[state.leader],), leader=0)
        plan, racing = self.plan(state), state.economies if state.solved else self._renewed(state)
        reports = list(map_(run_period, [(economy, plan) for economy in racing]))
        instances = sum(report.instances for report in reports)
        state = state._replace(
            economies=tuple(report.economy for report in reports),
            instances=state.instances + instances,
            auctions=state.auctions + sum(report.auctions for report in reports),
            effort=state.effort + instances + sum(report.audited for report in reports),
        )
        best = max((report.champion for report in reports), key=lambda each: each.score)
        if not state.passed and best.score > state.champion.score:
            state = state._replace(champion=best)
        passing = None
        ranked = sorted(range(len(reports)), key=lambda place: -reports[place].row["sampled_score"])
        for place in ranked:
            if not state.solved:
                champion, state = state.champion, self._examine_all(state, reports[place])
                passing = passing if state.champion is champion else place
                leader = place if state.solved else ranked[0]
                state = state._replace(leader=leader, took_off=reports[leader].took_off)
        leading = reports[state.leader]
        state = state._replace(score=leading.row["sampled_score"])
        marks = {"instances": state.instances, "economy": leading.economy.number}
        row: Row = {"instances": state.instances, "effort": state.effort}
        row |= {"auctions": state.auctions, "best": 1 - max(state.champion.score, 0)}
        economies = tuple(
            {
                "economy": report.economy.number,
                "instances": int(report.economy.market.ledger.books["instances"][0]),
                **report.row,
                "passed": int(place == passing),
            }
            for place, report in enumerate(reports)
        )
        agents = tuple(marks | agent for agent in leading.leaders)
        return Step(state, row | marks | leading.row, agents, economies)

    def _renewed(self, state: PostRace) -> list[PostContender]:
        """The economies, with a new one for each that has stalled. Only its curriculum tells."""
        economies, settings = list(state.economies), self.settings
        for place, economy in enumerate(economies):
            # Later ones get longer, or a world that takes long to learn would never be learned.
            patience = settings.patience * 10**6 * (1 + economy.number / 10)
            stalled = 0 < patience < work_done(economy.market) - economy.risen_at
            if stalled and economy.highest_centre < self._sizes[-1]:
                economies[place] = self._contender(1 + max(each.number for each in economies))
        return economies

    def _examine_all(self, state: PostRace, report: PeriodResult) -> PostRace:
        best_first = sorted(report.candidates, key=lambda each: (-each.score, len(each.rules)))
        for candidate in best_first[:EXAMINED]:
            mark = hash((report.took_off, *map(fingerprint, candidate.rules)))
            if not state.solved and mark not in state.rejects:
                state = state._replace(rejects=with_reject(state.rejects, mark))
                state = self.examine(state, candidate, report.took_off)
        return state

    def examine(self, state: PostRace, candidate: PostChampion, took_off: bool) -> PostRace:
        """On instances of its own, so that luck in the final check alone earns nothing."""
        played = self._check(candidate.rules, (state.effort, self.settings.seed))
        if all(plays.tally.flawless for plays in played.values()):
            return state._replace(champion=candidate, passed=True, solved=True)
        return state

    def _check(self, rules: Array, seed: tuple[int, ...]) -> dict[int, Plays]:
        player, generator = Player(self.world), np.random.default_rng(seed)
        return {
            size: player.play(rules, make_cases(np.full(CHECKED, size), generator))
            for size in self._sizes.tolist()
        }

    def validated(self, state: PostRace, fresh: PostRace) -> PostRace:
        champion, model = state.champion, fresh.economies[0].market
        require(len(champion.bids) == len(champion.rules), "champion")
        require(state.leader < len(state.economies), "leader")
        return state._replace(
            champion=champion._replace(rules=validated_rules(champion.rules, self.world)),
            economies=tuple(
                each._replace(market=validated_market(each.market, model, self.world))
                for each in state.economies
            ),
        )

    def doubted(self, state: PostRace) -> PostRace:
        champion = state.champion._replace(score=-1.0)  # perhaps it was scored in another world
        return state._replace(champion=champion, passed=False, solved=False)

    def spent(self, state: PostRace) -> dict[str, int]:
        return {"max_instances": state.instances}

    def program(self, state: PostRace) -> PostProgram:
        return post_program(self.world, state.champion.rules, state.champion.bids)

    def conclude(self, state: PostRace, map_: Map) -> Conclusion:
        played, report = self._check(state.champion.rules, (self.settings.seed,)), Report()
        report.add_sizes(
            {size: plays.tally for size, plays in played.items()},
            {size: int(plays.actions[plays.solved].sum()) for size, plays in played.items()},
        )
        return Conclusion(self.program(state), report, report.findings["sizes"].holds)
