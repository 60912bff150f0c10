"""The Hayek4 paper's next step: the 2x2x2 cube, scrambled to a depth, for the economy alone.

One corner stays put, and the faces U, R and F turn by quarters. Agents see the other 21 stickers.
"""

import argparse
import itertools

import numpy as np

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
    features = dict.fromkeys((f"sticker{place}" for place in range(len(STICKERS))), "RUFLDB")
    actions = tuple(TURNS)

    def __init__(self, depth=3):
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
        return state, float(state == SOLVED), state == SOLVED

    def limit(self, size):
        return size + 2


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--depth", type=int, default=3, choices=range(1, 12))
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()

    world = Cube(flags.depth)
    search = evoblocks.teleo_reactive(
        world=world,
        selection="auction",
        max_agents=min(10 * 5**flags.depth + 100, 100_000),  # one for each state and turn
        seed=flags.seed,
        max_seconds=flags.seconds,
    )
    program = evoblocks.evolve(search).program
    print(f"{len(program)} rules; the first is {program.lines()[0]}")
    for depth in range(1, flags.depth + 1):
        learned, blind = (
            evoblocks.success_rate(world, policy, depth, count=2000)
            for policy in (program, evoblocks.random_policy(world.actions))
        )
        print(f"{depth}-move scrambles solved: learned {learned:.1%}, random {blind:.1%}")
    assert learned >= 0.95, "it did not learn"
