"""Koza's indexicals as a primitive set, beside the plain predicates of Srinivasan's paper.

An indexical names a block by the part that it plays, such as "the next needed block". A program is
one tree, which is run once and may loop. A state lists what each block is on, and -1 is the table.
Each node is a function of the state, so each primitive makes such a function out of others.
"""

import argparse
import functools
import itertools
import random

from deap import gp

import evoblocks

TABLE, NOTHING = -1, None
Action, Block, Test = (type(name, (evoblocks.Marker,), {}) for name in ("Action", "Block", "Test"))


@functools.cache
def top_correct(state):
    """The highest block of the tower so far; or the table, if block 0 is not on it yet."""
    return next((block for block, on in enumerate(state) if on != block - 1), len(state)) - 1


def next_needed(state):
    return top_correct(state) + 1 if top_correct(state) < len(state) - 1 else NOTHING


@functools.cache
def top_over(state, block):
    """The highest block over this one, if there is any."""
    if block in (TABLE, NOTHING) or block not in state:
        return NOTHING
    higher = top_over(state, state.index(block))
    return state.index(block) if higher is NOTHING else higher


@functools.cache
def move(state, block, target):
    """The paper's Move: a clear block goes on top of the target's column."""
    if block in (TABLE, NOTHING, target) or target is NOTHING or block in state:
        return state
    top = top_over(state, target)
    support = target if top is NOTHING else top
    return state if support == block else (*state[:block], support, *state[block + 1 :])


def do_until(action, test, state):
    for _ in range(len(state)):  # as in Koza's book, a loop that does not end is cut off
        if test(state) or state == (state := action(state)):
            break
    return state


pset = gp.PrimitiveSetTyped("indexicals", [], Action)
pset.addPrimitive(lambda a, t: functools.partial(do_until, a, t), [Action, Test], Action, "DoUntil")
pset.addPrimitive(lambda a, b: lambda s: b(a(s)), [Action, Action], Action, "Then")
pset.addPrimitive(lambda a, b: lambda s: move(s, a(s), b(s)), [Block, Block], Action, "Move")
pset.addPrimitive(lambda a: lambda s: top_over(s, a(s)), [Block], Block, "TopOver")
pset.addPrimitive(lambda a: lambda s: a(s) is NOTHING, [Block], Test, "ThereIsNo")
pset.addPrimitive(lambda t: lambda s: not t(s), [Test], Test, "Not")
pset.addTerminal(next_needed, Block, "NextNeeded")
pset.addTerminal(top_correct, Block, "TopCorrect")
pset.addTerminal(lambda state: TABLE, Block, "Table")


def random_state(blocks, rng):
    order, state = rng.sample(range(blocks), blocks), [TABLE] * blocks
    for below, block in itertools.pairwise(order):
        state[block] = below if rng.random() < 0.7 else TABLE
    return tuple(state)


def missing(program, state):
    """How many blocks are not in the tower when the program ends."""
    return len(state) - 1 - top_correct(program(state))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--blocks", type=int, default=5, choices=range(3, 8))
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()
rng = random.Random(flags.seed)
every = list(map(tuple, evoblocks.BlocksTable(flags.blocks).states.tolist()))
cases = rng.choices(every, k=40)

search = evoblocks.GeneticProgramming(
    evoblocks.TreeLanguage(pset, max_nodes=40),
    errors=lambda program: [missing(program, state) for state in cases],
    goal=lambda program: not any(missing(program, state) for state in every),
    seed=flags.seed,
)
run = evoblocks.evolve(search)
assert run.solved, "it did not learn"
plain = evoblocks.evolve(evoblocks.teleo_reactive(blocks=flags.blocks, shorten=0, seed=flags.seed))
print(f"{run.program}\n\nPrograms evaluated until one solved all {len(every):,} states:")
print(f"  {run.summary['solver_effort']:9,} with indexicals")
print(f"  {plain.summary['solver_effort']:9,} with the paper's On and Move")
fresh = sum(not missing(run.program, random_state(20, rng)) for _ in range(1000))
print(f"It also solves {fresh:,} of 1,000 fresh states of 20 blocks.")
