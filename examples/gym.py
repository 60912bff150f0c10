"""The economy on Gymnasium worlds: FrozenLake 8x8 without slipping, or Taxi. Needs the gym extra.

An agent is one rule: a conjunction of tests on the observation, and an action.
"""

import argparse
import random

import gymnasium
from deap import gp

import evoblocks
from evoblocks.worlds.gymnasium import GymWorld

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("world", nargs="?", default="lake", choices=["lake", "taxi"])
parser.add_argument("--seconds", type=float, default=45)
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()


def anywhere_on_the_ice(env, rng):
    """Random steps from the corner reach the goal too seldom, so half of training starts here."""
    env.unwrapped.s = rng.choice(
        [cell for cell, kind in enumerate(env.unwrapped.desc.flat) if kind == b"F"]
    )
    return env.unwrapped.s


def passenger_aboard(env, rng):
    """Half of training starts with the passenger already aboard."""
    row, column, _, destination = env.unwrapped.decode(env.unwrapped.s)
    env.unwrapped.s = env.unwrapped.encode(row, column, 4, destination)
    return env.unwrapped.s


if flags.world == "lake":
    env = gymnasium.make("FrozenLake-v1", map_name="8x8", is_slippery=False)
    features, moves = ["row", "column"], ["left", "down", "right", "up"]
    world = GymWorld(
        env, observe=lambda cell: divmod(int(cell), 8), limit=30, practice=anywhere_on_the_ice
    )
    terms = {"epsilon": 0.01, "rich_multiple": 2, "target_return": 1}
else:
    env = gymnasium.make("Taxi-v4")
    features = ["row", "column", "passenger", "destination"]
    moves = ["south", "north", "east", "west", "pick_up", "drop_off"]
    world = GymWorld(
        env,
        observe=lambda code: tuple(env.unwrapped.decode(code)),
        limit=30,
        practice=passenger_aboard,
    )
    terms = {"epsilon": 1.0, "rich_multiple": 1.2, "max_agents": 4000}


class Rule(evoblocks.Marker): ...


class Test(evoblocks.Marker): ...


class Value(evoblocks.Marker): ...


class Move(evoblocks.Marker): ...


pset = gp.PrimitiveSetTyped("gym", [int] * len(features), Rule)
pset.renameArguments(**{f"ARG{number}": name for number, name in enumerate(features)})
pset.addPrimitive(lambda test, move: move if test else None, [Test, Move], Rule, "when")
pset.addPrimitive(lambda first, second: first and second, [Test, Test], Test, "both")
pset.addPrimitive(lambda feature, value: feature == value, [int, Value], Test, "equal")
for value in range(8):
    pset.addTerminal(value, Value)
for action, name in zip(world.actions, moves, strict=True):
    pset.addTerminal(action, Move, name)


def create(parent, observation, standing):
    """A clone at a higher bid, or a random move under tests that hold here."""
    if parent is not None and random.random() < 0.3:
        return parent
    tests = [
        ("equal", f, str(v))
        for f, v in zip(features, observation, strict=True)
        if random.random() < 0.9
    ]
    tests = tests or [("equal", features[0], str(observation[0]))]
    names = ["when", *["both"] * (len(tests) - 1), *sum(tests, ()), random.choice(moves)]
    return evoblocks.Individual(pset.mapping[name] for name in names)


terms |= {"rule_tax": 1e-6, "parent_fee": 0}  # rewards are rare, so living must be cheap
economy = evoblocks.Economy(world, pset, seed=flags.seed, max_seconds=flags.seconds, **terms)
economy.toolbox.register("create", create)
run = evoblocks.evolve(economy)
print(run.program)
learned, blind = (
    evoblocks.success_rate(world, policy, size=2)
    for policy in (run.program, evoblocks.random_policy(world.actions))
)
print(f"episodes solved in {world.limit(1)} steps: learned {learned:.1%}, random {blind:.1%}")
assert learned == 1 if flags.world == "lake" else learned > 2 * blind + 0.02, "it did not learn"
