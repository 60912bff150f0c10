"""Agents that are trees of a user's primitive set, as one program."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from deap import base, gp

from evoblocks.core.kernel import Array
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.rules.grammar import Individual, Tree
from evoblocks.rules.program import Policy, Program


class RuleList(HoldsFunctions, Program):
    """Agents in bid order, as one policy: the first that offers an action takes it.

    Call it with an observation for that action, or for None if no agent offers one.

    Args:
        trees: The agents, which are kept as `trees`.
        bids: Their bids, highest first, which are kept as `bids`.
        toolbox: Its `compile` turns a tree into a function of an observation.
    """

    SUFFIX = ".txt"

    def __init__(self, trees: Sequence[Tree], bids: Sequence[float], toolbox: base.Toolbox) -> None:
        self.trees = [t if isinstance(t, gp.PrimitiveTree) else Individual(t) for t in trees]
        self.bids, self._compile = list(bids), toolbox.compile

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_policies"}

    @functools.cached_property
    def _policies(self) -> list[Policy]:
        return [self._compile(tree) for tree in self.trees]

    def offers(
        self, observation: Any, among: Iterable[int] | None = None
    ) -> Iterator[tuple[int, Any]]:
        """The index and action of each agent that offers one, of all or of those `among`."""
        policies = self._policies
        for index in range(len(policies)) if among is None else among:
            if (action := policies[index](observation)) is not None:
                yield index, action

    def __call__(self, observation: Any) -> Any:
        return next(self.offers(observation), (None, None))[1]

    def __len__(self) -> int:
        return len(self.trees)

    def only(self, kept: Array) -> Self:
        trees, bids = (list(itertools.compress(each, kept)) for each in (self.trees, self.bids))
        part = object.__new__(type(self))
        vars(part).update(self.__getstate__(), trees=trees, bids=bids)
        return part

    def lines(self) -> list[str]:
        return [f"{bid:7.3f}  {tree}" for bid, tree in zip(self.bids, self.trees, strict=True)]

    def __repr__(self) -> str:
        return "\n".join(self.lines())
