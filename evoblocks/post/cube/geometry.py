"""The cube: its cubies, their places, and how turns and symmetries move those places.

A place is a position together with an orientation. It is named by the faces that the position
touches, starting with the face on which the cubie's first sticker lies: the edge DF is at the
place RU when its D sticker is on the right face and its F sticker is on the upper face. A cube is
an array that gives the place of each cubie, in the order in which the cubies are to be solved.
"""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array

FACES = "URFDLB"  # opposite faces are three apart
TURNS = tuple(face + mark for face in FACES for mark in ("", "2", "'"))
# A block grows from the corner DBL, and the upper layer comes last. Corners are named clockwise.
ORDER = "DL DB BL DBL DF FL DLF DR BR DRB FR DFR UL UB ULB UF UFL UR UBR URF".split()
CORNERS = [name for name in ORDER if len(name) == 3]
EDGES = [name for name in ORDER if len(name) == 2]
PLACES = tuple(name[n:] + name[:n] for name in CORNERS + EDGES for n in range(len(name)))
PLACE_COUNT, FIRST_EDGE_PLACE = len(PLACES), 3 * len(CORNERS)
ANCHOR = PLACES.index("DBL")  # the small cube has no centres, so this corner stays where it is

_AXES = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])
NORMALS = dict(zip(FACES, [*_AXES, *-_AXES], strict=True))


def _moved_places(faces: dict[str, str], layer: str = "") -> list[int]:
    """Where each place goes when these faces go to those. With a `layer`, only that one moves."""
    number = {(name[0], frozenset(name)): place for place, name in enumerate(PLACES)}
    return [
        number[faces[name[0]], frozenset(map(faces.__getitem__, name))] if layer in name else place
        for place, name in enumerate(PLACES)
    ]


def _moved_faces(matrix: Array) -> dict[str, str]:
    facing = {tuple(normal): face for face, normal in NORMALS.items()}
    return {face: facing[tuple(matrix @ normal)] for face, normal in NORMALS.items()}


def _turned_places(turn: int) -> list[int]:
    face = FACES[turn // 3]
    normal = NORMALS[face]
    clockwise = np.outer(normal, normal) + np.cross(normal, np.eye(3, dtype=int))
    return _moved_places(_moved_faces(np.linalg.matrix_power(clockwise, turn % 3 + 1)), face)


class Symmetry(NamedTuple):
    """A rotation or a reflection of the whole cube."""

    places: list[int]  # the image of each place
    turns: list[int]  # and of each turn
    reflects: bool


def _symmetry(matrix: Array) -> Symmetry:
    faces, reflects = _moved_faces(matrix), bool(np.linalg.det(matrix) < 0)
    amounts = (2, 1, 0) if reflects else (0, 1, 2)
    turns = [3 * FACES.index(faces[face]) + amount for face in FACES for amount in amounts]
    return Symmetry(_moved_places(faces), turns, reflects)


TURNED = np.array([_turned_places(turn) for turn in range(len(TURNS))], np.uint8)  # [turn, place]
SYMMETRIES = [
    _symmetry(np.eye(3, dtype=int)[list(axes)] * signs)
    for axes in itertools.permutations(range(3))
    for signs in itertools.product((1, -1), repeat=3)
]


def effect_of(turns: Iterable[int]) -> Array:
    """For each place, the place to which these turns take a cubie that is there."""
    places = np.arange(PLACE_COUNT, dtype=np.uint8)
    for turn in turns:
        places = TURNED[turn][places]
    return places


class Puzzle(NamedTuple):
    """The cube of one size, in a form that kernels can read."""

    side: int
    turn_count: int  # the small cube turns only U, R and F, which come first in TURNS
    homes: Array  # the home place of each cubie
    turned: Array
    images: Array  # [symmetry, turn], for the symmetries that map these turns to themselves
    cases: Array  # [stage, :case_counts[stage]]: see `_cases`
    case_counts: Array


@functools.cache
def puzzle_of(side: int) -> Puzzle:
    cubies = ORDER if side == 3 else CORNERS[1:]
    turn_count = len(TURNS) if side == 3 else len(TURNS) // 2
    images = [each.turns for each in SYMMETRIES if max(each.turns[:turn_count]) < turn_count]
    listed = [_cases(cubies[stage:], side) for stage in range(len(cubies))]
    cases = np.zeros((len(cubies), FIRST_EDGE_PLACE), np.uint8)
    for row, places in zip(cases, listed, strict=True):
        row[: len(places)] = places
    homes = np.array([PLACES.index(name) for name in cubies], np.uint8)
    counts = np.array([len(places) for places in listed])
    return Puzzle(side, turn_count, homes, TURNED, np.array(images, np.uint8), cases, counts)


def _cases(unsolved: list[str], side: int) -> list[int]:
    """The places, other than its home, that the first of these cubies can have on a real cube.

    All other cubies are home. The last corner and the last edge cannot be twisted, and on the
    large cube two cubies can change places only if two of the other kind do so too.
    """
    alike = [name for name in unsolved if len(name) == len(unsolved[0])]
    if len(alike) == 1:
        return []
    if side == 3 and len(alike) == 2 and len(unsolved) - len(alike) < 2:
        alike = alike[:1]
    return [PLACES.index(name) + twist for name in alike for twist in range(len(name))][1:]


def cases_of(puzzle: Puzzle, stage: int) -> list[int]:
    return puzzle.cases[stage, : puzzle.case_counts[stage]].tolist()


def cubie_names(puzzle: Puzzle) -> list[str]:
    return [PLACES[home] for home in puzzle.homes]
