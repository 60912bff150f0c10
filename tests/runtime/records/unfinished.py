"""One unfinished run of each kind, as a release stores it.

`format1/runs` was written by commit 604af81 and `format2/runs` by commit a0582db, each with
`python unfinished.py FOLDER`. Never remake them: they stand for what users have on their disks.
"""

import functools
import operator
import random
import shutil
import sys
import tempfile
from pathlib import Path

import gymnasium
from deap import gp

import evoblocks
from evoblocks import FAILED, GOING, SOLVED, below, pop, push, top
from evoblocks.worlds.gymnasium import GymWorld

LIBRARY = Path(__file__).parents[3] / "examples" / "library"


class Maze:
    """Walk to a door. Some steps slip, so no program solves every instance."""

    largest_size = 6

    def draw(self, size, rng):
        return 0, rng.choice([-size, size]), rng

    def observe(self, state):
        return state[:2]

    def act(self, state, step):
        place, door, rng = state
        place += step * (rng.random() < 0.8)
        return (place, door, rng), 3.0 * (place == door), place == door

    def limit(self, size):
        return size + 2


class NamedMaze(Maze):
    features, actions = ("place", "door"), {"back": -1, "ahead": 1}


class Parity:
    """Its solver has enough rules that the search goes on for a shorter one."""

    features, actions, largest_size = ("a", "b", "c"), (0, 1), 1

    def draw(self, size, rng):
        return tuple(rng.random() < 0.5 for _ in range(3))

    def observe(self, state):
        return state

    def act(self, state, action):
        return state, float(sum(state) % 2 == action), True

    def limit(self, size):
        return 1


class Rule(evoblocks.Marker): ...


class Check(evoblocks.Marker): ...


class Step(evoblocks.Marker): ...


def when(check, step):
    return step if check else None


def language(steps):
    pset = gp.PrimitiveSetTyped("walk", [int, int], Rule)
    pset.addPrimitive(when, [Check, Step], Rule)
    pset.addPrimitive(operator.lt, [int, int], Check)
    pset.addEphemeralConstant("small", functools.partial(random.randint, -2, 3), int)
    for name, step in steps.items():
        pset.addTerminal(step, Step, name)
    return pset


def maze(**budget):
    pset = language({"back": -1, "ahead": 1})
    return evoblocks.Economy(Maze(), pset, seed=1, max_agents=40, **budget)


def lake(**budget):
    world = GymWorld(gymnasium.make("FrozenLake-v1"), observe=lambda cell: divmod(int(cell), 4))
    pset = language({"left": 0, "down": 1, "right": 2, "up": 3})
    return evoblocks.Economy(world, pset, seed=1, max_agents=40, **budget)


def _deal(board, rng):
    for disc in range(board.size - 1, -1, -1):
        push(board, below(rng, 2), disc)


def _shift(board, action):
    source, target = action // 2, (action // 2 + 1 + action % 2) % 3
    if top(board, source) < 0 or 0 <= top(board, target) < top(board, source):
        return FAILED
    push(board, target, pop(board, source))
    return SOLVED if board.length[2] == board.size else GOING


def pegs(**budget):
    world = evoblocks.StringWorld(
        fields=3,
        symbols="abcde",
        actions=["AB", "AC", "BC", "BA", "CA", "CB"],
        draw=_deal,
        act=_shift,
        limit=lambda discs: 2 ** (discs + 1),
        largest_size=5,
    )
    return evoblocks.PostEconomy(
        world, seed=1, economies=1, max_agents=40, root_fills_gaps=True, **budget
    )


def _teleo(**settings):
    return functools.partial(evoblocks.teleo_reactive, seed=1, **settings)


def _hayek(**settings):
    return functools.partial(evoblocks.hayek4, **{"seed": 1} | settings)


def _library(folder=LIBRARY, **settings):
    files = {"domain": str(folder / "domain.pddl"), "train": str(folder / "training")}
    return evoblocks.teleo_reactive(seed=1, **files, **settings)


# For each name: the experiment, its budget, and that budget's value when the run was stored.
RUNS = {
    "teleo": (_teleo(blocks=6, population=40, cases=32), "generations", 5),
    "teleo-idle-flag": (_teleo(blocks=6, population=20, cases=16), "generations", 2),
    "teleo-paper": (_teleo(preset="paper", blocks=6, population=40, cases=40), "generations", 3),
    "growth": (_teleo(blocks=5, regression=True, population=40), "generations", 60),
    "relational": (_teleo(vocabulary="relational", population=30), "generations", 3),
    "rule-auction": (_teleo(selection="auction", max_agents=60), "max_instances", 1000),
    "hayek": (_hayek(max_agents=100), "max_instances", 8000),
    "hayek-paper": (_hayek(preset="paper", max_agents=100), "max_instances", 3000),
    "hayek-efficient": (_hayek(efficient=True, target_actions=2.0), "max_instances", 600_000),
    "proportional": (_hayek(selection="proportional", max_agents=60), "max_instances", 3000),
    "hillclimb": (_hayek(selection="hillclimb", cases=8), "max_instances", 8000),
    "lexicase": (_hayek(selection="lexicase", population=40), "max_instances", 3000),
    "own-world": (maze, "max_instances", 1500),
    "gymnasium": (lake, "max_instances", 1000),
    "string-world": (pegs, "max_instances", 3000),
}
# The kinds that 0.1.0 did not have.
RUNS_SINCE_FORMAT_2 = {
    "teleo-shortening": (_teleo(blocks=3, population=40), "generations", 60),
    "rule-auction-both": (
        _teleo(selection="auction", bids="both", blocks=5, max_agents=20),
        "max_instances",
        3000,
    ),
    "hayek-early": (_hayek(early=True, max_agents=100), "max_instances", 3000),
    "policy": (_teleo(world=NamedMaze(), max_agents=64), "max_steps", 30_000),
    "policy-gym": (_teleo(gym="CartPole-v1", selection="lexicase"), "max_steps", 10_000),
    "policy-target": (
        _teleo(gym="Taxi-v4", selection="auction", target_return=7.5, max_agents=256),
        "max_steps",
        60_000,
    ),
    "policy-shortening": (_teleo(world=Parity(), max_agents=64), "max_steps", 60_000),
    "domain": (functools.partial(_library, population=10), "generations", 2),
    "domain-auction": (functools.partial(_library, selection="auction"), "max_instances", 10),
}

if __name__ == "__main__":
    # A run stores where its domain was, so that is a place which says nothing of this machine.
    elsewhere = shutil.copytree(LIBRARY, Path(tempfile.gettempdir(), "library"), dirs_exist_ok=True)
    for name, (make, budget, value) in (RUNS | RUNS_SINCE_FORMAT_2).items():
        more = {"folder": elsewhere} if name.startswith("domain") else {}
        if name == "teleo-idle-flag":  # only 0.1.0 allowed a flag that does nothing
            continue
        evoblocks.evolve(make(**{budget: value}, **more), name=name, out=sys.argv[1], quiet=True)
    shutil.rmtree(Path(sys.argv[1], "plots"))
