"""Prove that rules solve every cube, by following every case of every stage.

Stage k begins when the first k cubies are home, and its cases are the places that the next cubie
can then have. What turns do to a cubie depends only on its place. So if, from each case, the rules
keep the first k cubies home and bring the next one home, they do so on every cube.

The turns of a case map its cubes one to one onto the cubes of the next stage. So on a random cube
the cases of a stage are equally likely, whatever happened before, and any case of one stage can
follow any case of another. Hence the stages' means add up, and so do their longest cases.
"""

import functools
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from evoblocks.post.cube.geometry import PLACES, Puzzle, cases_of, effect_of
from evoblocks.post.cube.notation import CaseRule


class FailedCase(NamedTuple):
    cubie: str
    place: str
    cause: str
    fatal: bool  # rules that disturb a cubie may yet solve the cube, but the proof cannot show it


class CubeProof(NamedTuple):
    """The numbers of turns hold only if no case has failed."""

    cases: int
    failures: list[FailedCase]
    mean_turns: Fraction
    most_turns: int


@functools.lru_cache(maxsize=4096)
def moved_places(turns: tuple[int, ...]) -> list[int]:
    """A living economy is proved after every step, and by then few of its winners have changed."""
    return effect_of(turns).tolist()


def prove(puzzle: Puzzle, rules: Iterable[CaseRule]) -> CubeProof:
    """Of rules with the same left side, the first acts."""
    table: dict[tuple[int, int], tuple[int, ...]] = {}
    for home, place, turns in rules:
        table.setdefault((home, place), turns)
    homes, failures, mean, most = puzzle.homes.tolist(), [], Fraction(0), 0
    for stage in range(len(homes)):
        outcomes = [_follow(table, homes[: stage + 1], place) for place in cases_of(puzzle, stage)]
        failures += [each for each in outcomes if isinstance(each, FailedCase)]
        lengths = [0, *(each for each in outcomes if isinstance(each, int))]  # 0 if it is home
        mean += Fraction(sum(lengths), len(outcomes) + 1)
        most += max(lengths)
    return CubeProof(int(puzzle.case_counts.sum()), failures, mean, most)


def _follow(
    table: dict[tuple[int, int], tuple[int, ...]], homes: list[int], start: int
) -> int | FailedCase:
    """How many turns bring the last of these cubies home from `start`, or why none do."""
    *earlier, home = homes
    failed = functools.partial(FailedCase, PLACES[home], PLACES[start])
    place, seen, length = start, set(), 0
    while place != home:
        if place in seen:
            return failed(f"the rules bring it to {PLACES[place]} again and again", True)
        if (home, place) not in table:
            moved_on = "" if place == start else f" once it has moved to {PLACES[place]}"
            return failed(f"no rule matches{moved_on}", True)
        seen.add(place)
        moved = moved_places(table[home, place])
        if disturbed := [each for each in earlier if moved[each] != each]:
            return failed(f"the turns take {PLACES[disturbed[0]]} away from its home", False)
        place, length = moved[place], length + len(table[home, place])
    return length
