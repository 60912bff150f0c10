"""A small world with two features, and its language."""

import operator

from deap import gp

import evoblocks


class Walk:
    largest_size = 5

    def draw(self, size, rng):
        return 0, rng.choice([-1, 1]) * rng.randint(1, size)

    def observe(self, state):
        return state

    def act(self, state, step):
        place = state[0] + int(step)
        return (place, state[1]), 3.0 * (place == state[1]), place == state[1]

    def limit(self, size):
        return size + 1


class Rule(evoblocks.Marker): ...


class Check(evoblocks.Marker): ...


class Step(evoblocks.Marker): ...


def language(arguments=("me", "door"), steps=None):
    pset = gp.PrimitiveSetTyped("walk", [int] * len(arguments), Rule)
    pset.renameArguments(**{f"ARG{number}": name for number, name in enumerate(arguments)})
    pset.addPrimitive(lambda check, step: step if check else None, [Check, Step], Rule, "when")
    pset.addPrimitive(operator.lt, [int, int], Check)
    for name, step in ({"back": -1, "ahead": 1} if steps is None else steps).items():
        pset.addTerminal(step, Step, name)
    return pset


def tree(pset, *names):
    return evoblocks.Individual(pset.mapping[name] for name in names)


def learn(world=None, pset=None, max_instances=6000, **where):
    economy = evoblocks.Economy(
        world or Walk(), pset or language(), seed=1, max_instances=max_instances, checked=50
    )
    return evoblocks.evolve(economy, workers=1, **where)
