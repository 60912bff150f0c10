"""Check a Post program on random instances of a string world that has no prover."""

from collections.abc import Iterator

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.post.checks.trace import random_instance
from evoblocks.post.play import OUTCOMES, Player, Plays
from evoblocks.post.strings import StringWorld
from evoblocks.rules.reducer import Budget
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.search.cases import CASE, make_cases

EVERY_SIZE_UP_TO, SIZE_STEP = 20, 1.25  # above the first, each size is this factor past the last
SMALL_SIZE, SMALL_COUNT = 12, 2000  # rare arrangements turn up in small instances, which are quick
LARGEST_COUNT = 100
FIRST_BATCH = 10
WORK_A_SIZE = 10**8  # after which no further batch of that size is begun: about half a second


def checked_sizes(largest: int) -> list[int]:
    """Every small size, then ever wider steps, and the two largest: one odd and one even."""
    sizes = list(range(1, EVERY_SIZE_UP_TO + 1))
    while sizes[-1] < largest:
        sizes.append(round(sizes[-1] * SIZE_STEP))
    return sorted({size for size in (*sizes, largest - 1, largest) if 1 <= size <= largest})


def _play_sizes(
    player: Player, rules: Array, sizes: list[int], seed: tuple[int, ...]
) -> Iterator[tuple[Array, Plays]]:
    """Batches of fresh cases, each of one size, and what became of them within the action limit."""
    failed = False
    for size in sizes:
        generator, began = np.random.default_rng([*seed, size]), player.work
        left, batch = max(SMALL_COUNT * min(SMALL_SIZE / size, 1) ** 2, LARGEST_COUNT), FIRST_BATCH
        # Once the verdict is known, the larger sizes get only a glance.
        while left >= 1 and player.work - began < WORK_A_SIZE // (100 if failed else 1):
            cases = make_cases(np.full(int(min(batch, left)), size), generator)
            plays = player.play(rules, cases)
            yield cases, plays
            left, batch, failed = left - len(cases), 3 * batch, failed or not plays.solved.all()


def failed_cases(world: StringWorld, rules: Array, seed: tuple[int, ...], budget: Budget) -> Array:
    """The first failures in a check like that of `verify_by_samples`, which `budget` pays for."""
    player, failed = Player(world), np.zeros(0, CASE)
    for cases, plays in _play_sizes(player, rules, checked_sizes(world.largest_size), seed):
        if len(failed := cases[~plays.solved]):
            break
    budget.left -= player.work
    return failed


def verify_by_samples(
    world: StringWorld, rules: Array, up_to: int | None = None, seed: int = 0
) -> Report:
    """It passes if it solves every instance, at sizes up to `up_to` or else the world's largest."""
    if up_to is not None and not 1 <= up_to <= world.largest_size:
        raise InputError(f"up-to must be from 1 to {world.largest_size} in this world, not {up_to}")
    sizes = checked_sizes(up_to or world.largest_size)
    tallies, actions = dict.fromkeys(sizes, Tally()), dict.fromkeys(sizes, 0)
    failure = None
    for cases, plays in _play_sizes(Player(world), rules, sizes, (seed,)):
        size = int(cases["size"][0])
        tallies[size] = tallies[size].plus(plays.tally)
        actions[size] += int(plays.actions[plays.solved].sum())
        if failure is None and not plays.solved.all():
            first = plays.solved.argmin()
            failure = size, int(cases["seed"][first]), OUTCOMES[plays.outcomes[first]]
    report = Report(passed=failure is None, sizes=sizes)
    report.add_sizes(tallies, actions)
    report.add("sizes", Evidence.SAMPLED, failure is None, _in_words(tallies))
    if failure is not None:
        size, case_seed, cause = failure
        start = random_instance(world, size, case_seed)
        text = f"Smallest failing case found, of size {size}: {start} {cause}."
        report.add("failure", Evidence.SAMPLED, False, text, smallest_failure=start, cause=cause)
    return report


def _in_words(tallies: dict[int, Tally]) -> str:
    overall, largest = Tally(*map(sum, zip(*tallies.values(), strict=True))), max(tallies)
    every = min(largest, EVERY_SIZE_UP_TO)
    sizes = [f"1 to {every}" if every > 1 else "1", *(str(n) for n in tallies if n > every)]
    lines = [
        f"Solves {overall} random instances within the action limit. It is not proved.",
        f"Sizes checked: {', '.join(sizes)}.",
    ]
    for size, tally in tallies.items():
        if not tally.flawless or size == largest:
            undecided = f", and {tally.undecided:,} could not be decided" * bool(tally.undecided)
            lines.append(f"  size {size}: {tally}{undecided}")
    return "\n".join(lines)
