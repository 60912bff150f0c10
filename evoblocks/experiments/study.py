"""Run seeds times settings. Workers advance runs a few seconds at a time; only we write files."""

import csv
import io
import itertools
import re
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.core.interrupts import Interrupts
from evoblocks.core.mapping import Map
from evoblocks.experiments.experiment import Experiment, Step
from evoblocks.experiments.run import Run, is_over, timed_step
from evoblocks.experiments.statistics import markdown_table, sum_up
from evoblocks.records.files import write_text
from evoblocks.records.folder import RunFolder

SLICE_SECONDS = 4.0
OPEN_RUNS = 128  # at a time; each holds a state in memory and a lock
Maker = Callable[[int], Experiment]


class Study(NamedTuple):
    runs: list[dict[str, Any]]  # the rows of runs.csv
    table: str  # Markdown
    folder: RunFolder


def run_study(
    settings: Mapping[str, Maker],
    seeds: Iterable[int],
    *,
    name: str,
    out: str | Path = ".",
    map_: Map = map,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """`settings` maps a name to a function from a seed to an experiment. Repeating it resumes."""
    seeds = list(seeds)
    for setting in settings:
        if not re.fullmatch(r"[^\W_][\w .-]{0,59}", setting):
            raise InputError(
                f"a setting's name is letters, digits, '-', '.' and '_', not {setting!r}"
            )
    if len(set(seeds)) < len(seeds) or len(set(map(str.lower, settings))) < len(settings):
        raise InputError("a seed or a setting is given twice")
    if not seeds or not settings:
        raise InputError("a study needs a seed and a setting")
    home = RunFolder.for_study(out, name)
    try:
        jobs = {
            (setting, seed): RunFolder(home.path / "runs" / f"{setting}-{seed}")
            for seed in seeds
            for setting in settings
        }
        todo = [
            (settings[s], seed, folder)
            for (s, seed), folder in jobs.items()
            if not _done(settings[s](seed), folder)
        ]
        _run_all(todo, map_, lambda left: watch(len(jobs) - left, len(jobs)))
        return _report(home, {s: {seed: jobs[s, seed] for seed in seeds} for s in settings})
    finally:
        home.unlock()


def _done(experiment: Experiment, folder: RunFolder) -> bool:
    if not (folder.path / "summary.json").exists():
        return False
    return (
        folder.read_json("summary.json").get("outcome") != "interrupted"
        and folder.saved_config() == experiment.config
    )


def _run_all(
    todo: list[tuple[Maker, int, RunFolder]], map_: Map, tell: Callable[[int], None]
) -> None:
    waiting, left = iter(todo), len(todo)
    active: list[tuple[Maker, int, Run]] = []
    try:
        with Interrupts() as interrupts:
            while left:
                tell(left)
                for maker, seed, folder in itertools.islice(waiting, OPEN_RUNS - len(active)):
                    with interrupts.allowed():
                        active.append((maker, seed, Run(maker(seed), folder.made())))
                results = iter(
                    map_(
                        _advance,
                        [(maker, seed, run.state, run.seconds) for maker, seed, run in active],
                    )
                )
                for entry in list(active):
                    with interrupts.allowed():
                        steps, conclusion = next(results)
                    run = entry[2]
                    for step in steps:
                        run.record(*step)
                    run.save()
                    if conclusion is not None:
                        run.conclude(conclusion)
                        run.close()
                        active.remove(entry)
                        left -= 1
                        tell(left)
    finally:
        for *_, run in active:
            run.close()


def _advance(task: tuple[Maker, int, Any, float]) -> tuple[list[tuple[Step, float]], Any]:
    """The steps of one slice, only the last with its state; and the conclusion, if it is over."""
    maker, seed, state, seconds = task
    experiment, end = maker(seed), time.monotonic() + SLICE_SECONDS
    steps: list[tuple[Step, float]] = []
    while not (over := is_over(experiment, state, seconds)) and time.monotonic() < end:
        step, taken = timed_step(experiment, state, map)
        state, seconds = step.state, seconds + taken
        steps.append((step._replace(state=None), taken))
    if steps:
        steps[-1] = steps[-1][0]._replace(state=state), steps[-1][1]
    return steps, experiment.conclude(state, map) if over else None


def _report(home: RunFolder, folders: dict[str, dict[int, RunFolder]]) -> Study:
    from evoblocks.figures.canvas import save_figures
    from evoblocks.figures.study import study_figures

    results: dict[str, list[dict[str, Any]]] = {}
    for setting, by_seed in folders.items():
        for seed, folder in by_seed.items():
            summary = folder.read_json("summary.json")
            row = {"setting": setting, "seed": seed, "solved": int(summary["outcome"] == "solved")}
            row |= {key: summary[key] for key in ("effort", "effort_unit", "seconds")}
            results.setdefault(setting, []).append(
                row | {"best": folder.table("log", 1)[-1]["best"]}
            )
    runs, text = [row for rows in results.values() for row in rows], io.StringIO()
    writer = csv.DictWriter(text, runs[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(runs)
    write_text(home.path / "runs.csv", text.getvalue().rstrip())
    unit = " or ".join(dict.fromkeys(row["effort_unit"] for row in runs))
    table = markdown_table({setting: sum_up(rows) for setting, rows in results.items()})
    table += f"\n\nEffort is in {unit}. Failed runs count in the medians."
    write_text(home.path / "table.md", table)
    logs = {
        setting: [folder.table("log", 300) for folder in each.values()]
        for setting, each in folders.items()
    }
    save_figures(study_figures(results, logs, unit), home.plots)
    return Study(runs, table, home)
