"""What the two languages for blocks on a table share: replays, and plans for PDDL problems."""

import abc
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evoblocks.blocks.pddl.plan import Move, checked_plan
from evoblocks.blocks.pddl.problem import read_blocks_problem
from evoblocks.blocks.table import random_states, read_state, towers
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules import story
from evoblocks.rules.plans import Plan, SearchBudget
from evoblocks.rules.program import Instance, NoPlan
from evoblocks.rules.story import Frame, Story
from evoblocks.rules.tree_program import RuleProgram


class Attempt(NamedTuple):
    firings: list[tuple[int, list[Move]]]  # each rule that fired, and the moves it made
    ending: str
    solved: bool


class BlocksProgram(RuleProgram):
    """A state lists what each block rests on, and a move is (block, source, target)."""

    FORMS = ("rules", "sexpr", "tree", "python")

    @abc.abstractmethod
    def attempt(self, start: Array, goal: Array) -> Attempt: ...

    @property
    def assumption(self) -> str:
        """What was assumed in reading it, which may be why it fails."""
        return ""

    def goal_or(self, drawn: Array) -> Array:
        """The goal of a replay that names none."""
        return drawn

    def solve(
        self, problem: str | Path, domain: str | Path | None, search: SearchBudget | None = None
    ) -> Plan:
        if search:
            raise InputError("search is for a policy that was learned from a PDDL domain")
        posed = read_blocks_problem(problem, domain)
        moves: list[Move] = []
        if posed.blocks:
            firings, ending, solved = self.attempt(posed.start, posed.goal)
            moves = [move for _, made in firings for move in made]
            if not solved:
                cause = f"the program {ending} after {len(moves)} moves, so there is no plan"
                raise NoPlan(". ".join(filter(None, (cause, self.assumption))))
        done = checked_plan(posed, moves)
        cost = done.cost if posed.problem.domain.has_costs else None
        return Plan([f"({' '.join(action)})" for action in done.steps], cost)

    def replay(self, instance: Instance) -> Story:
        if instance.problem is not None:
            if instance.start or instance.goal or instance.blocks:
                raise InputError("a PDDL problem takes the place of start, goal and blocks")
            posed = read_blocks_problem(instance.problem, instance.domain)
            return self._story(posed.start, posed.goal, posed.blocks)
        count, given = self.blocks or instance.blocks, {}
        for name, text in (("start", instance.start), ("goal", instance.goal)):
            if text is not None:
                given[name] = read_state(text, count)
                count = len(given[name])
        drawn = random_states(count or story.USUAL_BLOCKS, 2, np.random.default_rng(instance.seed))
        start, goal = given.get("start", drawn[0]), given.get("goal", self.goal_or(drawn[1]))
        return self._story(start, goal, list(map(str, range(len(start)))))

    def _story(self, start: Array, goal: Array, names: list[str]) -> Story:
        if not 1 <= len(start) <= story.MAX_SHOWN_BLOCKS:
            raise InputError(f"replay shows 1 to {story.MAX_SHOWN_BLOCKS} blocks, not {len(start)}")

        def named(state: Array) -> list[list[str]]:
            return [[names[block] for block in tower] for tower in towers(state)]

        firings, ending, solved = self.attempt(start, goal)
        columns, frames = named(start), []
        for rule, moves in firings[: story.MAX_FRAMES]:
            said = [
                f"{names[block]} to {names[target] if target >= 0 else 'the table'}"
                for block, _, target in moves
            ]
            frames.append(Frame(columns, rule, ", ".join(said) or "no change"))
            for block, _, target in moves:
                columns = story.with_move(
                    columns, names[block], names[target] if target >= 0 else None
                )
        count = sum(bool(moves) for _, moves in firings)
        wanted = " | ".join(" ".join(tower) for tower in named(goal))
        cut = len(firings) > story.MAX_FRAMES
        shown = f" The first {story.MAX_FRAMES:,} are shown." if cut else ""
        ending = f"The program {ending} after {count} move{'' if count == 1 else 's'}.{shown}"
        if self.assumption and not solved:
            ending += f" {self.assumption}"
        return Story([*frames, Frame(columns, None)], self.lines(), [], wanted, ending, solved)
