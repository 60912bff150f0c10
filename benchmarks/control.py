"""python -m benchmarks.control [ID ...]: programs for control, judged as exported modules.

It needs the `box2d` and `mujoco` extras.
"""

import argparse
import functools
import sys

import gymnasium
from gymnasium.envs.box2d.lunar_lander import heuristic

from benchmarks.policies import learned, result_of
from benchmarks.timing import header, row

SEEDS = range(2201, 2206)
MOST_RULES, MOST_TERMS = 5, 16  # but not for Hopper, or with a teacher
TARGETS = {
    "LunarLander-v3": 240,
    "LunarLanderContinuous-v3": 260,
    "Pendulum-v1": -165,
    "MountainCarContinuous-v0": 95,
    "InvertedDoublePendulum-v5": 9300,
    "Swimmer-v5": 350,
    "Hopper-v5": 2500,
    "BipedalWalker-v3": None,
    "teacher": 240,
}
pilot = functools.partial(heuristic, gymnasium.make("LunarLander-v3"))


def searched(name, seed):
    """The environment's ID, the program, and the run's summary."""
    target, flags = TARGETS[name], "--max-seconds 300"
    if name == "teacher":
        name, flags = "LunarLander-v3", f"--max-seconds 60 --teacher {__file__}:pilot"
    flags += "" if target is None else f" --target-return {target}"
    program, summary, _ = learned(name, flags, seed)
    return name, program, summary


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ID", default=list(TARGETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    flags = parser.parse_args()
    columns = (
        "Seed",
        "Met",
        "Return",
        "Rules",
        "Terms",
        "Steps",
        "First met",
        "Search",
        "Check's steps",
    )
    header("Control", "Environment", *columns)
    for name in flags.names:
        for seed in flags.seeds:
            world, program, summary = searched(name, seed)
            result = result_of(world, program.as_python())
            report, target = summary["verification"], TARGETS[name]
            is_short = len(program) <= MOST_RULES and report.get("terms", 0) <= MOST_TERMS
            row(
                name,
                seed,
                target is not None
                and result >= target
                and (is_short or name in ("Hopper-v5", "teacher")),
                f"{result:.1f}",
                len(program),
                report.get("terms"),
                f"{summary['effort']:,}",
                "" if summary["solver_seconds"] is None else f"{summary['solver_seconds']:.0f} s",
                f"{summary['seconds']:.0f} s",
                f"{report.get('steps', 0):,}",
            )
            print(program.describe(), file=sys.stderr)


if __name__ == "__main__":
    main()
