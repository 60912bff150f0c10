"""python -m benchmarks.domains FOLDER ...: learn a policy for each domain, and test it.

Each FOLDER holds `domain.pddl`, `training/` and `testing/`. A `best-known.json` beside the folders
may map each test's path to the length of its best known plan. Times are CPU seconds of one process.
"""

import argparse
import json
import resource
import statistics
import time
from pathlib import Path

import evoblocks
from benchmarks.timing import header, row
from evoblocks.planning.language.solving import attempt, failure, scene_for
from evoblocks.planning.pddl.problem import problem_files, read_problem


def learn(folder, seed, flags):
    """The concluded run, and its CPU seconds."""
    start = time.process_time()
    experiment = evoblocks.teleo_reactive(
        domain=folder / "domain.pddl",
        train=folder / "training",
        seed=seed,
        max_seconds=flags.seconds,
        selection=flags.selection,
    )
    return evoblocks.evolve(experiment, workers=1, quiet=True), time.process_time() - start


def tested(policies, file):
    """For each policy, its checked plan's length or None, and the seconds with reading."""
    start, vocabulary = time.process_time(), policies[0].vocabulary
    problem = read_problem(file, vocabulary.domain)
    reading = time.process_time() - start
    for policy in policies:
        start, rules = time.process_time(), policy.rules
        result = attempt(scene_for(vocabulary, problem, rules), rules)
        length = None if failure(problem, result) else len(result.steps)
        yield length, reading + time.process_time() - start


def measure(folder, flags):
    runs, learning = zip(*(learn(folder, seed, flags) for seed in flags.seeds), strict=True)
    policies = [run.program for run in runs]
    if flags.save:
        for seed, policy in zip(flags.seeds, policies, strict=True):
            (flags.save / f"{folder.name}-{seed}.tr").write_text(str(policy))
    files = problem_files(folder / "testing")[flags.every - 1 :: flags.every]
    results = list(zip(*(list(tested(policies, file)) for file in files), strict=True))
    bounds = folder.parent / "best-known.json"
    known = json.loads(bounds.read_text()) if bounds.exists() else {}
    best = [known.get(file.relative_to(folder.parent).as_posix()) for file in files]
    pairs = [[(n, b) for (n, _), b in zip(each, best, strict=True) if n and b] for each in results]
    seconds = [spent for each in results for _, spent in each]
    held = [run.summary["verification"].get("held_out") for run in runs]
    solved = [sum(length is not None for length, _ in each) for each in results]
    row(
        folder.name,
        ", ".join(
            f"{spent:.0f}{'' if run.solved else '*'}"
            for run, spent in zip(runs, learning, strict=True)
        ),
        ", ".join(str(len(policy)) for policy in policies),
        ", ".join(f"{each['solved']}/{each['total']}" if each else "-" for each in held),
        f"{', '.join(map(str, solved))} of {len(files)}",
        ", ".join(f"{sum(n for n, _ in p) / sum(b for _, b in p):.3f}" for p in pairs if p),
        ", ".join(f"{statistics.mean(n / b for n, b in p):.3f}" for p in pairs if p),
        f"{statistics.median(seconds):.2f}, {max(seconds):.1f}",
    )
    return solved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--seeds", nargs="+", type=int, default=range(2001, 2006), metavar="S")
    parser.add_argument("--seconds", type=float, default=180, help="the budget of each run")
    parser.add_argument("--selection", default="lexicase", choices=("lexicase", "auction"))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth test")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the policies there")
    flags = parser.parse_args()
    header(
        f"Policies for domains, seeds {', '.join(map(str, flags.seeds))}",
        *("Domain", "Seconds to learn (* unsolved)", "Rules", "Held out", "Tests solved"),
        *("Steps over best known", "Mean of that ratio", "Seconds a test: median, most"),
    )
    totals = map(sum, zip(*[measure(folder, flags) for folder in flags.folders], strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nSolved by each seed: {', '.join(map(str, totals))}. Peak memory: {peak:,.0f} MB.")


if __name__ == "__main__":
    main()
