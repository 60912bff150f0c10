"""When a Post program may be called universal. It is evidence, not proof."""

import math
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.economy.curriculum import make_cases
from evoblocks.post.exhaustive import Tally, check_goals, count_instances, names_colours, tasks
from evoblocks.post.play import OUTCOMES, UNDECIDED, Player
from evoblocks.worlds.stacks import four_stacks

EXHAUSTIVE_SIZE = 6
SAMPLED_SIZES, SAMPLE, NEEDED = (30, 100), 500, 495
MAX_PLAYS = 10**8  # a few minutes on one core


def largest_checkable(rules: Array, colours: int) -> int:
    def plays(size: int) -> float:
        used = colours if names_colours(rules) else min(colours, size)
        return count_instances(used, size) / (1 if names_colours(rules) else math.factorial(used))

    return next(size for size in range(1, 99) if plays(size + 1) > MAX_PLAYS)


def verify(
    rules: Array,
    colours: int,
    up_to: int | None = None,
    seed: int = 0,
    map_: Map = map,
    thorough: bool = True,
) -> dict[str, Any]:
    """The figures of `verify --json`. Unless `thorough`, it stops at the first size that fails.

    With `up_to`, only the exhaustive check is made, and `passed` speaks of that alone.
    """
    largest = largest_checkable(rules, colours)
    if up_to is not None and not 1 <= up_to <= largest:
        raise InputError(f"up-to must be from 1 to {largest} for this program, not {up_to}")
    overall, sizes = Tally(0, 0), {}
    for size in range(1, (up_to or min(EXHAUSTIVE_SIZE, largest)) + 1):
        tally = Tally(0, 0)
        for part in map_(check_goals, tasks(rules, colours, size)):
            tally = tally.plus(part)
            if tally.outcome == UNDECIDED:
                break
        overall = overall.plus(tally)
        sizes[str(size)] = {"solved": tally.solved, "total": tally.total}
        if overall.outcome == UNDECIDED or (overall.failure and not thorough):
            break
    report: dict[str, Any] = {
        "colours": colours,
        "exhaustive": {"solved": overall.solved, "total": overall.total, "sizes": sizes},
        "decided": overall.outcome != UNDECIDED,
        "passed": not overall.failure,
    }
    if overall.failure:
        report |= {"smallest_failure": overall.failure, "cause": OUTCOMES[overall.outcome]}
    if up_to is None and report["decided"] and (thorough or report["passed"]):
        samples = list(
            map_(sample, [(rules, colours, size, SAMPLE, seed) for size in SAMPLED_SIZES])
        )
        report["sampled"] = dict(zip(map(str, SAMPLED_SIZES), samples, strict=True))
        report["decided"] = all(each["decided"] for each in samples)
        report["passed"] &= all(each["solved"] >= NEEDED for each in samples)
    return report | {"certified": up_to is None and report["passed"] and report["decided"]}


def sample(task: tuple[Array, int, int, int, int]) -> dict[str, Any]:
    """Play random instances of one size within the paper's action limit."""
    rules, colours, size, count, seed = task
    cases = make_cases(np.full(count, size), np.random.default_rng([seed, size]))
    plays = Player(four_stacks(colours)).play(rules, cases)
    actions = plays.actions[plays.solved]
    return {
        "solved": len(actions),
        "total": count,
        "decided": UNDECIDED not in plays.outcomes,
        "actions_per_block": round(float(actions.mean()) / size, 3) if len(actions) else None,
    }
