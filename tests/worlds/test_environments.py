"""Gymnasium as people use it."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers

import evoblocks
from tests.support import exported, pickled
from tests.worlds.samples import LiftEnv, changed, learned

pytestmark = pytest.mark.usefixtures("short_exams")
FLAGS = "--target-return", 1, "--seed", 1, "--population", 30, "--workers", 1


def limited(**changes):
    return wrappers.TimeLimit(changed(LiftEnv, **changes), 6)


@pytest.fixture
def register(monkeypatch):
    before = set(gymnasium.registry)
    yield lambda env, **more: gymnasium.register("Lift-v0", env, max_episode_steps=6, **more)
    for name in set(gymnasium.registry) - before:
        del gymnasium.registry[name]


def guarded_step(self, action):
    assert self.info()["action_mask"][action]
    return LiftEnv.step(self, action)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {
            "observation_space": spaces.Dict(at=LiftEnv.observation_space, note=spaces.Text(9)),
            "observation": lambda self: {"at": LiftEnv.observation(self), "note": "ride"},
        },
        {
            "info": lambda self: {"action_mask": np.int8([self.floor > -2, self.floor < 2])},
            "step": guarded_step,
        },
        {
            "observation_space": spaces.Box(-np.inf, np.inf, (2,)),
            "observation": lambda self: np.float32([self.floor, np.inf if self.call > 0 else -3]),
        },
    ],
    ids=["time limit", "text", "mask", "infinite"],
)
def test_it_is_learned_and_the_file_passes_again(changes):
    run = learned(limited(**changes), target_return=1)
    program = evoblocks.read_tr(str(run.program))
    assert run.solved and evoblocks.verify(program, world=limited(**changes)).passed
    assert callable(exported(program))


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (wrappers.NormalizeObservation(limited()), "NormalizeObservation"),
        (limited(observation=lambda self: np.zeros(4, np.float32)), "space"),
        (limited(step=lambda self, action: (self.observation(), 0.0, False, {})), "old"),
    ],
)
def test_a_faulty_environment_is_refused_in_one_line(env, cause):
    with pytest.raises(evoblocks.InputError, match=cause) as refusal:
        evoblocks.teleo_reactive(world=env)
    assert "\n" not in str(refusal.value)


def test_threads_give_the_result_of_one():
    alone = learned(gymnasium.make("CartPole-v1", 60), max_steps=8000)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(3) as threads:
        shared = learned(gymnasium.make("CartPole-v1", 60), map_=threads.map, max_steps=8000)
    sys.setswitchinterval(interval)
    assert shared.summary["verification"] == alone.summary["verification"]


class Rebuilt(LiftEnv, gymnasium.utils.EzPickle):
    pass


def test_a_worker_gets_what_was_changed_after_the_constructor():
    env = Rebuilt()
    env.fare = 7.0
    world = pickled(evoblocks.teleo_reactive(world=env, episode_limit=6).task.world)
    assert evoblocks.mean_return(world, lambda seen: int(seen[1] > seen[0]), 1) == 7


def test_a_wrapper_that_may_change_the_actions_loses_their_names():
    class Reversed(gymnasium.Wrapper):
        def step(self, action):
            return self.env.step(1 - action)

    plain, wrapped = gymnasium.make("CartPole-v1", 20), Reversed(gymnasium.make("CartPole-v1", 20))
    assert "left" in str(learned(plain, max_steps=1).program)
    assert "left" not in str(learned(wrapped, max_steps=1).program)


def test_the_registered_threshold_is_the_goal(register):
    register(LiftEnv, reward_threshold=0.8)
    run = learned(gymnasium.make("Lift-v0"))
    assert run.solved and run.summary["verification"]["target_return"] == 0.8


@pytest.mark.usefixtures("register")
def test_the_command_takes_a_class_a_module_or_a_file_that_registers(cli, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("my_lifts.py").write_text(
        "import gymnasium\nfrom tests.worlds.samples import LiftEnv\n"
        "gymnasium.register('Lift-v0', f'{__name__}:LiftEnv', max_episode_steps=6)\n"
        "def made(): return gymnasium.make('Lift-v0')\n"
    )
    for source in (
        ("--gym", "my_lifts:Lift-v0"),
        ("--world", "my_lifts.py:LiftEnv", "--episode-limit", 6),
        ("--world", "my_lifts.py:made"),
    ):
        gymnasium.registry.pop("Lift-v0", None)
        sys.modules.pop("my_lifts", None)
        status, _, errors = cli("tr_gp", *source, *FLAGS, "--name", source[1][-4:])
        assert status == 0, errors


def test_a_file_never_names_a_module_to_import(cli):
    Path("trap.py").write_text("open('sprung', 'w')")
    Path("c.toml").write_text('gym = "trap:Lift-v0"')
    Path("p.tr").write_text(
        "vocabulary: features\ngym: trap:Lift-v0\nfeature x number = observation[0]\n"
        "action up = 1\notherwise -> up\n"
    )
    assert cli("tr_gp", "--config", "c.toml")[0] == cli("verify", "p.tr")[0] == 2
    assert not Path("sprung").exists()


def test_options_reach_the_environment_and_stay_with_the_program(cli):
    options = "--gym-option", "is_slippery=false", "--gym-option", "map_name=4x4"
    assert cli("tr_gp", "--gym", "FrozenLake-v1", *options, *FLAGS, "--name", "a")[0] == 0
    assert evoblocks.verify(evoblocks.load_program("runs/a"))["solved"] == 1000
    status, _, errors = cli("tr_gp", "--gym", "FrozenLake-v1", "--gym-option", "ice=1")
    assert status == 2 and "ice" in errors


def test_every_environment_that_we_make_is_closed_and_no_other(cli, register):
    still_open = []

    class Counted(LiftEnv):
        def __init__(self):
            still_open.append(self)

        def close(self):
            still_open.remove(self)

    register(Counted)
    assert cli("tr_gp", "--gym", "Lift-v0", *FLAGS, "--name", "a")[0] == 0
    assert cli("verify", "runs/a")[0] == cli("replay", "runs/a")[0] == 0
    assert not still_open
    learned(theirs := Counted(), episode_limit=6, max_steps=1)
    assert still_open == [theirs]
