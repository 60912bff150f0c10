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


class Puck:
    """A puck must come to rest at 0. The best push is a sum of where it is and how fast it goes."""

    features, largest_size = ("x", "speed", "noise"), 1
    actions = evoblocks.ContinuousActions({"push": (-1, 1)})

    def draw(self, size, rng):
        return rng.uniform(-1, 1), 0.0, rng.random()

    def observe(self, state):
        return state

    def push(self, action):
        assert type(action) is tuple and -1 <= action[0] <= 1
        return action[0]

    def act(self, state, action):
        speed = state[1] + 0.3 * self.push(action)
        x = state[0] + 0.3 * speed
        return (x, speed, state[2] * 7.7 % 1), -abs(x), evoblocks.GOING

    def limit(self, size):
        return 20


class SwitchedPuck(Puck):
    """It can only be pushed one way or the other."""

    actions = ("back", "on")

    def push(self, action):
        return 0.5 if action == "on" else -0.5


class PuckEnv(gymnasium.Env):
    observation_space = spaces.Box(-99, 99, (3,), np.float64)
    action_space, metadata = spaces.Box(-0.4, 0.4, (1, 1)), {"render_modes": ["rgb_array"]}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = (self.np_random.uniform(-1, 1), 0.0, 0.5), 0
        return np.array(self.state), {}

    def step(self, action):
        assert action in self.action_space and action.dtype == np.float32
        self.state, reward, _ = Puck().act(self.state, (float(action[0, 0]) * 2.4,))
        self.steps += 1
        return np.array(self.state), reward, False, self.steps == 20, {}

    def render(self):
        picture = np.zeros((20, 40, 3), np.uint8)
        picture[:, : int(20 + 15 * self.state[0]), 1] = 255
        return picture
