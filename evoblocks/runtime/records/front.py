"""Save the best program of each size: the table front.csv, and the programs in front/."""

import re
from collections.abc import Sequence
from pathlib import Path

from evoblocks.rules.program import Program
from evoblocks.runtime.records.files import write_text, writing
from evoblocks.runtime.records.table import Row, Table


def save_front(folder: Path, rows: Sequence[Row], programs: Sequence[Program]) -> None:
    """They take the place of those from an earlier sitting of the run."""
    names = [f"size-{row['size']}{each.SUFFIX}" for row, each in zip(rows, programs, strict=True)]
    with writing(folder / "front"):
        (folder / "front").mkdir(exist_ok=True)
        for name, program in zip(names, programs, strict=True):
            write_text(folder / "front" / name, str(program))
        table = [row | {"program": f"front/{name}"} for row, name in zip(rows, names, strict=True)]
        Table().append(folder / "front.csv", table)  # type: ignore[arg-type]
        for path in (folder / "front").glob("size-*"):
            if path.name not in names and re.fullmatch(r"size-\d+\.tr", path.name):
                path.unlink()
