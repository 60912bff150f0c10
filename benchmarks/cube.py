"""python -m benchmarks.cube [PART ...] [--seeds N] [--first-seed S]: the cube's figures.

The seeds are 101 and up. The settings were chosen on seeds under 100.
"""

import argparse
import functools
import statistics
import time

import evoblocks
from benchmarks.timing import header, row

CONTROLS = {
    "Winner drawn in proportion to its bid": {"selection": "proportional"},
    "No inverses or setup turns": {"inverses": False},
    "No rotations or reflections": {"symmetries": False},
    "A bid of epsilon where nobody bids": {"gap_bid": "epsilon"},
    "Partial reward": {"reward": "partial"},
    "Newborns screened, 100 drafts": {"drafts": 100},
}


def spread(values, digits=1):
    if not values:
        return ""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def measure(name, seeds, **settings):
    """Print a row. The seconds and the turns are those of the runs that were proved.

    The last column shows whether other work took a part of the core, and so slowed the runs.
    """
    started, used = time.perf_counter(), time.process_time()
    seconds, means, most = [], [], []
    for seed in seeds:
        run = evoblocks.evolve(evoblocks.hayek4(seed=seed, **settings), workers=1, quiet=True)
        if run.solved:
            seconds.append(next(each["seconds"] for each in run.logbook if each["best"] == 0))
            means.append(run.summary["verification"]["mean_turns"])
            most.append(run.summary["verification"]["most_turns"])
    core = (time.process_time() - used) / (time.perf_counter() - started)
    figures = spread(seconds, 2), spread(means), spread(most, 0)
    row(name, f"{len(means)} of {len(seeds)}", *figures, f"{core:.0%}")


def table(title):
    evoblocks.evolve(evoblocks.hayek4(cube=2, max_instances=1), workers=1, quiet=True)  # to compile
    header(title, "Run", "Proved", "Seconds to the proof", "Mean turns", "Most turns", "Core")


def proofs(seeds):
    table("To the first proof, within 60 seconds: median (range)")
    for side in (2, 3):
        measure(f"{side}x{side}x{side}", seeds, cube=side, max_seconds=60)


def efficient(side, budget, seeds):
    table(f"Going on for fewer turns, for {budget} seconds: median (range)")
    measure(f"{side}x{side}x{side}", seeds, cube=side, efficient=True, max_seconds=budget)


def controls(side, budget, seeds):
    table(f"Controls on the {side}x{side}x{side}, within {budget} seconds: median (range)")
    for name, settings in CONTROLS.items():
        measure(name, seeds, cube=side, max_seconds=budget, **settings)


PARTS = {
    "proofs": proofs,
    "efficient-2": functools.partial(efficient, 2, 30),
    "efficient-3": functools.partial(efficient, 3, 120),
    "controls-2": functools.partial(controls, 2, 10),
    "controls-3": functools.partial(controls, 3, 60),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=101)
    flags = parser.parse_args()
    if strays := set(flags.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(strays)}")
    for part in flags.parts or PARTS:
        PARTS[part](range(flags.first_seed, flags.first_seed + flags.seeds))
