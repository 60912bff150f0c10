"""Time to a verified program: whole processes, on seeds that were not used for tuning."""

import re
import statistics

from benchmarks.timing import header, learn, row

FIRST_SEED = 1001
TELEO = (
    "--blocks 4",
    "--blocks 5",
    "--blocks 6",
    "--blocks 7 --vocabulary clear --shorten 0",
    "--blocks 8 --vocabulary clear --shorten 0",
    "--blocks 4 --regression --optimal",
    "--blocks 5 --regression --vocabulary clear",
    "--blocks 6 --regression --vocabulary clear",
    "--blocks 5 --optimal --vocabulary clear",
    "--blocks 6 --optimal --vocabulary clear",
    "--blocks 4 --selection auction",
    "--blocks 5 --selection auction",
)


def measure(title, commands, seeds, **figures):
    """`figures` are further columns: a pattern that finds each in a run's output."""
    header(title, "Command", "Reached", "Median", "Slowest", "Rules", *figures, "MB")
    for command in commands:
        learn(f"{command} --max-seconds 0")  # compiles
        runs = [learn(f"{command} --max-seconds 300", FIRST_SEED + n) for n in range(seeds)]
        seconds = [run.seconds for run in runs]
        found = [[len(re.findall(r"(?m)^ *\d+\. ", run.output)) for run in runs]]
        found += [
            [float(x.replace(",", "")) for run in runs for x in re.findall(pattern, run.output)]
            for pattern in figures.values()
        ]
        row(
            f"`{command}`",
            f"{sum(run.status == 0 for run in runs)}/{seeds}",
            f"{statistics.median(seconds):.1f} s",
            f"{max(seconds):.1f} s",
            *(f"{min(values):g} to {max(values):g}" if values else "" for values in found),
            f"{max(run.megabytes for run in runs):.0f}",
        )


def teleo():
    measure("True T-R programs", [f"tr_gp {flags}" for flags in TELEO], 10)


def paper():
    commands = [f"tr_gp --preset paper --blocks {blocks}" for blocks in (4, 5, 6)]
    measure(
        "The paper's tableau",
        commands,
        10,
        States=r"Solves ([\d,]+) of [\d,]+ states",
        Evaluations=r"\(([\d,]+) programs",
    )


def hayek():
    pace = {
        f"Actions at {size}": rf"of {size} blocks.* at ([\d.]+) actions" for size in (100, 1000)
    }
    measure(
        "Take-off, and a proved program",
        ["hayek"],
        20,
        **pace,
        Score=r"took off.* score of ([\d.]+)",
    )
    measure("The first proved program", ["hayek --early"], 20, **pace)
    measure("Fewer actions", ["hayek --efficient"], 10, **pace)
