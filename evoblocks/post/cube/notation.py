"""Cube rules as Post rules, and the `.post` file that holds them.

The string has two fields. The goal field lists the homes of the cubies that are wanted, and the
cube field lists the place of every cubie. So `(x0 DF x1)(x0 RU x2) -> R' F` matches when the
cubies before DF are home, since both fields begin with x0, and DF is at the place RU.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, Record
from evoblocks.core.text import split_program
from evoblocks.post.cube.geometry import FIRST_EDGE_PLACE, PLACES, TURNS, Puzzle, puzzle_of
from evoblocks.post.cube.scramble import PLAIN_PRIMES, why_not_a_turn
from evoblocks.post.notation import read_rules
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, split_fields, tokens

_HEADER = re.compile(r"^\ufeff?[^\S\n]*world[^\S\n]*:[^\S\n]*cube[^\S\n]*\d", re.I | re.M)
_SIZE = re.compile(r"cube\s*([23])(?:\s*[x\u00d7]\s*\1){0,2}", re.IGNORECASE)
_WIDE_TURN = re.compile(r"(?:->|→|\\rightarrow).*?([urfdlb])")


class CaseRule(NamedTuple):
    """When the cubies before this one are home, and it is at this place, make these turns."""

    home: int  # of the cubie
    place: int
    turns: tuple[int, ...]


class CubeSpelling(NamedTuple):
    """What the Post notation needs to know of the cube."""

    symbols: Sequence[str]
    actions: Sequence[str]
    fields: int = 2
    literals: bool = True
    hand: bool = False

    def join(self, fields: Sequence[str]) -> str:
        return "".join(f"({field})" for field in fields)


def spelling_of(puzzle: Puzzle) -> CubeSpelling:
    places = PLACES if puzzle.side == 3 else PLACES[:FIRST_EDGE_PLACE]
    return CubeSpelling(places, TURNS[: puzzle.turn_count])


def post_rules(rules: Iterable[CaseRule]) -> Array:
    """The same rules, ready for the Post matcher."""
    return make_rules(
        [
            ((0, FIRST_LITERAL + home, 1, BREAK, 0, FIRST_LITERAL + place, 2, BREAK), turns)
            for home, place, turns in rules
        ]
    )


def case_rule(rule: Record, puzzle: Puzzle) -> CaseRule | None:
    """What a Post rule says, if it has the shape `(x0 CUBIE x1)(x0 PLACE x2)`."""
    left, right = tokens(rule)
    goal, cube = split_fields(left)
    if len(goal) != 3 or len(cube) != 3 or goal[0] != cube[0]:
        return None
    variables, home, place = {*goal[::2], cube[2]}, goal[1] - FIRST_LITERAL, cube[1] - FIRST_LITERAL
    if len(variables) < 3 or max(variables) >= FIRST_Y or home not in puzzle.homes.tolist():
        return None
    # A rule for a cubie that is home would also match at every later stage.
    return CaseRule(home, place, right) if 0 <= place != home else None


def is_cube_file(text: str) -> bool:
    """Whether the header of a `.post` file says that it is for the cube."""
    return bool(_HEADER.search(text))


def read_cube_rules(text: str, file: str) -> tuple[Puzzle, Array, Array]:
    """The cube that a file is for, its rules in the order of their bids, and those bids."""
    text = text.removeprefix("\ufeff").translate(PLAIN_PRIMES)
    headers, lines = split_program(text, file, ("world",))
    wanted = "expected the header 'world: cube 2' or 'world: cube 3'"
    if "world" not in headers:
        raise InputError(f"{file}:1:1: {wanted}")
    if not (size := _SIZE.fullmatch(headers["world"].text)):
        raise headers["world"].error(wanted)
    puzzle = puzzle_of(int(size[1]))
    rules, bids = read_rules(lines, spelling_of(puzzle))
    for line in lines:  # the Post notation ignores letter case, but a cuber does not
        if wide := _WIDE_TURN.search(line.text):
            at_letter = line._replace(column=wide.start(1) + 1)
            raise at_letter.error(f"{wide[1]!r} {why_not_a_turn(wide[1])}")
    return puzzle, rules, bids
