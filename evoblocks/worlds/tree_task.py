"""Play agents that are trees of a user's own primitive set."""

import functools
import types
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from deap import base

from evoblocks.core.chance import seeding_global_random, stream
from evoblocks.core.kernel import Array
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.economy.auction import REMEMBERED_SALES
from evoblocks.economy.audit import Trial, TryOut
from evoblocks.rules.grammar import Tree
from evoblocks.rules.program import Policy
from evoblocks.rules.trees.program import RuleList
from evoblocks.search.task import Task
from evoblocks.search.world import RETURN, Episode, memory_key, play

EVALUATED = 32  # cases


class TreeTask(Task[RuleList]):
    """The task of `Economy`. Its programs are lists of agents."""

    def cases(self, count: int, rng: np.random.Generator, training: bool = False) -> Array:
        cases = super().cases(count, rng, training)
        if self.goal.share is not None and self.goal.share < 1:  # it must hold at the hardest size
            cases[:, 0] = self.world.largest_size
        return cases

    def episodes(self, program: Any, cases: Array, roughly: bool) -> list[Episode]:
        if isinstance(program, RuleList):
            return super().episodes(_remembering(program), cases, roughly)
        with seeding_global_random(stream(int(cases[0, 1]))):  # the blind policy draws from it
            return super().episodes(program, cases, roughly)

    def try_out(self, rules: RuleList) -> TryOut:
        """For an audit: plays any subset of these agents, and asks each about a state only once."""
        known: dict[Hashable, list[tuple[int, Any]]] = {}
        work = 0

        def offers(observation: Any) -> Iterable[tuple[int, Any]]:
            nonlocal work
            work += 1
            if (key := memory_key(observation)) is None or len(known) > REMEMBERED_SALES:
                work += len(rules) // 16
                return rules.offers(observation)
            if (found := known.get(key)) is None:
                known[key] = found = list(rules.offers(observation))
                work += len(rules) // 8
            return found

        def policy(kept: Array, fired: Array, observation: Any) -> Any:
            for index, action in offers(observation):
                if kept[index]:
                    fired[index] = True
                    return action
            return None

        def try_out(kept: Array, cases: Array) -> Trial:
            before, fired = work, np.zeros((len(cases), len(rules)), bool)
            episodes = [
                self.scored(play(self.world, functools.partial(policy, kept, row), *case), case[0])
                for row, case in zip(fired, cases.tolist(), strict=True)
            ]
            scores = self.scores(np.array(episodes, float))
            return Trial(scores, fired, work - before + 5 * len(cases))

        return try_out


def _remembering(program: RuleList) -> Policy:
    """A long list is slow to ask, and gives the same answer to the same observation."""
    known: dict[Hashable, Any] = {}

    def policy(observation: Any) -> Any:
        if (key := memory_key(observation)) is None or len(known) > REMEMBERED_SALES:
            return program(observation)
        if key not in known:
            known[key] = program(observation)
        return known[key]

    return policy if len(program) > 8 else program


class TreeEvaluation(HoldsFunctions):
    """A toolbox's `evaluate`: less the return of one tree acting alone, in the mean and by case."""

    __name__ = "evaluate"

    def __init__(self, task: Task[Any], toolbox: base.Toolbox, seed: int) -> None:
        self._task, self._toolbox, self._seed = task, toolbox, seed

    def __getstate__(self) -> dict[str, Any]:
        """Only `compile` travels, because the whole toolbox holds this object."""
        return vars(self) | {"_toolbox": types.SimpleNamespace(compile=self._toolbox.compile)}

    def __call__(self, tree: Tree) -> tuple[float, ...]:
        cases = self._task.cases(EVALUATED, np.random.default_rng(self._seed), training=True)
        returns = self._task.results(self._toolbox.compile(tree), cases)[:, RETURN]
        return tuple(np.append(-returns.mean(), -returns).tolist())
