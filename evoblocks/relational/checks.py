"""Check a relational program on every pair of start and goal, and on random large problems."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.genome.packed import pack
from evoblocks.genome.shorten import Budget, shorten
from evoblocks.relational.binding import live_rules
from evoblocks.relational.interpreter import (
    OUTCOMES,
    SOLVED,
    UNDECIDED,
    Limits,
    Problems,
    one_size,
    run_programs,
)
from evoblocks.relational.language import grammar
from evoblocks.worlds.table import STATE, all_states, random_states, write_state

EXHAUSTIVE_BLOCKS, MAX_EXHAUSTIVE_BLOCKS = 5, 6
SAMPLES = {8: 5000, 20: 500, 100: 40, 500: 4}  # blocks: problems
LIMITS = Limits(work=15)  # well under what `solve` allows, so a verified program is a quick one
CHUNK = 50_000  # problems in one task
SIMPLIFYING_WORK = 2 * 10**9  # nodes times blocks of the problems run


def random_problems(sizes: Sequence[int] | Array, generator: np.random.Generator) -> Problems:
    """Starts and goals drawn independently, every state as likely as any other."""
    sizes = np.array(sizes, np.int64)
    states = np.zeros((2, len(sizes), sizes.max()), STATE)
    for size in np.unique(sizes).tolist():
        count = int(np.count_nonzero(sizes == size))
        states[:, sizes == size, :size] = random_states(size, 2 * count, generator).reshape(
            2, count, size
        )
    return Problems(sizes, *states)


def all_pairs(blocks: int, goals: slice = slice(None)) -> Problems:
    states = all_states(blocks)
    return one_size(
        np.tile(states, (len(states[goals]), 1)), np.repeat(states[goals], len(states), axis=0)
    )


def _tasks(codes: Array, blocks: int) -> Iterator[tuple[Array, int, slice]]:
    count = len(all_states(blocks))
    step = max(1, CHUNK // count)
    return ((codes, blocks, slice(at, at + step)) for at in range(0, count, step))


def _check_pairs(task: tuple[Array, int, slice]) -> dict[str, Any]:
    codes, blocks, goals = task
    return _check((codes, all_pairs(blocks, goals)))


def _check(task: tuple[Array, Problems]) -> dict[str, Any]:
    codes, problems = task
    results = run_programs(pack([codes]), problems, LIMITS)[0]
    solved = results["outcome"] == SOLVED
    found: dict[str, Any] = {"solved": int(solved.sum()), "total": len(solved)}
    found["moves"] = int(results["moves"][solved].sum())
    found["decided"] = UNDECIDED not in results["outcome"]
    if not solved.all():
        first = solved.argmin()
        start, goal = (write_state(states[first]) for states in problems[1:])
        found["failure"] = {
            "start": start,
            "goal": goal,
            "cause": OUTCOMES[results["outcome"][first]].rstrip(","),
        }
    return found


def _samples(seed: int) -> Iterator[Problems]:
    generator = np.random.default_rng(seed)
    return (random_problems([blocks] * count, generator) for blocks, count in SAMPLES.items())


def solves_samples(codes: Array, seed: int) -> bool:
    """Whether the program passes the part of `verify` that depends on the seed."""
    live, _ = live_rules(codes)
    return not any("failure" in _check((live, problems)) for problems in _samples(seed))


def verify(
    codes: Array, up_to: int | None = None, seed: int = 0, map_: Map = map, thorough: bool = True
) -> dict[str, Any]:
    """The figures of `verify --json`. Unless `thorough`, it stops at the first check that fails."""
    if up_to is not None and not 1 <= up_to <= MAX_EXHAUSTIVE_BLOCKS:
        raise InputError(
            f"up-to must be from 1 to {MAX_EXHAUSTIVE_BLOCKS} for this program, not {up_to}"
        )
    codes, _ = live_rules(codes)
    sampled: dict[str, dict[str, Any]] = {}
    parts: list[dict[str, Any]] = []

    def failed() -> bool:
        return any("failure" in part for part in (*parts, *sampled.values()))

    last = up_to or EXHAUSTIVE_BLOCKS
    for blocks in range(1, last):
        parts += map_(_check_pairs, _tasks(codes, blocks))
    for problems in _samples(seed) if up_to is None else ():
        if thorough or not failed():
            sampled[str(problems.sizes[0])] = _check((codes, problems))
    if thorough or not failed():
        parts += map_(_check_pairs, _tasks(codes, last))
    everything = [*parts, *sampled.values()]
    report: dict[str, Any] = {
        "exhaustive": {key: sum(part[key] for part in parts) for key in ("solved", "total")}
        | {"up_to": last},
        "sampled": sampled,
        "passed": not failed(),
        "decided": all(part["decided"] for part in everything),
    }
    failures = [part.pop("failure") for part in everything if "failure" in part]
    return report | ({"smallest_failure": failures[0]} if failures else {})


def simplify(codes: Array, seed: int = 0) -> Array:
    """Delete what changes no move, on all pairs of up to 5 blocks and on 400 random problems."""
    sizes = np.resize([5, 6, 8, 12, 20, 40], 400)
    samples = [*map(all_pairs, range(1, 5)), random_problems(sizes, np.random.default_rng(seed))]
    codes, _ = live_rules(codes)
    wanted, budget = [_behaviour(codes, each) for each in samples], Budget(SIMPLIFYING_WORK)

    def behaves_the_same(shorter: Array) -> bool:
        for problems, behaviour in zip(samples, wanted, strict=True):
            budget.spend(len(shorter) * (1000 + int(problems.sizes.sum())))
            if (_behaviour(shorter, problems) != behaviour).any():
                return False
        return True

    # The largest pairs are too many to try after each deletion. Those that differ join the samples.
    pairs = all_pairs(EXHAUSTIVE_BLOCKS)
    on_pairs = _behaviour(codes, pairs)
    while len(shorter := shorten(codes, grammar(), behaves_the_same, budget)) < len(codes):
        budget.spend(len(shorter) * int(pairs.sizes.sum()))
        differing = np.flatnonzero(_behaviour(shorter, pairs) != on_pairs)
        if not len(differing):
            return shorter
        chosen = differing[:: 1 + len(differing) // 1000]
        samples.append(Problems(*(part[chosen] for part in pairs)))
        wanted.append(on_pairs[chosen])
    return codes


def _behaviour(codes: Array, problems: Problems) -> Array:
    return run_programs(pack([codes]), problems, LIMITS)[0][["outcome", "signature"]]
