"""The ways to delete one demand from a left side, so that it matches all that it did and more."""

from collections.abc import Iterator

from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, MAX_LEFT, VARIABLES

Left = tuple[int, ...]


def loosened(left: Left) -> Iterator[Left]:
    """The boldest come first. None leads back to `left`, so a reducer that takes them ends."""
    wildcards = {token for token in left if token < FIRST_Y and left.count(token) == 1}
    wildcard = next((token for token in range(FIRST_Y) if token not in left), None)
    if wildcard is None:
        return
    for place, token in enumerate(left):
        if token != BREAK and token not in wildcards:  # any string will do here
            yield (*left[:place], wildcard, *left[place + 1 :])
    for place, token in enumerate(left if len(left) < MAX_LEFT else ()):
        if not {token, left[place - 1]} & wildcards:  # any string may come before this
            yield (*left[:place], wildcard, *left[place:])
    any_symbol = next((token for token in range(FIRST_Y, VARIABLES) if token not in left), None)
    if any_symbol is not None:
        for literal in sorted({token for token in left if token >= FIRST_LITERAL}):
            # Any symbol will do, if it is the same in each place.
            yield tuple(any_symbol if token == literal else token for token in left)
