"""Small worlds with named features, written as a user would write them."""

import itertools
import random

from evoblocks import FAILED, GOING, SOLVED


class Multiplexer:
    """Three address bits choose one of eight data bits."""

    features = ("a0", "a1", "a2", *(f"d{n}" for n in range(8)))
    actions = (False, True)
    largest_size = 1
    starts = tuple(itertools.product((False, True), repeat=11))

    def draw(self, size: int, rng: random.Random) -> tuple:
        return rng.choice(self.starts)

    def observe(self, state: tuple) -> tuple:
        return state

    def act(self, state: tuple, action: bool) -> tuple:
        right = action == state[3 + 4 * state[0] + 2 * state[1] + state[2]]
        return state, float(right), SOLVED if right else FAILED

    def limit(self, size: int) -> int:
        return 1


class Hanoi:
    """Five discs from any start. A move that is not allowed does nothing."""

    features = tuple(f"disc{n}" for n in range(1, 6))
    actions = ("AB", "AC", "BA", "BC", "CA", "CB")
    largest_size = 1
    starts = tuple(itertools.product("ABC", repeat=5))[:-1]

    def draw(self, size: int, rng: random.Random) -> tuple:
        return rng.choice(self.starts)

    def observe(self, state: tuple) -> tuple:
        return state

    def act(self, state: tuple, action: str) -> tuple:
        disc = next((n for n, peg in enumerate(state) if peg in action), None)
        if disc is not None and state[disc] == action[0]:
            state = (*state[:disc], action[1], *state[disc + 1 :])
        done = state.count("C") == 5
        return state, float(done), SOLVED if done else GOING

    def limit(self, size: int) -> int:
        return 64


class Sorting:
    """A cursor on two neighbours in a list, which must end in order."""

    features = ("here", "next", "at_end")
    actions = ("swap", "advance", "rewind")
    largest_size = 6

    def draw(self, size: int, rng: random.Random) -> tuple:
        items = list(range(size + 1))
        while items == sorted(items):
            rng.shuffle(items)
        return items, 0

    def observe(self, state: tuple) -> tuple:
        items, at = state
        return items[at], items[at + 1], at == len(items) - 2

    def act(self, state: tuple, action: str) -> tuple:
        items, at = state
        if action == "swap":
            items = [*items[:at], items[at + 1], items[at], *items[at + 2 :]]
        else:
            at = min(at + 1, len(items) - 2) if action == "advance" else 0
        done = items == sorted(items)
        return (items, at), float(done), SOLVED if done else GOING

    def limit(self, size: int) -> int:
        return 2 * (size + 1) ** 2
