"""What a run for a fixed set of blocks may claim: only what the program that it saves does."""

from typing import Any

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.searches.start import no_worse
from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Tally
from evoblocks.search.experiment import Conclusion

QUICK_SAMPLE = 1024


def conclusion_for(
    winner: TeleoProgram,
    seed: int,
    map_: Map,
    *,
    regression: bool = False,
    optimal: bool = False,
    keep_rest: bool = True,
    cases: Array | None = None,
    start: TeleoProgram | None = None,
    fewer_moves: bool = False,
) -> Conclusion:
    """Simplify a winner, and check it for all that was asked: on every state, or on these cases.

    The user's `start` takes its place unless the winner is better.
    """

    def standing(each: Any) -> tuple[float, ...]:
        report = each.report
        return (
            report.get("exhaustive", report.get("sampled"))["solved"],
            report["regression"] if regression else 0,
            report["optimal"] if optimal else 0,
            -report["moves"] if fewer_moves else 0,
            -len(each.program),
            -len(each.program.codes),
        )

    asked = {"solved": cases is None, "regression": regression, "optimal": optimal}
    found = _checked(winner, seed, map_, asked, keep_rest, cases)
    if start is None:
        return found
    return no_worse(found, _checked(start, seed, map_, asked, keep_rest, cases), standing)


def best_so_far(found: TeleoProgram, start: TeleoProgram | None) -> TeleoProgram:
    """For a run that is saved before its check: `found` only if it solves more than the start."""
    if start is None:
        return found
    if start.blocks <= table.MAX_LISTED_BLOCKS:
        states = table.all_states(start.blocks)
    else:
        states = table.random_states(start.blocks, QUICK_SAMPLE, np.random.default_rng(0))

    def standing(program: TeleoProgram) -> tuple[int, int]:
        solved, _ = checks.outcomes(program.codes, states, program.evaluation)
        return int(solved.sum()), -len(program)

    return max(start, found, key=standing)


def _checked(
    winner: TeleoProgram,
    seed: int,
    map_: Map,
    asked: dict[str, bool],
    keep_rest: bool,
    cases: Array | None,
) -> Conclusion:
    program = simplify(winner, keep_rest)
    report = checks.verify(program, seed, map_)
    report.update(nodes=len(program.codes), nodes_evolved=len(winner.codes))
    if cases is not None:
        solved, _ = checks.outcomes(program.codes, cases, program.evaluation, map_)
        tally, asked = Tally(int(solved.sum()), len(cases)), asked | {"training": True}
        text = f"Solves {tally} training cases."
        report.add("training", Evidence.SAMPLED, tally.flawless, text, training=tally.figures)
    reached = all(report.findings[name].holds for name, wanted in asked.items() if wanted)
    return Conclusion(program, report, reached)
