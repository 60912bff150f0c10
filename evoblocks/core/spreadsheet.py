"""Read a CSV file however a spreadsheet saved it."""

import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from evoblocks.core.errors import InputError

_NUMBER = r"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{0}' \xa0\u202f]\d{{3}})+)(?:{1}\d*)?(?:[eE][-+]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.format(",", r"\."))
_WITH_COMMA = re.compile(_NUMBER.format(".", ","))
_FROM_POINT = str.maketrans("", "", ",' \xa0\u202f")
_FROM_COMMA = str.maketrans(",", ".", ".' \xa0\u202f")


def cells_by_line(
    path: Path, is_header: Callable[[list[str]], bool] | None = None
) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that is neither blank nor a comment.

    With `is_header`, the lines before the first that it accepts are titles, and are left out.
    A file that does not exist has no lines.
    """
    try:
        with open(path, encoding="utf-8-sig") as file:
            delimiter = ""
            for number, line in enumerate(file, 1):
                if not line.strip(' \t\n,;"'):
                    continue
                if is_header and not delimiter:  # NumPy writes a header as a comment
                    line = line.removeprefix("# ")
                elif line.lstrip(' "').startswith(("# ", "sep=")):
                    continue
                mark = delimiter or max(",;\t", key=line.count)
                row = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
                cells = [cell.strip() for cell in row]
                if delimiter or is_header is None or is_header(cells):
                    delimiter = mark
                    yield number, cells
    except FileNotFoundError:
        return
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None


def decimal_mark(cell: str) -> str:
    """The mark, "." or ",", that this cell must be read with; "?" for 1,234; or else nothing."""
    if "," not in cell and "." not in cell:
        return ""
    by_point, by_comma = (bool(each.fullmatch(cell)) for each in (_WITH_POINT, _WITH_COMMA))
    if by_point and by_comma:
        return "?" * ("," in cell)
    return "." * by_point + "," * by_comma


def plain_number(cell: str, decimal_comma: bool) -> str:
    """The number in Python's notation. Raises ValueError if it is none."""
    if cell.endswith("%"):
        return f"{float(plain_number(cell[:-1].strip(), decimal_comma)) / 100:.15g}"
    text = cell
    if decimal_comma and _WITH_COMMA.fullmatch(cell):
        text = cell.translate(_FROM_COMMA)
    elif not cell.replace(".", "").isdecimal() and _WITH_POINT.fullmatch(cell):
        text = cell.translate(_FROM_POINT)
    try:
        float(text)
    except ValueError:
        raise ValueError(f"{cell[:30]!r} is not a number") from None
    return text
