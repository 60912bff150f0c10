"""One run of a program, as the pictures and terminals show it."""

from typing import Any, NamedTuple

MAX_FRAMES = 2000
USUAL_BLOCKS, MAX_SHOWN_BLOCKS = 6, 1000


class Tile(NamedTuple):
    """A coloured polygon in a picture. Its coordinates may have any scale, and y points up."""

    corners: list[tuple[float, float]]
    colour: str


class Frame(NamedTuple):
    """The world at one step: as `columns` of blocks or values, or as its own `text` and `tiles`."""

    columns: list[list[str]]  # each from the bottom up
    rule: int | None  # the one that fires next
    note: str = ""
    text: str = ""
    tiles: tuple[Tile, ...] = ()
    picture: Any = None  # as the world drew itself: an array of rows, columns and colours


class Story(NamedTuple):
    frames: list[Frame]
    rules: list[str]
    captions: list[str]  # of the columns, if they have names
    goal: str
    ending: str
    solved: bool
    warning: str = ""  # why an animation lacks something

    def __repr__(self) -> str:
        last = self.scene(self.frames[-1]) if self.frames else ""
        return f"{last}\n{self.ending}" if last else self.ending

    def scene(self, frame: Frame) -> str:
        """The world in this frame, as text. It is empty if the frame shows none."""
        return frame.text or (draw_columns(frame.columns, self.captions) if frame.columns else "")

    @property
    def drawable(self) -> bool:
        """Whether it has anything to show in an animation."""
        return any(frame.columns or frame.tiles for frame in self.frames)

    @property
    def shows_values(self) -> bool:
        """Whether its columns are not stacks of blocks, but one value for each caption."""
        heights = {len(column) for frame in self.frames for column in frame.columns}
        return bool(self.captions) and heights == {1}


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
