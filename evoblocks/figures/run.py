"""The plots of one run, from its tables and its summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from evoblocks.figures.canvas import COLOURS, own_style, panels

Table = Sequence[dict[str, float]]
PLOTTED_ROWS = 4000


@own_style()
def run_figures(
    verification: dict[str, Any], log: Table, leaders: Table, economies: Table
) -> dict[str, Figure]:
    if not log:
        return {}
    log, leaders = _with_gaps(log), _with_gaps(leaders)
    figures = {"fitness": _economy(log) if "agents" in log[0] else _fitness(log)}
    if economies:
        figures["fitness"] = _figure_2(economies, log[-1]["economy"], verification)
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


def _figure_2(rows: Table, number: float, verification: dict[str, Any]) -> Figure:
    """The life of the economy that the run ended with. Its rivals' scores are in grey."""
    own = _with_gaps([row for row in rows if row["economy"] == number] or rows)
    figure = _economy(own)
    panel = figure.axes[1]
    for count, rival in enumerate(sorted({row["economy"] for row in rows} - {number})):
        life = [(r["instances"], r["sampled_score"]) for r in rows if r["economy"] == rival]
        label = None if count else "sampled, in rival economies"
        panel.plot(*zip(*life, strict=True), color="0.75", lw=0.9, zorder=1, label=label)
    if "economy" in verification:
        panel.axhline(150, color="0.4", linestyle=":", lw=1, label="take-off")
    if passed := [(row["instances"], row["sampled_score"]) for row in rows if row["passed"]]:
        label = "program proved" if "proof" in verification else "program passed"
        panel.plot(*zip(*passed, strict=True), "*", color=COLOURS[3], ms=11, label=label)
    panel.set_ylim(0, 1.07 * max(panel.dataLim.ymax, 1))
    panel.legend(frameon=False, loc="center left", fontsize=9)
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
    by_size = {size: each for size, each in by_size.items() if each["total"]}
    shares = [100 * each["solved"] / each["total"] for each in by_size.values()]
    panel.bar(list(by_size), shares, zorder=2)
    panel.set(xlabel="size", ylabel="% solved", ylim=(0, 102))
    panel.tick_params(axis="x", labelsize=8)
    return figure


def _bids_along(example: dict[str, Any]) -> Figure:
    """Each agent has a colour and a level of its own, so the chain of them can be followed."""
    bids, size = np.array(example["bids"]), example.get("size", example["reward"])
    agents = np.array(example.get("agents", bids))
    title = f"Who wins each auction of a {size}-block instance, which pays {example['reward']}"
    figure, (panel,) = panels(title, width=9)
    auctions = np.arange(1, len(bids) + 1)
    panel.plot(auctions, bids, color="0.75", lw=0.8, drawstyle="steps-mid")
    for count, agent in enumerate(dict.fromkeys(agents[np.argsort(-bids, kind="stable")])):
        won = agents == agent
        label = f"agent {agent}: {won.sum()} won" if count < 12 and "agents" in example else None
        panel.plot(auctions[won], bids[won], "os^"[count // 8 % 3], ms=3, label=label)
    panel.set(xlabel="auction", ylabel="winning bid")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    if panel.get_legend_handles_labels()[0]:
        panel.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
