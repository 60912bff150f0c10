"""Economies of Post agents race on a string world until one takes off and its program passes."""

import functools
import math
from typing import NamedTuple, Self

from evoblocks.core.chance import numpy_generator, stream
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.loading import world_in_file
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, stored
from evoblocks.post.economy.auction import work_done
from evoblocks.post.economy.champion import PostChampion
from evoblocks.post.economy.market import living_rules
from evoblocks.post.economy.period import (
    PERIOD_WORK,
    PeriodPlan,
    PeriodResult,
    PostContender,
    new_contender,
    new_plan,
    run_period,
)
from evoblocks.post.economy.reporting import add_economy, add_source, long_instance
from evoblocks.post.economy.validation import validated_market, validated_rules
from evoblocks.post.judges import ExaminationTerms, PostJudge, ProofJudge, SampleJudge
from evoblocks.post.program import PostProgram, post_program
from evoblocks.post.rule import fingerprint
from evoblocks.post.settings import HayekSettings, PostSettings, StringWorldSettings
from evoblocks.post.stacks import four_stacks, is_unchanged_four_stacks
from evoblocks.post.strings import StringWorld, require_string_world
from evoblocks.post.variation import post_breeder
from evoblocks.rules.reducer import Budget
from evoblocks.search.experiment import Conclusion, Experiment, Row, Step, with_reject
from evoblocks.search.portfolio import Contender, race, should_restart

EXAMINED = 4  # candidates of an economy in a period, at most
EXAMINATION_WORK = 4 * 10**8  # matcher steps for reducing one of them: several seconds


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
    from_take_off: bool = False  # the champion's rules are the winners of an economy that took off
    waited: int = 0  # periods since the champion passed
    pause: int = 0  # periods until the judge again examines more than it must


