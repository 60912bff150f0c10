"""Follow a Post program through one four-stack instance, turn by turn."""

import numpy as np

from evoblocks.core.kernel import Array, kernel
from evoblocks.post.play import LOOPED, OUTCOMES, Player, choose_rule, perform
from evoblocks.post.rule import MAX_RIGHT
from evoblocks.post.stacks import COLOURS, four_stacks, read_instance
from evoblocks.post.strings import GOING, SOLVED, Physics, StringWorld, set_up
from evoblocks.rules.story import MAX_FRAMES, Frame, Story

CAPTIONS = ["goal", "1", "2", "3", "hand"]


def random_instance(world: StringWorld, size: int, seed: int) -> str:
    physics = world.physics()
    set_up(physics, size, seed)
    return world.join(world.contents(physics.boards[0]))


@kernel
def take_turn(rules: Array, chosen: Array, physics: Physics, matcher: Array) -> tuple[int, int]:
    """Fire the first rule that matches the board. Return it, or -1, and the outcome."""
    board = physics.boards[0]
    winner = choose_rule(rules, chosen, board, matcher[0])
    if winner < 0:
        return -1, -winner
    return winner, perform(rules[winner], physics, board, 0, MAX_RIGHT)[0]


def replay_post(rules: Array, lines: list[str], colours: int, instance: str) -> Story:
    # A counterexample may need more colours than the program was trained on.
    named = [COLOURS.find(letter) + 1 for letter in instance.lower()]
    world = four_stacks(max([colours, *named]))
    player, seen = Player(world), set()
    frames: list[Frame] = []
    board, chosen, outcome = player.physics.boards[0], np.arange(len(rules)), GOING
    read_instance(instance, world, board)
    while True:
        hand, *stacks = world.contents(board)
        columns = [list(blocks) for blocks in (*stacks, hand)]
        if outcome == GOING and (hand, *stacks) in seen:
            outcome = LOOPED
        if outcome != GOING or len(frames) == MAX_FRAMES:
            frames.append(Frame(columns, None))
            ending = f"The instance {OUTCOMES[outcome]}."
            return Story(frames, lines, CAPTIONS, "", ending, outcome == SOLVED)
        seen.add((hand, *stacks))
        rule, outcome = take_turn(rules, chosen, player.physics, player.matcher)
        if rule >= 0:
            frames.append(Frame(columns, rule))
