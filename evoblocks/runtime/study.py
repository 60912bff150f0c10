"""Run seeds times settings. Workers advance runs a few seconds at a time; only we write files."""

import csv
import io
import itertools
import numbers
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from evoblocks.core.errors import InputError
from evoblocks.core.mapping import Map, long_running
from evoblocks.core.portable import portable
from evoblocks.core.settings import RunSettings
from evoblocks.runtime.budget import conclusion_in_time, is_over, step_in_time
from evoblocks.runtime.interrupts import Interrupts
from evoblocks.runtime.records.files import write_text
from evoblocks.runtime.records.folder import RunFolder
from evoblocks.runtime.resuming import with_stored_settings
from evoblocks.runtime.run import Run
from evoblocks.runtime.statistics import markdown_table, sum_up
from evoblocks.search.experiment import Conclusion, Experiment, SearchState, Step

SLICE_SECONDS = 4.0
# Workers would not repay their start while each run, and all that are left, are as brief as this.
BRIEF_SECONDS, BRIEF_STUDY_SECONDS = 0.5, 2.0
OPEN_RUNS = 128  # at a time; each holds a state in memory and a lock
Maker = Callable[[int], Experiment]
Steps = list[tuple[Step | None, float, bool]]  # each with its seconds, and whether it has a solver
Ending = tuple[Conclusion, SearchState | None, float]
# A run seeds the global `random`, so two must not share a process at once, as under Dask's threads.
_ONE_AT_A_TIME = threading.RLock()


class Study(NamedTuple):
    runs: list[dict[str, Any]]  # the rows of runs.csv
    table: str  # Markdown
    folder: RunFolder

    def __repr__(self) -> str:
        return self.table


