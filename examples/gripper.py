"""A gripper in three dimensions goes to an item, grabs it and carries it to a target.

The gripper takes hold only if it closes within reach of the item, and lets go if it opens. Now and
then the item is knocked away, even out of the grip. The program is a T-R list over vectors. Each
action is a velocity, which evolution must build from the positions, and a state for the fingers.
"""

import argparse
import math
import operator
import random

from deap import gp
from PIL import Image, ImageDraw

import evoblocks

SPEED, REACH, KNOCK_CHANCE, STEPS = 0.15, 0.08, 0.04, 60  # in a room whose sides are 1
Rules, Test, Act, Vector = (
    type(n, (evoblocks.Marker,), {}) for n in ("Rules", "Test", "Act", "Vector")
)

pset = gp.PrimitiveSetTyped("gripper", [Vector, Vector, Vector, Test], Rules)
pset.renameArguments(ARG0="hand", ARG1="item", ARG2="target", ARG3="holding")
pset.addPrimitive(lambda test, act, rest: act if test else rest, [Test, Act, Rules], Rules, "If")
pset.addPrimitive(lambda act: act, [Act], Rules, "Otherwise")
pset.addPrimitive(lambda velocity: (velocity, False), [Vector], Act, "MoveOpen")
pset.addPrimitive(lambda velocity: (velocity, True), [Vector], Act, "MoveClosed")
pset.addPrimitive(lambda a, b: tuple(map(operator.sub, a, b)), [Vector] * 2, Vector, "Minus")
pset.addPrimitive(lambda a, b, r: math.dist(a, b) < r, [Vector, Vector, float], Test, "Within")
pset.addPrimitive(operator.not_, [Test], Test, "Not")
for radius in (0.05, 0.1, 0.2, 0.4):
    pset.addTerminal(radius, float)


def episode(program, seed):
    """Each state in turn, until the item is delivered or the time is up."""
    rng = random.Random(seed)
    hand, item, target = ((rng.random(), rng.random(), rng.random()) for _ in range(3))
    closed = holding = False
    for _ in range(STEPS):
        yield hand, item, target, holding, closed
        if holding and math.dist(item, target) < REACH:
            return
        if rng.random() < KNOCK_CHANCE:
            item, holding = (rng.random(), rng.random(), rng.random()), False
        velocity, closes = program(hand, item, target, holding)
        holding, closed = (
            closes and (holding or (not closed and math.dist(hand, item) < REACH)),
            closes,
        )
        scale = SPEED / max(math.hypot(*velocity), SPEED)
        hand = tuple([min(max(at + scale * v, 0), 1) for at, v in zip(hand, velocity, strict=True)])
        item = hand if holding else item


def way_left(program, seed):
    """How near to delivery the episode ever came: 0 if it got there."""
    return min(
        max(math.dist(item, target) - REACH, 0) if holding else 2 + math.dist(hand, item)
        for hand, item, target, holding, _ in episode(program.compiled, seed)
    )


def share_delivered(program, seeds):
    return sum(way_left(program, seed) == 0 for seed in seeds) / len(seeds)


def picture(hand, item, target, holding, closed):
    """Each thing has a line down to the floor, to show its height and its depth."""

    def flat(x, y, z):
        return 40 + 260 * x + 110 * y, 380 - 90 * y - 250 * z

    pen = ImageDraw.Draw(image := Image.new("RGB", (460, 400), "white"))
    pen.polygon([flat(x, y, 0) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))], "#e8e8e8")
    things = (target, 22, "#009E73"), (item, 6, "#E69F00"), (hand, 10 if closed else 17, "#0072B2")
    fingers = "holding the item" if holding else "closed" if closed else "open"
    for row, ((x, y, z), size, colour) in enumerate(things):
        u, v = flat(x, y, z)
        pen.line([flat(x, y, 0), (u, v)], colour)
        pen.ellipse(
            [u - size, v - size, u + size, v + size], outline=colour, width=4 + 2 * (row == 1)
        )
        pen.text((8, 6 + 13 * row), ("target", "item", f"gripper, {fingers}")[row], colour)
    return image


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--gif", default="gripper.gif")
flags = parser.parse_args()
seeds = random.Random(flags.seed).sample(range(10**9), 2308)
training, exam, fresh = seeds[:8], seeds[8:308], seeds[308:]

search = evoblocks.GeneticProgramming(
    evoblocks.TreeLanguage(pset, max_nodes=40),
    errors=lambda program: [way_left(program, seed) for seed in training],
    goal=lambda program: (
        share_delivered(program, training) > 0.8 and share_delivered(program, exam) > 0.98
    ),
    seed=flags.seed,
)
run = evoblocks.evolve(search)
print(str(run.program).replace(" If", "\nIf").replace(" Otherwise", "\nOtherwise"))
share = share_delivered(run.program, fresh)
print(f"\n{run.status}\nIt delivers the item in {share:.1%} of {len(fresh):,} fresh episodes.")

longest = max((list(episode(run.program, seed)) for seed in fresh[:20]), key=len)
first, *rest = (picture(*state) for state in longest)
first.save(
    flags.gif, save_all=True, append_images=rest, duration=[250] * len(rest) + [1500], loop=0
)
print(f"One of them is in {flags.gif}.")
assert share >= 0.95, "it did not learn"
