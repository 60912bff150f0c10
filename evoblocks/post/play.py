"""Play a fixed list of Post rules on a string world: the first rule that matches acts."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array, Record, call, inlined, kernel
from evoblocks.post.matcher import EXACT, GAVE_UP, MATCH, look, match, new_matcher
from evoblocks.worlds.strings import (
    GOING,
    SOLVED,
    Physics,
    StringWorld,
    copy_board,
    same_board,
    set_up,
)

# Outcomes, after the world's own GOING, SOLVED and FAILED.
STUCK, LOOPED, OVERRAN, UNDECIDED = 3, 4, 5, 6
OUTCOMES = (
    "is still going",
    "is solved",
    "ends with the goal not met",
    "stops: no rule matches",
    "loops",
    "overruns the action limit",
    "could not be decided: the work limit was reached",
)


class Plays(NamedTuple):
    outcomes: Array
    actions: Array
    fired: Array  # [case, rule]

    @property
    def solved(self) -> Array:
        return self.outcomes == SOLVED


class Player:
    """Plays cases, and counts the matcher's work. `patience` multiplies the action limit."""

    def __init__(self, world: StringWorld, allowance: int = EXACT) -> None:
        self.physics = world.physics()
        self.matcher = new_matcher(allowance)

    @property
    def work(self) -> int:
        return int(self.matcher["steps"][0])

    def play(
        self, rules: Array, cases: Array, kept: Array | None = None, patience: int = 1
    ) -> Plays:
        chosen = np.arange(len(rules)) if kept is None else kept.nonzero()[0]
        count = len(cases)
        plays = Plays(
            np.zeros(count, np.int8), np.zeros(count, np.int64), np.zeros((count, len(rules)), bool)
        )
        play_cases(rules, chosen, self.physics, self.matcher, cases, patience, plays)
        return plays


@kernel
def play_cases(
    rules: Array,
    chosen: Array,
    physics: Physics,
    matcher: Array,
    cases: Array,
    patience: int,
    plays: Plays,
) -> None:
    for index in range(len(cases)):
        case = cases[index]
        set_up(physics, case.size, case.seed)
        limit = patience * physics.limits[case.size]
        plays.outcomes[index], plays.actions[index] = play(
            rules, chosen, physics, matcher[0], limit, plays.fired[index]
        )
        if plays.outcomes[index] == UNDECIDED and matcher[0].allowance == EXACT:
            for rest in range(index, len(cases)):  # each would take as long, and decide nothing
                plays.outcomes[rest] = UNDECIDED
            return


@kernel
def play(
    rules: Array, chosen: Array, physics: Physics, matcher: Record, limit: int, fired: Array
) -> tuple[int, int]:
    """Play the instance on the board to its end. Return the outcome and the actions taken."""
    board, earlier = physics.boards[0], physics.boards[1]
    actions = turns = 0
    give_up_at = matcher.steps + 10 * matcher.allowance + 2000 * limit
    while True:
        # Brent's way to notice a loop: compare with the board of turn 0, 2, 4, 8 ...
        if turns & (turns - 1) == 0 and turns != 1:
            copy_board(earlier, board)
        winner = choose_rule(rules, chosen, board, matcher)
        if winner < 0:
            return -winner, actions
        if matcher.steps > give_up_at:
            return UNDECIDED, actions
        fired[winner] = True
        outcome, actions = perform(rules[winner], physics, board, actions, limit)
        if outcome != GOING:
            return outcome, actions
        if same_board(board, earlier):
            return LOOPED, actions
        turns += 1


@inlined
def choose_rule(rules: Array, chosen: Array, board: Record, matcher: Record) -> int:
    """The first chosen rule that matches, or else -STUCK or -UNDECIDED."""
    look(matcher, board.length, board.fields)
    for index in chosen:
        result = match(rules[index], board.cells, matcher)
        if result == MATCH:
            return index
        if result == GAVE_UP:
            return -UNDECIDED
    return -STUCK


@inlined
def perform(
    rule: Record, physics: Physics, board: Record, actions: int, limit: int
) -> tuple[int, int]:
    """Take a rule's actions. An empty turn counts as one; one that ends the instance is free."""
    if rule.right_size == 0:
        return (OVERRAN if actions >= limit else GOING), actions + 1
    for action in rule.right[: rule.right_size]:
        outcome = call(physics.act, GOING, board, action)
        if outcome != GOING:
            return outcome, actions
        actions += 1
        if actions > limit:
            return OVERRAN, actions
    return GOING, actions
