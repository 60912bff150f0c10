"""Play a Post program on every four-stack instance of a size."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from evoblocks.core.deadline import heed_deadline
from evoblocks.core.kernel import Array, copy, inlined, kernel
from evoblocks.core.mapping import mostly_compiled
from evoblocks.post.play import OVERRAN, SLICE, UNDECIDED, Player, play
from evoblocks.post.rule import FIRST_LITERAL
from evoblocks.post.stacks import HAND, TARGET, TEMPLATE, four_stacks
from evoblocks.post.strings import SOLVED, Physics, push
from evoblocks.rules.report import Tally

CHUNK = 40_000  # instances in one task: about a tenth of a second
MAX_TURNS = 5000  # far more than an instance of these sizes has use for
WORK_A_PLAY = 10_000  # on average, past which the check gives up
FINISHED, PAUSED = 0, 1


class ExhaustiveCount(NamedTuple):
    tally: Tally = Tally()
    failure: str = ""  # the first instance that was not solved
    outcome: int = SOLVED  # what became of it
    gave_up_on: str = ""  # the instance at which the count stopped, undecided

    def plus(self, later: "ExhaustiveCount") -> "ExhaustiveCount":
        first = self if self.failure else later
        return ExhaustiveCount(
            self.tally.plus(later.tally), first.failure, first.outcome, later.gave_up_on
        )


@functools.cache
def count_instances(colours: int, size: int) -> int:
    """Goal stacks, times the orders of their blocks, times the ways to cut an order in three."""
    pairs = [1] + [0] * size  # of strings of each length that hold the same blocks
    for _ in range(colours):
        pairs = [
            sum(math.comb(n, used) ** 2 * pairs[n - used] for used in range(n + 1))
            for n in range(size + 1)
        ]
    return pairs[size] * math.comb(size + 2, 2)


def count_plays(rules: Array, colours: int, size: int) -> float:
    """About how many games cover a size."""
    if names_colours(rules):
        return count_instances(colours, size)
    used = min(colours, size)
    return count_instances(used, size) / math.factorial(used)


def names_colours(rules: Array) -> bool:
    return any((rule["left"][: rule["left_size"]] >= FIRST_LITERAL).any() for rule in rules)


def tasks(rules: Array, colours: int, size: int) -> list[tuple[Array, int, Array, Array]]:
    """The arguments of `check_goals` that cover a size.

    Rules that name no colour cannot tell a goal from its recolourings, so one stands for all.
    """
    if names_colours(rules):
        goals = list(itertools.product(range(colours), repeat=size))
        weights = [1] * len(goals)
    else:
        goals = [(0,)]
        for _ in range(size - 1):
            goals = [(*g, colour) for g in goals for colour in range(min(max(g) + 2, colours))]
        weights = [math.perm(colours, max(goal) + 1) for goal in goals]
    step = max(1, CHUNK * min(colours, size) ** size // count_instances(min(colours, size), size))
    parts = (slice(at, at + step) for at in range(0, len(goals), step))
    return [(rules, colours, np.array(goals[p], np.int8), np.array(weights[p])) for p in parts]


@mostly_compiled
def check_goals(task: tuple[Array, int, Array, Array]) -> ExhaustiveCount:
    rules, colours, goals, weights = task
    world = four_stacks(colours)
    player, count = Player(world), ExhaustiveCount()
    chosen, fired = np.arange(len(rules)), np.zeros(len(rules), bool)

    def written(goal: Array, blocks: Array, first: int, second: int) -> str:
        stacks = goal, blocks[:first], blocks[first:second], blocks[second:]
        return world.join(["", *("".join(world.symbols[b] for b in stack) for stack in stacks)])

    for goal, weight in zip(goals, weights.tolist(), strict=True):
        order, stop = np.sort(goal), PAUSED
        while stop == PAUSED:
            heed_deadline()
            marked = np.zeros((2, len(goal) + 3), np.int64)
            solved, total, stop = _play_all(
                rules, chosen, player.physics, player.matcher, goal, order, fired, marked
            )
            failure, gave_up_on = (
                written(goal, row[:-3], row[-3], row[-2]) if row[-1] else "" for row in marked
            )
            outcome = int(marked[0, -1]) if failure else SOLVED
            tally = Tally(weight * solved, weight * total)
            count = count.plus(ExhaustiveCount(tally, failure, outcome, gave_up_on))
        if count.gave_up_on:
            break
    return count


@kernel
def _play_all(
    rules: Array,
    chosen: Array,
    physics: Physics,
    matcher: Array,
    goal: Array,
    order: Array,
    fired: Array,
    marked: Array,
) -> tuple[int, int, int]:
    """Every placing of one goal's blocks, from `order` on: those solved, all, and why it stopped.

    Row 0 of `marked` gets the first failure, and row 1 an undecided instance. Each is an order,
    its two cuts and an outcome.
    """
    size, solved, total, began = len(goal), 0, 0, matcher[0].steps
    while True:
        for first_cut in range(size, -1, -1):
            for second_cut in range(size, first_cut - 1, -1):
                _lay_out(physics, goal, order, first_cut, second_cut)
                outcome, _ = play(rules, chosen, physics, matcher[0], 32 * MAX_TURNS, fired)
                slow = matcher[0].steps > began + SLICE // 2 + WORK_A_PLAY * total
                undecided = slow or outcome in (OVERRAN, UNDECIDED)
                row = marked[int(undecided)]
                if (undecided or outcome != SOLVED) and not row[-1]:
                    copy(row, 0, order, 0, size)
                    row[-3], row[-2], row[-1] = first_cut, second_cut, outcome
                if undecided:
                    return solved, total, FINISHED
                total += 1
                solved += outcome == SOLVED
        if not _next_order(order):
            return solved, total, FINISHED
        if matcher[0].steps > began + SLICE:
            return solved, total, PAUSED


@inlined
def _lay_out(physics: Physics, goal: Array, order: Array, first_cut: int, second_cut: int) -> None:
    board = physics.boards[0]
    board.size = len(goal)
    for field in range(HAND, board.fields):
        board.length[field] = 0
    for place in range(len(goal)):
        push(board, TEMPLATE, goal[place])
        push(board, TARGET + (place >= first_cut) + (place >= second_cut), order[place])


@inlined
def _next_order(order: Array) -> bool:
    """Step to the next permutation in dictionary order; False after the last."""
    pivot = len(order) - 2
    while pivot >= 0 and order[pivot] >= order[pivot + 1]:
        pivot -= 1
    if pivot < 0:
        return False
    larger = len(order) - 1
    while order[larger] <= order[pivot]:
        larger -= 1
    order[pivot], order[larger] = order[larger], order[pivot]
    low, high = pivot + 1, len(order) - 1
    while low < high:
        order[low], order[high] = order[high], order[low]
        low, high = low + 1, high - 1
    return True
