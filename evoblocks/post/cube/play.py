"""Run any Post rules on a scrambled cube, with the general matcher."""

from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.kernel import Array
from evoblocks.post.cube.geometry import Puzzle, effect_of
from evoblocks.post.cube.scramble import cube_after
from evoblocks.post.matcher import first_match
from evoblocks.post.rule import tokens

MAX_FIRINGS = 399  # a proved program fires each of its 238 cases once at most


class CubeAttempt(NamedTuple):
    fired: list[int]  # the rules, in order
    turns: list[int]
    failure: str  # empty if the cube was solved


def attempt(puzzle: Puzzle, rules: Array, scramble: Sequence[int]) -> CubeAttempt:
    cube, goal = cube_after(puzzle, effect_of(scramble)), puzzle.homes.tolist()
    fired: list[int] = []
    turns: list[int] = []
    seen = set()
    while (places := cube.tolist()) != goal:
        if tuple(places) in seen:
            return CubeAttempt(fired, turns, "the rules bring the same cube back again and again")
        if len(fired) == MAX_FIRINGS:
            return CubeAttempt(fired, turns, f"the rules have fired {MAX_FIRINGS} times")
        if (found := first_match(rules, [goal, places])) is None:
            return CubeAttempt(fired, turns, "no rule matches")
        seen.add(tuple(places))
        _, right = tokens(rules[found[0]])
        fired.append(found[0])
        turns += right
        cube = effect_of(right)[cube]
    return CubeAttempt(fired, turns, "")
