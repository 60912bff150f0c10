"""The plot of a final check that tried a program on problems of several sizes."""

from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evoblocks.runtime.figures.canvas import caption, panels, scale_up


def success_by_size(by_size: dict[str, Any], actions: dict[str, float], in_blocks: bool) -> Figure:
    """Where every problem is solved, the cost of solving them says more."""
    played = {int(size): each for size, each in by_size.items() if each["total"]}
    shares = {size: 100 * each["solved"] / each["total"] for size, each in played.items()}
    paces = {size: pace for size, each in played.items() if (pace := each.get("actions_per_block"))}
    means = {int(size): mean for size, mean in actions.items()}
    cost = ("mean actions in a solution", means) if means else ("actions for each block", paces)
    curves = {"Fresh problems that the saved program solves": ("% solved", shares)}
    if (means or paces) and min(shares.values()) == 100:
        curves = {"The saved program solves every problem tried, at this cost": cost}
    elif means or paces:
        curves["What those solutions cost"] = cost
    figure, axes = panels(*curves, width=4.8 if len(curves) > 1 else 6.4)
    largest = max(played, default=1)
    for panel, (unit, values) in zip(axes, curves.values(), strict=True):
        panel.plot(list(values), list(values.values()), "o-", lw=1.3, ms=4)
        scale_up(panel, unit)
        panel.set_xlabel("blocks in the problem" if in_blocks else "size of the problem")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        if largest > 30:
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.set_xlim(0.8, 1.2 * largest if largest > 30 else largest + 0.2)
    return caption(
        figure, "Each dot is a sample of random problems of one size, from the final check."
    )
