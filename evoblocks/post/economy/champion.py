"""Audit an economy of Post agents: the best program that deleting its rules can leave."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import stored
from evoblocks.economy.audit import Audit, Trial, audit
from evoblocks.post.play import Player
from evoblocks.post.rule import blank_rules
from evoblocks.search.cases import make_cases

STAGES = ((48, 0.85), (400, 0.97), (4000, 1.0))  # cases, and the share that earns the next stage
AUDIT_STEPS = 20  # times the matcher's allowance in training
CALL_WORK = 1500  # matcher steps that take as long as one call from Python
COMMON_CASES = 256
ACTION_COST = 1e-5  # only breaks ties: it never outweighs a failure
SLACK = 0.05  # actions per unit of size that a rule must save, if that is all it does


@stored("Champion")
class PostChampion(NamedTuple):
    rules: Array = blank_rules(0)
    bids: Array = np.zeros(0)
    score: float = -1.0  # on the yardstick, a sample that all audits of a run share
    flawless: bool = False  # it solved every case that the audit tried


def audit_rules(
    player: Player,
    rules: Array,
    bids: Array,
    sizes: Array,
    limit_factor: int,
    to_beat: float,
    generator: np.random.Generator,
) -> tuple[PostChampion, Audit]:
    """A solved instance scores 1, less a trifle for each action per unit of its size."""

    def try_out(kept: Array, cases: Array) -> Trial:
        before = player.work
        plays = player.play(rules, cases, kept, limit_factor)
        worth = 1 - ACTION_COST * plays.actions / cases["size"]
        return Trial(plays.solved * worth, plays.fired, CALL_WORK + player.work - before)

    def drawn(count: int, generator: np.random.Generator) -> Array:
        return make_cases(np.resize(generator.permutation(sizes), count), generator)

    stages = ((drawn(count, generator), needed) for count, needed in STAGES)
    yardstick, everyone = drawn(COMMON_CASES, np.random.default_rng(0)), np.ones(len(rules), bool)
    found = audit(
        try_out, everyone, stages, yardstick, slack=SLACK * ACTION_COST, least=to_beat - 0.1
    )
    if found.score < 0:
        return PostChampion(), found
    flawless = bool(found.scores.all())
    return PostChampion(rules[found.kept], bids[found.kept], found.score, flawless), found
