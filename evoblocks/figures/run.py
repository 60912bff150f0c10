"""The plots of one run, from its tables and its summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from evoblocks.figures.canvas import own_style, panels

Table = Sequence[dict[str, float]]
PLOTTED_ROWS = 4000


@own_style()
def run_figures(log: Table, leaders: Table, verification: dict[str, Any]) -> dict[str, Figure]:
    if not log:
        return {}
    log, leaders = _with_gaps(log), _with_gaps(leaders)
    figures = {"fitness": _economy(log) if "agents" in log[0] else _fitness(log)}
    if {"moves", "moves_per_block"} & log[0].keys():
        figures["moves"], (panel,) = panels("Plan length of the best program", width=6)
        _lines(
            panel,
            log,
            "moves" if "moves" in log[0] else "moves a block",
            moves="",
            moves_per_block="",
        )
        panel.autoscale()
    if leaders:
        figures["agents"] = _leaders(leaders)
    if "by_size" in verification:
        figures["sizes"] = _success_by_size(verification["by_size"])
    if verification.get("example", {}).get("bids"):
        figures["bids"] = _bids_along(verification["example"])
    return figures


def _with_gaps(table: Table) -> Table:
    """A resumed run may log other columns than it did before. NaN is left undrawn."""
    gaps = dict.fromkeys((column for row in table for column in row), np.nan)
    return [gaps | row for row in table]


def _lines(panel: Any, log: Table, unit: str, **labels: str) -> None:
    across = "generation" if "generation" in log[0] else "instances"
    shown = {column: label for column, label in labels.items() if column in log[0]}
    for column, label in shown.items():
        values = [row[column] for row in log]
        panel.plot(
            [row[across] for row in log], values, "o-" if len(log) < 3 else "-", label=label, lw=1.3
        )
    panel.set(xlabel=across, ylabel=unit)
    panel.set_ylim(bottom=min(0, *(row[column] for row in log for column in shown)))
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    if len(shown) > 1:
        panel.legend(frameon=False)


def _fitness(log: Table) -> Figure:
    """Srinivasan's Chart 1, and the hits."""
    counted = "hits" in log[0]
    figure, (left, right) = panels("Fitness (lower is better)", "Hits" if counted else "Curriculum")
    unit = "raw fitness" if "adjusted" in log[0] else "error" if "mean" in log[0] else "unsolved"
    _lines(left, log, unit, best="best", mean="mean")
    if counted:
        _lines(right, log, "cases solved", hits="best", mean_hits="mean")
    else:
        _lines(right, log, "blocks", centre="size")
    return figure


def _economy(log: Table) -> Figure:
    """Baum and Durdanovic's Figure 2, for whichever economy leads."""
    figure, (left, right) = panels("Alive", "Score")
    _lines(left, log, "count", agents="agents", rules="rules")
    if "solved_score" in log[0]:
        _lines(
            right,
            log,
            "score, in blocks",
            solved_score="solved",
            sampled_score="sampled (no creation)",
        )
    elif "return" in log[0]:
        _lines(right, log, "mean return", **{"training_return": "economy", "return": "champion"})
    else:
        with_champion = [row | {"champion": 1 - row["best"]} for row in log]
        _lines(right, with_champion, "share solved", success="economy", champion="champion")
    return figure


def _leaders(rows: Table) -> Figure:
    """Few agents lead for two periods running, as their clones outbid them: so dots, not lines."""
    figure, axes = panels("Bids of the leading agents", "Their wealth")
    times = np.array([row["instances"] for row in rows])
    for panel, column in zip(axes, ("bid", "wealth"), strict=True):
        values, periods = np.array([row[column] for row in rows]), np.unique(times)
        panel.plot(periods, [np.median(values[times == each]) for each in periods], label="median")
        panel.plot(times, values, ".", alpha=0.7, label="the busiest of a period")
        panel.set(xlabel="instances", ylabel=column)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes[0].legend(frameon=False)
    return figure


def _success_by_size(by_size: dict[str, Any]) -> Figure:
    figure, (panel,) = panels("Success by instance size, within the action limit", width=6)
    shares = [100 * each["solved"] / each["total"] for each in by_size.values()]
    panel.bar(list(by_size), shares, zorder=2)
    panel.set(xlabel="size", ylabel="% solved", ylim=(0, 102))
    panel.tick_params(axis="x", labelsize=8)
    return figure


def _bids_along(example: dict[str, Any]) -> Figure:
    figure, (panel,) = panels("The winning bid along one instance", width=6)
    bids = example["bids"]
    panel.plot(np.arange(1, len(bids) + 1), bids, ".-", drawstyle="steps-mid", label="winning bid")
    panel.axhline(example["reward"], color="0.4", linestyle="--", label="reward")
    panel.set(xlabel="auction", ylabel="money")
    panel.set_ylim(bottom=0)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.legend(frameon=False, loc="center left")
    return figure
