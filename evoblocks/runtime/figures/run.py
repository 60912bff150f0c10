"""The plots of one run, from its tables and its summary."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from evoblocks.post.preset import TAKE_OFF
from evoblocks.runtime.figures.canvas import COLOURS, own_style, panels
from evoblocks.runtime.records.table import best_is_error

Table = Sequence[dict[str, float]]
ACROSS = {"generation": "generation", "instances": "training instances", "effort": "effort"}


class Panel(NamedTuple):
    """It is drawn if the log has its first column."""

    title: str
    unit: str
    labels: dict[str, str]  # of each column


ALIVE = Panel("Agents alive", "number alive", {"agents": "agents", "rules": "distinct rules"})
SCORE = Panel(
    "Score",
    "score, as the size solved",
    {"solved_score": "solved", "sampled_score": "sampled (no creation)"},
)
# Each figure has one panel from each of its lists: the first that can be drawn.
FIGURES = {
    "fitness": (
        [
            Panel("Success of the champion", "share of episodes solved", {"succeeded": ""}),
            ALIVE,
            Panel(
                "Fitness (lower is better)",
                "error on the training cases",
                {"best": "best", "mean": "mean"},
            ),
        ],
        [
            SCORE,
            Panel("Score", "mean return", {"return": "champion", "training_return": "in training"}),
            Panel("Score", "share solved", {"success": "economy", "champion": "champion"}),
            Panel("Score", "sampled score, as the size solved", {"sampled_score": ""}),
            Panel("Hits", "cases solved", {"hits": "best", "mean_hits": "mean"}),
            Panel("Curriculum", "blocks", {"centre": ""}),
        ],
    ),
    "length": ([Panel("Length of the best program", "rules", {"length": ""})],),
    "moves": (
        [
            Panel("Plan length of the best program", "moves", {"moves": ""}),
            Panel("Plan length of the best program", "moves a block", {"moves_per_block": ""}),
        ],
    ),
}


@own_style()
def run_figures(
    command: str, verification: dict[str, Any], log: Table, leaders: Table, economies: Table
) -> dict[str, Figure]:
    """Whatever the tables and the report hold is drawn. `command` is the run's."""
    log, figures = _with_gaps([row | {"champion": 1 - row.get("best", np.nan)} for row in log]), {}
    if log and {"generation", "return"} <= log[0].keys():
        log = _of_a_policy(log)
    for name, lists in FIGURES.items():
        drawable = ([p for p in each if log and next(iter(p.labels)) in log[0]] for each in lists)
        if chosen := [each[0] for each in drawable if each]:
            figures[name] = _curves(log, chosen)
    if log and economies:
        proves = command == "hayek" and "sizes" not in verification  # or it is a string world
        figures["fitness"] = _figure_2(economies, log[-1]["economy"], proves)
    if leaders:
        figures["agents"] = _leaders(_with_gaps(leaders))
    if by_size := verification.get("by_size"):
        figures["sizes"] = _success_by_size(by_size, verification.get("mean_actions", {}))
    if verification.get("example", {}).get("bids"):
        figures["bids"] = _bids_along(verification["example"])
    return figures


def has_only_return(log: Table) -> bool:
    return any("return" in row for row in log) and not any(map(best_is_error, log))


def _of_a_policy(log: Table) -> Table:
    """Its `best` is about success or return, and its economy may have stood idle beside GP."""
    if not has_only_return(log):
        return [row | {"succeeded": row["champion"]} for row in log]
    idle = len({row.get("agents") for row in log}) == 1
    hidden = {"best", "agents"} if idle else {"best"}
    return [{key: row[key] for key in row.keys() - hidden} for row in log]


def _with_gaps(table: Table) -> Table:
    """A resumed run may log other columns than it did before. NaN is left undrawn."""
    gaps = dict.fromkeys((column for row in table for column in row), np.nan)
    return [gaps | row for row in table]


def _by_economy(table: Table) -> dict[float, Table]:
    groups: dict[float, list[dict[str, float]]] = {}
    for row in table:
        groups.setdefault(int(np.nan_to_num(row.get("economy", 0))), []).append(row)
    return dict(sorted(groups.items()))


