"""Every turn that a program can take, as edges between shapes."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from evoblocks.post.proof import shapes
from evoblocks.post.proof.cases import ProofCase, Work, answers, count_blocks, without_shared
from evoblocks.post.proof.matching import Pattern, is_taken, untaken
from evoblocks.post.proof.shapes import COPIED, EMPTY_HAND, Shape, classify
from evoblocks.post.stacks import DONE, FIRST_DROP, HAND, TARGET

FALLS, STAYS_OR_FALLS, MAY_RISE = -1, 0, 1
NO_RULE = -1


class Edge(NamedTuple):
    source: Shape
    rule: int  # or NO_RULE, where perhaps none matches
    target: Shape | None = None  # None for a fault: no rule, or done said wrongly
    trends: tuple[int, ...] = ()  # of each measure


def edges(patterns: Sequence[Pattern], detail: int, work: Work) -> Iterator[tuple[Edge, ProofCase]]:
    """The turns that can follow from an empty hand, each with worlds that may take it.

    Every real turn is among them, except those that rightly say done. Some may not be real.
    """
    reached = list(shapes.cases_by_shape(detail, holding=False))
    known = set(reached)
    for shape in reached:
        # A shape with no case has no world: only a turn that is not real leads there.
        for case in shapes.cases_by_shape(detail, shape.hand != EMPTY_HAND).get(shape, ()):
            for edge, part in _turns_from(shape, case, patterns, detail, work):
                yield edge, part
                if edge.target is not None and edge.target not in known:
                    known.add(edge.target)
                    reached.append(edge.target)


def _turns_from(
    shape: Shape, case: ProofCase, patterns: Sequence[Pattern], detail: int, work: Work
) -> Iterator[tuple[Edge, ProofCase]]:
    for rule, pattern in enumerate(patterns):
        matches = [case] if pattern.must_match(case, work) else list(pattern.may_match(case, work))
        question = functools.partial(_outcome, pattern.actions, detail)
        for match in matches:
            for part, (target, trends, done) in answers(match, question, work):
                if (done and target == COPIED) or is_taken(part, patterns[:rule], work):
                    continue
                yield (Edge(shape, rule) if done else Edge(shape, rule, target, trends)), part
        if matches:
            if (rest := untaken(case, [pattern], work)) is None:
                return
            case = rest
    yield Edge(shape, NO_RULE), case


def _outcome(
    actions: Sequence[int], detail: int, case: ProofCase
) -> tuple[Shape, tuple[int, ...], bool]:
    """The shape after these actions, what became of each measure, and whether done was said."""
    fields = list(case.fields)
    for action in actions:
        if action == DONE:
            break
        stack = TARGET + action % FIRST_DROP
        if action >= FIRST_DROP:
            fields[stack], fields[HAND] = fields[stack] + fields[HAND], ""
        elif not fields[HAND]:
            fields[HAND] = case.end_block(fields[stack], top=True)
            fields[stack] = fields[stack][:-1]
    target, after = classify(case, fields, detail)
    _, before = classify(case, case.fields, detail)
    return target, tuple(map(_trend, before, after)), DONE in actions


def _trend(before: str, after: str) -> int:
    lost, gained = without_shared(before, after)
    if count_blocks(gained) < len(gained) or len(gained) > count_blocks(lost):
        return MAY_RISE
    return FALLS if len(gained) < count_blocks(lost) else STAYS_OR_FALLS
