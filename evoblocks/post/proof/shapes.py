"""The finitely many shapes of a four-stack world, and the lengths that measure progress.

Stack 1 is right up to some height; anything above that is wrong, and the goal's next block is
*needed*. A shape says what is in the hand, whether stack 1 holds a wrong block, and for stacks 2
and 3 whether the needed colour is there and whether it is on top.
"""

import collections
import functools
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.post.proof import cases
from evoblocks.post.proof.cases import ProofCase, Work, unknown_block, unknown_string
from evoblocks.post.rule import VARIABLES

MEASURES = (
    "the number of blocks still to place",
    "the number of wrong blocks on stack 1",
    "the number of blocks over the needed one in stack 2",
    "the number of blocks over the needed one in stack 3",
    "the height of stack 2",
    "the height of stack 3",
)
EMPTY_HAND, NEEDED_IN_HAND, OTHER_IN_HAND = range(3)


class Shape(NamedTuple):
    hand: int
    lengths: tuple[int, ...]  # of the world's parts, counted to 0, 1 or 2; -1 where there is none


COPIED = Shape(EMPTY_HAND, ())


def classify(case: ProofCase, fields: Sequence[str], detail: int) -> tuple[Shape, tuple[str, ...]]:
    """The shape of a world made of the case's symbols, and a word for each of MEASURES.

    With a `detail` of 1, the shape also says which of its other parts are empty. Where the
    needed colour is not in a stack, all its blocks count as over it. May raise Undetermined.
    """
    hand, goal, target, *spares = fields
    right = 0
    while right < min(len(goal), len(target)) and (
        goal[right] == target[right]
        or case.has_colour(*(case.end_block(word[right:], top=False) for word in (target, goal)))
    ):
        right += 1
    to_place, wrong = goal[right:], target[right:]
    needed = case.end_block(to_place, top=False)
    if not needed:  # blocks are conserved, so nothing is anywhere else
        return COPIED, ("",) * len(MEASURES)
    lengths = [
        case.length(goal[:right], detail),
        case.length(to_place[1:], detail),
        case.length(wrong, 1 + detail),
    ]
    covers = []
    for stack in spares:
        highest = len(stack) - 1
        while highest >= 0 and not case.has_colour(stack[highest], needed):
            highest -= 1
        covers.append(stack[highest + 1 :])
        lengths.append(case.length(covers[-1], 1))
        lengths.append(case.length(stack[:highest], detail) if highest >= 0 else -1)
    held = EMPTY_HAND
    if hand:
        held = NEEDED_IN_HAND if case.has_colour(hand, needed) else OTHER_IN_HAND
    return Shape(held, tuple(lengths)), (to_place, wrong, *covers, *spares)


@functools.cache
def cases_by_shape(detail: int, holding: bool) -> dict[Shape, list[ProofCase]]:
    """Every world with a block in the hand, or with none."""
    needed, held, wrong = (unknown_block(VARIABLES + number) for number in range(3))
    right, later, over, second, third = (unknown_string(VARIABLES + n) for n in range(5))
    hand, goal, unknowns = held if holding else "", right + needed + later, VARIABLES + 5
    worlds = [
        ProofCase((hand, goal, right, second, third), (), (), unknowns),
        ProofCase(
            (hand, goal, right + wrong + over, second, third), (needed + wrong,), (), unknowns
        ),
        ProofCase((hand, right + needed, right + needed, "", ""), (), (), unknowns),
    ]
    found, work = collections.defaultdict(list), Work()
    for world in cases.simplified(tuple(worlds), work):
        for case, (shape, _) in cases.answers(world, lambda c: classify(c, c.fields, detail), work):
            found[shape].append(case)
    return dict(found)
