"""Pictures of the cube: unfolded as text, and from two opposite corners as coloured tiles."""

import functools

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.post.cube.geometry import NORMALS
from evoblocks.post.cube.scramble import sticker_colours
from evoblocks.rules.story import Tile

# The usual colours, with white on top and green in front.
LETTERS = dict(zip("URFDLB", "WRGYOB", strict=True))
PAINTS = {"W": "white", "R": "#C41E3A", "G": "#009E60", "Y": "#FFD500", "O": "#FF7A00"}
PAINTS["B"] = "#0051BA"
NET = (" U", "LFRB", " D")
# For each face of the net, the faces to its right and below it.
NEIGHBOURS = {"U": "RF", "L": "FD", "F": "RD", "R": "BD", "B": "LD", "D": "RB"}
_ACROSS, _UP = np.array([1, 0, -1]) / 2**0.5, np.array([-1, 2, -1]) / 6**0.5


@functools.cache
def _position(place: str) -> tuple[int, ...]:
    return tuple(np.sum([NORMALS[face] for face in place], axis=0).tolist())


def _faces(side: int, effect: Array) -> dict[str, list[list[str]]]:
    """The letters of the colours on each face, row by row as the net shows them."""
    grids = {face: [[""] * side for _ in range(side)] for face in NEIGHBOURS}
    for place, colour in sticker_colours(side, effect).items():
        offsets = (int(NORMALS[face] @ _position(place)) for face in NEIGHBOURS[place[0]])
        column, row = ((offset + 1) * (side - 1) // 2 for offset in offsets)
        grids[place[0]][row][column] = LETTERS[colour]
    return grids


def cube_text(side: int, effect: Array) -> str:
    """The cube that `effect` makes of a solved one: U on top, then L, F, R and B, and then D."""
    grids = _faces(side, effect) | {" ": [[" "] * side] * side}
    return "\n".join(
        "   ".join(" ".join(grids[face][row]) for face in band)
        for band in NET
        for row in range(side)
    )


def cube_tiles(side: int, effect: Array) -> tuple[Tile, ...]:
    """The faces U, F and R, and beside them the faces D, B and L as seen from behind and below."""
    tiles = []
    for face, grid in _faces(side, effect).items():
        right, down = (NORMALS[each] for each in NEIGHBOURS[face])
        behind = face in "DLB"
        for row, column in np.ndindex(side, side):
            steps = np.add([(0, 0), (1, 0), (1, 1), (0, 1)], (column, row))
            points = NORMALS[face] + (2 * steps / side - 1) @ np.array([right, down])
            across, up = points @ _ACROSS, points @ _UP
            corners = zip(3.05 - across if behind else across, up, strict=True)
            tiles.append(Tile(list(corners), PAINTS[grid[row][column]]))
    return tuple(tiles)
