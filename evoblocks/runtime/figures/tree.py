"""Draw a rule list as a tree: in text, or as a figure. The chain of Ifs runs down the left."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from evoblocks.core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from evoblocks.rules.grammar import Tree

MAX_DRAWN_NODES = 1500
MAX_SQUARE_INCHES = 5000  # 50 million pixels; a tree both deep and long is drawn smaller


class Node(NamedTuple):
    label: str
    depth: int
    parent: int


def outline(tree: "Tree") -> list[Node]:
    """Nodes in reading order. A test or an action is one node, with its arguments."""
    nodes: list[Node] = []
    rest, waiting = iter(tree), [(-1, 0)]
    for node in rest:
        parent, depth = waiting.pop()
        label, own = node.name, len(nodes)
        if label == "If":
            waiting += [(own, depth), (own, depth + 1), (own, depth + 1)]
        elif label in ("And", "Or", "Not"):
            waiting += [(own, depth + 1)] * node.arity
        elif node.arity:
            label = _call_text(node, rest)
        nodes.append(Node(label, depth, parent))
    return nodes


def _call_text(node: Any, rest: Iterator[Any]) -> str:
    """A node with its arguments, which are the next in `rest`."""
    arguments = ", ".join(_call_text(next(rest), rest) for _ in range(node.arity))
    return f"{node.name}({arguments})" if node.arity else node.name


def tree_text(tree: "Tree") -> str:
    nodes = outline(tree)
    last_child = {node.parent: index for index, node in enumerate(nodes) if node.depth}
    lines: list[str] = []
    stems: list[str] = []
    for index, node in enumerate(nodes):
        stem = branch = below = ""
        if node.depth:
            stem = stems[node.parent]
            branch, below = ("`- ", "   ") if last_child[node.parent] == index else ("|- ", "|  ")
        lines.append(stem + branch + node.label)
        stems.append(stem + below)
    return "\n".join(lines)


def tree_figure(tree: "Tree") -> "Figure":
    from evoblocks.runtime.figures.canvas import own_style  # matplotlib is slow to load

    with own_style():
        return _drawn(tree)


def _drawn(tree: "Tree") -> "Figure":
    from matplotlib.figure import Figure

    nodes = outline(tree)
    if len(nodes) > MAX_DRAWN_NODES:
        raise InputError(
            f"{len(nodes):,} nodes are too many to draw; the limit is {MAX_DRAWN_NODES:,}"
        )
    rows = [0]
    for index, node in enumerate(nodes[1:], 1):  # a first child shares its parent's row
        rows.append(rows[-1] + (node.parent != index - 1))
    width, height = max(node.depth for node in nodes) + 2.5, rows[-1] + 2
    inches = 0.62 * width + 0.5, 0.27 * height
    scale = min(1.0, math.sqrt(MAX_SQUARE_INCHES / math.prod(inches)))
    figure = Figure(figsize=(scale * inches[0], scale * inches[1]))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(-0.4, width), ylim=(height - 1, -1))
    panel.set_axis_off()
    for node, row in zip(nodes, rows, strict=True):
        if node.parent >= 0:
            x = nodes[node.parent].depth + 0.1
            panel.plot([x, x, node.depth + 0.1], [rows[node.parent], row, row], color="0.6", lw=1)
        acts = node.label.startswith(("Move", "noAction"))
        colour = "#FCE5B8" if acts else "#DCECF7" if "(" in node.label else "white"
        box = {"boxstyle": "round,pad=0.2", "ec": "0.6", "fc": colour}
        panel.text(node.depth, row, node.label, va="center", fontsize=9 * scale, bbox=box)
    return figure
