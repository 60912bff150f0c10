"""The Hayek4 paper's world: copy stack 0 onto stack 1, with stacks 2 and 3 to spare."""

import functools
import itertools
import math
import re

from evoblocks.core.chance import below
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, Record
from evoblocks.post.strings import FAILED, FIELD_CAPACITY, GOING, SOLVED, StringWorld, pop, push

FOUR_STACKS = "four stacks"
COLOURS = "abcdefghijklmnop"
HAND, TEMPLATE, TARGET = 0, 1, 2  # fields: the paper's stack s is field s + 1
FIELDS = 5
ACTIONS = ("g1", "g2", "g3", "d1", "d2", "d3", "*")
FIRST_DROP, DONE = 3, 6


def _draw(board: Record, rng: Array) -> None:
    pile = board.cells[HAND]  # the empty hand's cells hold the blocks not yet dealt
    for place in range(board.size):
        pile[place] = below(rng, board.symbols)
        push(board, TEMPLATE, pile[place])
    for last in range(board.size - 1, -1, -1):
        taken = below(rng, last + 1)
        push(board, TARGET + below(rng, 3), pile[taken])
        pile[taken] = pile[last]


def _act(board: Record, action: int) -> int:
    if action < FIRST_DROP:
        if board.length[HAND] == 0 and board.length[TARGET + action]:
            push(board, HAND, pop(board, TARGET + action))
    elif action < DONE:
        if board.length[HAND]:
            push(board, TARGET + action - FIRST_DROP, pop(board, HAND))
    else:
        if board.length[TARGET] != board.size:
            return FAILED
        for place in range(board.size):
            if board.cells[TARGET, place] != board.cells[TEMPLATE, place]:
                return FAILED
        return SOLVED
    return GOING


def action_limit(colours: int, size: int) -> int:
    """The paper's 10 n log3(k)."""
    return int(10 * size * math.log(colours, 3) + 1e-9)


def four_stacks(colours: int = 3) -> StringWorld:
    """The Blocks World of the Hayek4 paper: copy stack 0 onto stack 1, and then say so.

    Field 0 is the hand, and fields 1 to 4 are stacks 0 to 3. The actions g1, g2 and g3 grab the
    top block of a stack, d1, d2 and d3 drop it on one, and * claims that the copy is complete.

    Args:
        colours: How many colours the blocks come in. They are written a, b, c and so on.

    Returns:
        The `StringWorld`, for `PostEconomy`, `PostExchange` or `read_post`.

    Raises:
        InputError: Unless there are from 2 to 16 colours.
    """
    if not 2 <= colours <= len(COLOURS):
        raise InputError(f"colours must be from 2 to {len(COLOURS)}, not {colours}")
    return _world_of(colours)


@functools.cache
def _world_of(colours: int) -> StringWorld:
    return StringWorld(
        name=FOUR_STACKS,
        fields=FIELDS,
        symbols=COLOURS[:colours],
        actions=ACTIONS,
        draw=_draw,
        act=_act,
        limit=functools.partial(action_limit, colours),
        largest_size=FIELD_CAPACITY,
        literals=False,
        hand=True,
        phrases=[(f"g{a}", f"d{b}") for a, b in itertools.permutations((1, 2, 3), 2)],
        done="*",
        exchanges=[
            (a + 1, b + 1, {f"g{a}": f"g{b}", f"d{a}": f"d{b}"})
            for a, b in ((2, 3), (1, 2), (1, 3))
        ],
        mirror=0,
    )


def is_four_stacks(world: StringWorld) -> bool:
    """A name is not enough: what is proved of this world is not true of a changed copy."""
    return (world.name, world.draw, world.act) == (FOUR_STACKS, _draw, _act)


def is_unchanged_four_stacks(world: StringWorld) -> bool:
    """Whether `four_stacks` returned it: a copy may have another limit, or other phrases."""
    return is_four_stacks(world) and world.is_same(four_stacks(len(world.symbols)))


def read_instance(text: str, world: StringWorld, board: Record) -> None:
    """Fill `board` from the paper's notation, such as `(ab)()(ba)()`."""
    pattern = f"([{world.symbols}]?)" + rf"\(([{world.symbols}]*)\)" * 4
    found = re.fullmatch(pattern, "".join(text.lower().split()))
    if not found:
        raise InputError(f"an instance is four stacks of {world.symbols}, such as (ab)()(ba)()")
    hand, template, *stacks = fields = found.groups()
    if sorted(template) != sorted(hand + "".join(stacks)):
        raise InputError("stacks 1 to 3 and the hand must hold the same blocks as stack 0")
    if not 1 <= len(template) <= FIELD_CAPACITY:
        raise InputError(f"an instance has 1 to {FIELD_CAPACITY} blocks")
    board["size"] = len(template)
    for field, blocks in enumerate(fields):
        board["length"][field] = len(blocks)
        board["cells"][field, : len(blocks)] = [world.symbols.index(block) for block in blocks]
