"""The plot of a run's front: the return of the best program at each size."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evoblocks.runtime.figures.canvas import COLOURS, caption, legend, panels
from evoblocks.search.evidence import ONE_SIDED_95


def front_figure(rows: Sequence[dict[str, float]], target: float | None) -> Figure:
    figure, (panel,) = panels("The best program found at each size", width=6.4)
    sizes, means = ([row[key] for row in rows] for key in ("size", "mean_return"))
    margins = [ONE_SIDED_95 * row["standard_error"] for row in rows]
    panel.step(sizes, means, where="post", alpha=0.4)
    label = "a program, with its 90% interval"
    panel.errorbar(sizes, means, margins, fmt="o", color=COLOURS[0], ms=5, capsize=2, label=label)
    for row in (row for row in rows if row["saved"]):
        style = {"marker": "*", "s": 170, "color": COLOURS[1], "zorder": 3}
        panel.scatter(row["size"], row["mean_return"], label="the one that the run chose", **style)  # type: ignore[arg-type]
    if target is not None:
        panel.axhline(target, color="0.4", ls="--", lw=1, label="target")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set_xlabel("size of the program")
    panel.set_ylabel(f"mean return in {rows[0]['episodes']:,} episodes")
    legend(panel)
    return caption(
        figure,
        "A program's size counts its rules, and each use of a feature in them.",
        "The return is the sum of the rewards in an episode, so higher is better.",
    )
