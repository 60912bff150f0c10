"""A story as an animated GIF: the world on the left, the rule that fires on the right."""

import functools
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from evoblocks.core.errors import InputError
from evoblocks.rules.story import Frame, Story
from evoblocks.runtime.figures.canvas import COLOURS, own_style
from evoblocks.runtime.records.files import replacing

MAX_ANIMATED_FRAMES = 400
LINES_SHOWN, LINE_WIDTH = 12, 68
VALUES_SHOWN = 24
INCHES, DPI = (9, 3.2), 90
Drawing = Callable[[Axes, Frame], None]


@own_style()
def save_animation(story: Story, path: Path, seconds_per_frame: float = 0.6) -> None:
    if path.suffix.lower() != ".gif":
        raise InputError(f"{path}: an animation is saved as .gif")
    if len(story.frames) > MAX_ANIMATED_FRAMES:
        raise InputError(
            f"{len(story.frames)} steps are over the limit of {MAX_ANIMATED_FRAMES} in an animation"
        )
    if not story.drawable:
        raise InputError("this story has nothing to draw")
    lines = [
        (index, line)
        for index, rule in enumerate(story.rules)
        for line in textwrap.wrap(f"{index + 1:2}. {rule}", LINE_WIDTH, subsequent_indent=" " * 6)
    ]
    draw_world = _world_drawing(story)
    # Text is most of the work, so the rules are drawn once for each that fires.
    with_rules = functools.cache(functools.partial(_rules_picture, story.goal, tuple(lines)))
    with replacing(path) as file:
        first, *rest = (
            _picture(story, frame, with_rules(frame.rule), draw_world) for frame in story.frames
        )
        durations = [max(20, round(1000 * seconds_per_frame))] * len(rest) + [2500]
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


def _world_drawing(story: Story) -> Drawing:
    if story.frames[0].picture is not None:
        return _draw_picture
    if any(frame.tiles for frame in story.frames):
        return _draw_tiles
    if story.shows_values:
        return functools.partial(_draw_values, story.captions)
    columns = [column for frame in story.frames for column in frame.columns]
    names = sorted({block for column in columns for block in column})
    colours = {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(names)}
    width, height = max(len(frame.columns) for frame in story.frames), max(1, *map(len, columns))
    return functools.partial(_draw_blocks, story.captions, colours, width, height)


def _draw_picture(panel: Axes, frame: Frame) -> None:
    panel.imshow(frame.picture)


def _draw_tiles(panel: Axes, frame: Frame) -> None:
    shapes, colours = [tile.corners for tile in frame.tiles], [tile.colour for tile in frame.tiles]
    panel.add_collection(PolyCollection(shapes, facecolors=colours, edgecolors="black", lw=1))
    panel.set_aspect("equal")
    panel.margins(0.01)
    panel.autoscale_view()


def _draw_values(names: list[str], panel: Axes, frame: Frame) -> None:
    lines = [f"{name} = {value}" for name, (value,) in zip(names, frame.columns, strict=True)]
    if len(lines) > VALUES_SHOWN:
        lines[VALUES_SHOWN - 1 :] = [f"and {len(lines) - VALUES_SHOWN + 1:,} more"]
    size = min(9, 350 / max(map(len, lines)), 150 / len(lines))
    panel.text(0, 1, "\n".join(lines), family="monospace", size=size, va="top", linespacing=1.3)


def _draw_blocks(
    captions: list[str], colours: dict[str, str], width: int, height: int, panel: Axes, frame: Frame
) -> None:
    panel.set(xlim=(0, width), ylim=(-0.8, height + 0.1))
    panel.axhline(0, color="0.3", lw=2)
    cells = [
        (x, y, block) for x, column in enumerate(frame.columns) for y, block in enumerate(column)
    ]
    boxes = [Rectangle((x + 0.1, y + 0.04), 0.8, 0.92) for x, y, _ in cells]
    panel.add_collection(PatchCollection(boxes, facecolors=[colours[block] for *_, block in cells]))
    if (size := min(12, 130 / height, 260 / width / max(map(len, colours), default=1))) >= 4:
        for x, y, block in cells:
            panel.text(x + 0.5, y + 0.5, block, ha="center", va="center", color="white", size=size)
    for x, caption in enumerate(captions):
        panel.text(x + 0.5, -0.15, caption, ha="center", va="top", size=9)


def _rules_picture(goal: str, lines: Sequence[tuple[int, str]], rule: int | None) -> Image.Image:
    figure = Figure(figsize=INCHES, dpi=DPI)
    if goal:
        figure.text(0.02, 0.93, textwrap.shorten(f"goal: {goal}", 100), size=9)
    firing = next((place for place, (index, _) in enumerate(lines) if index == rule), 0)
    first = max(0, min(firing - LINES_SHOWN // 2, len(lines) - LINES_SHOWN))
    for place, (index, line) in enumerate(lines[first : first + LINES_SHOWN]):
        box = {"fc": "#FCE5B8", "ec": "none", "pad": 2} if index == rule else None
        figure.text(0.39, 0.85 - 0.062 * place, line, family="monospace", size=9, bbox=box)
    return _image_of(figure)


def _image_of(figure: Figure) -> Image.Image:
    (canvas := FigureCanvasAgg(figure)).draw()
    return Image.frombuffer("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))


def _picture(story: Story, frame: Frame, rules: Image.Image, draw_world: Drawing) -> Image.Image:
    figure = Figure(figsize=INCHES, dpi=DPI, facecolor="none")
    panel = figure.add_axes((0.02, 0.04, 0.34, 0.84))
    panel.set_axis_off()
    draw_world(panel, frame)
    ended = frame.rule is None or frame is story.frames[-1]
    figure.text(0.39, 0.04, story.ending if ended else textwrap.shorten(frame.note, 75), size=10)
    image = Image.alpha_composite(rules, _image_of(figure))
    is_colourful = frame.tiles or frame.picture is not None
    return image.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE if is_colourful else None)
