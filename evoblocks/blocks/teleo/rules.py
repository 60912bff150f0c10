"""The rules of a T-R program for a fixed set of blocks, as its checks and simplifier see them."""

import dataclasses
import itertools
from typing import Self, TypeVar

import numpy as np

from evoblocks.blocks.lanes import to_lanes
from evoblocks.blocks.program import BlocksProgram
from evoblocks.blocks.teleo.interpreter import Evaluation, step_once
from evoblocks.blocks.teleo.language import BLOCK_ZERO, NO_ACTION, ON, condition_of, grammar
from evoblocks.blocks.teleo.scoring import goal_places
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.operators import AND, IF
from evoblocks.rules.parts import join_rules, split_rules


@dataclasses.dataclass(frozen=True, eq=False)
class TeleoRules(BlocksProgram):
    """The rules, with the goal that they work toward and the way in which they are run."""

    goal: Array
    semantics: str = "tr"
    unpile: bool = False

    @property
    def blocks(self) -> int:
        return len(self.goal)

    @property
    def grammar(self) -> Grammar:
        return grammar(self.blocks)

    @property
    def evaluation(self) -> Evaluation:
        return Evaluation(goal_places(self.goal), self.semantics == "tr", self.unpile)

    def without_repeats(self) -> Self:
        """Under `tr`, a rule that has the condition of one above it never fires."""
        if self.semantics != "tr":
            return self
        firsts: dict[bytes, Array] = {}
        for rule in split_rules(self.codes):
            firsts.setdefault(condition_of(rule).tobytes(), rule)
        return self.with_codes(join_rules(firsts.values()))

    @property
    def rests_by_rule(self) -> bool:
        """Whether, under `tr`, the rule that fires at the goal says noAction."""
        rules, lanes = split_rules(self.codes), to_lanes(self.goal[None])
        fired = step_once(self.codes, lanes, self.evaluation)[1][:, 0]
        return any(rules[index][-1] == NO_ACTION for index in np.flatnonzero(fired))

    def resting(self) -> Self:
        """With Nilsson's first rule, `goal -> noAction`, unless a rule says that already."""
        if self.rests_by_rule:
            return self
        literals = [[AND, ON, BLOCK_ZERO + a, BLOCK_ZERO + b] for a, b in enumerate(self.goal)]
        del literals[-1][0]
        rule = [IF, *itertools.chain(*literals), NO_ACTION]
        return self.with_codes(join_rules([rule, *split_rules(self.codes)]))


Teleo = TypeVar("Teleo", bound=TeleoRules)
