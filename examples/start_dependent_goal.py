"""A goal that depends on the start, from the further work in Srinivasan's paper.

Build the usual tower 0, 1, 2, 3. But if block 1 was on block 2 at the start, then 1 must end on 2.
The two blocks often have to be parted on the way, and a T-R program has no memory. So it is given
one more test, `Was(1, 2)`, which says whether 1 was on 2 at the start.
"""

import argparse

import numpy as np

import evoblocks


def learn(world, goals, seed):
    """A situation is a state with that memory: first all states without it, then all with it."""
    situations = np.arange(2 * len(world))
    was, state = np.divmod(situations, len(world))
    after = world.after[:, state] + len(world) * was
    distance = np.concatenate([world.distances(goal) for goal in goals])

    def errors(program):
        """From each situation, how many moves from its goal the program ends."""
        step = end = after[program.choices, situations]
        for _ in range(5):  # each pass doubles the ticks that are played
            end = end[end]
        return distance[end] + (step[end] != end)  # it must stay there too

    tests = {name: holds[state] for name, holds in world.tests.items()} | {"Was(1, 2)": was}
    actions = {name: changes[state] for name, changes in world.actions.items()}
    language = evoblocks.RuleLanguage(tests, actions)
    return evoblocks.evolve(evoblocks.GeneticProgramming(language, errors, seed=seed))


def builds_its_goal(world, goals, program, start, rng=None):
    """Play from one start. With `rng`, somebody makes a random move in each of the first ticks."""
    now, was = start, int(world.tests["On(1, 2)"][start])
    for tick in range(50):
        if rng and tick < 5:
            now = world.after[rng.integers(len(world.moves)), now]
        now, before = world.after[program.choices[now + was * len(world)], now], now
    return now == before and world.towers(now) == goals[was]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--blocks", type=int, nargs="+", default=[4, 5], choices=range(3, 7))
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

for blocks in flags.blocks:
    world, rng = evoblocks.BlocksTable(blocks), np.random.default_rng(flags.seed)
    goals = [" ".join(map(str, [0, *pair, *range(3, blocks)])) for pair in ((1, 2), (2, 1))]
    run = learn(world, goals, flags.seed)
    print(f"{run.program}\n\n{run.status}")

    solved = sum(builds_its_goal(world, goals, run.program, start) for start in range(len(world)))
    starts = rng.integers(len(world), size=1000)
    fresh = sum(builds_its_goal(world, goals, run.program, start, rng) for start in starts)
    print(f"It builds the right tower from {solved} of {len(world)} starts of {blocks} blocks,")
    print(f"and in {fresh:,} of 1,000 fresh episodes in which blocks are moved against it.\n")
    assert (solved, fresh) == (len(world), 1000), "it did not learn"
