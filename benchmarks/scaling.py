"""Start-up, more workers, bigger jobs, and memory over a long run."""

import functools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

import evoblocks
from benchmarks.timing import best_of, header, learn, process, row
from evoblocks.runtime.parallel.workers import cores

LIBRARY = "examples/library"
MAIN_COMMANDS = (
    "tr_gp --blocks 4",
    "tr_gp --blocks 4 --preset paper",
    "hayek",
    "tr_gp --gym CliffWalking-v1 --target-return -13",
    f"tr_gp --domain {LIBRARY}/domain.pddl --train {LIBRARY}/training",
)
COMPARED = (
    *MAIN_COMMANDS,
    "tr_gp --blocks 6",
    "tr_gp --vocabulary relational --generations 40",
    "tr_gp --world examples/key_and_door.py:KeyAndDoor --max-steps 400000",
)
TOOLS = (
    "verify runs/reference-hayek",
    "solve runs/reference-relational examples/programs/sussman.pddl",
    f"solve {LIBRARY}/by-hand.tr {LIBRARY}/training/p01.pddl",
)


def start_up():
    header("Start-up", "Command", "The very first time", "Once compiled")
    row("`--help`", "", f"{process(['-m', 'evoblocks.tr_gp', '--help']).seconds:.2f} s")
    jobs = {command: functools.partial(learn, command) for command in MAIN_COMMANDS}
    for command in TOOLS:
        jobs[command] = functools.partial(process, ["-m", "evoblocks", *command.split()])
    for command, job in jobs.items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (job(NUMBA_CACHE_DIR=cache) for _ in range(4))
        assert not any(run.status for run in (first, *later))
        usual = statistics.median(run.seconds for run in later)
        row(f"`{command}`", f"{first.seconds:.1f} s", f"{usual:.2f} s")


def two_workers():
    columns = "`--workers 1`", "`--workers 2`", "Seconds saved: least to most"
    header("Whole processes: the mean of six seeds, each the least of three", "Command", *columns)
    jobs = {f"`{command}`": functools.partial(_learning, command) for command in COMPARED}
    for runs in (2, 6, 24):
        jobs[f"A study of {runs} runs of the paper preset"] = functools.partial(_studying, runs)
    for name, job in jobs.items():
        job(1, 1)  # compiles
        seconds = [_both_ways(job, seed) for seed in range(2001, 2007)]
        means = (f"{statistics.fmean(each[count] for each in seconds):.2f} s" for count in (1, 2))
        saved = [each[1] - each[2] for each in seconds]
        row(name, *means, f"{min(saved):.2f} to {max(saved):.2f}")


def _both_ways(job, seed):
    """The least seconds with one worker and with two, in turns: a busy host only adds time."""
    order = ((1, 2), (2, 1))[seed % 2]
    rounds = [{count: job(count, seed) for count in order} for _ in range(3)]
    return {count: min(each[count] for each in rounds) for count in order}


def _learning(command, count, seed):
    return learn(f"{command} --workers {count}", seed).seconds


def _studying(runs, count, seed):
    with tempfile.TemporaryDirectory() as out:
        (file := Path(out, "study.toml")).write_text(
            f'command = "tr_gp"\nseeds = {runs}\nfirst_seed = {10 * seed}\n'
            '[settings.paper]\npreset = "paper"'
        )
        flags = "--workers", count, "--out", out, "--quiet"
        return process(["-m", "evoblocks", "study", file, *flags]).seconds


def steps(experiment, skipped, count):
    """A job: `count` steps, from the state that `skipped` steps lead to."""

    def advance(state, count, map_):
        for _ in range(count):
            state = experiment.advance(state, map_).state
        return state

    start = advance(experiment.start(), skipped, map)
    return lambda map_: advance(start, count, map_).rng.tolist()


def study(map_):
    settings = {"five": lambda seed: evoblocks.teleo_reactive(blocks=7, seed=seed, generations=200)}
    with tempfile.TemporaryDirectory() as out:
        return [
            run["effort"]
            for run in evoblocks.run_study(settings, range(12), name="s", out=out, map_=map_).runs
        ]


def workers():
    counts = [count for count in (2, 4, 8, 16) if count <= max(cores(), 2)]
    header("Workers, once started", "Job", "1 process", *(f"{count} workers" for count in counts))
    post = evoblocks.read_post(
        "(x0)(x0)()() -> *\n(x0y0x1)(x0)(x2y0)(x3) -> g2d1\n(x0y0x1)(x0)(x2)(x3y0x4) -> g3d2\n"
        "(x0y0x1)(x0)(x2)(x3) -> g2d3\n(x0)(x1)(x2)(x3) -> g1d3"
    )
    paper = evoblocks.teleo_reactive(preset="paper", blocks=8, cases=20_000)
    default = evoblocks.teleo_reactive(blocks=8, vocabulary="clear", population=1000, cases=8192)
    jobs = {
        "Fitness cases: paper preset, 8 blocks, 20,000 cases": steps(paper, 10, 4),
        "Fitness cases: lexicase, 8 blocks, 8,192 cases": steps(default, 10, 6),
        "Fitness cases: every instance of up to 7 blocks": lambda map_: evoblocks.verify(
            post, up_to=7, map_=map_
        ),
        "Economies: 8, for two full periods": steps(evoblocks.hayek4(economies=8), 14, 2),
        "Whole runs: a study of 12": study,
    }
    for name, job in jobs.items():
        alone, expected = best_of(2, functools.partial(job, map))
        cells = []
        for count in counts:
            with evoblocks.Workers(count) as pool:
                seconds, result = best_of(2, functools.partial(job, pool.map))
            assert result == expected
            cells.append(f"{seconds:.1f} s ({alone / seconds:.2f} times as fast)")
        row(name, f"{alone:.1f} s", *cells)


def tenfold():
    header("Ten times the usual size, whole process, one core", "Job", "Seconds", "MB")
    for usual, *larger in (
        (
            "tr_gp --preset paper --blocks 6 --generations 15",
            "--population 20000",
            "--cases 3500",
            "--blocks 60",
        ),
        (
            "hayek --max-instances 100000",
            "--max-agents 5120",
            "--economies 20 --max-instances 1000000",
        ),
    ):
        for extra in ("", *larger):
            result = learn(f"{usual} {extra} --workers 1")
            row(
                f"and `{extra}`" if extra else f"`{usual}`",
                f"{result.seconds:.1f}",
                f"{result.megabytes:.0f}",
            )


def memory():
    """Two searches that do not succeed in ten minutes, side by side. Nothing here is timed."""
    commands = ("hayek --selection proportional --no-mirror", "tr_gp --blocks 12")
    header("Resident MB over ten minutes", "Minute", *(f"`{command}`" for command in commands))
    with tempfile.TemporaryDirectory() as out:
        flags = ["--workers", "1", "--quiet", "--seed", "1", "--max-seconds", "900", "--out", out]
        runs = [
            subprocess.Popen([sys.executable, "-m", *f"evoblocks.{c}".split(), *flags])
            for c in commands
        ]
        try:
            for minute in range(1, 11):
                time.sleep(60)
                row(minute, *(psutil.Process(run.pid).memory_info().rss >> 20 for run in runs))
        finally:
            for run in runs:
                run.terminate()
                run.wait()
