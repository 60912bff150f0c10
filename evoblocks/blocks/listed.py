"""Blocks World as tables, for tasks that a user builds on it."""

import functools

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.lanes import all_moves, successors
from evoblocks.blocks.teleo.checks import distances
from evoblocks.blocks.teleo.words import block_name
from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array


class BlocksTable:
    """Every state of the Teleo-Reactive paper's Blocks World, by number, and where each move leads.

    Args:
        blocks: How many there are, from 1 to 8.
        unpile: Whether Move first clears both blocks.

    Attributes:
        states: A row for each state, which says what each block is on. -1 is the table.
        moves: Each move as (block, target). The last is (-1, -1), which does nothing.
        after: `after[move, state]` is the state that a move leads to.

    Raises:
        InputError: If there are too many blocks to list their states.
    """

    def __init__(self, blocks: int, unpile: bool = False) -> None:
        if not (isinstance(blocks, int | np.integer) and 1 <= blocks <= table.MAX_LISTED_BLOCKS):
            raise InputError(f"blocks must be from 1 to {table.MAX_LISTED_BLOCKS}, not {blocks!r}")
        self.blocks, self.unpile, self.states = blocks, unpile, table.all_states(blocks).copy()
        self.moves = [*all_moves(blocks), (table.TABLE, table.TABLE)]
        self.after = np.vstack([successors(blocks, unpile), np.arange(len(self.states))])

    def __len__(self) -> int:
        return len(self.states)

    @functools.cached_property
    def tests(self) -> dict[str, Array]:
        """For a `RuleLanguage`: in which states each `On(a, b)` and each `Clear(a)` holds."""
        on = {f"On({a}, {block_name(b)})": self.states[:, a] == b for a, b in self.moves[:-1]}
        return on | {f"Clear({a})": (self.states != a).all(axis=1) for a in range(self.blocks)}

    @functools.cached_property
    def actions(self) -> dict[str, Array]:
        """For a `RuleLanguage`: the name of each of `moves`, and where it changes the state."""
        names = [f"Move({a}, {block_name(b)})" for a, b in self.moves[:-1]] + ["noAction"]
        return dict(zip(names, self.after != self.after[-1], strict=True))

    def number(self, towers: str) -> int:
        """Return the number of the state with these `towers`, such as "0 1 | 2 3"."""
        state = table.read_state(towers, self.blocks)
        return int(np.flatnonzero((self.states == state).all(axis=1))[0])

    def towers(self, state: int) -> str:
        """Return the towers of a `state`, each from the bottom up."""
        return table.write_state(self.states[state])

    def distances(self, towers: str) -> Array:
        """Return the fewest moves from each state to the one with these `towers`."""
        return distances(table.read_state(towers, self.blocks), self.unpile).astype(int)
