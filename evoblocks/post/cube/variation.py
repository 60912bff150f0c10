"""The operators that make a newborn's turns from those of other agents. None looks at a cube."""

from evoblocks.core.chance import below, happens, uniform
from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.post.cube.geometry import Puzzle
from evoblocks.post.cube.sequences import add_random_turns, add_turn, add_turns, inverse

OPERATORS = record(inverses="?", symmetries="?")
# An operator is used when a uniform number is below its bound, and not below the one before.
RANDOM, EDIT, SHIFT, SETUP, EXTEND = 0.05, 0.1, 0.3, 0.6, 0.7  # the rest are joins
LONGEST_RANDOM = 5


@kernel
def vary(
    puzzle: Puzzle, allowed: Record, first: Array, second: Array, draft: Record, rng: Array
) -> None:
    """Fill the draft with a variation on the `first` turns, which may use the `second` too.

    The result may be empty, or too long for a rule.
    """
    draft.length = 0
    choice, images = uniform(rng), puzzle.images[_draw_symmetry(puzzle, allowed, rng)]
    inverted = allowed.inverses and happens(rng, 0.5)
    if choice < RANDOM or len(first) == 0:
        add_random_turns(draft, LONGEST_RANDOM, puzzle.turn_count, rng)
    elif choice < EDIT:
        _edit(puzzle, first, draft, rng)
    elif choice < SHIFT and allowed.inverses:
        # Moving the first turns to the end is a setup whose turns cancel, so it adds no length.
        cut = below(rng, len(first))
        add_turns(draft, first[:cut] if inverted else first[cut:], images, inverted)
        add_turns(draft, first[cut:] if inverted else first[:cut], images, inverted)
    elif choice < SETUP and allowed.inverses:
        _set_up(puzzle, first, images, inverted, draft, rng)
    elif choice < EXTEND and (allowed.inverses or choice >= SETUP):
        before = happens(rng, 0.5)
        if before:
            add_random_turns(draft, 2, puzzle.turn_count, rng)
        add_turns(draft, first, images, inverted)
        if not before:
            add_random_turns(draft, 2, puzzle.turn_count, rng)
    else:
        add_turns(draft, first, images, inverted)
        if happens(rng, 0.5):
            images = puzzle.images[_draw_symmetry(puzzle, allowed, rng)]
        add_turns(draft, second, images, allowed.inverses and happens(rng, 0.5))


@inlined
def _draw_symmetry(puzzle: Puzzle, allowed: Record, rng: Array) -> int:
    """Half of the time it is the first symmetry, which moves nothing."""
    moved = allowed.symmetries and happens(rng, 0.5)
    return below(rng, len(puzzle.images)) if moved else 0


@inlined
def _edit(puzzle: Puzzle, turns: Array, draft: Record, rng: Array) -> None:
    """Delete, replace or insert one turn."""
    at, kind = below(rng, len(turns)), below(rng, 3)
    add_turns(draft, turns[:at], puzzle.images[0], False)
    if kind > 0:
        add_turn(draft, below(rng, puzzle.turn_count))
    add_turns(draft, turns[at if kind == 2 else at + 1 :], puzzle.images[0], False)


@inlined
def _set_up(
    puzzle: Puzzle, turns: Array, images: Array, inverted: bool, draft: Record, rng: Array
) -> None:
    """Make one or two random turns first, and undo them afterwards."""
    outer, inner = below(rng, puzzle.turn_count), below(rng, puzzle.turn_count)
    both = happens(rng, 0.5)
    add_turn(draft, outer)
    if both:
        add_turn(draft, inner)
    add_turns(draft, turns, images, inverted)
    if both:
        add_turn(draft, inverse(inner))
    add_turn(draft, inverse(outer))
