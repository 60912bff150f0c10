"""The plots of an economy: its life, its busiest agents, and the bids along one instance."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from evoblocks.post.preset import TAKE_OFF
from evoblocks.runtime.figures.canvas import (
    COLOURS,
    caption,
    count_across,
    legend,
    panels,
    scale_up,
)
from evoblocks.runtime.figures.curves import ALIVE, SCORE, Table, curves, with_gaps

RIVAL_GREY = "0.7"
NAMED_AGENTS = 8


def _by_economy(table: Table) -> dict[float, Table]:
    groups: dict[float, list[dict[str, float]]] = {}
    for row in with_gaps(table):
        groups.setdefault(int(np.nan_to_num(row.get("economy", 0))), []).append(row)
    return dict(sorted(groups.items()))


def life_of_economy(rows: Table, leading: Any, in_blocks: bool) -> Figure:
    """The paper's Figure 2, for the economy that the run ended with. Its rivals are in grey."""
    rivals = _by_economy(rows)
    figure = curves(rivals.pop(leading, with_gaps(rows)), [ALIVE, SCORE])
    for panel, column in zip(figure.axes, ("agents", "sampled_score"), strict=True):
        for count, rival in enumerate(rivals.values()):
            life = [(row["instances"], row[column]) for row in rival]
            label = None if count else "rival economies"
            panel.plot(*zip(*life, strict=True), color=RIVAL_GREY, lw=0.9, zorder=1, label=label)
    alive, score = figure.axes
    if in_blocks:
        score.axhline(TAKE_OFF, color="0.4", linestyle=":", lw=1, label=f"the goal, {TAKE_OFF}")
    if passed := [(row["instances"], row["sampled_score"]) for row in rows if row["passed"]]:
        label = "its program is proved" if in_blocks else "its program passes the check"
        score.plot(*zip(*passed, strict=True), "*", color=COLOURS[3], ms=11, label=label)
    scale_up(alive, ALIVE.unit, whole=True)
    scale_up(score, "score, in blocks" if in_blocks else SCORE.unit)
    oldest = max(row["instances"] for row in rows)
    count_across(figure.axes, "problems that the economy has trained on", oldest)
    for panel in figure.axes:
        legend(panel)
    race = "Several economies raced, and the colours show the one that led at the end."
    return caption(figure, ALIVE.meaning, SCORE.meaning, race if rivals else "")


def busiest_agents(rows: Table, leading: Any) -> Figure:
    """Few agents lead for two periods running, as their clones outbid them: so dots, not lines.

    With no `leading` economy, two economies are those with fixed and with learned bids.
    """
    figure, axes = panels("What the busiest agents bid", "What they own", width=4.8)
    economies = _by_economy(rows)
    rivals = [number for number in economies if leading is not None and number != leading]
    if leading is None:
        names = dict(zip(economies, ("fixed bids", "learned bids"), strict=False))
    else:
        names = {leading: "the economy that led at the end"} | dict.fromkeys(
            rivals[:1], "rival economies"
        )
    for panel, column in zip(axes, ("bid", "wealth"), strict=True):
        for number, own in economies.items():
            times, values = (np.array([row[key] for row in own]) for key in ("instances", column))
            medians = [np.median(values[times == each]) for each in np.unique(times)]
            style: Any = {"color": RIVAL_GREY, "zorder": 1} if number in rivals else {}
            label = names.get(number) if len(economies) > 1 else None
            (line,) = panel.plot(np.unique(times), medians, label=label, **style)
            panel.plot(times, values, ".", alpha=0.5, **({"color": line.get_color()} | style))
        scale_up(panel, f"{column}, in units of reward")
    unit = "problems trained on" + (", by all economies together" if len(economies) > 1 else "")
    count_across(axes, unit, max(row["instances"] for row in rows))
    legend(axes[0])
    return caption(
        figure,
        "Each dot is one of the agents that won the most auctions at that time, and a line is",
        "their median. An agent pays its bid for the right to act, and is paid by the next to act.",
    )


def bids_along(example: dict[str, Any], in_blocks: bool) -> Figure:
    """Each agent has a colour and a level of its own, so the chain of them can be followed."""
    bids, size = np.array(example["bids"]), example.get("size", example["reward"])
    agents = np.array(example.get("agents", bids))
    problem = f"{size} block{'s' * (size != 1)}" if in_blocks else f"size {size}"
    figure, (panel,) = panels(
        f"The winning bid at each step of one problem of {problem}", width=10.5
    )
    steps = np.arange(1, len(bids) + 1)
    panel.plot(steps, bids, color="0.75", lw=0.8, drawstyle="steps-mid")
    by_bid = list(dict.fromkeys(agents[np.argsort(-bids, kind="stable")]))
    named = sorted(by_bid, key=lambda agent: -np.sum(agents == agent))[:NAMED_AGENTS]
    for agent in filter(named.__contains__, by_bid):
        won = agents == agent
        deeds = "; or ".join(example.get("actions", {}).get(str(agent), ()))
        label = f"bids {bids[won][0]:g}, acts {'once' if won.sum() == 1 else f'{won.sum()} times'}"
        label += f":\n{textwrap.shorten(deeds, 62, placeholder=' ...')}" if deeds else ""
        panel.plot(steps[won], bids[won], "o", ms=3, label=label)
    if (others := ~np.isin(agents, named)).any():
        panel.plot(steps[others], bids[others], "x", color="0.5", ms=3, label="other agents")
    count_across([panel], "step", len(bids))
    scale_up(panel, "winning bid, in units of reward", from_zero=False)
    legend(panel, beside=True)
    figure.set_figheight(4.2)
    ending = f"The last one is paid {example['reward']} for solving the problem."
    return caption(
        figure,
        "Each colour is one agent. The highest bidder acts, and pays its bid to the agent that",
        "acted before it, so bids tend to rise as the solution comes nearer.",
        ending if example["reward"] else "This problem was not solved.",
    )
