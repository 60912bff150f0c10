"""The plots of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from evoblocks.runtime.figures.canvas import COLOURS, own_style, panels
from evoblocks.runtime.figures.run import Table, has_only_return


@own_style()
def study_figures(
    results: Mapping[str, Sequence[dict[str, Any]]], logs: Mapping[str, Sequence[Table]], unit: str
) -> dict[str, Figure]:
    success, (steps,) = panels("Success against effort", width=8)
    on_return = all(has_only_return(log) for each in logs.values() for log in each if log)
    column, measure = ("return", "mean return") if on_return else ("best", "error")
    title = f"{measure.capitalize()} of the best program: median and quartiles"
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
    steps.set(ylabel="% of runs that reached the goal", ylim=(-2, 102))
    bands.set(ylabel=measure)
    for panel in (steps, bands):
        panel.set_xlabel(unit)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return {"success": success, "curves": curves}