def run_study(
    settings: Mapping[str, Maker],
    seeds: Iterable[int],
    *,
    name: str,
    out: str | Path = ".",
    map_: Map = map,
    watch: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """Run every setting with every seed. Calling it again resumes.

    Args:
        settings: For each name, a function from a seed to an experiment.
        seeds: Whole numbers, each once.
        name: The study is saved in `out`/runs/`name` and `out`/plots/`name`.
        out: The folder for those two.
        map_: Spreads the runs: `Workers().map`, `scoop.futures.map`, or an executor's `map`.
        watch: Is told how many runs are done, and of how many.

    Returns:
        The rows of runs.csv as `runs`, and their summary in Markdown as `table`.

    Raises:
        InputError: For a bad name or seed, or a folder that is damaged or holds other settings.
        RunError: If the disk or the workers fail. What was saved can be resumed.
    """
    seeds = list(seeds)
    if not all(isinstance(seed, numbers.Integral) for seed in seeds):
        raise InputError("a study's seeds are whole numbers")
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
        units = {setting: _unit_of(maker(seeds[0])) for setting, maker in settings.items()}
        return _report(home, {s: {seed: jobs[s, seed] for seed in seeds} for s in settings}, units)
    finally:
        home.unlock()


def _unit_of(experiment: Experiment) -> str:
    experiment.close()
    return experiment.EFFORT


def _done(experiment: Experiment, folder: RunFolder) -> bool:
    experiment.close()
    # A user's own world may have been edited, so a run in it is always checked again.
    if experiment.world_facts or not (folder.path / "summary.json").exists():
        return False
    summary = folder.read_json("summary.json")
    # A summary with no "checked" is from 0.1.0, and says nothing of the saved program.
    concluded = "checked" in summary and summary.get("outcome") != "interrupted"
    return concluded and folder.saved_config() == experiment.config


def _run_all(
    todo: list[tuple[Maker, int, RunFolder]], map_: Map, tell: Callable[[int], None]
) -> None:
    waiting, left, brief = iter(todo), len(todo), True
    active: list[tuple[Maker, int, Run]] = []
    try:
        with Interrupts() as interrupts:
            while left:
                tell(left)
                for maker, seed, folder in itertools.islice(waiting, OPEN_RUNS - len(active)):
                    with interrupts.allowed():
                        active.append((maker, seed, _opened(maker(seed), folder)))
                batch, length = (active[:1], BRIEF_SECONDS) if brief else (active[:], SLICE_SECONDS)
                slices = [
                    (maker, seed, run.experiment.settings, run.state, run.seconds, length)
                    for maker, seed, run in batch
                ]
                began, results = time.monotonic(), iter(portable(map_)(_advance, slices))
                for entry in batch:
                    with interrupts.allowed():
                        steps, conclusion = next(results)
                    run = entry[2]
                    for step in steps:
                        run.record(*step)
                    run.save()
                    if conclusion is not None:
                        run.conclude(*conclusion)
                    if conclusion is not None and run.over:
                        run.close()
                        active.remove(entry)
                        left -= 1
                        tell(left)
                # The first run also loads the kernels, so its time says little of the others'.
                rest = 0 if left == len(todo) - 1 else left * (time.monotonic() - began)
                brief = brief and batch[0] not in active and rest < BRIEF_STUDY_SECONDS
    finally:
        for *_, run in active:
            run.close()


def _opened(experiment: Experiment, folder: RunFolder) -> Run:
    """A setting that has left the study's file must not live on in its runs unseen."""
    if (folder.path / "config.json").exists():  # but an earlier release had other defaults
        with_stored_settings(experiment, folder, strict=not folder.is_of_an_earlier_release)
    return Run(experiment, folder.made())


@long_running
def _advance(
    task: tuple[Maker, int, RunSettings, SearchState, float, float],
) -> tuple[Steps, Ending | None]:
    """The steps of one slice, all with its last state; and the conclusion, if the run is over."""
    maker, seed, settings, state, seconds, length = task
    steps: Steps = []
    with _ONE_AT_A_TIME:
        experiment, end = maker(seed).with_settings(settings), time.monotonic() + length
        while not (over := is_over(experiment, state, seconds)) and time.monotonic() < end:
            step, taken, has_solver = step_in_time(experiment, state, seconds, map)
            state, seconds = step.state if step else state, seconds + taken
            steps.append((step and step._replace(state=None), taken, has_solver))
        conclusion = conclusion_in_time(experiment, state, seconds, map) if over else None
        experiment.close()
    return [(step and step._replace(state=state), t, has) for step, t, has in steps], conclusion


def _result(folder: RunFolder, unit: str) -> dict[str, Any]:
    """Only numbers are taken from a run's files, so that no text of theirs can be a formula."""
    summary, log = folder.read_json("summary.json"), folder.table("log", 1)
    try:
        solved, first = summary["outcome"] == "solved", "solver_" * ("solver_effort" in summary)
        return {
            "solved": int(solved),
            "effort": int(summary["effort"]),
            "effort_unit": unit,
            "seconds": float(summary["seconds"]),
            "best": log[-1].get("best") if log else None,
            "solver_effort": int(summary[f"{first}effort"]) if solved else None,
            "solver_seconds": float(summary[f"{first}seconds"]) if solved else None,
            "converged": int(summary["outcome"] == "converged"),
            "mean_return": _number(summary.get("verification", {}).get("mean_return")),
        }
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError):
        raise InputError(f"{folder.path / 'summary.json'} is damaged: delete it to go on") from None


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _report(
    home: RunFolder, folders: dict[str, dict[int, RunFolder]], units: dict[str, str]
) -> Study:
    from evoblocks.runtime.figures.canvas import FORMATS, save_figures
    from evoblocks.runtime.figures.study import study_figures

    results: dict[str, list[dict[str, Any]]] = {
        setting: [
            {"setting": setting, "seed": seed} | _result(folder, units[setting])
            for seed, folder in by_seed.items()
        ]
        for setting, by_seed in folders.items()
    }
    runs, text = [row for rows in results.values() for row in rows], io.StringIO()
    writer = csv.DictWriter(text, runs[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(runs)
    write_text(home.path / "runs.csv", text.getvalue().rstrip())
    unit = " or ".join(dict.fromkeys(units.values()))
    table = markdown_table({setting: sum_up(rows) for setting, rows in results.items()})
    table += f"\n\nEffort is in {unit}. Failed runs count in the medians."
    table += "\nEffort and seconds are counted until the first program that reaches the goal."
    table += '\nThose "in all" include the search for a shorter or a faster one.'
    table += "\nThe interval is of the share solved. Koza's effort succeeds 99 times in 100."
    for setting, rows in results.items():
        if returns := [row["mean_return"] for row in rows if row["converged"]]:
            table += (
                f"\n{setting}: {len(returns)} of {len(rows)} runs had no goal and converged, to a "
                f"median return of {statistics.median(returns):.5g}."
            )
    every = [folder for each in folders.values() for folder in each.values()]
    if unchecked := sum(not folder.read_json("summary.json")["checked"] for folder in every):
        table += (
            f"\n{unchecked} of {len(every)} runs were not checked within max_seconds, and count as"
            " failed: raise it, and run the study again."
        )
    write_text(home.path / "table.md", table)
    logs = {
        setting: [folder.table("log", 300) for folder in each.values()]
        for setting, each in folders.items()
    }
    save_figures(study_figures(results, logs, unit), home.plots, FORMATS)
    return Study(runs, table, home)
