"""Two arms, each with a T-R program of its own, evolve together to build one tower quickly.

In each tick both arms see the same state, and each chooses a move. Both lift their blocks at once,
so each block must be clear already. Then the left arm sets its block down, and then the right. The
right arm must wait if its block is the one that the left arm lifts, or the one that it aims at.
"""

import argparse

import numpy as np

import evoblocks

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--blocks", type=int, default=4, choices=range(3, 6))
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

world = evoblocks.BlocksTable(flags.blocks)
tower = " ".join(map(str, range(flags.blocks)))
goal, fewest = world.number(tower), world.distances(tower)  # the fewest moves for one arm
states, LIMIT = np.arange(len(world)), 3 * flags.blocks


def tick(left, right, state):
    (first, target), (second, _) = world.moves[left], world.moves[right]
    first_lifts, second_lifts = (b >= 0 and b not in world.states[state] for b in (first, second))
    if not second_lifts or (first_lifts and second in (first, target)):
        return world.after[left, state]
    state = world.after[world.moves.index((second, -1)), state]  # out of its column
    return world.after[right, world.after[left, state] if first_lifts else state]


moves = range(len(world.moves))
after = np.array([[[tick(a, b, state) for state in states] for b in moves] for a in moves])


def errors(left, right):
    """From each start, the ticks until the tower stands. A failure costs more than any success."""
    step, now, ticks = after[left.choices, right.choices, states], states, 0
    for _ in range(LIMIT):
        now, ticks = step[now], ticks + (now != goal)
    return np.where((now == goal) & (step[now] == goal), ticks, LIMIT + 1 + fewest[now])


def beats_one_arm(left, right):
    ticks = errors(left, right)
    return ticks.max() <= LIMIT and ticks.sum() < fewest.sum()


def ticks_taken(left, right, now, rng):
    """Play one episode in which somebody else makes a random move after the second tick."""
    for number in range(2 * LIMIT):
        if now == goal:
            return number
        now = tick(left.choices[now], right.choices[now], now)
        now = world.after[rng.choice(moves), now] if number == 1 and now != goal else now
    return np.inf


language = evoblocks.RuleLanguage(world.tests, world.actions)
arms = {"left": language, "right": language}
run = evoblocks.evolve(
    evoblocks.Coevolution(arms, errors, beats_one_arm, polish=150, seed=flags.seed)
)
print(f"{run.program}\n\n{run.status}")

ticks, rng = errors(*run.program), np.random.default_rng(flags.seed)
print(f"From all {len(world)} starts, two arms take {ticks.sum():,} ticks in all.")
least = fewest
for _ in range(LIMIT):
    least = np.minimum(least, 1 + least[after].min(axis=(0, 1)))
print(f"The fewest possible is {fewest.sum():,} for one arm, and {least.sum():,} for two.")
fresh = [ticks_taken(*run.program, start, rng) for start in rng.choice(states, 1000)]
print(f"They finish {np.isfinite(fresh).sum():,} of 1,000 fresh episodes with a disturbance.")
assert run.solved and np.isfinite(fresh).all(), "it did not learn"
