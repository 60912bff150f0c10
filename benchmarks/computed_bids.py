"""Hayek3's agents compute their bids. Does a bid that is linear in the features beat a constant?"""

import numpy as np

import evoblocks
from benchmarks.timing import header, row
from evoblocks.core.chance import below
from evoblocks.core.kernel import kernel
from evoblocks.economy.ledger import NOBODY
from evoblocks.worlds.language.rules import holds
from evoblocks.worlds.search.auction import FeatureFloor, TableFloor, new_market
from examples.cube import Cube

STEPS, SEEDS, RATE, DEPTH = 300_000, (1001, 1002), 0.3, 7
VALUES = 12  # of a feature, at most


class ComputingFloor(FeatureFloor):
    """An agent has a weight for each value of each feature, and bids the sum of those that apply.

    A newborn bids the price at which it is founded, and less wherever the features differ.
    """

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.weights = np.zeros((len(self.bids), len(self.row) * VALUES))
        self.offsets = np.arange(len(self.row)) * VALUES

    def highest_bidder(self, observation):
        self._arena.schema.read(observation, self.row)
        self.active = self.offsets + self.row.astype(int)
        rules, rng = self.market.rules, self.ledger.rng
        return _highest(rules, self.weights, self._alive, self.row, self.active, rng)

    def found(self, price):
        if (slot := super().found(price)) != NOBODY:
            self.weights[slot] = 0
            self.weights[slot, self.active] = price / len(self.active)
        return slot

    def bid(self, slot):
        return float(self.weights[slot, self.active].sum())

    def action(self, slot):
        self.bought = self.active
        return super().action(slot)

    def learn(self, slot, takings):
        weights, step = self.weights[slot], max(1 / self.sales.item(slot), RATE)
        weights[self.bought] += step * (takings - weights[self.bought].sum()) / len(self.bought)


@kernel
def _highest(rules, weights, alive, features, active, rng):
    winner, top, equals = NOBODY, -np.inf, 0
    for slot in range(len(alive)):
        if alive[slot] and holds(rules[slot], 0, features):
            bid = 0.0
            for place in active:
                bid += weights[slot, place]
            if bid >= top:
                equals = equals + 1 if bid == top else 1
                if below(rng, equals) == 0:
                    winner, top = slot, bid
    return winner


ECONOMIES = {  # the floor, the most agents, and the deepest scramble in training
    "Constant bids, general newborns": (FeatureFloor, 256, DEPTH),
    "Computed bids, general newborns": (ComputingFloor, 256, DEPTH),
    "Constant bids, newborns for one state": (TableFloor, 65_536, 5),
}


def solved(task):
    """By the living economy, with no exploration and no births: the share at each size."""
    world, economy, seed = task
    kind, size, depth = ECONOMIES[economy]
    search = evoblocks.teleo_reactive(**({"gym": world} if world else {"world": Cube(depth)}))
    market = new_market(search.schema, size, kind is TableFloor, seed)
    floor, world = kind(market, search.arena, search.survey, seed), search.arena.world
    floor.period(STEPS)

    def policy(observation):
        winner = floor.highest_bidder(observation)
        return None if winner == NOBODY else floor.action(winner)

    sizes = range(1, DEPTH + 1) if world.largest_size > 1 else [1]
    return [evoblocks.success_rate(world, policy, size, 200, seed) for size in sizes]


def computed_bids():
    depths = (f"Cube, {depth}" for depth in range(1, DEPTH + 1))
    header(f"Solved after {STEPS:,} steps: the mean of {len(SEEDS)} seeds", "", "Taxi", *depths)
    with evoblocks.Workers(2) as workers:
        for economy in ECONOMIES:
            tasks = [(world, economy, seed) for world in ("Taxi-v4", "") for seed in SEEDS]
            shares = list(workers.map(solved, tasks))
            means = (np.mean(each, axis=0) for each in (shares[: len(SEEDS)], shares[len(SEEDS) :]))
            row(economy, *(f"{share:.0%}" for each in means for share in each))
