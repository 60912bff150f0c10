"""An ordinary DEAP script, except that the economy takes the place of selTournament.

The task is to bring a number down to 0 in few steps, by halving it or by taking 1 off.
Each individual is one rule; the economy's survivors, in bid order, are the program.
"""

import operator
import random

from deap import algorithms, base, creator, gp, tools

import evoblocks


class Countdown:
    largest_size = 8  # binary digits

    def draw(self, size, rng):
        return rng.randrange(2 ** (size - 1), 2**size)

    def observe(self, number):
        return number

    def act(self, number, action):
        if action == "halve" and number % 2:
            return number, 0.0, True
        number = number // 2 if action == "halve" else number - 1
        return number, 4.0 * (number == 0), number == 0

    def limit(self, size):
        return 2 * size


class Rule(evoblocks.Marker): ...


class Test(evoblocks.Marker): ...


class Constant(evoblocks.Marker): ...


pset = gp.PrimitiveSetTyped("countdown", [int], Rule)
pset.renameArguments(ARG0="n")
pset.addPrimitive(lambda test, action: action if test else None, [Test, str], Rule, "when")
pset.addPrimitive(lambda n, k: n % k == 0, [int, Constant], Test, "divisible")
pset.addPrimitive(operator.gt, [int, Constant], Test)
pset.addPrimitive(operator.not_, [Test], Test)
for constant in range(1, 6):
    pset.addTerminal(constant, Constant)
for action in ("halve", "decrement"):
    pset.addTerminal(action, str, action)

random.seed(1)
creator.create("Savings", base.Fitness, weights=(1.0,))
creator.create("Agent", gp.PrimitiveTree, fitness=creator.Savings)
economy = evoblocks.Economy(Countdown(), pset, seed=1)
auction = economy.selection(instances=5)

toolbox = base.Toolbox()
toolbox.register("expr", evoblocks.generate, pset=pset, min_=1, max_=3)
toolbox.register("individual", tools.initIterate, creator.Agent, toolbox.expr)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=pset)
toolbox.register("evaluate", auction.savings)
toolbox.register("select", auction)  # in place of tools.selTournament

population = tools.initRepeat(list, toolbox.individual, 40)
algorithms.eaSimple(population, toolbox, cxpb=0.2, mutpb=0.7, ngen=30, verbose=False)

program = economy.champion(auction)
print(program)
learned, blind = (
    evoblocks.success_rate(Countdown(), policy, size=20)
    for policy in (program, evoblocks.random_policy(["halve", "decrement"]))
)
print(f"20-digit numbers solved: learned {learned:.0%}, random {blind:.0%}")
assert learned == 1, "it did not learn"
