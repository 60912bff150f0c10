"""The plots of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evoblocks.runtime.figures.canvas import (
    COLOURS,
    caption,
    count_across,
    legend,
    own_style,
    panels,
    scale_up,
)
from evoblocks.runtime.figures.curves import Table, has_only_return

SUCCESS = (
    "Each line is one setting, run with several seeds. It steps up when another of its runs "
    "reaches the goal, so a line that rises further to the left needed less work."
)
CURVES = (
    "Each line is the median of one setting's runs, and its band holds the middle half of them. A "
    "run that has ended keeps its last value. A dot marks the end of the longest run."
)


@own_style()
def study_figures(
    results: Mapping[str, Sequence[dict[str, Any]]], logs: Mapping[str, Sequence[Table]], unit: str
) -> dict[str, Figure]:
    success, (steps,) = panels("How soon the runs reached their goal", width=8)
    on_return = all(has_only_return(log) for each in logs.values() for log in each if log)
    column, measure = ("return", "mean return") if on_return else ("best", "error")
    better = "higher" if on_return else "lower"
    title = f"{measure.capitalize()} of the best program ({better} is better)"
    curves, (bands,) = panels(title, width=8)
    for number, (name, runs) in enumerate(results.items()):
        dashes = ("-", "--", ":")[number // 8 % 3]
        style: dict[str, Any] = {"color": COLOURS[number % 8], "linestyle": dashes, "label": name}
        last = max(run["effort"] for run in runs)
        solved = sorted(run["solver_effort"] for run in runs if run["solved"])
        shares = 100 * np.arange(len(solved) + 1) / len(runs)
        steps.step([0, *solved, last], [*shares, shares[-1]], where="post", **style)
        # A run has no value before its first row, and keeps its last one when it has ended.
        efforts = np.linspace(0, last, 300)
        known = [[r for r in log if {"effort", column} <= r.keys()] for log in logs[name]]
        each = [
            np.interp(efforts, [r["effort"] for r in log], [r[column] for r in log], left=np.nan)
            for log in known
            if log
        ] or [efforts * np.nan]
        low, median, high = np.percentile(each, [25, 50, 75], axis=0)
        bands.plot(efforts, median, marker=".", markevery=[-1], **style)
        bands.fill_between(efforts, low, high, color=style["color"], alpha=0.15, linewidth=0)
    longest = max(run["effort"] for runs in results.values() for run in runs)
    count_across((steps, bands), unit, longest)
    scale_up(steps, "% of runs that reached the goal")
    scale_up(bands, measure, from_zero=not on_return)
    for panel in (steps, bands):
        legend(panel, beside=True)
    if not any(run["solved"] for runs in results.values() for run in runs):
        steps.text(0.5, 0.5, "No run reached a goal.", ha="center", transform=steps.transAxes)
    return {"success": caption(success, SUCCESS), "curves": caption(curves, CURVES)}
