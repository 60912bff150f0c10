"""python -m benchmarks.domains FOLDER ...: learn a policy for each domain, and test it.

Each FOLDER holds `domain.pddl`, `training/` and `testing/`. A `best-known.json` beside the folders
may map each test's path to the length of its best known plan. Times are CPU seconds of one process.
"""

import argparse
import json
import resource
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import evoblocks
from benchmarks.timing import header, row
from evoblocks.planning.pddl.problem import problem_files, read_problem
from evoblocks.planning.planner.fallback import verdict_on
from evoblocks.rules.plans import SearchBudget


class Result(NamedTuple):
    length: int | None  # of the policy's own plan
    solved: bool  # by the policy or by a search
    seconds: float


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


def tested(policies, file, flags):
    """For each policy, its verdict and the seconds that it took, with reading."""
    start, vocabulary = time.process_time(), policies[0].vocabulary
    problem = read_problem(file, vocabulary.domain)
    reading, budget = time.process_time() - start, flags.search and SearchBudget(flags.search)
    for policy in policies:
        start = time.process_time()
        verdict = verdict_on(problem, vocabulary, policy.rules, budget)
        seconds = reading + time.process_time() - start
        length = None if verdict.policy_failure else len(verdict.steps)
        if flags.each:
            outcome = "policy" if length is not None else "search" if verdict.solved else "no plan"
            print(f"{file}: {outcome}, {seconds:.1f} s", file=sys.stderr, flush=True)
        yield Result(length, verdict.solved, seconds)


def policies_for(folder, flags):
    """Each seed's policy, and how its run went."""
    for seed in flags.seeds:
        kept = flags.save and flags.save / f"{folder.name}-{seed}.tr"
        if kept and kept.exists():
            yield evoblocks.load_program(kept), "saved"
            continue
        run, seconds = learn(folder, seed, flags)
        if kept:
            kept.write_text(str(run.program))
        yield run.program, f"{seconds:.0f}{'' if run.solved else '*'}"


def measure(folder, flags):
    policies, runs = zip(*policies_for(folder, flags), strict=True)
    files = sampled_tests(folder, flags)
    results = list(zip(*(list(tested(policies, file, flags)) for file in files), strict=True))
    bounds = folder.parent / "best-known.json"
    known = json.loads(bounds.read_text()) if bounds.exists() else {}
    best = [known.get(file.relative_to(folder.parent).as_posix()) for file in files]
    pairs = [[(n, b) for (n, *_), b in zip(rs, best, strict=True) if n and b] for rs in results]
    seconds = [result.seconds for each in results for result in each]
    alone = [sum(result.length is not None for result in each) for each in results]
    in_all = [sum(result.solved for result in each) for each in results]
    row(
        folder.name,
        ", ".join(runs),
        ", ".join(str(len(policy)) for policy in policies),
        f"{', '.join(map(str, alone))} of {len(files)}",
        ", ".join(map(str, in_all)) if flags.search else "",
        ", ".join(f"{sum(n for n, _ in p) / sum(b for _, b in p):.3f}" for p in pairs if p),
        f"{statistics.median(seconds):.2f}, {max(seconds):.1f}",
    )
    return alone


def add_sample_flags(parser):
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--only", default="*", metavar="GLOB", help="such as 'medium/*'")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth test")


def sampled_tests(folder, flags):
    files = [file for file in problem_files(folder / "testing") if file.match(flags.only)]
    return files[flags.every - 1 :: flags.every]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_sample_flags(parser)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3001, 3004), metavar="S")
    parser.add_argument("--seconds", type=float, default=180, help="the budget of each run")
    parser.add_argument("--selection", default="lexicase", choices=("lexicase", "auction"))
    parser.add_argument("--search", type=float, metavar="T", help="where a policy fails a test")
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="keep and reuse the policies there"
    )
    parser.add_argument("--each", action="store_true", help="tell of each test on standard error")
    flags = parser.parse_args()
    header(
        f"Policies for domains, seeds {', '.join(map(str, flags.seeds))}",
        *("Domain", "Seconds to learn (* failed its exam)", "Rules", "Solved by the policy"),
        *("With search", "Steps over best known", "Seconds a test: median, most"),
    )
    totals = map(sum, zip(*[measure(folder, flags) for folder in flags.folders], strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"\nSolved by the policies: {', '.join(map(str, totals))}. Peak: {peak:,.0f} MB.")


if __name__ == "__main__":
    main()
