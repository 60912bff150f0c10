"""python -m benchmarks.ppo ID SECONDS ...: what Stable-Baselines3's PPO returns after so long.

It needs `pip install stable-baselines3`, which is no part of this project. The settings are those
that RL Baselines3 Zoo (Raffin, 2020) publishes for each environment.
"""

import argparse
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from benchmarks.timing import header, row

LANDER = {"n_steps": 1024, "gae_lambda": 0.98, "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01}
PENDULUM = {"n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True}
SETTINGS = {  # the number of environments, PPO's arguments, and the episodes that measure it
    "LunarLander-v3": (16, LANDER, 200),
    "LunarLanderContinuous-v3": (16, LANDER, 200),
    "Pendulum-v1": (4, PENDULUM | {"sde_sample_freq": 4}, 1000),
}


class Measuring(BaseCallback):
    """Plays fresh episodes at the first update after each of the times. That stops the clock."""

    def __init__(self, name, seed, times):
        super().__init__()
        self.name, self.seed, self.times = name, seed, sorted(times)
        self.start = time.process_time()

    def _on_rollout_start(self):
        now = time.process_time()
        if self.times and now - self.start >= self.times[0]:
            env = make_vec_env(self.name, 50, seed=10**6)
            mean, _ = evaluate_policy(self.model, env, SETTINGS[self.name][-1])
            row(
                self.name,
                self.seed,
                f"{now - self.start:.0f} s",
                f"{self.num_timesteps:,}",
                f"{mean:.0f}",
            )
            self.times = [each for each in self.times if each > now - self.start]
            self.start += time.process_time() - now

    def _on_step(self):
        return bool(self.times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=SETTINGS)
    parser.add_argument("times", nargs="+", type=float, metavar="SECONDS")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(2001, 2004))
    flags = parser.parse_args()
    torch.set_num_threads(1)  # its networks are too small to gain from more
    header("PPO", "Environment", "Seed", "Processor time", "Steps", "Return")
    count, arguments, _ = SETTINGS[flags.name]
    for seed in flags.seeds:
        model = PPO("MlpPolicy", make_vec_env(flags.name, count, seed), seed=seed, **arguments)
        model.learn(10**12, Measuring(flags.name, seed, flags.times))


if __name__ == "__main__":
    main()
