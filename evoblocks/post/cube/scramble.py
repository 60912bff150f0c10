"""Scrambles in standard notation, and the cubes that they leave."""

import re
from collections.abc import Iterable

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.post.cube.geometry import (
    ANCHOR,
    FACES,
    FIRST_EDGE_PLACE,
    PLACES,
    SYMMETRIES,
    TURNS,
    Puzzle,
)

MAX_SCRAMBLE = 100_000  # characters
RANDOM_TURNS = 60
# Word processors and web pages put these in the place of an apostrophe.
PLAIN_PRIMES = str.maketrans(dict.fromkeys("\u2018\u2019\u2032\u02b9\u02bc\u00b4`", "'"))
_TOKEN = re.compile(r"[A-Za-z]w?[0-9']*|[^\s,;()\u200b\ufeff]")
_AMOUNTS = {"": 0, "2": 1, "2'": 1, "'2": 1, "'": 2}


def read_scramble(text: str) -> list[int]:
    """The turns of a scramble, by their numbers in TURNS.

    Spaces, commas, semicolons and brackets between the turns are passed over.

    Raises:
        InputError: For anything that is not a turn of one face.
    """
    if len(text) > MAX_SCRAMBLE:
        raise InputError(f"the scramble is over the limit of {MAX_SCRAMBLE:,} characters")
    turns = []
    for found in _TOKEN.finditer(text.translate(PLAIN_PRIMES)):
        word = found[0]
        if word[0] not in FACES or word[1:] not in _AMOUNTS:
            where = f"{word[:20]!r} at character {found.start() + 1} of the scramble"
            raise InputError(f"{where} {why_not_a_turn(word)}")
        turns.append(3 * FACES.index(word[0]) + _AMOUNTS[word[1:]])
    return turns


def why_not_a_turn(word: str) -> str:
    if word[0] in FACES.lower():
        return f"would turn two layers, which is not read: for one face, write {word[0].upper()}"
    if (word[0] in FACES and word[1:2] == "w") or word[0] in "MESxyz":
        return "moves more than one face, which is not read: use only U, R, F, D, L and B"
    return "is not a turn: write U, R, F, D, L or B, alone or followed by 2 or '"


def names_of_turns(turns: Iterable[int]) -> list[str]:
    return [TURNS[turn] for turn in turns]


def random_scramble(generator: np.random.Generator) -> list[int]:
    """No face turns twice running."""
    faces = np.cumsum(generator.integers(1, len(FACES), RANDOM_TURNS)) % len(FACES)
    return (3 * faces + generator.integers(3, size=RANDOM_TURNS)).tolist()


def cube_after(puzzle: Puzzle, effect: Array) -> Array:
    """The cube that a solved one becomes, when its places move as `effect` says.

    The small cube has no centres, so the corner that is now at DBL says which colour belongs on
    which face. The cubies are named accordingly, and U, R and F then solve the cube as it is held.
    """
    if puzzle.side == 3:
        return effect[puzzle.homes]
    rotations = (np.array(each.places) for each in SYMMETRIES if not each.reflects)
    renamed = next(places for places in rotations if effect[places[ANCHOR]] == ANCHOR)
    return effect[renamed[puzzle.homes]]


def sticker_colours(side: int, effect: Array) -> dict[str, str]:
    """For the name of each place, the home face of the sticker that `effect` has brought there."""
    count = len(PLACES) if side == 3 else FIRST_EDGE_PLACE
    centres = {face: face for face in FACES if side == 3}
    return centres | {PLACES[effect[start]]: PLACES[start][0] for start in range(count)}


def looks_solved(side: int, effect: Array) -> bool:
    """Whether each face has one colour."""
    pairs = {(place[0], colour) for place, colour in sticker_colours(side, effect).items()}
    return len(pairs) == len(FACES)
