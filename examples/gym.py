"""Learn a Gymnasium environment, and play it with the exported module. Needs the gym extra."""

import argparse
import runpy
import tempfile
from pathlib import Path

import gymnasium

import evoblocks

TASKS = {  # the environment, and the mean return to reach
    "cliff": ("CliffWalking-v1", -13),
    "lake": ("FrozenLake8x8-v1", 0.8),
    "taxi": ("Taxi-v4", 7.5),
    "pole": ("CartPole-v1", 495),
    "car": ("MountainCar-v0", -110),
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("world", nargs="?", default="cliff", choices=TASKS)
parser.add_argument("--seconds", type=float, default=120)
parser.add_argument("--seed", type=int, default=1)
flags = parser.parse_args()

name, target = TASKS[flags.world]
search = evoblocks.teleo_reactive(
    gym=name, target_return=target, seed=flags.seed, max_seconds=flags.seconds
)
run = evoblocks.evolve(search)
print(run)

with tempfile.TemporaryDirectory() as folder:
    (module := Path(folder, "policy.py")).write_text(run.program.as_python())
    policy = runpy.run_path(str(module))["policy"]
env, total = gymnasium.make(name, gymnasium.spec(name).max_episode_steps or 500), 0.0
for seed in range(100):
    (observation, _), over = env.reset(seed=seed), False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, over = total + reward, terminated or truncated
print(f"The exported policy's mean return in 100 episodes of Gymnasium: {total / 100:g}")
assert run.solved, "it did not learn"
