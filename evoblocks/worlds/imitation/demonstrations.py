"""Read a log of observations and actions from a CSV file."""

import functools
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.kernel import Array
from evoblocks.core.spreadsheet import cells_by_line, decimal_mark, plain_number
from evoblocks.worlds.features import BOOLEAN, CATEGORY, INTEGER, Feature, Plain, Schema

MAX_BYTES = 500_000_000
MOST_ROWS = 20_000  # that are kept, at even intervals; every row is checked
_TRUTHS = {"true": 1.0, "false": 0.0}


def read_demonstrations(name: str, schema: Schema) -> tuple[Array, Array]:
    """The features in each row, and the number of its action or the values of its parts."""
    path = Path(name)
    if not path.is_file():
        raise InputError(f"there is no file {name}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{name}: over the limit of {MAX_BYTES // 10**6} MB")
    header = _Header(schema)
    if not (first := next(cells_by_line(path, header.accepts), None)):
        raise InputError(f"{name}: {header.complaint()}")
    places, width = header.places(name, *first), len(first[1])

    def records() -> Iterator[tuple[int, list[str]]]:
        return itertools.islice(cells_by_line(path, header.accepts), 1, None)

    marks: dict[str, tuple[int, str]] = {}
    count = 0
    for number, cells in records():
        count += 1
        if len(cells) <= max(places) or any(cells[width:]):
            raise InputError(f"{name}:{number}: expected {width} cells, but found {len(cells)}")
        for place in itertools.compress(places, header.numeric):
            marks.setdefault(decimal_mark(cells[place]), (number, cells[place]))
    if not count:
        raise InputError(f"{name} has no rows under its header")
    reader, kept = _CellReader(schema, _uses_decimal_comma(name, marks)), []
    for place, (number, cells) in enumerate(records()):
        try:
            row = reader.row([cells[each] for each in places], header.names)
        except ValueError as error:
            raise InputError(f"{name}:{number}: {error}") from None
        kept += [row] * (place % (1 + count // MOST_ROWS) == 0)
    table, features = np.array(kept), len(schema.features)
    rows = np.ones((len(table), schema.width))  # no action is masked
    rows[:, :features] = table[:, :features]
    return rows, table[:, features:] if schema.continuous else table[:, features].astype(int)


def _uses_decimal_comma(name: str, marks: dict[str, tuple[int, str]]) -> bool:
    if "," in marks and "." in marks:
        (early, first), (late, second) = sorted([marks[","], marks["."]])
        raise InputError(
            f"{name}:{late}: {second!r:.30} has another decimal mark than {first!r:.30} "
            f"on line {early}"
        )
    if "?" in marks and not marks.keys() & {",", "."}:
        raise InputError(
            "{}:{}: the comma in {!r:.30} may mark decimals or thousands: save the file with "
            "decimal points and no marks for thousands".format(name, *marks["?"])
        )
    return "," in marks


@functools.lru_cache(maxsize=4096)
def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+|(?<=\w)-", "_", name.strip().casefold())


def _matches(wanted: str, given: Sequence[str]) -> list[int]:
    """The places of the exact name; or if there is none, of those that differ only in spelling."""
    exact = [place for place, each in enumerate(given) if each == wanted]
    return exact or [n for n, each in enumerate(given) if _loosely(each) == _loosely(wanted)]


class _Header:
    """Finds the line that names the columns, and says what the closest line lacked."""

    def __init__(self, schema: Schema) -> None:
        parts = schema.action_names if schema.continuous else ["action"]
        self.names = [each.name for each in schema.features] + parts
        self.numeric = [each.kind != CATEGORY for each in schema.features]
        self.numeric += [all(isinstance(each, int | float) for each in schema.actions)] * len(parts)
        self._aliases = [[name] for name in self.names]
        for part, aliases in enumerate(self._aliases[len(schema.features) :]):
            aliases += [f"action_{part}", *["action"] * (len(parts) == 1)]
        self._lacking, self._lines = self.names, 0

    def _found(self, cells: list[str]) -> list[list[int]]:
        return [
            next(filter(None, (_matches(alias, cells) for alias in aliases)), [])
            for aliases in self._aliases
        ]

    def accepts(self, cells: list[str]) -> bool:
        self._lines += 1
        if self._lines > 1000:  # no title is so long
            return False
        lacking = [n for n, found in zip(self.names, self._found(cells), strict=True) if not found]
        self._lacking = min(self._lacking, lacking, key=len)
        self._lines *= bool(lacking)
        return not lacking

    def complaint(self) -> str:
        if self._lacking == self.names:
            return f"no line names the columns, which must be {', '.join(self.names):.200}"
        return f"the header has no column for {', '.join(self._lacking):.200}"

    def places(self, file: str, number: int, cells: list[str]) -> list[int]:
        places = []
        for name, found in zip(self.names, self._found(cells), strict=True):
            if len(found) > 1 or found[0] in places:
                raise InputError(f"{file}:{number}: it is not clear which column is {name!r:.40}")
            places.append(found[0])
        return places


class _CellReader:
    def __init__(self, schema: Schema, decimal_comma: bool) -> None:
        self._schema, self._decimal_comma = schema, decimal_comma

    def row(self, cells: list[str], names: list[str]) -> list[float]:
        row, features = [], self._schema.features
        for place, (cell, name) in enumerate(zip(cells, names, strict=True)):
            try:
                if place < len(features):
                    row.append(self._feature(features[place], cell))
                else:
                    row.append(self._action(place - len(features), cell))
            except ValueError as error:
                cause = f"{name} is empty" if not cell else f"in the column {name}, {error}"
                raise ValueError(cause) from None
        return row

    def _number(self, cell: str) -> float:
        if cell.lower() in _TRUTHS:
            return _TRUTHS[cell.lower()]
        text = plain_number(cell.replace("\N{MINUS SIGN}", "-"), self._decimal_comma)
        if math.isnan(number := float(text)) or "_" in text:
            raise ValueError(f"{cell[:30]!r} is not a number")
        return number

    def _feature(self, feature: Feature, cell: str) -> float:
        if feature.kind == CATEGORY:
            place = self._among(feature.values, cell)
            if place is None:
                raise ValueError(unknown("category", cell, list(map(str, feature.values))))
            return self._schema.codes[feature.values[place]]
        number = self._number(cell)
        if feature.kind == BOOLEAN and number not in (0, 1):
            raise ValueError(f"{cell[:30]!r} is neither true nor false")
        if feature.kind == INTEGER and feature.digit and not 0 <= number < feature.digit[1]:
            raise ValueError(f"{cell[:30]!r} is not from 0 to {feature.digit[1] - 1}")
        return number

    def _action(self, part: int, cell: str) -> float:
        schema = self._schema
        if box := schema.continuous:
            if math.isinf(number := self._number(cell)):
                raise ValueError(f"{cell[:30]!r} is not finite")
            return min(max(number, box.bounds[part, 0]), box.bounds[part, 1])
        by_value, by_name = (
            self._among(schema.actions, cell),
            self._among(schema.action_names, cell),
        )
        if by_value is None and by_name is None:
            raise ValueError(unknown("action", cell, schema.action_names))
        if by_value is not None and by_name not in (None, by_value):
            raise ValueError(f"{cell[:30]!r} is the name of one action and the value of another")
        return by_name if by_value is None else by_value  # type: ignore[return-value]

    def _among(self, values: Sequence[Plain], cell: str) -> int | None:
        """The place of the one value that this cell spells."""
        texts = ["" if each is None and not cell else str(each) for each in values]
        if len(found := _matches(cell, texts)) == 1:
            return found[0]
        try:
            return values.index(self._number(cell))
        except ValueError:
            return None
