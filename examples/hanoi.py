"""Post agents learn the Towers of Hanoi from any start, at compiled speed.

A field for each peg holds its discs from the bottom up; a is the smallest. All must end on peg C.
"""

import argparse
import itertools
import random

import numpy as np

import evoblocks
from evoblocks import FAILED, GOING, SOLVED, below, pop, push, top

MOVES = ["AB", "AC", "BA", "BC", "CA", "CB"]
PEGS = np.array([["ABC".index(peg) for peg in move] for move in MOVES])


def draw(board, rng):
    start = below(rng, 3**board.size - 1)  # all but the last, which is solved already
    for disc in range(board.size - 1, -1, -1):
        push(board, start // 3**disc % 3, disc)


def act(board, action):
    source, target = PEGS[action]
    if top(board, source) < 0 or 0 <= top(board, target) < top(board, source):
        return FAILED
    push(board, target, pop(board, source))
    return SOLVED if board.length[2] == board.size else GOING


def solved_starts(discs, policy):
    """Of all 3 ** discs starts, by the puzzle's rules written a second time."""
    count = 0
    for places in itertools.product(range(3), repeat=discs):
        pegs = [
            "".join("abcdefgh"[d] for d in reversed(range(discs)) if places[d] == p)
            for p in range(3)
        ]
        moves = []
        for _ in range(2 ** (discs + 1)):
            if len(pegs[2]) == discs or not (moves := moves or policy(pegs)):
                break
            source, target = PEGS[MOVES.index(moves.pop(0))]
            if not pegs[source] or "" < pegs[target][-1:] < pegs[source][-1]:
                break
            pegs[source], pegs[target] = pegs[source][:-1], pegs[target] + pegs[source][-1]
        count += len(pegs[2]) == discs
    return count


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--discs", type=int, default=4, choices=range(1, 9))
parser.add_argument("--seconds", type=float, default=60)
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

world = evoblocks.StringWorld(
    fields=3,
    symbols="abcdefgh"[: flags.discs],
    actions=MOVES,
    draw=draw,
    act=act,
    limit=lambda discs: 2 ** (discs + 1),
    largest_size=flags.discs,
    exchanges=[(0, 1, {"AB": "BA", "AC": "BC", "CA": "CB"})],
    mirror=0,  # pegs A and B are alike
)
run = evoblocks.evolve(evoblocks.PostEconomy(world, seed=flags.seed, max_seconds=flags.seconds))
print(run.program)
rng = random.Random(flags.seed)
for discs in range(1, flags.discs + 1):
    learned = solved_starts(discs, run.program.actions)
    blind = solved_starts(discs, lambda pegs: [rng.choice(MOVES)])
    print(f"{discs} discs, {3**discs} starts: learned solves {learned}, random {blind}")
assert learned == 3**flags.discs, "it did not learn"
