"""Audit an economy of Post agents: the best program that deleting its rules can leave."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import stored
from evoblocks.economy.audit import Trial, prune
from evoblocks.economy.curriculum import make_cases
from evoblocks.post.play import Player
from evoblocks.post.rule import blank_rules
from evoblocks.worlds.strings import StringWorld

STAGES = ((48, 0.85), (400, 0.97), (4000, 1.0))  # cases, and the share that earns the next stage
PATIENCE = 4  # a sound program can overrun the action limit on a small instance
CALL_WORK = 1500  # matcher steps that take as long as one call from Python
YARDSTICK = 256
ACTION_COST = 1e-5  # only breaks ties: it never outweighs a failure
SLACK = 0.05  # actions per unit of size that a rule must save, if that is all it does


@stored("Champion")
class Champion(NamedTuple):
    rules: Array = blank_rules(0)
    bids: Array = np.zeros(0)
    score: float = -1.0  # on the yardstick, a sample that all audits of a run share
    flawless: bool = False  # it solved every case that the audit tried


class Auditor:
    """Scores 1 for a solved instance, less a trifle for each action per unit of its size."""

    def __init__(self, world: StringWorld, sizes: Array, match_steps: int) -> None:
        self.player, self.sizes = Player(world, 20 * match_steps), sizes
        self.instances = self._calls = 0
        self._yardstick = self._cases(YARDSTICK, np.random.default_rng(0))

    @property
    def work(self) -> int:
        return self.player.work + CALL_WORK * self._calls

    def _cases(self, count: int, generator: np.random.Generator) -> Array:
        return make_cases(np.resize(generator.permutation(self.sizes), count), generator)

    def try_out(self, rules: Array, kept: Array, cases: Array) -> Trial:
        plays = self.player.play(rules, cases, kept, PATIENCE)
        self.instances, self._calls = self.instances + len(cases), self._calls + 1
        worth = 1 - ACTION_COST * plays.actions / cases["size"]
        return Trial(plays.solved * worth, plays.fired)

    def audit(
        self, rules: Array, bids: Array, to_beat: float, generator: np.random.Generator
    ) -> Champion:
        kept = np.ones(len(rules), bool)
        for count, needed in STAGES:
            cases = self._cases(count, generator)
            kept, trial = prune(
                lambda mask, some: self.try_out(rules, mask, some), kept, cases, SLACK * ACTION_COST
            )
            if np.mean(trial.scores > 0) < needed:
                break
        if trial.scores.mean() < to_beat - 0.1:
            return Champion()
        kept &= trial.fired.any(axis=0)
        score = float(self.try_out(rules, kept, self._yardstick).scores.mean())
        return Champion(rules[kept], bids[kept], score, flawless=bool(trial.scores.all()))
