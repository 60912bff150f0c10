"""A live line on a terminal or in a notebook; plain lines anywhere else."""

import math
import sys
import time

from tqdm import tqdm

from evoblocks.runtime.records.table import Row, best_is_error

PLAIN_SECONDS = 3.0
# What to say of a column of the log.
SHOWN = {
    "generation": "generation {:,.0f}",
    "instances": "{:,.0f} instances",
    "centre": "sizes around {:,.0f}",
    "agents": "{:,.0f} agents",
    "sampled_score": "sampled score {:.1f}",
    "return": "mean return {:,.4g}",
    "best": "lowest error {:,.4g}",
    "hits": "cases solved {:,.0f}",
    "length": "{:,.0f} rules",
    "size": "{:,.0f} nodes",
}


class Progress:
    def __init__(self, quiet: bool, total: float, unit: str) -> None:
        self._quiet, self._total, self._said_at = quiet, total, -PLAIN_SECONDS
        self._bar = tqdm(
            total=total,
            disable=quiet or not (sys.stderr.isatty() or "ipykernel" in sys.modules),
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
            tqdm.write(text, file=sys.stderr)

    def show_row(self, row: Row, seconds: float) -> None:
        """Tell of the latest row of a run's log, which came after so many seconds."""
        left = max(self._total - seconds, 0)
        figures = (
            words.format(row[key])
            for key, words in SHOWN.items()
            if math.isfinite(row.get(key, math.nan)) and (key != "best" or best_is_error(row))
        )
        text = f"{seconds:.0f} s, at most {left:.0f} s left: {', '.join(figures)}"
        self.show(seconds, text.removesuffix(": "))
