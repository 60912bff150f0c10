"""A run's CSV tables. They grow at the end, and a spreadsheet may have saved them in between."""

import csv
import io
import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from evoblocks.core.errors import InputError
from evoblocks.core.spreadsheet import cells_by_line, decimal_mark, plain_number
from evoblocks.runtime.records.files import replacing, writing

Row = dict[str, float]  # an empty cell has no key
Cells = dict[str, str]  # the same as text, in Python's notation


def best_is_error(row: Row) -> bool:
    """It is not where a run is judged on return alone: there it is unknown, or minus the return."""
    best = row.get("best", math.nan)
    return math.isfinite(best) and best != -row.get("return", math.nan)


class Table:
    """Appends to a table whose first `count` rows are good. Any rows past those are dropped."""

    def __init__(self, count: int = 0) -> None:
        self.count = count
        self._columns: list[str] = []
        self._left_as: tuple[int, ...] = ()  # the count and the file's stamp after our last write

    def append(self, path: Path, rows: Sequence[Row]) -> int:
        """Return the new count, which the caller sets once a checkpoint vouches for those rows."""
        if not rows and not path.exists():
            return 0
        keys, count = dict.fromkeys(key for row in rows for key in row), self.count
        with writing(path):
            if self._left_as != (count, *_stamp(path)) or keys.keys() - self._columns:
                count = self._rewrite(path, keys)
            with open(path, "ab") as file:
                file.write(self._text({k: _short(v) for k, v in row.items()} for row in rows))
                file.flush()
                os.fsync(file.fileno())
            self._left_as = (count + len(rows), *_stamp(path))
        return count + len(rows)

    def _rewrite(self, path: Path, keys: Iterable[str]) -> int:
        old = read_cells(path) if self.count else iter(())
        columns = dict.fromkeys([*(read_columns(path) if self.count else ()), *keys])
        self._columns, count = sorted(columns, key=lambda name: name == "seconds"), 0
        with replacing(path) as file:
            file.write(self._text([{name: name for name in columns}]) if columns else b"")
            old = itertools.islice(old, self.count)
            while batch := list(itertools.islice(old, 1000)):
                file.write(self._text(batch))
                count += len(batch)
        return count

    def _text(self, rows: Iterable[Cells]) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, self._columns, lineterminator="\n").writerows(rows)
        return text.getvalue().encode()


def read_rows(path: Path, most: int | None = None) -> list[Row]:
    """A table's rows; with `most`, about that many of them, evenly spaced, and the last."""
    step = 1 + max(sum(1 for _ in cells_by_line(path)) - 2, 0) // most if most else 1
    return [{key: _number(text) for key, text in row.items()} for row in read_cells(path, step)]


def read_columns(path: Path) -> list[str]:
    for number, cells in cells_by_line(path):
        names = [cell.lower().replace(" ", "_") for cell in cells]
        named = [name for name in names if name]
        if not {"effort", "instances"} & set(named) or len(set(named)) < len(named):
            raise InputError(f"{path}:{number}: damaged: expected the columns' names, each once")
        return named
    return []


def read_cells(path: Path, step: int = 1) -> Iterator[Cells]:
    """Every `step`-th row, and the last unless a crash has torn it. Each is checked in its turn."""
    columns, lines = read_columns(path), cells_by_line(path)
    header = next(lines, (0, []))[1]
    opening = list(itertools.islice(lines, 200))
    comma = any(decimal_mark(cell) == "," for _, cells in opening for cell in cells)
    pairs = itertools.pairwise(itertools.chain(opening, lines, [(0, [])]))
    for at, ((number, cells), (following, _)) in enumerate(pairs):
        if at % step and following:
            continue
        named = list(itertools.compress(cells, header))
        if len(named) < len(columns) and not following:
            return
        try:
            if len(named) < len(columns) or sum(map(bool, named)) < sum(map(bool, cells)):
                raise ValueError(f"expected {len(columns)} cells")
            yield {
                k: plain_number(cell, comma) for k, cell in zip(columns, named, strict=True) if cell
            }
        except ValueError as error:
            raise InputError(f"{path}:{number}: damaged: {error}") from None


def _stamp(path: Path) -> tuple[int, ...]:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else ()


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def _short(value: float) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)
