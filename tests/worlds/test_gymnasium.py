"""What counts as success in Gymnasium, and what a run on it claims."""

import math

import gymnasium
import numpy as np
import pytest

import evoblocks
from evoblocks import InputError, mean_return, success_rate
from evoblocks.worlds.gymnasium import GymWorld
from tests.worlds.walks import language, tree


def balance(seen):
    return int(seen[2] + 0.5 * seen[3] + 0.02 * seen[0] + 0.1 * seen[1] > 0)


def swing(seen):
    return 2 * int(seen[1] >= 0)


def round_the_cliff(cell):
    return 0 if cell == 36 else 2 if cell % 12 == 11 else 1


def shortest_way(name, **options):
    """The best policy of a deterministic table world, by value iteration."""
    moves = gymnasium.make(name, **options).unwrapped.P
    table = np.array([[each[0][1:] for each in moves[state].values()] for state in moves], float)
    after, rewards, ends = table.transpose(2, 0, 1)
    values = np.zeros_like(rewards)
    for _ in range(40):
        values = rewards + 0.95 * (1 - ends) * values.max(axis=1)[after.astype(int)]
    return values.argmax(axis=1).__getitem__


@pytest.mark.parametrize(
    ("name", "limit", "policy", "rate"),
    [
        ("CartPole-v1", None, lambda seen: 0, 0),
        *[("CartPole-v1", limit, balance, 1) for limit in (None, 50, 900)],
        ("CartPole-v1", 50, lambda seen: 0, 0),
        *[("MountainCar-v0", limit, swing, 1) for limit in (None, 900)],
        ("MountainCar-v0", 50, swing, 0),
        ("MountainCar-v0", 900, lambda seen: 1, 0),
        ("Acrobot-v1", None, lambda seen: 2 * int(seen[5] > 0), 1),
        ("Acrobot-v1", 30, lambda seen: 1, 0),
        ("CliffWalking-v1", 13, round_the_cliff, 1),
        ("CliffWalking-v1", 12, round_the_cliff, 0),
        ("Taxi-v4", None, shortest_way("Taxi-v4"), 1),
        ("Taxi-v4", None, lambda seen: 5, 0),
        ("Blackjack-v1", 30, lambda seen: 1, 0),
    ],
)
def test_success_in_the_classic_environments(name, limit, policy, rate):
    assert success_rate(GymWorld(gymnasium.make(name), limit=limit), policy, 1, 4) == rate


def test_success_at_cards_and_on_ice_whatever_the_rewards():
    cards = GymWorld(gymnasium.make("Blackjack-v1"), limit=30)
    assert 0.3 < success_rate(cards, lambda hand: int(hand[0] < 17), 1, 200) < 0.5
    env = gymnasium.make("FrozenLake-v1", is_slippery=False)
    lake = GymWorld(gymnasium.wrappers.TransformReward(env, lambda reward: 1 - reward))
    assert success_rate(lake, shortest_way("FrozenLake-v1", is_slippery=False), 1, 2) == 1
    assert success_rate(lake, lambda cell: 1, 1, 2) == 0


def test_a_threshold_holds_only_for_the_environment_as_registered():
    pole = gymnasium.make("CartPole-v1")
    assert GymWorld(pole).target_return == 475
    for world in (
        GymWorld(pole, limit=50),
        GymWorld(gymnasium.make("CartPole-v1", max_episode_steps=2000)),
        GymWorld(gymnasium.wrappers.TransformReward(pole, lambda reward: 100 * reward)),
        GymWorld(gymnasium.make("FrozenLake-v1", map_name="8x8")),
        GymWorld(gymnasium.make("Taxi-v4")),
    ):
        assert world.target_return is None


class Lever(gymnasium.Env):
    """Pays 1 for each pull of the lever that is lit, five times."""

    action_space = observation_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.lit, self.pulls = int(self.np_random.integers(2)), 0
        return self.lit, {}

    def step(self, action):
        self.pulls += 1
        return self.lit, float(action == self.lit), self.pulls == 5, False, {}


def levers(**options):
    return GymWorld(Lever(), observe=lambda lit: (lit, 1 - lit), limit=9, **options)


def test_no_success_is_invented():
    assert mean_return(levers(), lambda seen: seen[0], 1, 5) == 5
    with pytest.raises(InputError, match="not known"):
        success_rate(levers(), lambda seen: 0, 1)
    with pytest.raises(InputError, match="not known"):
        evoblocks.Economy(levers(), language(), target=0.5)
    with pytest.raises(InputError, match=r"actions of this world are \[0, 1\], not 2"):
        mean_return(levers(), lambda seen: 2, 1)
    hooked = levers(success=lambda ending: ending.terminated and ending.total == 5)
    assert success_rate(hooked, lambda seen: seen[0], 1, 9) == 1
    assert success_rate(hooked, lambda seen: seen[1], 1, 9) == 0


@pytest.mark.parametrize(("target", "solved"), [(None, False), (5, True), (5.1, False)])
def test_a_run_is_judged_on_return_and_logs_it(target, solved):
    pset = language(steps={"left": 0, "right": 1})
    economy = evoblocks.Economy(
        levers(), pset, target_return=target, seed=1, max_instances=1, checked=20
    )
    run = evoblocks.evolve(economy, workers=1)
    assert run.solved == solved
    report = run.summary["verification"]
    assert {"mean": 5, "target": target, "abandoned": 0}.items() <= report["return"].items()
    assert "solved" not in report and "by_size" not in report
    last = run.logbook[-1]
    assert last["return"] == 5 >= last["training_return"] > 0
    assert math.isnan(last["success"])
    assert run.figures()["fitness"].axes[1].get_ylabel() == "mean return"


def test_an_audit_keeps_the_rules_that_earn_though_none_succeeds():
    world = GymWorld(
        gymnasium.make("MountainCar-v0"), observe=lambda seen: (0, float(seen[1])), limit=5
    )
    pset = language(steps={"left": 0, "right": 2})
    pset.addTerminal(True, pset.mapping["lt"].ret, "always")
    economy = evoblocks.Economy(world, pset)
    rules = evoblocks.RuleList([tree(pset, "when", "always", "left")], [1.0], economy.toolbox)
    found, _ = economy.audit(rules, np.random.default_rng(0))
    assert (found.kept.sum(), found.scores[:, economy.task.return_column].mean()) == (1, -5)
