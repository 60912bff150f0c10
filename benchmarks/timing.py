"""Time a call, or a whole process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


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
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    return Process(
        time.perf_counter() - start,
        usage.ru_maxrss / 1024,
        os.waitstatus_to_exitcode(status),
        output,
    )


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
