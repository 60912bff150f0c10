"""What a user would write instead: tabular Q-learning, a plain DEAP GP, and XCSF.

Each learns until 1,000 fresh episodes meet the target, or its time is up. XCSF is under the GPL,
so it is no dependency of ours: `pip install xcsf` for this benchmark.
"""

import collections
import operator
import random
import time

import numpy as np
from deap import algorithms, base, gp, tools

import evoblocks
from benchmarks.policies import EPISODES, SEEDS, TARGETS, name_of
from benchmarks.timing import header, row
from evoblocks.search import world as protocol

SECONDS, BINS, DISCOUNT = 15, 8, 0.98


class Task:
    """Our worlds, with the same features, scaled to the range that a random walk saw."""

    def __init__(self, name):
        search = evoblocks.teleo_reactive(**{"world" if ":" in name else "gym": name})
        self.task, self.schema, self.world = search.task, search.schema, search.task.world
        self.goal, self.steps, self.actions = TARGETS[name][1], 0, len(search.task.actions)
        rows = search.survey.rows
        self.low, self.spread = (
            rows.min(axis=0),
            np.maximum(search.survey.highest - search.survey.lowest, 1e-9),
        )
        self.generator = np.random.default_rng(SEEDS[0])

    def features(self, state):
        self.schema.read(self.world.observe(state), row := np.empty(len(self.spread)))
        return row

    def scaled(self, row):
        return np.clip((row - self.low) / self.spread, 0, 1)

    def episode(self, choose, learn=None, size=None):
        own_size, seed = self.task.cases(2, self.generator, training=True)[random.randrange(2)]
        (state, limit), total = protocol.draw(self.world, size or int(own_size), int(seed)), 0.0
        row = self.features(state)
        for _ in range(limit):
            action = choose(row)
            state, reward, outcome = protocol.act(self.world, state, self.task.actions[action])
            before, row, total = row, self.features(state), total + reward
            self.steps += size is None
            if learn:
                ended = outcome != evoblocks.GOING and not getattr(self.world, "cut_short", False)
                learn(before, action, reward, row, ended)
            if outcome != evoblocks.GOING:
                break
        return total

    def result(self, choose, count, size=None):
        size = size or self.world.largest_size
        return np.mean([self.episode(choose, size=size) for _ in range(count)])


def q_learning(task):
    table = collections.defaultdict(lambda: [0.0] * task.actions)

    def values(row):
        return table[(row if task.schema.discrete else task.scaled(row) * BINS // 1).tobytes()]

    def greedy(row):
        top = max(known := values(row))
        return random.choice([action for action, value in enumerate(known) if value == top])

    def choose(row):
        return random.randrange(task.actions) if random.random() < 0.1 else greedy(row)

    def learn(row, action, reward, after, ended):
        known, future = values(row), 0 if ended else DISCOUNT * max(values(after))
        known[action] += 0.2 * (reward + future - known[action])

    while True:
        task.episode(choose, learn)
        yield greedy, f"{len(table):,} states"


def plain_gp(task):
    """One arithmetic tree for each action, as the arguments of the root: the largest acts."""
    pset = gp.PrimitiveSetTyped("policy", [float] * len(task.spread), int)
    pset.addPrimitive(
        lambda *values: values.index(max(values)), [float] * task.actions, int, "best"
    )
    for function in (operator.add, operator.sub, operator.mul):
        pset.addPrimitive(function, [float] * 2, float)
    pset.addPrimitive(lambda a, b, c: b if a > 0 else c, [float] * 3, float, "if_positive")
    for constant in (-1.0, -0.1, 0.0, 0.5, 1.0, 2.0):
        pset.addTerminal(constant, float)

    def policy(tree):
        function = gp.compile(tree, pset)
        return lambda row: function(*row.tolist())

    def evaluate(tree):
        choose, count = policy(tree), 32 if task.world.limit(1) < 20 else 3
        return (-np.mean([task.episode(choose) for _ in range(count)]),)

    toolbox, limit = base.Toolbox(), gp.staticLimit(operator.attrgetter("height"), 10)
    toolbox.register("mate", limit(gp.cxOnePoint))
    expr = lambda pset, type_: evoblocks.generate(pset, 1, 3, type_)  # noqa: E731
    toolbox.register("mutate", limit(gp.mutUniform), expr=expr, pset=pset)
    trees = [evoblocks.Individual(evoblocks.generate(pset, 2, 4)) for _ in range(100)]
    while True:
        for tree in trees:
            tree.fitness.values = evaluate(tree)
        best = tools.selBest(trees, 1)[0]
        yield policy(best), f"{len(best)} nodes"
        trees = [best, *algorithms.varAnd(tools.selTournament(trees, 99, 3), toolbox, 0.5, 0.3)]


def classifiers(task):
    import xcsf

    binary = all(each.kind == "boolean" for each in task.schema.features)
    system = xcsf.XCS(
        x_dim=len(task.spread),
        y_dim=1,
        n_actions=task.actions,
        omp_num_threads=1,
        random_state=SEEDS[0],
        pop_size=1000,
        pop_init=False,
        p_explore=0.3,
        condition={"type": "ternary", "args": {"bits": 1}}
        if binary
        else {"type": "hyperrectangle_csr"},
        prediction={"type": "constant" if task.schema.discrete else "rls_linear"},
    )

    def choose(row):
        system.init_step()
        return system.decision(task.scaled(row), True)

    def learn(row, action, reward, after, ended):
        system.update(reward, ended)
        system.end_step()

    def greedy(row):
        return int(system.predict(task.scaled(row)[None]).argmax())

    while True:
        system.init_trial()
        task.episode(choose, learn)
        system.end_trial()
        yield greedy, f"{system.pset_size():,} rules"


def trained(name, learner):
    random.seed(SEEDS[0])
    task, seconds, due = Task(name), 0.0, 0.05
    steps = learner(task)
    while seconds < SECONDS:
        start = time.process_time()
        choose, size = next(steps)
        seconds += time.process_time() - start
        if seconds > due:  # these checks are free
            due = 1.5 * seconds
            near = task.result(choose, 5) >= task.goal - 0.2 * abs(task.goal)
            # A hundred episodes alone pass by luck, and stop a learner short of the target.
            if near and all(task.result(choose, count) >= task.goal for count in (100, EPISODES)):
                break
    largest = task.world.largest_size
    result = task.result(choose, 200, 3 * (largest + 1) - 1 if largest > 1 else 1)
    return f"{result:.4g}; {task.steps:,} steps; {seconds:.1f} s; {size}"


def peers():
    learners = q_learning, plain_gp, classifiers
    header("Peers: result; steps; processor time; size", "World", "Q-learning", "DEAP GP", "XCSF")
    for name in TARGETS:
        row(name_of(name), *(trained(name, learner) for learner in learners))
