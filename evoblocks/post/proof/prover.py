"""Look for a proof: with coarse shapes first, then with finer ones."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.kernel import Array
from evoblocks.post.proof.cases import OutOfWork, ProofCase, Work
from evoblocks.post.proof.matching import Pattern, untaken
from evoblocks.post.proof.ranking import Rank, Unranked, degree, in_words, rank
from evoblocks.post.proof.turns import FALLS, NO_RULE, Edge, edges

WORK = 400_000  # steps of reasoning: a few seconds
DETAILS = (0, 1)


class Proof(NamedTuple):
    shapes: int
    ranks: tuple[Rank, ...]

    @property
    def degree(self) -> int:
        """An instance of n blocks takes O(n ** degree) actions."""
        return degree(self.ranks)

    def argument(self) -> list[str]:
        return [
            f"Until it says done, the world has one of {self.shapes} shapes. In each, some rule "
            "matches and none says done too soon. Nor can it go round for ever:",
            *in_words(self.ranks),
        ]


class Doubt(NamedTuple):
    """Why there is no proof. The program may be right all the same."""

    reason: str
    suspects: list[list[ProofCase]]  # where to look for a failure, in a group for each rule


def prove(rules: Array, allowance: int = WORK) -> Proof | Doubt:
    work = Work(allowance)
    suspects: list[list[ProofCase]] = []
    try:
        patterns = [Pattern(rule, work) for rule in rules]
        suspects += [[ProofCase(pattern.fields)] for pattern in patterns if pattern.fields]
        for detail in DETAILS:
            found = _attempt(patterns, detail, work)
            if isinstance(found, Proof):
                return found
            reason, suspects = found.reason, suspects + found.suspects
    except OutOfWork:
        reason = "the prover's work limit was reached"
    return Doubt(reason, suspects)


def _attempt(patterns: Sequence[Pattern], detail: int, work: Work) -> Proof | Doubt:
    def still_open(edge: Edge, case: ProofCase) -> ProofCase | None:
        """A harder try at showing that the rules above take all these worlds."""
        return untaken(case, patterns if edge.rule == NO_RULE else patterns[: edge.rule], work)

    graph = collections.defaultdict(list)
    for edge, case in edges(patterns, detail, work):
        if edge.target is not None and (edge.target != edge.source or FALLS in edge.trends):
            graph[edge].append(case)
        elif (suspect := still_open(edge, case)) is not None:
            return Doubt(_fault(edge), [[suspect]])
    doubted: set[Edge] = set()
    while True:
        try:
            return Proof(len({edge.source for edge in graph}), rank(list(graph)))
        except Unranked as cycle:
            # Turns that raise a measure for the sake of no other are the likeliest not to be real.
            fresh = sorted((e for e in cycle.edges if e not in doubted), key=lambda e: e.trends)
            while fresh:
                doubted.add(edge := fresh.pop())
                if not any(still_open(edge, case) for case in graph[edge]):
                    del graph[edge]
                    break
            else:
                by_rule: dict[int, list[ProofCase]] = collections.defaultdict(list)
                for edge in cycle.edges:
                    by_rule[edge.rule + 1] += graph[edge]
                rules = ", ".join(map(str, sorted(by_rule)))
                reason = f"no measure of progress excludes a loop of rules {rules}"
                return Doubt(reason, list(by_rule.values()))


def _fault(edge: Edge) -> str:
    if edge.rule == NO_RULE:
        return "there may be a world in which no rule matches"
    if edge.target is None:
        return f"rule {edge.rule + 1} may say done too soon"
    return f"rule {edge.rule + 1} may repeat for ever"
