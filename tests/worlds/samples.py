"""Small worlds and environments that the tests vary."""

import gymnasium
import numpy as np
from gymnasium import spaces

import evoblocks


class Lift:
    """A lift must reach the floor that called it. Two rules do it."""

    features, actions, largest_size = ("floor", "call"), ("down", "up"), 4

    def draw(self, size, rng):
        return 0, rng.choice([-size, size])

    def observe(self, state):
        return state

    def rise(self, action):
        return 1 if action == "up" else -1

    def act(self, state, action):
        floor, call = state[0] + self.rise(action), state[1]
        return (floor, call), float(floor == call), floor == call

    def limit(self, size):
        return size + 3


class LiftEnv(gymnasium.Env):
    """The same lift, as Gymnasium has it."""

    action_space, observation_space, fare = spaces.Discrete(2), spaces.Box(-99, 99, (2,)), 1.0

    def observation(self):
        return np.array([self.floor, self.call], np.float32)

    def info(self):
        return {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.floor, self.call = 0, int(self.np_random.choice([-2, -1, 1, 2]))
        return self.observation(), self.info()

    def step(self, action):
        self.floor += 1 if action else -1
        there = self.floor == self.call
        return self.observation(), self.fare * there, there, False, self.info()


def changed(base, **changes):
    return type("Changed", (base,), changes)()


def one_choice(draw, pay, actions=("a", "b"), outcome=evoblocks.GOING):
    """A world of one feature and one step."""
    return changed(
        object,
        features=("x",),
        actions=actions,
        largest_size=1,
        draw=lambda self, size, rng: (draw(rng), rng),
        observe=lambda self, state: state[:1],
        act=lambda self, state, action: (state, float(pay(*state, action)), outcome),
        limit=lambda self, size: 1,
    )


def learned(world, name=None, map_=map, **settings):
    settings = {"seed": 1, "population": 40, "max_agents": 256} | settings
    return evoblocks.evolve(evoblocks.teleo_reactive(world=world, **settings), name=name, map_=map_)
