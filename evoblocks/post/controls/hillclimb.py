"""The paper's control with no economy: hill climbing on one Post agent, as in its section 4."""

import copy
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import numpy_generator, seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.core.settings import lists_settings
from evoblocks.core.stored import require, stored
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.economy.creation import inherit, modify_agent
from evoblocks.post.economy.pool import AGENT, RulePool, give_rule, new_pool, release, store_draft
from evoblocks.post.economy.users_births import give_rules, users_mutant
from evoblocks.post.economy.validation import validated_pool
from evoblocks.post.judges import sampled_score, verified
from evoblocks.post.language import PostLanguage
from evoblocks.post.play import Player
from evoblocks.post.preset import TAKE_OFF
from evoblocks.post.program import PostProgram, post_program, read_string_program
from evoblocks.post.reduction import proved_and_reduced
from evoblocks.post.rule import MAX_AGENT_RULES
from evoblocks.post.settings import HillClimbSettings
from evoblocks.post.stacks import four_stacks
from evoblocks.post.variation import post_breeder
from evoblocks.search.cases import make_cases
from evoblocks.search.experiment import Conclusion, Experiment, Step

START = "(x1)(x2)(x3)(x4) -> g3g2d1*"  # the paper gives its climber this rule
NEXT_SIZE_AT = 0.8
CANDIDATES = 500  # in a step; they share one fresh sample with the incumbent
LARGEST = 100  # blocks
INCUMBENT, CHALLENGER = 0, 1


@stored("Climb")
class Climb(NamedTuple):
    pool: RulePool
    agents: Array
    rng: Array
    size: int = 1
    effort: int = 0
    solved: bool = False


@lists_settings(HillClimbSettings)
class HillClimb(Experiment[Climb]):
    """Climbs from one Post agent to a better one, with no economy."""

    settings: HillClimbSettings
    command = "hayek"
    EFFORT = "instances played, audits included"

    def __init__(self, settings: HillClimbSettings) -> None:
        self.settings, self.world = settings, four_stacks(settings.colours)
        self._breeder = post_breeder(self.world, settings, mirror=False)
        self.pset, self.toolbox = self._breeder.pset, self._breeder.toolbox

    def check(self) -> None:
        reason = "a hill climber has one program, which it keeps until a mutant does better"
        self.toolbox.slots.refuse(reason, "individual", "population", "evaluate", "select", "mate")

    def start(self) -> Climb:
        pool, agents = new_pool(3 * MAX_AGENT_RULES), np.zeros(2, AGENT)
        pool.draft[:] = read_string_program(START, world=self.world).rules
        give_rule(pool, agents[INCUMBENT], 0, store_draft(pool))
        return Climb(pool, agents, stream(self.settings.seed, 0))

    def advance(self, state: Climb, map_: Map) -> Step[Climb]:
        state, settings = copy.deepcopy(state), self.settings
        pool, agents, rng = state.pool, state.agents, state.rng
        player = Player(self.world, settings.match_steps)
        alphabet = new_alphabet(self.world, settings)
        cases = make_cases(np.full(settings.cases, state.size), numpy_generator(rng))
        best = player.play(_rules(state, INCUMBENT), cases).solved.mean()
        operators, post = self._breeder.users_operators(), PostLanguage(self.world)
        for _ in range(CANDIDATES):
            if operators is None:
                inherit(agents[CHALLENGER], agents[INCUMBENT], pool)
                modify_agent(agents[CHALLENGER], pool, alphabet[0], rng)
            else:
                with seeding_global_random(rng):
                    mutant = users_mutant(operators, post, _rules(state, INCUMBENT))
                give_rules(pool, agents[CHALLENGER], mutant)
            score = player.play(_rules(state, CHALLENGER), cases).solved.mean()
            if score > best:
                best, agents[:] = score, agents[::-1].copy()
            release(pool, agents[CHALLENGER])
        effort = state.effort + (CANDIDATES + 1) * len(cases)
        program = self.program(state)
        score = sampled_score(program, settings.match_steps, numpy_generator(rng))
        row = {"instances": effort, "effort": effort, "best": float(1 - best), "centre": state.size}
        if best >= NEXT_SIZE_AT:
            state = state._replace(size=min(state.size + 1, LARGEST))
        solved = score >= TAKE_OFF and proved_and_reduced(program) is not None
        return Step(state._replace(effort=effort, solved=solved), row | {"sampled_score": score})

    def validated(self, state: Climb, fresh: Climb) -> Climb:
        require(1 <= state.size <= LARGEST and state.agents["size"][INCUMBENT] > 0, "climber")
        require(state.agents["size"][CHALLENGER] == 0, "challenger")
        return state._replace(pool=validated_pool(state.pool, state.agents, self.world))

    def spent(self, state: Climb) -> dict[str, int]:
        return {"max_instances": state.effort}

    def program(self, state: Climb) -> PostProgram:
        return post_program(self.world, _rules(state, INCUMBENT))

    def conclude(self, state: Climb, map_: Map) -> Conclusion:
        program = self.program(state)
        return verified(proved_and_reduced(program) or program, self.settings, map_)


def _rules(state: Climb, which: int) -> Array:
    agent = state.agents[which]
    return state.pool.rules[agent["rules"][: agent["size"]]]
