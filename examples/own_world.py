"""The economy on a world of your own: a robot learns to walk to a flag on a field of any size."""

import operator

from deap import gp

import evoblocks

STEPS = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}


class Field:
    largest_size = 8

    def draw(self, size, rng):
        return tuple(rng.randint(0, size) for _ in range(4))  # x, y, flag_x, flag_y

    def observe(self, state):
        return state

    def act(self, state, action):
        (x, y, *flag), (dx, dy) = state, STEPS[action]
        state = x + dx, y + dy, *flag
        if [x + dx, y + dy] == flag:
            return state, 5.0, evoblocks.SOLVED
        return state, 0.0, evoblocks.GOING

    def limit(self, size):
        return 2 * size + 2


class Rule(evoblocks.Marker): ...


class Test(evoblocks.Marker): ...


pset = gp.PrimitiveSetTyped("robot", [int] * 4, Rule)
pset.renameArguments(ARG0="x", ARG1="y", ARG2="flag_x", ARG3="flag_y")
pset.addPrimitive(lambda test, step: step if test else None, [Test, str], Rule, "when")
pset.addPrimitive(operator.lt, [int, int], Test)
pset.addPrimitive(operator.eq, [int, int], Test)
for step in STEPS:
    pset.addTerminal(step, str, step)

run = evoblocks.evolve(evoblocks.Economy(Field(), pset, seed=1, max_seconds=50))
print(run.program)
for name, policy in ("learned", run.program), ("random", evoblocks.random_policy(list(STEPS))):
    print(f"{name}: {evoblocks.success_rate(Field(), policy, size=30):.0%} of 30 x 30 fields")
assert run.solved, "it did not learn"