def _curves(log: Table, chosen: list[Panel]) -> Figure:
    figure, axes = panels(*(each.title for each in chosen), width=4.6 if len(chosen) > 1 else 6)
    across = next(name for name in ACROSS if name in log[0])
    for panel, (_, unit, labels) in zip(axes, chosen, strict=True):
        for column in filter(log[0].__contains__, labels):
            # Economies with two kinds of bids take turns, and each has a success of its own.
            lines = _by_economy(log) if column == "success" else {0: log}
            for number, rows in lines.items():
                label = f"{labels[column]} {number}" if len(lines) > 1 else labels[column]
                known = [row for row in rows if not np.isnan(row[column])]
                points = [row[across] for row in known], [row[column] for row in known]
                panel.plot(*points, "o-" if len(known) < 3 else "-", label=label, lw=1.3)
        if unit == "rules":
            panel.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if "length" in log[0] and (flawless := [row for row in log[:-1] if row.get("best") == 0]):
            label = "no error; then fewer rules"
            panel.axvline(flawless[0][across], color="0.4", linestyle=":", lw=1, label=label)
        panel.set(xlabel=ACROSS[across], ylabel=unit)
        if len(chosen) > 1:
            panel.set_ylim(bottom=min(0, panel.dataLim.ymin))
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if len(panel.lines) > 1:
            panel.legend(frameon=False)
    return figure


def _figure_2(rows: Table, number: float, paper: bool) -> Figure:
    """The life of the economy that the run ended with. Its rivals' scores are in grey.

    `paper` says that it is in the paper's world, where programs are proved.
    """
    rivals = _by_economy(rows)
    figure = _curves(_with_gaps(rivals.pop(number, rows)), [ALIVE, SCORE])
    panel = figure.axes[1]
    for count, rival in enumerate(rivals.values()):
        life = [(row["instances"], row["sampled_score"]) for row in rival]
        label = None if count else "sampled, in rival economies"
        panel.plot(*zip(*life, strict=True), color="0.75", lw=0.9, zorder=1, label=label)
    if paper:
        panel.axhline(TAKE_OFF, color="0.4", linestyle=":", lw=1, label="take-off")
    if passed := [(row["instances"], row["sampled_score"]) for row in rows if row["passed"]]:
        label = "program proved" if paper else "program passed"
        panel.plot(*zip(*passed, strict=True), "*", color=COLOURS[3], ms=11, label=label)
    panel.set_ylim(0, 1.07 * max(panel.dataLim.ymax, 1))
    panel.legend(frameon=False, fontsize=9, loc="upper left", bbox_to_anchor=(1, 1))
    figure.set_figwidth(11.5)
    return figure


def _leaders(rows: Table) -> Figure:
    """Few agents lead for two periods running, as their clones outbid them: so dots, not lines."""
    figure, axes = panels("Bids of the busiest agents, and their median", "Their wealth")
    economies = _by_economy(rows)
    for panel, column in zip(axes, ("bid", "wealth"), strict=True):
        for number, own in economies.items():
            times, values = (np.array([row[key] for row in own]) for key in ("instances", column))
            medians = [np.median(values[times == each]) for each in np.unique(times)]
            (line,) = panel.plot(np.unique(times), medians, label=f"economy {number}")
            panel.plot(times, values, ".", alpha=0.5, color=line.get_color())
        panel.set(xlabel=ACROSS["instances"], ylabel=f"{column}, in units of reward")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    if 1 < len(economies) <= len(COLOURS):
        axes[0].legend(frameon=False)
    return figure


def _success_by_size(by_size: dict[str, Any], actions: dict[str, float]) -> Figure:
    """Where every instance is solved, the cost of solving them says more."""
    played = {int(size): each for size, each in by_size.items() if each["total"]}
    shares = {size: 100 * each["solved"] / each["total"] for size, each in played.items()}
    paces = {size: pace for size, each in played.items() if (pace := each.get("actions_per_block"))}
    means = {int(size): mean for size, mean in actions.items()}
    cost = ("actions in an instance", means) if means else ("actions a block", paces)
    curves = {"Success within the action limit": ("% of sampled instances solved", shares)}
    if (means or paces) and min(shares.values()) == 100:
        curves = {"Every sampled instance is solved, at this cost": cost}
    elif means or paces:
        curves["Cost of those solved"] = cost
    figure, axes = panels(*curves, width=4.6 if len(curves) > 1 else 6)
    for panel, (unit, values) in zip(axes, curves.values(), strict=True):
        panel.plot(list(values), list(values.values()), "o-", lw=1.3, ms=4, clip_on=False)
        panel.set(xlabel="size of the instance", ylabel=unit)
        panel.set_ylim(0, 102 if values is shares else 1.07 * max(values.values()) or 1)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if max(values, default=0) > 30:
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:,.0f}")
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
    panel.set(xlabel="auction, in order", ylabel="winning bid, in units of reward")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    if panel.get_legend_handles_labels()[0]:
        panel.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return figure
