"""Audit an economy of Post agents: the best program that deleting its rules can leave."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import stored
from evoblocks.economy.audit import Trial, prune
from evoblocks.economy.curriculum import CASE, make_cases
from evoblocks.post.play import Player
from evoblocks.post.rule import blank_rules
from evoblocks.worlds.strings import StringWorld

STAGES = ((48, 0.85), (400, 0.97), (4000, 1.0))  # cases, and the share that earns the next stage
PATIENCE = 4  # a sound program can overrun the action limit on a small instance
CALL_WORK = 1500  # matcher steps that take as long as one call from Python
YARDSTICK = 256
TIE_BREAK = 1e-5  # the cost of an action when none has a price: it never outweighs a failure
SLACK = 0.05  # actions per unit of size that a rule must save, if that is all it does


@stored
class Champion(NamedTuple):
    rules: Array = blank_rules(0)
    bids: Array = np.zeros(0)
    score: float = -1.0  # on the yardstick, a sample that all audits of a run share
    flawless: bool = False  # it solved every case that the audit tried


class Auditor:
    """Scores 1 for a solved instance, less `action_cost` for each action per unit of its size."""

    def __init__(
        self, world: StringWorld, sizes: Array, match_steps: int, action_cost: float = 0.0
    ) -> None:
        self.player, self.sizes = Player(world, 20 * match_steps), sizes
        self.action_cost, self.instances, self._calls = action_cost or TIE_BREAK, 0, 0
        self._slack = 0.0 if action_cost else SLACK * TIE_BREAK
        self._yardstick = self._cases(YARDSTICK, np.random.default_rng(0))
        self.failures = np.zeros(0, CASE)  # of the last audit's program, if it was nearly right

    @property
    def work(self) -> int:
        return self.player.work + CALL_WORK * self._calls

    def _cases(self, count: int, generator: np.random.Generator) -> Array:
        return make_cases(np.resize(generator.permutation(self.sizes), count), generator)

    def try_out(self, rules: Array, kept: Array, cases: Array) -> Trial:
        plays = self.player.play(rules, cases, kept, PATIENCE)
        self.instances, self._calls = self.instances + len(cases), self._calls + 1
        worth = np.maximum(1 - self.action_cost * plays.actions / cases["size"], 0.01)
        return Trial(plays.solved * worth, plays.fired)

    def audit(
        self, rules: Array, bids: Array, to_beat: float, generator: np.random.Generator
    ) -> Champion:
        kept, self.failures = np.ones(len(rules), bool), np.zeros(0, CASE)
        for stage, (count, needed) in enumerate(STAGES):
            cases = self._cases(count, generator)
            kept, trial = prune(
                lambda mask, some: self.try_out(rules, mask, some), kept, cases, self._slack
            )
            if stage:
                self.failures = cases[trial.scores == 0]
            if np.mean(trial.scores > 0) < needed:
                break
        if trial.scores.mean() < to_beat - 0.1:
            return Champion()
        kept &= trial.fired.any(axis=0)
        score = float(self.try_out(rules, kept, self._yardstick).scores.mean())
        return Champion(
            rules[kept], bids[kept], score, flawless=bool(trial.scores.all()) and stage > 0
        )
