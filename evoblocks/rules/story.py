"""One run of a program, as the pictures and terminals show it."""

import functools
import itertools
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


def with_move(columns: list[list[str]], block: str, target: str | None) -> list[list[str]]:
    """Move a top block onto another, or with no target to the first free place on the table."""
    tops = [column[-1] if column else None for column in (*columns, [])]
    source, place, after = tops.index(block), tops.index(target), [*columns, []]
    after[source], after[place] = after[source][:-1], [*after[place], block]
    return after if after[-1] else after[:-1]


def draw_columns(columns: list[list[str]], captions: list[str]) -> str:
    """Blocks as text, on a table."""
    longest = max((max(map(len, column), default=0) for column in columns), default=0)
    width = max(3, longest + 2, *map(len, captions))
    cells = (_cells(tuple(column), width) for column in columns)
    rows = itertools.zip_longest(*cells, fillvalue=" " * width)
    lines = [" ".join(row).rstrip() for row in rows][::-1]
    lines.append("=" * ((width + 1) * len(columns) - 1))
    if captions:
        lines.append(" ".join(name.center(width) for name in captions).rstrip())
    return "\n".join(lines)


@functools.lru_cache(maxsize=4096)
def _cells(column: tuple[str, ...], width: int) -> list[str]:
    """A move changes two columns at most, so the others are the same in the next frame."""
    return [f"[{block}]".center(width) for block in column]
