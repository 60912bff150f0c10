"""Partial reward on the four stacks: pay for each block that is newly in its place.

A block is in its place when stack 1 agrees with the goal from the bottom up to that block. Only a
height that the instance has never had before is paid, so undoing and redoing earns nothing.
"""

from evoblocks.core.kernel import Record, inlined, kernel
from evoblocks.economy.ledger import Ledger, reward_owner
from evoblocks.post.stacks import TARGET, TEMPLATE

BLOCK_REWARD = 0.5  # of the 1 that a block is worth; the rest is paid when the instance is solved


@kernel
def blocks_in_place(board: Record) -> int:
    height, most = 0, min(board.length[TARGET], board.length[TEMPLATE])
    while height < most and board.cells[TARGET, height] == board.cells[TEMPLATE, height]:
        height += 1
    return height


@inlined
def pay_for_progress(ledger: Ledger, board: Record, highest: int) -> int:
    """Pay the owner for the blocks in place above the `highest` so far. Return the new highest."""
    height = blocks_in_place(board)
    if height > highest:
        reward_owner(ledger, BLOCK_REWARD * (height - highest))
    return max(height, highest)
