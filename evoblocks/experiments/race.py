"""Economies of Post agents race on a string world until one holds a program that passes."""

from typing import Any, NamedTuple

import numpy as np

from evoblocks.core.chance import new_seed, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.stored import stored
from evoblocks.economy.curriculum import make_cases
from evoblocks.experiments.experiment import Conclusion, Experiment, Row, Step, with_reject
from evoblocks.experiments.period import Brief, Contender, found, run_period
from evoblocks.post.champion import Champion
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram
from evoblocks.post.rule import fingerprint
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import StringWorld

PERIOD = 25_000  # instances of each economy; the first periods are shorter
CHECKED = 2000  # instances of each size, in a world that has no certificate


@stored
class Race(NamedTuple):
    economies: tuple[Contender, ...]
    rng: Array
    champion: Champion = Champion()
    passed: bool = False  # the champion has passed its examination
    passed_at: int = 0  # the instances so far when one first did
    findings: str = "{}"  # what that found, as JSON
    rejects: tuple[int, ...] = ()  # a program is examined once, so luck cannot pass it
    instances: int = 0
    auctions: int = 0
    effort: int = 0
    solved: bool = False


class PostEconomy(Experiment):
    """The goal is a program that solves a fresh sample of every size up to `max_centre`."""

    command = "post"
    EFFORT = "instances played, audits included"

    def __init__(self, world: StringWorld, **settings: Any) -> None:
        """Keywords are `PostSettings`."""
        self.world, self.settings = world, PostSettings.make(**settings)
        facts = {key: getattr(world, key) for key in ("fields", "symbols", "largest_size")}
        self.world_facts = facts | {"actions": list(world.actions)}
        world.check()

    def start(self) -> Race:
        streams = [stream(self.settings.seed, 1, each) for each in range(self.settings.economies)]
        economies = tuple(found(self.world, self.settings, rng) for rng in streams)
        return Race(economies, stream(self.settings.seed, 0))

    @property
    def _sizes(self) -> Array:
        return np.arange(1, min(self.settings.max_centre, self.world.largest_size) + 1)

    def brief(self, state: Race, instances: int) -> Brief:
        return Brief(self.world, self.settings, instances, self._sizes, state.champion.score)

    def advance(self, state: Race, map_: Map) -> Step:
        count = len(state.economies)
        each = period_length(state.instances // count)
        brief = self.brief(state, each)
        reports = list(map_(run_period, [(economy, brief) for economy in state.economies]))
        state = state._replace(
            economies=tuple(report.economy for report in reports),
            rng=state.rng.copy(),
            instances=state.instances + each * count,
            auctions=state.auctions + sum(report.auctions for report in reports),
            effort=state.effort + each * count + sum(report.audited for report in reports),
        )
        leading = max(range(count), key=lambda index: reports[index].champion.score)
        if not state.passed and reports[leading].champion.score > state.champion.score:
            state = state._replace(champion=reports[leading].champion)
        candidates = [champion for report in reports for champion in report.candidates]
        for candidate in sorted(candidates, key=lambda each: (-each.score, len(each.rules)))[:4]:
            mark = hash(tuple(map(fingerprint, candidate.rules)))
            if not self.finished(state) and mark not in state.rejects:
                state = self.examine(with_reject(state, mark), candidate, map_)
        leading = max(range(count), key=lambda index: reports[index].row["sampled_score"])
        row: Row = {
            "instances": state.instances,
            "effort": state.effort,
            "auctions": state.auctions,
        }
        row |= {
            "best": 1 - max(state.champion.score, 0),
            "economy": leading,
            **reports[leading].row,
        }
        marks = {"instances": state.instances, "economy": leading}
        return Step(state, row, tuple(marks | agent for agent in reports[leading].leaders))

    def examine(self, state: Race, candidate: Champion, map_: Map) -> Race:
        sizes = self._check(candidate.rules, new_seed(state.rng))
        if all(size["solved"] == size["total"] for size in sizes.values()):
            return state._replace(champion=candidate, passed=True, solved=True)
        return state

    def _check(self, rules: Array, seed: int) -> dict[str, dict[str, int]]:
        player, generator, found = Player(self.world), np.random.default_rng(seed), {}
        for size in self._sizes.tolist():
            solved = player.play(rules, make_cases(np.full(CHECKED, size), generator)).solved
            found[str(size)] = {"solved": int(solved.sum()), "total": CHECKED}
        return found

    def exhausted(self, state: Race) -> bool:
        return bool(state.instances >= self.settings.max_instances)

    def program(self, state: Race) -> PostProgram:
        return PostProgram(self.world, state.champion.rules, state.champion.bids)

    def conclude(self, state: Race, map_: Map) -> Conclusion:
        return Conclusion(
            self.program(state),
            {"by_size": self._check(state.champion.rules, self.settings.seed)},
            state.solved,
        )


def period_length(done: int) -> int:
    """Periods end on round numbers, and do not depend on the budget, which would steer the run."""
    return 500 if done < 5000 else 5000 if done < PERIOD else PERIOD
