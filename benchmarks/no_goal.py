"""Worlds with no goal, whose best possible return is known exactly.

python -m benchmarks.no_goal [FILE.py:NAME ...] grades our worlds and Blackjack, or else the given
worlds, each of which needs a method `grade(policy)`.
"""

import functools
import statistics
import sys

from benchmarks.policies import SEEDS, learned, name_of
from benchmarks.timing import header, row
from evoblocks import GOING
from evoblocks.core.loading import world_in_file

SECONDS = 40


class SmallWorld:
    """A subclass lists `starts`, and gives each (chance, next observation, reward) of an action."""

    largest_size = 1

    def draw(self, size, rng):
        return rng.choice(self.starts), rng

    def observe(self, state):
        return state[0]

    def act(self, state, action):
        seen, rng = state
        results = self.results(*seen, action)
        _, seen, reward = rng.choices(results, [each[0] for each in results])[0]
        return (seen, rng), float(reward), GOING

    def limit(self, size):
        return self.steps

    def exact_return(self, choices):
        """That of the best policy which, at each step, takes one of `choices(observation)`."""

        @functools.cache
        def value(seen, left):
            return left and max(
                sum(p * (paid + value(then, left - 1)) for p, then, paid in self.results(*seen, a))
                for a in choices(seen)
            )

        return statistics.fmean(value(start, self.steps) for start in self.starts)

    def grade(self, policy):
        """0 for the best policy that always takes one action, and 1 for the optimum."""
        blind = max(self.exact_return(lambda _, a=action: [a]) for action in self.actions)
        best = self.exact_return(lambda _: self.actions)
        return (self.exact_return(lambda seen: [policy(seen)]) - blind) / (best - blind)


class Battery(SmallWorld):
    """Buy and sell power, at a price that wanders."""

    features, actions, steps = ("charge", "price"), ("hold", "buy", "sell"), 30
    starts = tuple((0, price) for price in range(1, 10))

    def results(self, charge, price, action):
        bought = (action == "buy" and charge < 3) - (action == "sell" and charge > 0)
        prices = [min(max(price + move, 1), 9) for move in (-3, -1, 1, 3)]
        return [(0.25, (charge + bought, then), -bought * price) for then in prices]


class Queue(SmallWorld):
    """Admit or turn away jobs of different worth, where each that waits has a cost."""

    features, actions, steps = ("waiting", "worth"), ("refuse", "admit"), 25
    starts = ((0, 2), (0, 5), (0, 12))

    def results(self, waiting, worth, action):
        admitted = action == "admit" and waiting < 9
        waiting, reward = waiting + admitted, worth * admitted - (waiting + admitted)
        return [
            (chance / 3, (max(waiting - served, 0), then), reward)
            for served, chance in ((0, 0.55), (1, 0.45))
            for then in (2, 5, 12)
        ]


class Fishery(SmallWorld):
    """Catch fish from a stock that grows fastest when it is half full."""

    features, actions, steps = ("stock", "years_left"), (0, 2, 5), 20
    starts = tuple((stock, 20) for stock in range(4, 21, 4))

    def results(self, stock, years_left, action):
        left = stock - (caught := min(stock, action))
        growth = round(left * (20 - left) / 40)
        stocks = [min(left + max(growth + luck, 0) * (left > 0), 20) for luck in (-1, 0, 1)]
        return [(1 / 3, (then, years_left - 1), caught) for then in stocks]


CARDS = [min(rank, 10) for rank in range(1, 14)]


def _total(points, has_ace):
    return points + 10 * (has_ace and points <= 11)


def blackjack_return(policy):
    """The exact mean return in Blackjack-v1, where a natural wins unless the dealer has one."""

    def mean(value):
        return statistics.fmean(map(value, CARDS))

    @functools.cache
    def standing(ours, points, has_ace):
        if (theirs := _total(points, has_ace)) < 17:
            return mean(lambda card: standing(ours, points + card, has_ace or card == 1))
        return 1 if theirs > 21 or ours > theirs else -(ours < theirs)

    @functools.cache
    def playing(points, has_ace, shown, natural=False):
        if (ours := _total(points, has_ace)) > 21:
            return -1
        if policy((ours, shown, int(ours > points))):
            return mean(lambda card: playing(points + card, has_ace or card == 1, shown))
        if natural:
            return mean(lambda card: {card, shown} != {1, 10})
        return standing(ours, shown, shown == 1)

    hands = [(a + b, 1 in (a, b), {a, b} == {1, 10}) for a in CARDS for b in CARDS]
    return statistics.fmean(playing(p, ace, shown, n) for p, ace, n in hands for shown in CARDS)


def grades(*worlds):
    ours = [f"{__file__}:{name}" for name in ("Battery", "Queue", "Fishery")]
    header("Worlds with no goal", "World", "Exit status 0", "Grade", "Rules", "Median", "Slowest")
    for world in worlds or ["Blackjack-v1", *ours]:
        grade, form = (
            (world_in_file(world).grade, ".1%") if ":" in world else (blackjack_return, ".4f")
        )
        programs, _, runs = zip(
            *(learned(world, f"--max-seconds {SECONDS}", seed) for seed in SEEDS), strict=True
        )
        results, seconds = sorted(map(grade, programs)), [run.seconds for run in runs]
        row(
            name_of(world),
            sum(run.status == 0 for run in runs),
            ", ".join(format(each, form) for each in results),
            f"{min(map(len, programs))} to {max(map(len, programs))}",
            f"{statistics.median(seconds):.0f} s",
            f"{max(seconds):.0f} s",
        )


if __name__ == "__main__":
    grades(*sys.argv[1:])
