"""The verdict on a four-stack program: proved, refuted or undecided."""

from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.economy.curriculum import make_cases
from evoblocks.post.exhaustive import Tally, check_goals, count_plays, tasks
from evoblocks.post.play import OUTCOMES, Player
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.post.proof.refute import refute
from evoblocks.worlds.stacks import four_stacks

EXHAUSTIVE_SIZE = 6
USUAL_PLAYS, MAX_PLAYS = 10**6, 10**8  # a second or two; a few minutes
SAMPLED_SIZES, SAMPLE = (30, 100), 500
SAMPLE_WORK = 3 * 10**8  # of the matcher: a second or two


def verify(
    rules: Array, colours: int, up_to: int | None = None, seed: int = 0, map_: Map = map
) -> dict[str, Any]:
    """The figures of `verify --json`. With `up_to`, only the exhaustive check is made."""

    def largest(plays: float) -> int:
        return next(size for size in range(1, 99) if count_plays(rules, colours, size + 1) > plays)

    if up_to is not None and not 1 <= up_to <= (most := largest(MAX_PLAYS)):
        raise InputError(f"up-to must be from 1 to {most} for this program, not {up_to}")
    usual = min(EXHAUSTIVE_SIZE, largest(USUAL_PLAYS / max(len(rules) / 20, 1)))
    report = _check_all(rules, colours, up_to or usual, map_)
    if up_to is not None:
        return report
    report["sampled"] = {str(n): sample(rules, colours, n, SAMPLE, seed) for n in SAMPLED_SIZES}
    report |= {"proof": "refuted"} if "cause" in report else _decide(rules, colours, seed)
    return report | {
        "passed": report["proof"] == "proved",
        "decided": report["proof"] != "undecided",
    }


def _decide(rules: Array, colours: int, seed: int) -> dict[str, Any]:
    found = prove(rules)
    if isinstance(found, Proof):
        return {"proof": "proved", "degree": found.degree, "argument": found.argument()}
    if failure := refute(rules, colours, found.suspects, seed):
        instance, cause = four_stacks(colours).join(failure[0]), OUTCOMES[failure[1]]
        return {"proof": "refuted", "smallest_failure": instance, "cause": cause}
    return {"proof": "undecided", "doubt": found.reason}


def _check_all(rules: Array, colours: int, largest: int, map_: Map) -> dict[str, Any]:
    overall, sizes = Tally(), {}
    for size in range(1, largest + 1):
        tally = Tally()
        for part in map_(check_goals, tasks(rules, colours, size)):
            tally = tally.plus(part)
            if tally.gave_up_on:
                break
        overall = overall.plus(tally)
        sizes[str(size)] = {"solved": tally.solved, "total": tally.total}
        if overall.gave_up_on:
            break
    report: dict[str, Any] = {
        "colours": colours,
        "exhaustive": {"solved": overall.solved, "total": overall.total, "sizes": sizes},
        "decided": not overall.gave_up_on,
        "passed": not overall.failure and not overall.gave_up_on,
    }
    if overall.gave_up_on:
        report["gave_up_on"] = overall.gave_up_on
    if overall.failure:
        report |= {"smallest_failure": overall.failure, "cause": OUTCOMES[overall.outcome]}
    return report


def sample(rules: Array, colours: int, size: int, count: int, seed: int) -> dict[str, Any]:
    """Play random instances of one size within the paper's action limit."""
    cases = make_cases(np.full(count, size), np.random.default_rng([seed, size]))
    plays = Player(four_stacks(colours), most_work=SAMPLE_WORK).play(rules, cases)
    actions = plays.actions[plays.solved]
    pace = round(float(actions.mean()) / size, 3) if len(actions) else None
    return plays.counts() | {"actions_per_block": pace}
