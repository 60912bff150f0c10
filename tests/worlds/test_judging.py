"""What a run on a user's world saves, and what it claims for that program."""

import json
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import evoblocks
from evoblocks import GOING, SOLVED
from tests.worlds.samples import Lift, changed, learned, one_choice

pytestmark = pytest.mark.usefixtures("short_exams")


class Tank:
    """Keep a real-valued level near 5.5. Each step costs, and nothing counts as success."""

    features, actions, largest_size = ("level",), ("drain", "fill"), 1

    def draw(self, size, rng):
        return rng.uniform(0, 10)

    def observe(self, level):
        return (level,)

    def act(self, level, action):
        level += 0.5 if action == "fill" else -0.5
        return level, -abs(level - 5.5), GOING

    def limit(self, size):
        return 12


def test_a_world_with_no_goal_converges_near_its_best_return():
    run, best = learned(Tank()), lambda seen: "fill" if seen[0] < 5.5 else "drain"
    assert (run.summary["outcome"], run.converged, run.solved) == ("converged", True, False)
    ours, optimum = (evoblocks.mean_return(Tank(), p, 1, 500) for p in (run.program, best))
    assert ours > 1.02 * optimum and len(run.program) <= 4
    low, high = run.summary["verification"]["interval"]
    assert low < run.summary["verification"]["mean_return"] < high


def test_the_command_exits_with_0_once_it_has_converged(cli):
    world = "--world", f"{__file__}:Tank"
    status, output, _ = cli("tr_gp", *world, "--seed", 2, "--population", 30, "--name", "a")
    assert status == 0 and "interval" in output
    assert json.loads(Path("runs/a/summary.json").read_text())["outcome"] == "converged"
    assert cli("verify", "runs/a", *world)[0] == 0


def test_thresholds_are_learned_on_continuous_features():
    world = one_choice(random.Random.random, lambda x, _, a: (a == "a") == (0.3 < x < 0.62))
    program, points = learned(world).program, np.linspace(0, 1, 500).tolist()
    assert np.mean([(program((x,)) == "a") == (0.3 < x < 0.62) for x in points]) > 0.98


def test_where_every_episode_succeeds_the_better_return_is_kept():
    pay = lambda x, _, action: 1 + 6 * ((action == "b") == (x > 2))  # noqa: E731
    run = learned(one_choice(lambda rng: rng.randrange(7), pay, outcome=SOLVED))
    assert run.solved and run.summary["verification"]["mean_return"] == 7


def test_an_ending_is_not_taken_for_success_where_lasting_pays():
    def act(self, state, action):
        floor = state[0] + self.rise(action)
        return (floor, 0), 1.0, abs(floor) > 2

    world = changed(Lift, act=act, limit=lambda self, size: 15, largest_size=1)
    assert evoblocks.mean_return(world, learned(world).program, 1) == 15


def test_maximise_goes_on_past_the_goal():
    def act(self, state, action):
        pays = self.rise(action) == state[1]
        return state, 5.0 * pays, GOING if pays else SOLVED

    world = changed(Lift, act=act, largest_size=1)
    assert learned(world).summary["verification"]["solved"] == 1000
    run = learned(world, maximise=True)
    assert run.converged and run.summary["verification"]["mean_return"] == 20
    with pytest.raises(evoblocks.InputError, match="does not go with a target"):
        learned(world, maximise=True, target_return=3)


@pytest.mark.parametrize(("target", "met"), [(0.9, True), (1.03, False)])
def test_a_target_is_met_by_evidence_and_not_by_noise(target, met):
    world = one_choice(lambda rng: 0, lambda x, rng, action: rng.gauss(action == "a", 1))
    for seed in range(2):
        run = learned(world, target_return=target, max_steps=40_000, seed=seed)
        assert run.solved == met == (run.summary["verification"]["interval"][0] >= target)


def test_blackjack_has_no_goal_and_still_counts_its_wins():
    experiment = evoblocks.teleo_reactive(gym="Blackjack-v1", seed=1, max_steps=1)
    report = evoblocks.evolve(experiment, workers=1).summary["verification"]
    assert not experiment.task.goal.exists and 0 < report["solved"] < report["episodes"]


def test_the_step_budget_is_kept():
    run = learned(gymnasium.make("FrozenLake-v1", is_slippery=False), max_steps=60_000)
    assert run.summary["effort"] < 72_000


def test_a_goal_out_of_reach_ends_the_run_before_its_budget():
    outcome = lambda rng: SOLVED if rng.random() < 0.6 else evoblocks.FAILED  # noqa: E731
    world = changed(
        Lift,
        draw=lambda self, size, rng: rng,
        observe=lambda self, rng: (0, 0),
        act=lambda self, rng, action: (rng, 0.0, outcome(rng)),
    )
    run = learned(world, patience=0.1)
    assert run.summary["outcome"] == "stalled" and not run.solved
