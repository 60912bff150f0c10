"""The verdict on a four-stack program: proved, refuted or undecided."""

import textwrap
from typing import NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.post.checks.exhaustive import ExhaustiveCount, check_goals, count_plays, tasks
from evoblocks.post.play import OUTCOMES, Player
from evoblocks.post.proof.prover import Proof, prove
from evoblocks.post.proof.refute import refute
from evoblocks.post.stacks import four_stacks
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.search.cases import make_cases

EXHAUSTIVE_SIZE = 6
USUAL_PLAYS, MAX_PLAYS = 10**6, 10**8  # a second or two; a few minutes
SAMPLED_SIZES, SAMPLE = (30, 100), 500
SAMPLE_WORK = 3 * 10**8  # of the matcher: a second or two


class SizeSample(NamedTuple):
    size: int
    tally: Tally
    pace: float | None  # actions a block, in the instances solved

    @property
    def figures(self) -> dict[str, float | None]:
        return {**self.tally.figures, "actions_per_block": self.pace}

    def add_to(self, report: Report) -> None:
        size, tally, lines = self.size, self.tally, []
        if tally.total:
            pace = f", at {self.pace:.2f} actions a block" if tally.solved else ""
            lines.append(f"Solves {tally} random ones of {size} blocks in the action limit{pace}.")
        if tally.undecided:
            lines.append(
                f"The matcher gave up on {tally.undecided:,} random ones of {size} blocks."
            )
        report.add(f"{size} blocks", Evidence.SAMPLED, tally.flawless, "\n".join(lines))


def verify(
    rules: Array, colours: int, up_to: int | None = None, seed: int = 0, map_: Map = map
) -> Report:
    """With `up_to`, only the exhaustive check is made."""

    def largest(plays: float) -> int:
        return next(size for size in range(1, 99) if count_plays(rules, colours, size + 1) > plays)

    if up_to is not None and not 1 <= up_to <= (most := largest(MAX_PLAYS)):
        raise InputError(f"up-to must be from 1 to {most} for this program, not {up_to}")
    usual = min(EXHAUSTIVE_SIZE, largest(USUAL_PLAYS / max(len(rules) / 20, 1)))
    report, found = _check_all(rules, colours, up_to or usual, map_)
    failure = (found.failure, found.outcome) if found.failure else None
    if up_to is None:
        samples = [sample(rules, colours, size, SAMPLE, seed) for size in SAMPLED_SIZES]
        report["sampled"] = {str(each.size): each.figures for each in samples}
        for each in samples:
            each.add_to(report)
        failure = failure or _decide(report, rules, colours, seed)
    if failure:
        instance, cause = failure[0], OUTCOMES[failure[1]]
        text = f"Smallest failing case found: {instance} {cause}."
        if up_to is None:
            text = f"Refuted. {text}"
            report.update(proof="refuted", passed=False, decided=True)
        report.add("failure", Evidence.PROVED, False, text, smallest_failure=instance, cause=cause)
    return report


def _decide(report: Report, rules: Array, colours: int, seed: int) -> tuple[str, int] | None:
    """Add a proof to the report, or the doubt that is left; or else return a failure."""
    found = prove(rules)
    if isinstance(found, Proof):
        order, argument = "n" if found.degree == 1 else f"n^{found.degree}", found.argument()
        lines = [f"\nProved universal: any size, any number of colours, in O({order}) actions."]
        for line in argument:
            margin = len(line) - len(line.lstrip("- "))
            lines.append(textwrap.fill(line, 100, subsequent_indent=" " * margin))
        report.add("proof", Evidence.PROVED, True, "\n".join(lines), argument=argument)
        report.update(proof="proved", passed=True, decided=True, degree=found.degree)
    elif failure := refute(rules, colours, found.suspects, seed):
        return four_stacks(colours).join(failure[0]), failure[1]
    else:
        text = f"Undecided: no failing instance was found, but {found.reason}."
        report.add("proof", Evidence.SAMPLED, False, text, doubt=found.reason)
        report.update(proof="undecided", passed=False, decided=False)
    return None


def _check_all(
    rules: Array, colours: int, largest: int, map_: Map
) -> tuple[Report, ExhaustiveCount]:
    overall, sizes = ExhaustiveCount(), dict[int, Tally]()
    for size in range(1, largest + 1):
        for part in () if overall.gave_up_on else map_(check_goals, tasks(rules, colours, size)):
            overall, sizes[size] = overall.plus(part), sizes.get(size, Tally()).plus(part.tally)
            if overall.gave_up_on:
                break
    passed = not overall.failure and not overall.gave_up_on
    report = Report(colours=colours, decided=not overall.gave_up_on, passed=passed)
    text = f"Solves {overall.tally} instances of 1 to {len(sizes)} blocks"
    if overall.gave_up_on:
        text += f" that were decided. The matcher gave up on {overall.gave_up_on}."
    else:
        text += f" in {colours} colours: all were checked, with no action limit."
    if overall.failure:
        text += "".join(f"\n  size {size}: {tally}" for size, tally in sizes.items())
    by_size = {str(size): tally.figures for size, tally in sizes.items()}
    figures = {**overall.tally.figures, "sizes": by_size}
    report.add("solved", Evidence.EXHAUSTIVE, passed, text, exhaustive=figures)
    return report, overall


def sample(rules: Array, colours: int, size: int, count: int, seed: int) -> SizeSample:
    """Play random instances of one size within the paper's action limit."""
    cases = make_cases(np.full(count, size), np.random.default_rng([seed, size]))
    plays = Player(four_stacks(colours), most_work=SAMPLE_WORK).play(rules, cases)
    actions = plays.actions[plays.solved]
    pace = round(float(actions.mean()) / size, 3) if len(actions) else None
    return SizeSample(size, plays.tally, pace)
