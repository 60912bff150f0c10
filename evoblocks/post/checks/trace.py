"""Follow a Post program through one instance, turn by turn."""

import math
import re
from collections.abc import Sequence

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, Record, kernel
from evoblocks.post.play import LOOPED, OUTCOMES, Player, choose_rule, perform
from evoblocks.post.stacks import COLOURS, four_stacks, read_instance
from evoblocks.post.strings import (
    FIELD_CAPACITY,
    GOING,
    MAX_LIMIT,
    SOLVED,
    Physics,
    StringWorld,
    set_up,
)
from evoblocks.rules.story import MAX_FRAMES, USUAL_BLOCKS, Frame, Story

STACK_CAPTIONS = ["goal", "1", "2", "3", "hand"]


def random_instance(world: StringWorld, size: int, seed: int) -> str:
    physics = world.physics()
    set_up(physics, size, seed)
    return world.join(world.contents(physics.boards[0]))


@kernel
def take_turn(
    rules: Array, chosen: Array, physics: Physics, matcher: Array, actions: int, limit: int
) -> tuple[int, int, int]:
    """Fire the first rule that matches. Return it or -1, the outcome and the actions so far."""
    board = physics.boards[0]
    winner = choose_rule(rules, chosen, board, matcher[0])
    if winner < 0:
        return -1, -winner, actions
    outcome, actions = perform(rules[winner], physics, board, actions, limit)
    return winner, outcome, actions


def replay_stacks(rules: Array, lines: list[str], colours: int, instance: str) -> Story:
    """On the four stacks, where the action limit is no part of what is proved."""
    # A counterexample may need more colours than the program was trained on.
    named = [COLOURS.find(letter) + 1 for letter in instance.lower()]
    world = four_stacks(max([colours, *named]))
    player = Player(world)
    read_instance(instance, world, player.physics.boards[0])
    return _follow(rules, lines, world, player, STACK_CAPTIONS, MAX_LIMIT)


def replay_strings(
    rules: Array,
    lines: list[str],
    world: StringWorld,
    start: str | None,
    size: int | None,
    seed: int,
) -> Story:
    """In a user's world, from `start` or else from the instance of this `size` and `seed`."""
    if size is not None and size > world.largest_size:
        raise InputError(f"this world's sizes run from 1 to {world.largest_size}, not to {size}")
    player = Player(world)
    board = player.physics.boards[0]
    if start is None:
        set_up(player.physics, size or min(USUAL_BLOCKS, world.largest_size), seed)
    else:
        fields = _read_fields(start, world)
        _lay_out(board, world, fields, size or _likely_size(world, sum(map(len, fields))))
    captions = [*map(str, range(world.hand, world.fields)), *["hand"] * world.hand]
    return _follow(rules, lines, world, player, captions, player.physics.limits[board["size"]])


def _read_fields(text: str, world: StringWorld) -> Sequence[str]:
    field = f"([{re.escape(world.symbols)}]{{0,{FIELD_CAPACITY}}})"
    pattern = field * world.hand + rf"\({field}\)" * (world.fields - world.hand)
    if not (found := re.fullmatch(pattern, "".join(text.split()))):
        example = random_instance(world, min(3, world.largest_size), 0)
        raise InputError(f"a start is {world.fields} fields of {world.symbols}, such as {example}")
    return found.groups()


def _likely_size(world: StringWorld, symbols: int) -> int:
    """The size at which the world draws about this many symbols."""
    physics, best, nearest = world.physics(), 1, math.inf
    for size in range(1, world.largest_size + 1):
        set_up(physics, size, 0)
        if (distance := abs(int(physics.boards[0]["length"].sum()) - symbols)) < nearest:
            best, nearest = size, distance
    return best


def _lay_out(board: Record, world: StringWorld, fields: Sequence[str], size: int) -> None:
    board["size"] = size
    for field, symbols in enumerate(fields):
        board["length"][field] = len(symbols)
        board["cells"][field, : len(symbols)] = [world.symbols.index(each) for each in symbols]


def _follow(
    rules: Array,
    lines: list[str],
    world: StringWorld,
    player: Player,
    captions: list[str],
    limit: int,
) -> Story:
    physics, chosen = player.physics, np.arange(len(rules))
    frames: list[Frame] = []
    outcome, actions, seen = GOING, 0, set()
    while True:
        fields = tuple(world.contents(physics.boards[0]))
        columns = [list(field) for field in fields[world.hand :] + fields[: world.hand]]
        if outcome == GOING and fields in seen:
            outcome = LOOPED
        if outcome != GOING or len(frames) == MAX_FRAMES:
            frames.append(Frame(columns, None))
            ending = f"The instance {OUTCOMES[outcome]}."
            return Story(frames, lines, captions, "", ending, outcome == SOLVED)
        seen.add(fields)
        rule, outcome, actions = take_turn(rules, chosen, physics, player.matcher, actions, limit)
        if rule >= 0:
            frames.append(Frame(columns, rule))
