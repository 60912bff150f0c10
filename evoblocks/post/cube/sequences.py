"""Right sides: sequences of turns, built so that turns of the same face merge."""

import numpy as np

from evoblocks.core.chance import below
from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.post.rule import MAX_RIGHT

# A draft may outgrow MAX_RIGHT on the way, as turns that come later can cancel earlier ones.
DRAFT_CAPACITY = 3 * MAX_RIGHT
DRAFT = record(length="i8", turns=("u1", DRAFT_CAPACITY))


@inlined
def inverse(turn: int) -> int:
    return turn + 2 - 2 * (turn % 3)


@inlined
def add_turn(draft: Record, turn: int) -> None:
    """The turn merges with the last of its face, if only the opposite face has turned since."""
    face, at = turn // 3, draft.length - 1
    if at > 0 and abs(np.int64(draft.turns[at] // 3) - face) == 3:
        at -= 1
    if at < 0 or draft.turns[at] // 3 != face:
        draft.turns[draft.length] = turn
        draft.length += 1
        return
    quarters = (draft.turns[at] % 3 + turn % 3 + 2) % 4
    if quarters:
        draft.turns[at] = 3 * face + quarters - 1
    else:
        draft.length -= 1
        draft.turns[at] = draft.turns[draft.length]


@kernel
def add_turns(draft: Record, turns: Array, images: Array, inverted: bool) -> None:
    """Add the images of these turns under a symmetry, or else the turns that undo those."""
    for index in range(len(turns)):
        if inverted:
            add_turn(draft, inverse(np.int64(images[turns[len(turns) - 1 - index]])))  # type: ignore[arg-type]
        else:
            add_turn(draft, np.int64(images[turns[index]]))  # type: ignore[arg-type]


@kernel
def add_random_turns(draft: Record, most: int, turn_count: int, rng: Array) -> None:
    for _ in range(1 + below(rng, most)):
        add_turn(draft, below(rng, turn_count))
