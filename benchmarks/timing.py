"""Time a call, or a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small process stands between us and the job.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print("@", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Process(NamedTuple):
    seconds: float
    megabytes: float  # the peak, of the largest process
    status: int
    output: str


def best_of(repeats, call):
    """The least of several timings, and the call's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def process(arguments, **environment):
    """Run Python with these arguments, from start to exit."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )
    output, _, figures = result.stdout.rpartition("@")
    seconds, kilobytes = map(float, figures.split())
    return Process(seconds, kilobytes / 1024, result.returncode, output)


def learn(command, seed=1, **environment):
    """A learning command such as "tr_gp --blocks 4", plots included, in a folder thrown away."""
    name, *flags = command.split()
    with tempfile.TemporaryDirectory() as out:
        return process(
            ["-m", f"evoblocks.{name}", *flags, "--seed", seed, "--out", out, "--quiet"],
            **environment,
        )


def header(title, *columns):
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
