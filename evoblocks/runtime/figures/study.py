"""The plots of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from evoblocks.runtime.figures.canvas import COLOURS, own_style, panels
from evoblocks.runtime.figures.run import Table


@own_style()
def study_figures(
    results: Mapping[str, Sequence[dict[str, Any]]], logs: Mapping[str, Sequence[Table]], unit: str
) -> dict[str, Figure]:
    success, (steps,) = panels("Success against effort", width=8)
    curves, (bands,) = panels("Error of the best program: median and quartiles", width=8)
    for number, (name, runs) in enumerate(results.items()):
        dashes = ("-", "--", ":")[number // 8 % 3]
        style: dict[str, Any] = {"color": COLOURS[number % 8], "linestyle": dashes, "label": name}
        last = max(run["effort"] for run in runs)
        solved = sorted(run["effort"] for run in runs if run["solved"])
        shares = 100 * np.arange(len(solved) + 1) / len(runs)
        steps.step([0, *solved, last], [*shares, shares[-1]], where="post", **style)
        # A run that has ended keeps its last value.
        efforts = np.linspace(0, last, 300)
        known = [[r for r in log if {"effort", "best"} <= r.keys()] for log in logs[name]]
        each = [
            np.interp(efforts, [r["effort"] for r in log], [r["best"] for r in log])
            for log in known
            if log
        ] or [efforts * np.nan]
        low, median, high = np.percentile(each, [25, 50, 75], axis=0)
        bands.plot(efforts, median, **style)
        bands.fill_between(efforts, low, high, color=style["color"], alpha=0.15, linewidth=0)
    steps.set(ylabel="% of runs that reached the goal", ylim=(-2, 102))
    bands.set(ylabel="error")
    for panel in (steps, bands):
        panel.set_xlabel(unit)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    return {"success": success, "curves": curves}
