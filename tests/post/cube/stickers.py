"""A plain cube of stickers in space. It shares nothing with the package but the notation."""

import itertools
from pathlib import Path

from hypothesis import strategies as st

# x points to the right, y away from the viewer, and z up.
AXES = {"R": (1, 0, 0), "L": (-1, 0, 0), "B": (0, 1, 0), "F": (0, -1, 0)}
AXES |= {"U": (0, 0, 1), "D": (0, 0, -1)}
FACE_AT = {axis: face for face, axis in AXES.items()}
ALL_TURNS = [face + mark for face in AXES for mark in ("", "2", "'")]
SCRAMBLES = st.lists(st.sampled_from(ALL_TURNS), max_size=30)
# These were learned with seed 1.
LEARNED = {side: (Path(__file__).parent / f"learned-{side}.post").read_text() for side in (2, 3)}


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def clockwise(axis, vector):
    (a, b, c), (x, y, z) = axis, vector
    cross, along = (y * c - z * b, z * a - x * c, x * b - y * a), dot(axis, vector)
    return tuple(along * unit + each for unit, each in zip(axis, cross, strict=True))


def solved_cube(side):
    """From each sticker's position and direction, to those that it began with."""
    positions = itertools.product((-1, 0, 1) if side == 3 else (-1, 1), repeat=3)
    stickers = [(p, axis) for p in positions for axis in AXES.values() if dot(p, axis) == 1]
    return {sticker: sticker for sticker in stickers}


def turned(cube, turns):
    for turn in turns:
        axis = AXES[turn[0]]
        for _ in range({"": 1, "2": 2, "'": 3}[turn[1:]]):
            cube = {
                (clockwise(axis, p), clockwise(axis, d)) if dot(p, axis) == 1 else (p, d): origin
                for (p, d), origin in cube.items()
            }
    return cube


def is_solved(cube):
    return len({(direction, origin[1]) for (_, direction), origin in cube.items()}) == 6


def place_of(cube, cubie):
    """The faces on which the stickers of a cubie such as "URF" now lie."""
    home = tuple(map(sum, zip(*(AXES[face] for face in cubie), strict=True)))
    facing = {origin[1]: now[1] for now, origin in cube.items() if origin[0] == home}
    return "".join(FACE_AT[facing[AXES[face]]] for face in cubie)
