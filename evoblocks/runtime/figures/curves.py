"""The plots of a run's log: each panel draws a few of its columns against the work done."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from evoblocks.runtime.figures.canvas import caption, count_across, legend, panels, scale_up
from evoblocks.runtime.records.table import best_is_error

Table = Sequence[dict[str, float]]
ACROSS = {"generation": "generation", "instances": "problems trained on", "effort": "effort"}
COUNTS = ("number alive", "rules", "cases solved", "states", "blocks")


class Panel(NamedTuple):
    """It is drawn if the log has numbers in its first column, and in the one that it `needs`."""

    title: str
    unit: str  # with "%", the columns are shares
    labels: dict[str, str]  # of each column
    meaning: str = ""
    needs: str = "effort"


OF_POPULATION = "best program", "mean of the population"
ALIVE = Panel(
    "Agents in the economy",
    "number alive",
    {"agents": "agents", "rules": "different rules among them"},
    "An agent is a rule that bids for the right to act, and dies when it runs out of money.",
)
SCORE = Panel(
    "Size of problem that it solves",
    "score",
    {"sampled_score": "on fresh problems", "solved_score": "in training"},
    "Solving every problem of up to size n scores about n.",
)
ERROR = Panel(
    "Error (lower is better)",
    "error on the training cases",
    dict(zip(("best", "mean"), OF_POPULATION, strict=True)),
    "A case is a problem on which programs are scored. The cases may change as the run goes on.",
)
PROVED = Panel(
    "Progress toward a proof",
    "%",
    {"champion": "cases of the proof that hold", "success": "training scrambles solved"},
    "The proof has a case for each place and twist of each piece. When all of them hold, the best "
    "program solves every scramble. Training scrambles get longer as the economy learns.",
    needs="proved_cases",
)
RETURN = Panel(
    "Return (higher is better)",
    "mean return",
    {"return": "best program so far", "training_return": "in training"},
    "The return is the sum of the rewards in one episode.",
)
SOLVED = Panel(
    "Problems solved",
    "% solved",
    {"champion": "best program, on a test", "success": "whole economy, in training"},
    "The best program is a selection of the agents. Training problems get harder as they learn.",
    needs="success",
)
MOVES = "Moves of the best program (fewer is better)"
# Each figure has one panel from each of its lists: the first that can be drawn.
FIGURES = {
    "fitness": (
        [
            Panel("Success of the best program", "% of episodes solved", {"succeeded": ""}),
            ALIVE,
            ERROR,
        ],
        [
            SCORE,
            RETURN,
            PROVED,
            SOLVED,
            Panel(
                "Training cases solved",
                "cases solved",
                dict(zip(("hits", "mean_hits"), OF_POPULATION, strict=True)),
                needs="mean_hits",
            ),
            Panel(
                "States that the rules so far solve",
                "states",
                {"hits": ""},
                "The program grows one rule at a time, backward from the goal.",
            ),
            Panel("Size of the training problems", "blocks", {"centre": ""}),
        ],
    ),
    "length": ([Panel("Length of the best program so far", "rules", {"length": ""})],),
    "moves": (
        [
            Panel(
                MOVES,
                "mean turns in a solution",
                {"moves": ""},
                "It is known once a program solves every scramble.",
                "proved_cases",
            ),
            Panel(MOVES, "moves on all the training cases", {"moves": ""}, needs="standardized"),
            Panel(
                MOVES,
                "mean moves on a training case",
                {"moves": ""},
                "This includes a small charge for each test in the program.",
            ),
            Panel(
                MOVES,
                "moves for each block",
                {"moves_per_block": ""},
                "It is measured on problems of 40 blocks, once a program has passed its check.",
            ),
        ],
    ),
}
SHORTENING = "After the dotted line the search looks for fewer rules, so other programs get worse."


def log_figures(log: Table, command: str) -> dict[str, Figure]:
    log = with_gaps([row | {"champion": 1 - row.get("best", np.nan)} for row in log])
    if log and {"generation", "return"} <= log[0].keys():
        log = _of_a_policy(log)
    known = {column for row in log for column in row if np.isfinite(row[column])}
    figures = {}
    for name, lists in FIGURES.items():
        drawable = (
            [panel for panel in each if {next(iter(panel.labels)), panel.needs} <= known]
            for each in lists
        )
        if chosen := [each[0] for each in drawable if each]:
            figure = figures[name] = curves(log, chosen)
            notes = [each.meaning for each in chosen]
            if name == "fitness" and command == "coevolution":
                notes.append("This is the first population, beside the champions of the others.")
            if _mark_first_solver(figure, log) and "mean" in known and name == "fitness":
                notes.append(SHORTENING)
            for panel in figure.axes:
                legend(panel)
            if any(notes):
                caption(figure, *notes)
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


def with_gaps(table: Table) -> Table:
    """A resumed run may log other columns than it did before. NaN is left undrawn."""
    gaps = dict.fromkeys((column for row in table for column in row), np.nan)
    return [gaps | row for row in table]


def _across(log: Table) -> str:
    return next(name for name in ACROSS if name in log[0])


def curves(log: Table, chosen: list[Panel]) -> Figure:
    """The panels side by side, with no legends or caption yet."""
    figure, axes = panels(*(each.title for each in chosen), width=4.8 if len(chosen) > 1 else 6.4)
    steps = np.array([row[_across(log)] for row in log])
    for panel, (_, unit, labels, *_) in zip(axes, chosen, strict=True):
        columns = {each: np.array([row.get(each, np.nan) for row in log]) for each in labels}
        columns = {each: values for each, values in columns.items() if np.isfinite(values).any()}
        for column, values in columns.items():
            known, label = np.isfinite(values), labels[column] if len(columns) > 1 else None
            points = steps[known], values[known] * (100 if unit.startswith("%") else 1)
            panel.plot(*points, "o-" if known.sum() < 12 else "-", label=label, lw=1.3, ms=4)
            if known.sum() == len(columns) == 1:  # a lone dot is hard to read off the axis
                place: Any = points[0][0], points[1][0]
                panel.annotate(f"{place[1]:,.4g}  ", place, ha="right", va="center", size=9)
        scale_up(panel, unit, "return" not in unit and "moves" not in unit, unit in COUNTS)
    count_across(axes, ACROSS[_across(log)], np.nanmax(steps))
    return figure


def _mark_first_solver(figure: Figure, log: Table) -> bool:
    """Only in a search that goes on for a shorter program."""
    flawless = [row for row in log[:-1] if row.get("best") == 0 and "length" in row]
    for panel in figure.axes if flawless else ():
        label = "first program with no error" if panel is figure.axes[0] else None
        panel.axvline(flawless[0][_across(log)], color="0.4", linestyle=":", lw=1, label=label)
    return bool(flawless)
