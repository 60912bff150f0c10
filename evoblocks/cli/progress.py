"""A live line on a terminal; plain lines anywhere else."""

import sys
import time
from typing import TYPE_CHECKING

from tqdm import tqdm

from evoblocks.cli.guard import say

if TYPE_CHECKING:
    from evoblocks.runtime.run import Run

PLAIN_SECONDS = 3.0
SHOWN = ("generation", "instances", "centre", "agents", "best", "hits", "size")


class Progress:
    def __init__(self, quiet: bool, total: float, unit: str) -> None:
        self._quiet, self._said_at = quiet, -PLAIN_SECONDS
        self._bar = tqdm(
            total=total,
            disable=quiet or not sys.stderr.isatty(),
            bar_format="{bar:12} {desc}" + ("" if unit == "seconds" else ", {remaining} left"),
            leave=False,
            dynamic_ncols=True,
            delay=0.05,
            miniters=0,
        )

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *error: object) -> None:
        self._bar.close()

    def show(self, done: float, text: str) -> None:
        if not self._bar.disable:
            self._bar.set_description_str(text, refresh=False)
            self._bar.update(min(done, self._bar.total) - self._bar.n)
        elif not self._quiet and time.monotonic() - self._said_at >= PLAIN_SECONDS:
            self._said_at = time.monotonic()
            say(text)

    def watch(self, run: "Run") -> None:
        left = max(run.experiment.settings.max_seconds - run.seconds, 0)
        figures = (f"{key} {round(run.row[key], 3):,}" for key in SHOWN if key in run.row)
        text = f"{run.seconds:.0f} s, at most {left:.0f} s left: {', '.join(figures)}"
        self.show(run.seconds, text.removesuffix(": "))
