"""Relational programs on the public PDDL sets: python -m benchmarks.planning FOLDER

FOLDER holds a folder for each set, named as in docs/results.md. Nothing is trained on them.
"""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np

import evoblocks
from benchmarks.timing import header, process, row
from evoblocks.blocks.relational import checks
from evoblocks.blocks.table import random_states
from evoblocks.core.chance import stream

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "runs/reference-relational/best.tr"


def problems(folder):
    return sorted(path for path in folder.rglob("*.pddl") if not path.name.startswith("domain"))


def every_set(program, folder):
    header("Every file", "Set", "Solved", "Refused", "Program failed", "Actions")
    for each in sorted(path for path in folder.iterdir() if path.is_dir()):
        lengths, refused, failed = [], 0, 0
        for path in problems(each):
            try:
                lengths.append(len(evoblocks.solve(program, path)))
            except evoblocks.InputError:
                refused += 1
            except evoblocks.NoPlan:
                failed += 1
        row(each.name, len(lengths), refused, failed, f"{sum(lengths):,}")
    optimal = json.loads((folder / "planbench/ground_truth_plans.json").read_text())
    found = [
        len(evoblocks.solve(program, p)) == len(optimal[p.name])
        for p in problems(folder / "planbench")
    ]
    print(f"\nPlanBench plans that are optimal: {sum(found)} of {len(found)}")


def large_problem(folder, blocks):
    def facts(state):
        return " ".join(
            f"(on b{b} b{lower})" if lower >= 0 else f"(ontable b{b})"
            for b, lower in enumerate(state)
        )

    start, goal = random_states(blocks, 2, np.random.default_rng(1)).tolist()
    clear = " ".join(f"(clear b{b})" for b in set(range(blocks)) - set(start))
    names = " ".join(f"b{b}" for b in range(blocks))
    path = folder / "large.pddl"
    path.write_text(
        f"(define (problem p) (:domain blocks) (:objects {names}) "
        f"(:init (handempty) {facts(start)} {clear}) (:goal (and {facts(goal)})))"
    )
    return [path, "--domain", ROOT / "examples/programs/domain.pddl"]


def speed(path, folder):
    header("`evoblocks solve`, whole process", "Blocks", "Seconds", "MB", "Actions")
    with tempfile.TemporaryDirectory() as scratch:
        largest = [folder / "ipc2023-learning/testing/hard/p30.pddl"]
        for blocks, problem in ((488, largest), (5000, large_problem(Path(scratch), 5000))):
            result = process(["-m", "evoblocks", "solve", path, *problem])
            assert result.status == 0
            row(
                blocks,
                f"{result.seconds:.1f}",
                f"{result.megabytes:.0f}",
                result.output.count("\n"),
            )


def random_search(seed, effort):
    """How many of `effort` random programs pass the checks, and the best share of cases solved."""
    experiment, passed, best = evoblocks.teleo_reactive(vocabulary="relational", seed=seed), 0, 0
    rng = stream(seed, 9)
    for _ in range(effort // 2000):
        programs = experiment.breeder.variation.initial(2000, rng)
        hits = experiment.score(programs, experiment.first_cases, map).hits / len(
            experiment.first_cases
        )
        passed += sum(
            checks.verify(programs.genome(i), thorough=False)["passed"]
            for i in np.flatnonzero(hits == 1)
        )
        best = max(best, hits.max())
    return passed, best


def fresh_seeds(folder, seeds):
    tests = problems(folder / "ipc2023-learning/testing")
    columns = (
        "Seed",
        "Verified after",
        "In all",
        "Seconds",
        "Rules",
        "IPC actions",
        "Random search: verified, best",
    )
    header("Fresh seeds; effort is in programs", *columns)
    totals = []
    for seed in range(1001, 1001 + seeds):
        with tempfile.TemporaryDirectory() as out:
            flags = [
                "--vocabulary",
                "relational",
                "--seed",
                seed,
                "--out",
                out,
                "--name",
                "a",
                "--quiet",
            ]
            result = process(["-m", "evoblocks.tr_gp", *flags])
            run = Path(out, "runs/a")
            program, effort = (
                evoblocks.load_program(run),
                json.loads((run / "summary.json").read_text())["effort"],
            )
            log = np.genfromtxt(run / "log.csv", delimiter=",", names=True)
        assert result.status == 0
        first = log["effort"][~np.isnan(log["moves_per_block"])][0]
        totals.append(sum(len(evoblocks.solve(program, path)) for path in tests))
        passed, best = random_search(seed, effort)
        cells = f"{first:,.0f}", f"{effort:,}", f"{result.seconds:.1f}", len(program.lines())
        row(seed, *cells, f"{totals[-1]:,}", f"{passed}, {best:.0%}")
    print(f"\nMedian: {statistics.median(totals):,.0f} actions on {len(tests)} problems")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", type=Path, default=REFERENCE)
    parser.add_argument("--seeds", type=int, default=0, help="also evolve this many programs")
    flags = parser.parse_args()
    chosen = evoblocks.load_program(flags.program)
    every_set(chosen, flags.folder)
    tested = problems(flags.folder / "ipc2023-learning/testing")
    total = sum(len(evoblocks.solve(chosen, path)) for path in tested)
    print(f"IPC 2023 test problems: {total:,} actions")
    speed(flags.program, flags.folder)
    if flags.seeds:
        fresh_seeds(flags.folder, flags.seeds)
