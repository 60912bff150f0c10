"""Figures without pyplot, so that no display and no global state are involved."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evoblocks.core.errors import InputError
from evoblocks.runtime.records.files import replacing, writing

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8C7B00", "#555555")
FORMATS = ("png", "pdf", "svg")
STYLE = {"text.parse_math": False, "pdf.fonttype": 42}  # journals refuse the default, Type 3


@contextlib.contextmanager
def own_style() -> Iterator[None]:
    """Figures are made and saved in this: with none of the user's settings, and text as text."""
    with style.context(["default", STYLE]):
        yield


def panels(*titles: str, width: float = 4.6) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(width * len(titles), 3.6), layout="constrained")
    axes = list(figure.subplots(1, len(titles), squeeze=False)[0])
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(title, loc="left", fontsize=11)
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, axes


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
