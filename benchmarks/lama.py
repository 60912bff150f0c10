"""python -m benchmarks.lama DRIVER FOLDER ...: Fast Downward's LAMA, on the same tests.

DRIVER is its `fast-downward.py`. It is under the GPL, so install it apart from this project.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.domains import add_sample_flags, sampled_tests
from benchmarks.timing import header, row

LIMITS = ["--overall-time-limit", "30s", "--overall-memory-limit", "4G"]  # CPU time


def length(driver, domain, problem):
    """Of LAMA's first plan, or None."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, driver, *LIMITS, "--alias", "lama-first", domain, problem]
        subprocess.run(command, cwd=out, capture_output=True)
        plan = Path(out, "sas_plan")
        return plan.read_text().count("\n") - 1 if plan.exists() else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path)
    add_sample_flags(parser)
    flags = parser.parse_args()
    header("LAMA's first plan", "Test", "Steps")
    for folder in (each.resolve() for each in flags.folders):
        for file in sampled_tests(folder, flags):
            steps = length(flags.driver.resolve(), folder / "domain.pddl", file)
            row(file.relative_to(folder.parent), "unsolved" if steps is None else steps)


if __name__ == "__main__":
    main()
