"""Compile the kernels that a run in Blocks World needs only after its first period of trade.

On its first run, the command starts this in another process while it compiles the trading loop.
The code reaches it through the cache of kernels.
"""

import numpy as np

from evoblocks.post.economy.auction import sample
from evoblocks.post.economy.market import new_market
from evoblocks.post.play import Player
from evoblocks.post.program import read_string_program
from evoblocks.post.rule import fingerprint
from evoblocks.post.settings import HayekSettings
from evoblocks.rules.program import Check
from evoblocks.search.cases import make_cases


def compile_later_kernels() -> None:
    """In the order in which a run calls them."""
    program = read_string_program("(x0)(x0)()() -> *", "<text>")
    world, cases = program.world, make_cases(np.ones(1, int), np.random.default_rng(0))
    sample(new_market(world, HayekSettings(), 0), world.physics(), cases)
    Player(world).play(program.rules, cases)
    fingerprint(program.rules[0])
    program.simplified().verify(Check(up_to=1))
    program.describe()


if __name__ == "__main__":
    compile_later_kernels()