@lists_settings(PostSettings)
class PostEconomy(Experiment[PostRace]):
    """Hayek4 in a string world: an experiment that `evolve` runs to learn a Post program.

    Economies of agents race until one takes off, which means that it solves nearly all large
    instances. Its winning rules are then reduced to a short program. Audits look for a program
    among the rules before that, so a run can end even if no economy takes off. A program passes
    if it solves every one of some thousands of fresh instances, of sizes up to the world's
    `largest_size`. The result is the run's `program`, and its report says where that came from.
    See docs/string-worlds.md.

    Args:
        world: The `StringWorld`. It is tried out here, uncompiled. With `four_stacks()` this is
            the experiment of `hayek4`, which has its own defaults and proves its program.
        settings: Any of those below.

    Raises:
        InputError: For a fault in the world, or a setting that is unknown or out of range.
    """

    settings: PostSettings
    EFFORT = "instances played, audits included"

    def __init__(self, world: StringWorld, **settings: object) -> None:
        if is_unchanged_four_stacks(require_string_world(world)):
            colours = len(world.symbols)
            self._set_up(HayekSettings.make(**{"colours": colours} | settings), world)
        else:
            self._set_up(PostSettings.make(**settings), world)

    @classmethod
    def from_settings(cls, settings: PostSettings, world: StringWorld | None = None) -> Self:
        """The experiment of these `settings`.

        Without a `world`, it is the four stacks, or the one in the file that the settings name.
        Raises InputError if the two do not go together, or for a fault in the world.
        """
        if world is None and isinstance(settings, StringWorldSettings):
            world = world_in_file(settings.world)
        experiment = cls.__new__(cls)
        experiment._set_up(settings, world)
        return experiment

    def _set_up(self, settings: PostSettings, world: StringWorld | None) -> None:
        self.settings = settings
        if isinstance(settings, HayekSettings):
            self.world, self.command = four_stacks(settings.colours), "hayek"
            if world is not None and not self.world.is_same(require_string_world(world)):
                raise InputError(
                    f"these settings are for four stacks of {settings.colours} colours"
                )
        else:
            self.world = require_string_world(world)
            self.command = "hayek" if isinstance(settings, StringWorldSettings) else "post"
            facts = {key: getattr(world, key) for key in ("fields", "symbols", "largest_size")}
            self.world_facts = facts | {"actions": list(self.world.actions)}
            self.world.check()
        self.inputs = (self.world,)
        self._breeder = post_breeder(self.world, settings, settings.mirror)
        self.pset, self.toolbox = self._breeder.pset, self._breeder.toolbox

    def remade(self, settings: PostSettings) -> Self:
        return self.from_settings(settings, self.world)

    def as_command(self, command: object) -> Self:
        """The four stacks may have been stored as any other string world is."""
        if command == "post" and isinstance(self.settings, HayekSettings):
            given = {key: getattr(self.settings, key) for key in self.settings.given - {"colours"}}
            return self.remade(PostSettings.make(**given))
        return self

    def check(self) -> None:
        self.toolbox.slots.refuse_in_economy("individual")

    @property
    def judge(self) -> PostJudge:
        settings = self.settings
        return (
            ProofJudge(settings) if isinstance(settings, HayekSettings) else SampleJudge(settings)
        )

    def start(self) -> PostRace:
        economies = tuple(self._contender(place, place) for place in range(self.settings.economies))
        return PostRace(economies, stream(self.settings.seed, 0))

    def _contender(self, place: int, number: int) -> PostContender:
        rng, kinds = stream(self.settings.seed, 1, number), self.settings.bid_kinds
        learns = kinds[place % len(kinds)] == "learned"
        return new_contender(self.world, self.settings, rng, number, learns)

    def plan(self, state: PostRace) -> PeriodPlan:
        plan = new_plan(self.world, self.settings, self.judge.limit_factor, state.champion.score)
        plan = plan._replace(operators=self._breeder.users_operators())
        if state.solved:
            return plan._replace(audit_share=0.0, take_off=math.inf)
        return plan if self._wants_audits(state) else plan._replace(audit_share=0.0)

    def _wants_audits(self, state: PostRace) -> bool:
        """A program in hand is only a stand-by, unless the run may end with it."""
        return not state.passed or self.settings.early or self.judge.cost_is_length

    def advance(self, state: PostRace, map_: Map) -> Step[PostRace]:
        if state.solved:  # for whoever steps on: the race is over, and the winner lives on
            state = state._replace(economies=(state.economies[state.leader],), leader=0)
        plan, racing = self.plan(state), state.economies if state.solved else self._renewed(state)
        contenders = [
            Contender(
                functools.partial(run_period, economy, plan),
                compiled=not (economy.learns or plan.operators),
            )
            for economy in racing
        ]
        results = list(race(contenders, self.toolbox.slots.map_or(map_))[0].values())
        instances = sum(result.instances for result in results)
        state = state._replace(
            economies=tuple(result.economy for result in results),
            instances=state.instances + instances,
            auctions=state.auctions + sum(result.auctions for result in results),
            effort=state.effort + instances + sum(result.audited for result in results),
            waited=state.waited + state.passed,
            pause=max(state.pause - 1, 0),
        )
        best = max((result.champion for result in results), key=lambda each: each.score)
        if not state.passed and best.score > state.champion.score:
            state = state._replace(champion=best)
        passing = None
        ranked = sorted(range(len(results)), key=lambda place: -results[place].row["sampled_score"])
        for place in ranked:
            if not state.solved:
                champion, state = state.champion, self._examine_all(state, results[place])
                passing = passing if state.champion is champion else place
                leader = place if state.solved else ranked[0]
                state = state._replace(leader=leader, took_off=results[leader].took_off)
        if 0 < self.settings.wait <= state.waited and not state.solved:
            state = state._replace(solved=self.judge.suffices(self.program(state)))
        state = state._replace(score=results[state.leader].row["sampled_score"])
        return _logged(state, results, passing)

    def _renewed(self, state: PostRace) -> list[PostContender]:
        """The economies, with a new one for each that has stalled. Only its curriculum tells."""
        economies, settings = list(state.economies), self.settings
        last_centre = min(settings.max_centre, self.world.largest_size)
        for place, economy in enumerate(economies):
            idle = work_done(economy.market) - economy.risen_at
            stalled = should_restart(idle, settings.patience * 10**6, economy.number)
            if stalled and economy.highest_centre < last_centre:
                economies[place] = self._contender(
                    place, 1 + max(each.number for each in economies)
                )
        return economies

    def _examine_all(self, state: PostRace, result: PeriodResult) -> PostRace:
        best_first = sorted(result.candidates, key=lambda each: (-each.score, len(each.rules)))
        queue = [(result.champion, True)] * result.took_off + [(c, False) for c in best_first]
        if not (queue or state.passed) and result.champion.score >= self.judge.worth_mending:
            queue = [(result.champion, False)]
        for candidate, took_off in queue[:EXAMINED]:
            if state.pause and (state.passed or not candidate.flawless):
                continue
            mark = hash((took_off, *map(fingerprint, candidate.rules)))
            if not state.solved and mark not in state.rejects:
                state = state._replace(rejects=with_reject(state.rejects, mark))
                state = self.examine(state, candidate, took_off)
        return state

    def examine(self, state: PostRace, candidate: PostChampion, took_off: bool) -> PostRace:
        """Have the judge reduce and check a candidate, and make it the champion if it is better."""
        if not (took_off or self._wants_audits(state)):
            return state
        judge, read_off = self.judge, self.program(state._replace(champion=candidate))
        budget, cost_in_hand = Budget(EXAMINATION_WORK), self._cost_in_hand(state)
        # A take-off earns the credit if its program is as short as one that an audit found.
        to_beat = cost_in_hand + (took_off and not state.from_take_off)
        if took_off and not self.settings.wait:  # nothing else will end the run
            to_beat = math.inf
        terms = ExaminationTerms(candidate.flawless, state.effort, budget, to_beat)
        program = judge.reduce(read_off, terms)
        # So that the judge, who works alone, takes about as much time as the economies at most.
        state = state._replace(pause=int(EXAMINATION_WORK - budget.left) // PERIOD_WORK)
        if program is None:
            return state
        waits = self.settings.wait > 0 and judge.is_worth_improving(program)
        solved = (self.settings.early or (took_off and not waits)) and judge.suffices(program)
        improves = not state.passed or judge.cost(program) < cost_in_hand
        champion = candidate._replace(rules=program.rules, bids=program.bids)
        if judge.cost_is_length:  # its audit's score is from before it was mended
            champion = champion._replace(score=1.0)
        elif not (improves or solved):
            return state
        waited = 0 if improves else state.waited
        return state._replace(
            champion=champion, passed=True, solved=solved, from_take_off=took_off, waited=waited
        )

    def _cost_in_hand(self, state: PostRace) -> float:
        return self.judge.cost(self.program(state)) if state.passed else math.inf

    def validated(self, state: PostRace, fresh: PostRace) -> PostRace:
        champion, models = state.champion, {each.learns: each.market for each in fresh.economies}
        require(all(each.learns in models for each in state.economies), "kind of bid")
        require(len(champion.bids) == len(champion.rules), "champion")
        require(state.leader < len(state.economies), "leader")
        # An older checkpoint lacks `from_take_off`.
        ended_at_take_off = state.solved and state.took_off and not self.settings.wait
        return state._replace(
            from_take_off=state.from_take_off or ended_at_take_off,
            champion=champion._replace(rules=validated_rules(champion.rules, self.world)),
            economies=tuple(
                each._replace(market=validated_market(each.market, models[each.learns], self.world))
                for each in state.economies
            ),
        )

    def doubted(self, state: PostRace) -> PostRace:
        champion = state.champion._replace(score=-1.0)  # perhaps it was scored in another world
        return state._replace(
            champion=champion, passed=False, solved=False, from_take_off=False, waited=0
        )

    def spent(self, state: PostRace) -> dict[str, int]:
        return {"max_instances": state.instances}

    def program(self, state: PostRace) -> PostProgram:
        return post_program(self.world, state.champion.rules, state.champion.bids)

    def conclude(self, state: PostRace, map_: Map) -> Conclusion:
        generator = numpy_generator(stream(self.settings.seed, 2))
        plan = new_plan(self.world, self.settings, self.judge.limit_factor, 0.0)
        for economy in state.economies:
            if not state.passed and plan.audit_share:  # a last look, as the budget has ended
                candidate, _ = plan.audit(living_rules(economy.market), 0.0, generator)
                state = self.examine(state, candidate, False) if candidate.flawless else state
        conclusion = self.judge.conclude(self.program(state), map_)
        if state.score >= 0:  # or else it has never been sampled
            market, report = state.economies[state.leader].market, conclusion.report
            add_economy(report, market, plan, state.score, state.took_off, state.from_take_off)
            add_source(report, state.from_take_off)
            report["example"] = long_instance(market, self.world, generator)
        return conclusion


def _logged(state: PostRace, results: list[PeriodResult], passing: int | None) -> Step[PostRace]:
    """The step with its rows. `passing` is the place of the economy that gave a new champion."""
    leading = results[state.leader]
    marks = {"instances": state.instances, "economy": leading.economy.number}
    row: Row = {"instances": state.instances, "effort": state.effort}
    row |= {"auctions": state.auctions, "best": 1 - max(state.champion.score, 0)}
    economies = tuple(
        {
            "economy": result.economy.number,
            "instances": int(result.economy.market.ledger.books["instances"][0]),
            **result.row,
            "passed": int(place == passing),
        }
        for place, result in enumerate(results)
    )
    agents = tuple(marks | agent for agent in leading.leaders)
    return Step(state, row | marks | leading.row, agents, economies)
