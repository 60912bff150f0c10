"""The Hayek4 paper's next step: the 2x2x2 cube, with a curriculum on the depth of the scramble.

One corner stays put, and the faces U, R and F turn by quarters. Agents see the other 21 stickers.
"""

import argparse
import itertools
import random

import numpy as np
from deap import gp

import evoblocks

CORNERS = [corner for corner in itertools.product((1, -1), repeat=3) if max(corner) > 0]
STICKERS = [
    (corner, tuple(np.eye(3, dtype=int)[axis] * corner)) for corner in CORNERS for axis in range(3)
]
SOLVED = tuple("RUFLDB"[np.flatnonzero(face)[0] + 3 * (min(face) < 0)] for _, face in STICKERS)


def quarter_turn(axis, sign):
    """For each place, the place from which its sticker comes."""
    unit = np.eye(3, dtype=int)[axis]

    def turned(vector):
        return tuple(unit * vector + sign * np.cross(unit, vector))

    return [STICKERS.index((turned(c), turned(f)) if c[axis] > 0 else (c, f)) for c, f in STICKERS]


TURNS = {
    face + mark: quarter_turn("RUF".index(face), sign)
    for face in "RUF"
    for mark, sign in (("", 1), ("i", -1))
}


class Cube:
    def __init__(self, depth):
        self.largest_size = depth

    def draw(self, size, rng):
        """A scramble never comes back to where it has been."""
        seen = [SOLVED]
        while len(seen) <= size:
            if (state := self.act(seen[-1], rng.choice(list(TURNS)))[0]) not in seen:
                seen.append(state)
        return seen[-1]

    def observe(self, state):
        return state

    def act(self, state, action):
        state = tuple([state[place] for place in TURNS[action]])
        return state, 4.0 * (state == SOLVED), state == SOLVED

    def limit(self, size):
        return size + 2


class Rule(evoblocks.Marker): ...


class Test(evoblocks.Marker): ...


class Colour(evoblocks.Marker): ...


pset = gp.PrimitiveSetTyped("cube", [tuple], Rule)
pset.renameArguments(ARG0="cube")
pset.addPrimitive(lambda test, turn: turn if test else None, [Test, str], Rule, "when")
pset.addPrimitive(lambda first, second: first and second, [Test, Test], Test, "both")
pset.addPrimitive(lambda cube, at, colour: cube[at] == colour, [tuple, int, Colour], Test, "shows")
for place in range(len(STICKERS)):
    pset.addTerminal(place, int)
for colour in "RUFLDB":
    pset.addTerminal(colour, Colour, colour.lower())
for turn in TURNS:
    pset.addTerminal(turn, str, turn)


def create(parent, cube, standing):
    """A clone at a higher bid, or a random turn under some tests that hold here."""
    if parent is not None and random.random() < 0.2:
        return parent
    places = sorted(random.sample(range(len(cube)), random.randint(8, 12)))
    tests = [name for at in places for name in ("shows", "cube", str(at), cube[at].lower())]
    names = ["when", *["both"] * (len(places) - 1), *tests, random.choice(list(TURNS))]
    return evoblocks.Individual(pset.mapping[name] for name in names)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--depth", type=int, default=3, choices=range(1, 12))
parser.add_argument("--seconds", type=float, default=45)
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

world = Cube(flags.depth)
economy = evoblocks.Economy(
    world,
    pset,
    seed=flags.seed,
    max_seconds=flags.seconds,
    target=0.96,
    max_agents=4000,
    rule_tax=1e-6,
    parent_fee=0,
    epsilon=0.1,
    rich_multiple=2,
)
economy.toolbox.register("create", create)
run = evoblocks.evolve(economy)
print(f"{len(run.program)} rules; the first is {run.program.trees[0]}")
for depth in range(1, flags.depth + 1):
    learned, blind = (
        evoblocks.success_rate(world, policy, depth, count=2000)
        for policy in (run.program, evoblocks.random_policy(list(TURNS)))
    )
    print(f"{depth}-move scrambles solved: learned {learned:.1%}, random {blind:.1%}")
assert learned >= 0.95, "it did not learn"
