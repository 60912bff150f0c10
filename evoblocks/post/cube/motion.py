"""Kernels that scramble a cube, turn it, and count the cubies that are home."""

import numpy as np

from evoblocks.core.chance import below
from evoblocks.core.kernel import Array, Record, inlined, kernel
from evoblocks.post.cube.geometry import FIRST_EDGE_PLACE, Puzzle

CORNER_COUNT, EDGE_COUNT = FIRST_EDGE_PLACE // 3, FIRST_EDGE_PLACE // 2
POSITIONS = CORNER_COUNT + EDGE_COUNT


@kernel
def draw_cube(puzzle: Puzzle, cube: Array, spare: Array, rng: Array) -> None:
    """Fill `cube` with one of all the real cubes, each as likely as any other.

    `spare` is working memory for as many places as there are POSITIONS.
    """
    corners, edges = spare[:CORNER_COUNT], spare[CORNER_COUNT:]
    if puzzle.side == 2:
        _draw_places(corners[1:], 3, 3, rng)
    elif _draw_places(corners, 0, 3, rng) != _draw_places(edges, FIRST_EDGE_PLACE, 2, rng):
        edges[0], edges[1] = edges[1], edges[0]
    for cubie, home in enumerate(puzzle.homes):
        is_corner = home < FIRST_EDGE_PLACE
        cube[cubie] = corners[home // 3] if is_corner else edges[(home - FIRST_EDGE_PLACE) // 2]


@inlined
def _draw_places(places: Array, first: int, twists: int, rng: Array) -> int:
    """Shuffle cubies of one kind, with twists that cancel. Return the parity of the shuffle."""
    total = parity = 0
    for index in range(len(places)):
        twist = (
            below(rng, twists) if index < len(places) - 1 else (twists - total % twists) % twists
        )
        other = below(rng, index + 1)
        places[index] = places[other]
        places[other] = first + twists * index + twist
        total += twist
        parity ^= int(other != index)
    return parity


@inlined
def make_turns(puzzle: Puzzle, right: Record, places: Array) -> None:
    """Move each of these places by the turns of a right side."""
    for turn in right.turns[: right.length]:
        move_places(puzzle.turned[turn], places)


@inlined
def move_places(effect: Array, places: Array) -> None:
    for index in range(len(places)):
        places[np.uint64(index)] = effect[places[np.uint64(index)]]


@inlined
def count_home(puzzle: Puzzle, cube: Array) -> int:
    """How many cubies are home, counting from the first until one is not."""
    count = 0
    while count < len(cube) and cube[np.uint64(count)] == puzzle.homes[np.uint64(count)]:
        count += 1
    return count
