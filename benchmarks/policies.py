"""Policies for any world: whole processes, each judged by playing the module that it exports."""

import functools
import json
import random
import statistics
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

import evoblocks
from benchmarks.timing import header, process, row
from evoblocks.core.loading import world_in_file

ROOT, SEEDS, EPISODES = Path(__file__).parents[1], range(1001, 1011), 1000
OWN = f"{ROOT}/benchmarks/feature_worlds.py:"
ALONE = "--selection auction"
TARGETS = {  # a world: its flags, the result asked for, and the most rules
    "CartPole-v1": ("--target-return 495", 495, 4),
    "MountainCar-v0": ("--target-return -108", -108, 5),
    "Acrobot-v1": ("--target-return -90 --max-seconds 300", -90, 4),
    "CliffWalking-v1": ("--target-return -13", -13, 4),
    "FrozenLake8x8-v1": ("--target-return 0.82", 0.82, 8),
    "Taxi-v4": (f"--target-return 7.5 {ALONE}", 7.5, 60),
    OWN + "Hanoi": (ALONE, 1, 90),
    OWN + "Multiplexer": (ALONE, 1, 16),
    f"{ROOT}/examples/key_and_door.py:KeyAndDoor": ("", 1, 14),
    OWN + "Sorting": ("", 1, 5),
}
UNTUNED = [f"{ROOT}/benchmarks/untuned_worlds.py:{name}" for name in ("Lift", "Catch", "Shop")]


def learned(world, flags, seed):
    """The program, the run's summary, and the process."""
    where = ["--world" if ":" in world else "--gym", world, "--max-seconds", 120, *flags.split()]
    with tempfile.TemporaryDirectory() as out:
        rest = ["--seed", seed, "--out", out, "--name", "a", "--quiet"]
        done = process(["-m", "evoblocks.tr_gp", *where, *rest])
        summary = json.loads(Path(out, "runs/a/summary.json").read_text())
        return evoblocks.load_program(f"{out}/runs/a"), summary, done


def result_of(world, source):
    """The mean return in Gymnasium; or the share solved of all starts, or at thrice the size."""
    scope = {}
    exec(source, scope)
    policy = scope["policy"]
    if ":" not in world:
        env = gymnasium.make(
            world, max_episode_steps=gymnasium.spec(world).max_episode_steps or 500
        )
        return statistics.fmean(_return(env, policy, 10**6 + seed) for seed in range(EPISODES))
    world = world_in_file(world)
    if not hasattr(world, "starts"):
        return evoblocks.success_rate(world, policy, 3 * (world.largest_size + 1) - 1, EPISODES)
    starts = iter(world.starts)
    world.draw = lambda size, rng: next(starts)
    return evoblocks.success_rate(world, policy, 1, len(world.starts))


def _return(env, policy, seed):
    (observation, _), total, over = env.reset(seed=seed), 0.0, False
    while not over:
        observation, reward, terminated, truncated, _ = env.step(policy(observation))
        total, over = total + reward, terminated or truncated
    return total


def name_of(world):
    return world.rpartition(":")[2]


def targets():
    columns = "Met", "Result", "Rules", "Median steps", "Median", "Slowest", "By the economy"
    header("Policies for any world", "World", *columns)
    learned("CliffWalking-v1", "--max-steps 1", 0)  # compiles
    for world, (flags, goal, most) in TARGETS.items():
        programs, summaries, runs = zip(
            *(learned(world, flags, seed) for seed in SEEDS), strict=True
        )
        with evoblocks.Workers() as workers:
            sources = [program.as_python() for program in programs]
            results = list(workers.map(functools.partial(result_of, world), sources))
        rules, seconds = list(map(len, programs)), [run.seconds for run in runs]
        row(
            name_of(world),
            sum(
                result >= goal and count <= most
                for result, count in zip(results, rules, strict=True)
            ),
            f"{min(results):.4g} to {max(results):.4g}",
            f"{min(rules)} to {max(rules)}",
            f"{statistics.median(each['effort'] for each in summaries):,.0f}",
            f"{statistics.median(seconds):.0f} s",
            f"{max(seconds):.0f} s",
            sum(each["verification"].get("found_by") == "auction" for each in summaries),
        )


def untuned():
    for world in UNTUNED:
        *_, done = learned(world, "--max-seconds 30", SEEDS[0])
        print(f"\n## {name_of(world)}: {done.seconds:.0f} s\n\n{done.output}")


def own_share():
    """The time of a step in a search, beside that of the same episodes in the bare environment."""
    search = evoblocks.teleo_reactive(gym="CartPole-v1", target_return=400, seed=1)
    rules, task, ours, bare = (
        evoblocks.evolve(search, quiet=True).program.rules,
        search.task,
        [],
        [],
    )
    for seed in range(100):
        start = time.perf_counter()
        (trace,) = task.traces(rules, np.array([[1, seed]]))
        actions, middle = [rules[number].action for number in trace.fired], time.perf_counter()
        task.world.env.reset(seed=random.Random(seed).getrandbits(32))
        for action in actions:
            task.world.env.step(action)
        ours.append(middle - start)
        bare.append(time.perf_counter() - middle)
    header("A step of CartPole", "Our own share")
    row(f"{1 - sum(bare) / sum(ours):.0%}")
