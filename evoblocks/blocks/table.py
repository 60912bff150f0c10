"""Numbered blocks on an endless table. A state lists what each block rests on; -1 is the table."""

import functools
import math
import re
from collections.abc import Sequence

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array

TABLE = -1
STATE = np.int16
MAX_LISTED_BLOCKS = 8  # 394,353 states; 9 blocks have 4.6 million


def single_tower(blocks: int) -> Array:
    return np.arange(-1, blocks - 1, dtype=STATE)


def towers(state: Array) -> list[list[int]]:
    """Each tower from the bottom up, in the order of their bottom blocks."""
    supports = state.tolist()
    on_top = {support: block for block, support in enumerate(supports)}
    found = [[block] for block, support in enumerate(supports) if support == TABLE]
    for tower in found:
        while tower[-1] in on_top:
            tower.append(on_top[tower[-1]])
    return found


def write_state(state: Array) -> str:
    return " | ".join(" ".join(map(str, tower)) for tower in towers(state))


def read_state(text: str, blocks: int | None = None) -> Array:
    """Read towers, each from the bottom up, such as `0 1 2 | 3 4`."""
    if not re.fullmatch(r"[0-9\s,|]*", text) or re.search(r"[0-9]{6}", text):
        raise InputError(f"write towers from the bottom up, as in '0 1 2 | 3 4', not {text[:40]!r}")
    piles = [[int(block) for block in re.findall(r"[0-9]+", part)] for part in text.split("|")]
    named = sorted(block for pile in piles for block in pile)
    count = max(len(named), 1) if blocks is None else blocks
    if named != list(range(count)):
        raise InputError(f"{text[:40]!r} must name each block from 0 to {count - 1} once")
    state = np.zeros(count, STATE)
    for pile in piles:
        state[pile] = [TABLE, *pile][: len(pile)]
    return state


@functools.lru_cache(maxsize=9)
def all_states(blocks: int) -> Array:
    """Every state, in the order of `state_keys`."""
    if blocks == 0:
        return np.zeros((1, 0), STATE)
    # The last block stands alone, or on a clear block, or is slid in under any block.
    fewer, last = all_states(blocks - 1), blocks - 1
    alone = np.column_stack([fewer, np.full(len(fewer), TABLE, STATE)])
    parts = [alone]
    for block in range(last):
        on_top, under = alone[(fewer != block).all(axis=1)], alone.copy()
        on_top[:, last] = block
        under[:, last], under[:, block] = fewer[:, block], last
        parts += [on_top, under]
    states = np.concatenate(parts)
    return states[np.argsort(state_keys(states))]


def are_states(states: Array) -> bool:
    """Whether the blocks of each row stand in towers."""
    return all(sum(map(len, towers(state))) == len(state) for state in states)


def checked_state(supports: Sequence[int], blocks: int) -> Array:
    """A user's list of what each block rests on. Raises InputError if it is not a state."""
    state = np.array(supports)
    if state.shape != (blocks,) or state.dtype.kind != "i" or not are_states(state[None]):
        raise InputError(f"a state lists what each of {blocks} blocks is on, with -1 for the table")
    return state.astype(STATE)


def state_keys(states: Array) -> Array:
    blocks = states.shape[-1]
    return (states + 1) @ (blocks + 1) ** np.arange(blocks)


def random_states(blocks: int, count: int, generator: np.random.Generator) -> Array:
    """States drawn with equal probability: Lah numbers count those with each number of towers."""
    log_lah = np.array(
        [
            -math.lgamma(k) - math.lgamma(blocks - k + 1) - math.lgamma(k + 1)
            for k in range(1, blocks + 1)
        ]
    )
    weights = np.exp(log_lah - log_lah.max())
    cuts = generator.choice(blocks, count, p=weights / weights.sum())
    cut_here = generator.random((count, blocks - 1)).argsort(axis=1) < cuts[:, None]
    return _pile_up(generator.random((count, blocks)).argsort(axis=1), cut_here)


def grid_states(blocks: int, count: int, generator: np.random.Generator) -> Array:
    """The paper's generator: scatter the blocks over a square grid, and let them fall."""
    cells = np.array([generator.choice(blocks**2, blocks, replace=False) for _ in range(count)])
    columns = np.sort(cells, axis=1) // blocks
    return _pile_up(cells.argsort(axis=1), columns[:, 1:] != columns[:, :-1])


def _pile_up(order: Array, cut_here: Array) -> Array:
    """Put each block on the one before it in `order`, or at a cut on the table."""
    states = np.full(order.shape, TABLE, STATE)
    np.put_along_axis(states, order[:, 1:], np.where(cut_here, TABLE, order[:, :-1]), axis=1)
    return states


def moves_between(before: Array, after: Array) -> list[tuple[int, int, int]]:
    """One Move as (block, source, target); for a Move that unpiles, all the steps it stands for."""
    changed = [b for tower in towers(before) for b in reversed(tower) if before[b] != after[b]]
    steps = [(block, int(before[block]), TABLE) for block in changed if before[block] != TABLE]
    for block in changed:
        if after[block] != TABLE:
            direct = bool(steps) and steps[-1][0] == block
            steps.append((block, steps.pop()[1] if direct else TABLE, int(after[block])))
    return steps
