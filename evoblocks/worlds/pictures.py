"""A world's own pictures of an episode, for an animation."""

import contextlib
import warnings
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.rules.program import Policy
from evoblocks.search import world as protocol
from evoblocks.search.outcome import GOING

LONGEST_SIDE = 800  # pixels; a larger picture is thinned, to save memory


def pictures_of(
    world: Any, policy: Policy, case: Sequence[int], steps: Container[int]
) -> tuple[dict[int, Array], str]:
    """What `world.render(state)` draws before each of these steps; or else why it could not."""
    if not callable(getattr(world, "render", None)):
        return {}, ""
    pictures = {}
    with getattr(world, "rendering", contextlib.nullcontext)():
        state, limit = protocol.draw(world, *case)
        for step in range(limit):
            if step in steps:
                try:
                    with warnings.catch_warnings(action="ignore"):
                        picture = world.render(state)
                except Exception as error:  # a graphics library or a screen may be missing
                    cause = " ".join(f"{type(error).__name__}: {error}".split())
                    return {}, f"The world could not draw itself, so values are shown. {cause:.200}"
                if picture is None:
                    return {}, ""
                pictures[step] = _checked(picture)
            state, _, outcome = protocol.act(world, state, policy(world.observe(state)))
            if outcome != GOING:
                break
    return pictures, ""


def _checked(picture: Any) -> Array:
    pixels = np.asarray(picture)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or pixels.dtype.kind not in "uif":
        raise InputError("render must return an array of rows, columns and the 3 colours")
    stride = 1 + (max(pixels.shape) - 1) // LONGEST_SIDE
    return pixels[::stride, ::stride].copy()
