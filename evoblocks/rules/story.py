"""One run of a program, as the pictures and terminals show it."""

from typing import NamedTuple

MAX_FRAMES = 2000
USUAL_BLOCKS, MAX_SHOWN_BLOCKS = 6, 1000


class Frame(NamedTuple):
    columns: list[list[str]]  # each from the bottom up
    rule: int | None  # the one that fires next
    note: str = ""


class Story(NamedTuple):
    frames: list[Frame]
    rules: list[str]
    captions: list[str]  # of the columns, if they have names
    goal: str
    ending: str
    solved: bool

    def __repr__(self) -> str:
        return f"{draw_columns(self.frames[-1].columns, self.captions)}\n{self.ending}"


def keep_places(earlier: list[list[str]], towers: list[list[str]]) -> list[list[str]]:
    """Arrange towers so that each stays where its bottom block stood, as it would on a table."""
    by_bottom = {tower[0]: tower for tower in towers}
    columns = [by_bottom.pop(column[0], []) if column else [] for column in earlier]
    for tower in by_bottom.values():
        if [] not in columns:
            columns.append([])
        columns[columns.index([])] = tower
    return columns


def draw_columns(columns: list[list[str]], captions: list[str]) -> str:
    """Blocks as text, on a table."""
    blocks = [f"[{block}]" for column in columns for block in column]
    width = max([3, *map(len, blocks + captions)])
    rows = [
        [f"[{column[level]}]" if level < len(column) else "" for column in columns]
        for level in reversed(range(max(map(len, columns), default=0)))
    ]
    lines = [" ".join(cell.center(width) for cell in row).rstrip() for row in rows]
    lines.append("=" * ((width + 1) * len(columns) - 1))
    if captions:
        lines.append(" ".join(name.center(width) for name in captions).rstrip())
    return "\n".join(lines)
