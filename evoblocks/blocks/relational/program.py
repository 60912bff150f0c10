"""A relational T-R program. Its `.tr` file has the header `vocabulary: relational`."""

from collections.abc import Sequence

import numpy as np

from evoblocks.blocks.export import relational_module
from evoblocks.blocks.pddl.plan import Move
from evoblocks.blocks.program import Attempt, BlocksProgram
from evoblocks.blocks.relational import checks
from evoblocks.blocks.relational.interpreter import AT_GOAL, OUTCOMES, next_states, plan
from evoblocks.blocks.relational.language import grammar
from evoblocks.blocks.table import checked_state, moves_between, random_states
from evoblocks.blocks.teleo.disturb import disturb
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar
from evoblocks.rules.program import Check
from evoblocks.rules.report import Report
from evoblocks.rules.sexpression import write_tree

MAX_DISTURBED = 64  # blocks


class RelationalProgram(BlocksProgram):
    """Called with a state and a goal, it gives the move of one tick: none if the world rests."""

    @property
    def grammar(self) -> Grammar:
        return grammar()

    def __str__(self) -> str:
        return f"vocabulary: relational\n{write_tree(self.codes, self.grammar)}"

    def __call__(self, problem: tuple[Sequence[int], Sequence[int]]) -> list[Move]:
        state, goal = (checked_state(each, len(problem[0])) for each in problem)
        return moves_between(state, next_states(self.codes, state[None], goal)[0])

    def attempt(self, start: Array, goal: Array) -> Attempt:
        steps, outcome = plan(self.codes, start, goal)
        firings = [(step[0], [step[1:]]) for step in steps.tolist()]
        return Attempt(firings, OUTCOMES[outcome], outcome == AT_GOAL)

    def as_python(self) -> str:
        return relational_module(self.tree)

    def verify(self, check: Check) -> Report:
        if check.blocks is not None and not 1 <= check.blocks <= MAX_DISTURBED:
            raise InputError(f"blocks must be from 1 to {MAX_DISTURBED}, not {check.blocks}")
        report = checks.verify(self.codes, check.up_to, check.seed, check.map_)
        if check.disturb is not None:
            goal = random_states(check.blocks or 6, 1, np.random.default_rng(check.seed))[0]
            disturb(
                report,
                lambda states: next_states(self.codes, states, goal),
                goal,
                check.disturb,
                check.seed,
            )
        return report
