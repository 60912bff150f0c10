"""Figures without pyplot, so that no display and no global state are involved."""

import contextlib
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evoblocks.core.errors import InputError
from evoblocks.runtime.records.files import replacing, writing

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8C7B00", "#555555")
HEIGHT = 3.6  # inches, without a legend or a caption
STEPS = (1, 2, 2.5, 5, 10)  # between ticks
FORMATS = ("png", "pdf", "svg")
STYLE = {"text.parse_math": False, "pdf.fonttype": 42}  # journals refuse the default, Type 3


@contextlib.contextmanager
def own_style() -> Iterator[None]:
    """Figures are made and saved in this: with none of the user's settings, and text as text."""
    with style.context(["default", STYLE]):
        yield


def panels(*titles: str, width: float = 4.6) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * len(titles), HEIGHT), layout="constrained")
    axes = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, loc="left", fontsize=11)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


def caption(figure: Figure, *sentences: str) -> Figure:
    """Explain the figure below its panels, for someone who has not read the manual."""
    lines = textwrap.wrap(" ".join(filter(None, sentences)), int(13.5 * figure.get_figwidth()))
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=9, color="0.3")
    figure.set_figheight(figure.get_figheight() + 0.16 * len(lines))
    return figure


def count_across(axes: Sequence[Axes], unit: str, last: float) -> None:
    """Give these panels one horizontal axis, which counts from 0 in whole numbers."""
    for panel in axes:
        panel.set_xlim(0, 1.03 * max(last, 1))
        panel.set_xlabel(unit)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=STEPS))
        panel.xaxis.set_major_formatter(lambda value, _: in_words(value, last))


def in_words(count: float, largest: float) -> str:
    for scale, word in ((1e9, "billion"), (1e6, "million")):
        if count and largest >= 2 * scale:
            return f"{count / scale:g} {word}"
    return f"{count:,.0f}"


def scale_up(panel: Axes, unit: str, from_zero: bool = True, whole: bool = False) -> None:
    """Name the vertical axis, and leave a margin, so that no curve hides behind the frame."""
    low, high = panel.dataLim.intervaly
    if low <= high:  # or nothing is drawn
        low, high = min(low, 0) if from_zero else low, 100 if unit.startswith("%") else high
        margin = 0.04 * (high - low or abs(high) or 1)
        panel.set_ylim(low - margin, high + margin)
    panel.set_ylabel(unit)
    if whole:
        panel.yaxis.set_major_locator(MaxNLocator(7, integer=True, steps=STEPS, min_n_ticks=1))
    panel.yaxis.set_major_formatter(lambda value, _: f"{round(value, 9) + 0:,.10g}")


def legend(panel: Axes, beside: bool = False) -> None:
    """It stands outside the panel, where it hides no curve."""
    if labels := panel.get_legend_handles_labels()[1]:
        place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        if not beside:
            place = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.17), "ncols": 2}
            figure: Any = panel.figure
            figure.set_figheight(max(figure.get_figheight(), HEIGHT + 0.12 * (len(labels) + 1)))
        panel.legend(fontsize=9, frameon=False, columnspacing=1, **place)


@own_style()
def save_figure(figure: Figure, path: Path) -> None:
    kind = path.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"{path}: a picture is saved as .png, .svg or .pdf")
    with replacing(path) as file:
        figure.savefig(file, format=kind, dpi=100)


def save_figures(
    figures: dict[str, Figure], folder: Path, formats: Sequence[str] = ("png",)
) -> list[Path]:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{name}.{kind}" for name in figures for kind in formats]
    for path in paths:
        save_figure(figures[path.stem], path)
    return paths
