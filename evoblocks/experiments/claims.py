"""What a T-R run may claim. It has reached its goal only if the program that it saves has."""

from collections.abc import Callable
from typing import Any

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.experiments.experiment import Conclusion
from evoblocks.experiments.settings import TeleoSettings
from evoblocks.teleo import checks
from evoblocks.teleo.program import TeleoProgram
from evoblocks.teleo.simplify import simplify


class Confirmation:
    """Holds training's belief that it is done against the final check, and keeps the verdict.

    A run that stopped on a belief which that check then denied could never be resumed usefully.
    """

    def __init__(self, check: Callable[..., bool]) -> None:
        self._check = check
        self._latest: tuple[bytes, bool] | None = None

    def accept(self, codes: Array) -> None:
        """Note a program that has passed the final check by other means."""
        self._latest = codes.tobytes(), True

    def __call__(self, codes: Array, map_: Map = map, *context: Array) -> bool:
        if self._latest is None or self._latest[0] != codes.tobytes():
            self._latest = codes.tobytes(), len(codes) > 0 and self._check(codes, map_, *context)
        return self._latest[1]


def examine(
    program: TeleoProgram, settings: TeleoSettings, map_: Map, cases: Array | None = None
) -> Conclusion:
    """Check a program for all that `settings` ask: on every state, or on these training cases."""
    report: dict[str, Any] = checks.verify(program, settings.seed, map_)
    reached, total = report["passed"], (report.get("exhaustive") or report["sampled"])["total"]
    if cases is not None:
        solved = int(checks.outcomes(program.codes, cases, program.judge, map_)[0].sum())
        report["training"], reached = {"solved": solved, "total": len(cases)}, solved == len(cases)
    if settings.regression:
        reached &= report["regression"] == total
    if settings.optimal:
        reached &= report["optimal"] == total
    return Conclusion(program, report, reached)


def hand_over(
    winner: TeleoProgram | None, settings: TeleoSettings, map_: Map, cases: Array | None = None
) -> Conclusion:
    """Simplify a winner, then `examine` the simplified program."""
    if winner is None:
        return Conclusion(None, {}, False)
    program, report, reached = examine(simplify(winner), settings, map_, cases)
    sizes = {"nodes": len(program.codes), "nodes_evolved": len(winner.codes)}
    return Conclusion(program, report | sizes, reached)
