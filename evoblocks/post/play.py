"""Play a fixed list of Post rules on a string world: the first rule that matches acts."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, Record, call, inlined, kernel
from evoblocks.post import strings
from evoblocks.post.matcher import EXACT, GAVE_UP, MATCH, look, match, new_matcher
from evoblocks.post.strings import FAILED, GOING, SOLVED, Physics, StringWorld
from evoblocks.rules.report import Tally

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
NO_STARTS = np.zeros((0, 0, 0), np.int8)  # [case, field, place], padded with -1
FAULTS = (FAILED, STUCK, LOOPED)  # the outcomes that no patience would change
SLICE = 30_000_000  # work in one call of a kernel, which nothing can interrupt: a tenth of a second


class Plays(NamedTuple):
    outcomes: Array
    actions: Array
    fired: Array  # [case, rule]

    @property
    def solved(self) -> Array:
        return self.outcomes == SOLVED

    @property
    def tally(self) -> Tally:
        undecided = int(np.count_nonzero(self.outcomes == UNDECIDED))
        return Tally(int(self.solved.sum()), len(self.outcomes) - undecided, undecided)


class Player:
    """Plays cases, and counts the matcher's work. Past `most_work`, games are left undecided."""

    def __init__(self, world: StringWorld, allowance: int = EXACT, most_work: int = 2**62) -> None:
        self.physics, self.matcher = world.physics(), new_matcher(allowance)
        self._most_work = most_work

    @property
    def work(self) -> int:
        return int(self.matcher["steps"][0])

    def play(
        self,
        rules: Array,
        cases: Array,
        kept: Array | None = None,
        patience: int = 1,
        starts: Array = NO_STARTS,
    ) -> Plays:
        """`patience` multiplies the action limit. `starts` replace what the cases would draw."""
        chosen = np.arange(len(rules)) if kept is None else kept.nonzero()[0]
        count, done = len(cases), 0
        outcomes, actions = np.full(count, UNDECIDED, np.int8), np.zeros(count, np.int64)
        plays = Plays(outcomes, actions, np.zeros((count, len(rules)), bool))
        while done < count and self.work < self._most_work:
            heed_deadline()
            done = _play_cases(
                rules, chosen, self.physics, self.matcher, cases, starts, patience, plays, done
            )
        return plays


@kernel
def _play_cases(
    rules: Array,
    chosen: Array,
    physics: Physics,
    matcher: Array,
    cases: Array,
    starts: Array,
    patience: int,
    plays: Plays,
    first: int,
) -> int:
    """Play from case `first` for a slice of work, and return the next case to play."""
    board, pause_at = physics.boards[0], matcher[0].steps + SLICE
    for index in range(first, len(cases)):
        strings.set_up(physics, cases[index].size, cases[index].seed)
        for field in range(board.fields if len(starts) else 0):
            board.length[field] = 0
            for symbol in starts[index, field]:
                if symbol >= 0:
                    strings.push(board, field, symbol)
        limit = patience * physics.limits[board.size]
        plays.outcomes[index], plays.actions[index] = play(
            rules, chosen, physics, matcher[0], limit, plays.fired[index]
        )
        if matcher[0].steps > pause_at:
            return index + 1
    return len(cases)


@kernel
def play(
    rules: Array, chosen: Array, physics: Physics, matcher: Record, limit: int, fired: Array
) -> tuple[int, int]:
    """Play the instance on the board to its end. Return the outcome and the actions taken."""
    board = physics.boards[0]
    actions = turns = 0
    give_up_at = matcher.steps + 10 * matcher.allowance + 2000 * limit
    while not repeats(physics, turns):
        winner = choose_rule(rules, chosen, board, matcher)
        if winner < 0:
            return -winner, actions
        if matcher.steps > give_up_at:
            return UNDECIDED, actions
        fired[winner] = True
        outcome, actions = perform(rules[winner], physics, board, actions, limit)
        if outcome != GOING:
            return outcome, actions
        turns += 1
    return LOOPED, actions


@inlined
def repeats(physics: Physics, turns: int) -> bool:
    """Call it before each turn. It notices a short loop within a few turns, and any in the end.

    The board is compared with that of the last fourth turn, and as Brent does with that of turn
    8, 16, 32 ...
    """
    board, recent, older = physics.boards[0], physics.boards[3], physics.boards[4]
    if (turns > 0 and strings.same_board(board, recent)) or (
        turns > 8 and strings.same_board(board, older)
    ):
        return True
    if turns & 3 == 0:
        strings.copy_board(recent, board)
        if turns >= 8 and turns & (turns - 1) == 0:
            strings.copy_board(older, board)
    return False


@inlined
def choose_rule(rules: Array, chosen: Array, board: Record, matcher: Record) -> int:
    """The first chosen rule that matches, or else -STUCK or -UNDECIDED."""
    look(matcher, board.length, board.fields)
    matcher.steps += len(chosen) >> 3  # for the rules that lengths alone reject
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
