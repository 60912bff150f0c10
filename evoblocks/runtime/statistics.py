"""How a set of runs is summed up. A failed run counts as one of endless effort."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from evoblocks.search.evidence import share_interval

Z = 1.959964  # of a 95% interval
CONFIDENCE = 0.99


def computational_effort(efforts: Sequence[float]) -> float:
    """Koza's: the least effort that succeeds with 99% confidence, over all lengths of restart."""
    best = math.inf
    for solved, effort in enumerate(sorted(efforts), 1):
        failing = 1 - solved / len(efforts)
        repeats = math.ceil(math.log(1 - CONFIDENCE) / math.log(failing)) if failing else 1
        best = min(best, effort * repeats)
    return best


def sum_up(runs: Sequence[dict[str, Any]]) -> dict[str, float]:
    efforts, seconds, whole_efforts, whole_seconds = (
        [run[key] if run["solved"] else math.inf for run in runs]
        for key in ("solver_effort", "solver_seconds", "effort", "seconds")
    )
    solved = sum(run["solved"] for run in runs)
    low, high = share_interval(solved, len(runs), Z)
    return {
        "runs": len(runs),
        "solved": solved,
        "rate_low": low,
        "rate_high": high,
        "median_effort": statistics.median(efforts),
        "computational_effort": computational_effort(efforts),
        "median_seconds": statistics.median(seconds),
        "whole_effort": statistics.median(whole_efforts),
        "whole_seconds": statistics.median(whole_seconds),
    }


def markdown_table(summaries: dict[str, dict[str, float]]) -> str:
    def figure(value: float, form: str) -> str:
        return "not reached" if math.isinf(value) else format(value, form)

    lines = [
        "| Setting | Solved | 95% interval | Median effort | Koza's effort | Median seconds | "
        "Effort in all | Seconds in all |",
        "|---" * 8 + "|",
    ]
    for name, row in summaries.items():
        cells = (
            name,
            f"{row['solved']}/{row['runs']}",
            f"{row['rate_low']:.0%} to {row['rate_high']:.0%}",
            figure(row["median_effort"], ",.0f"),
            figure(row["computational_effort"], ",.0f"),
            figure(row["median_seconds"], ".1f"),
            figure(row["whole_effort"], ",.0f"),
            figure(row["whole_seconds"], ".1f"),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
