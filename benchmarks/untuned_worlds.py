"""Three worlds that were written after the searches were fixed, and run once."""

import random

from evoblocks import FAILED, GOING, SOLVED


class Lift:
    """Fetch a passenger from one floor, and let them out at another."""

    features = ("floor", "call_floor", "wanted_floor", "door_open", "aboard")
    actions = ("up", "down", "open", "close")
    largest_size = 7

    def draw(self, size: int, rng: random.Random) -> tuple:
        return size, rng.randint(0, size), *rng.sample(range(size + 1), 2), False, False

    def observe(self, state: tuple) -> tuple:
        return state[1:]

    def act(self, state: tuple, action: str) -> tuple:
        top, floor, call, wanted, is_open, aboard = state
        if action in ("open", "close"):
            is_open = action == "open"
        elif not is_open:
            floor = min(max(floor + (1 if action == "up" else -1), 0), top)
        aboard = aboard or (is_open and floor == call)
        done = aboard and is_open and floor == wanted
        return (top, floor, call, wanted, is_open, aboard), float(done), SOLVED if done else GOING

    def limit(self, size: int) -> int:
        return 2 * size + 6


class Catch:
    """Move a basket under a ball that drifts and bounces off the walls as it falls."""

    features = ("basket_x", "ball_x", "height", "drift")
    actions = ("left", "stay", "right")
    largest_size = 1

    def draw(self, size: int, rng: random.Random) -> tuple:
        return rng.random(), rng.random(), 20, rng.uniform(-0.06, 0.06)

    def observe(self, state: tuple) -> tuple:
        return state

    def act(self, state: tuple, action: str) -> tuple:
        basket, ball, height, drift = state
        basket = min(max(basket + 0.07 * (self.actions.index(action) - 1), 0), 1)
        if not 0 <= ball + drift <= 1:
            drift = -drift
        state = basket, ball + drift, height - 1, drift
        if height > 1:
            return state, 0.0, GOING
        caught = abs(basket - state[1]) < 0.1
        return state, float(caught), SOLVED if caught else FAILED

    def limit(self, size: int) -> int:
        return 20


class Shop:
    """Order stock for four weeks. A sale earns 3, an item costs 1, an order 4 and a night 0.1."""

    features = ("stock", "weekend", "days_left")
    actions = (0, 5, 10, 20)
    largest_size = 1

    def draw(self, size: int, rng: random.Random) -> tuple:
        return 0, 28, rng

    def observe(self, state: tuple) -> tuple:
        return state[0], state[1] % 7 in (1, 2), state[1]

    def act(self, state: tuple, action: int) -> tuple:
        (stock, weekend, days), rng = self.observe(state), state[2]
        sold = min(stock + action, rng.randint(0, 12 if weekend else 5))
        stock += action - sold
        reward = 3 * sold - action - 4 * (action > 0) - 0.1 * stock
        return (stock, days - 1, rng), reward, days == 1

    def limit(self, size: int) -> int:
        return 28
