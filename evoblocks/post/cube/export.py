"""A cube program as a Python module that imports nothing."""

from collections.abc import Sequence

from evoblocks.post.cube.geometry import FACES, PLACES, TURNED, Puzzle, cubie_names
from evoblocks.post.cube.notation import CaseRule
from evoblocks.post.cube.scramble import names_of_turns

_MODULE = '''"""Solves the {side}x{side}x{side} cube, one cubie after another.

A cube is a list of the places of the cubies in HOMES. A place names the faces on which a cubie's
stickers lie: the corner URF is at "RFU" when its U sticker is on R, its R on F, and its F on U.
"""

HOMES = {homes!r}.split()
# A clockwise quarter turn of a face takes each of these four faces to the next.
RINGS = {rings!r}
# For the first cubie that is not home, and its place: the turns to make.
RULES = {{
{rules}}}


def policy(observation):
    """The next turns for a goal, such as HOMES, and a cube. There are none if no rule matches."""
    goal, cube = (each.split() if isinstance(each, str) else each for each in observation)
    for home, place in zip(goal, cube):
        if place != home:
            return RULES.get((home, place), "").split()
    return []


def turned(cube, turns):
    """The cube after these turns, such as ["R", "U2", "F'"]."""
    for turn in turns:
        ring, quarters = RINGS[turn[0]], {{"": 1, "2": 2, "'": 3}}[turn[1:]]
        moved = str.maketrans(ring, ring[quarters:] + ring[:quarters])
        cube = [place.translate(moved) if turn[0] in place else place for place in cube]
    return cube'''


def cube_module(puzzle: Puzzle, rules: Sequence[CaseRule]) -> str:
    lines: dict[tuple[str, str], str] = {}
    for home, place, turns in rules:
        lines.setdefault((PLACES[home], PLACES[place]), " ".join(names_of_turns(turns)))
    return _MODULE.format(
        side=puzzle.side,
        homes=" ".join(cubie_names(puzzle)),
        rings={face: _ring(face) for face in FACES[: puzzle.turn_count // 3]},
        rules="".join(f"    {left!r}: {right!r},\n" for left, right in lines.items()),
    )


def _ring(face: str) -> str:
    edge = next(name for name in PLACES if name[1:] == face)
    places = [PLACES.index(edge)]
    while len(places) < 4:
        places.append(TURNED[3 * FACES.index(face), places[-1]])
    return "".join(PLACES[place][0] for place in places)
