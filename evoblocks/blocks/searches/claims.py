"""What a run for a fixed set of blocks may claim: only what the program that it saves does."""

from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Tally
from evoblocks.search.experiment import Conclusion


def conclusion_for(
    winner: TeleoProgram,
    seed: int,
    map_: Map,
    *,
    regression: bool = False,
    optimal: bool = False,
    keep_rest: bool = True,
    cases: Array | None = None,
) -> Conclusion:
    """Simplify a winner, and check it for all that was asked: on every state, or on these cases."""
    program = simplify(winner, keep_rest)
    report = checks.verify(program, seed, map_)
    report.update(nodes=len(program.codes), nodes_evolved=len(winner.codes))
    asked = {"solved": cases is None, "regression": regression, "optimal": optimal}
    if cases is not None:
        solved, _ = checks.outcomes(program.codes, cases, program.evaluation, map_)
        tally, asked["training"] = Tally(int(solved.sum()), len(cases)), True
        text = f"Solves {tally} training cases."
        report.add("training", Evidence.SAMPLED, tally.flawless, text, training=tally.figures)
    reached = all(report.findings[name].holds for name, wanted in asked.items() if wanted)
    return Conclusion(program, report, reached)
