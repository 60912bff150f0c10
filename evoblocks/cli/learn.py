"""The two learning commands."""

import atexit
import secrets
import shlex
import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evoblocks.cli.flags import help_text, parsed
from evoblocks.cli.guard import (
    MISSED,
    REACHED,
    announce_compiling,
    guarded,
    say,
    when_compiling,
)
from evoblocks.core.errors import InputError
from evoblocks.runtime.beside import started_beside
from evoblocks.runtime.catalogue import JOBS, experiment_for, settings_for
from evoblocks.runtime.figures.painter import Painter
from evoblocks.runtime.records.migration import settings_in

if TYPE_CHECKING:
    from evoblocks.runtime.records.folder import RunFolder
    from evoblocks.runtime.run import Run


def main(command: str, arguments: Sequence[str] | None = None) -> int:
    """With no `arguments` it takes those of the process, and loads matplotlib in another."""
    words = sys.argv[1:] if arguments is None else arguments
    return guarded(lambda: _learn(command, parsed(command, words), own_process=arguments is None))


def _learn(command: str, flags: dict[str, Any], own_process: bool) -> int:
    helping, out, name, config, resume, quiet, count, hosts = (
        flags.pop(key)
        for key in ("help", "out", "name", "config", "resume", "quiet", "workers", "hosts")
    )
    if helping:
        print(help_text(command, flags))
        return REACHED
    painter = Painter() if own_process else None
    from evoblocks.runtime.parallel.hosts import cores
    from evoblocks.runtime.parallel.workers import Workers
    from evoblocks.runtime.progress import Progress
    from evoblocks.runtime.records.config import read_config, refuse_code_in_file
    from evoblocks.runtime.records.folder import RunFolder

    workers = Workers(count, hosts, if_faster=True)
    written, saved = read_config(config, command) if config else ({}, False)
    stored = dict(written) if saved else {}
    if resume is not None:
        if name is not None:
            raise InputError("a resumed run keeps its name")
        folder = RunFolder.find(resume, out)
        stored = _resumed(folder.saved_config(), command, resume) | stored
    refuse_code_in_file(stored | written, flags)
    given = {"seed": secrets.randbelow(10**9)} | stored | written | flags
    settings = settings_for(command, given, stored, flags)
    if not quiet:
        announce_compiling()
    warm_up = getattr(settings, "WARM_UP", "")
    if own_process and warm_up and min(count or cores(), cores()) > 1:
        when_compiling(lambda: atexit.register(started_beside(warm_up).kill))
    experiment = experiment_for(settings)
    seed = experiment.settings.seed
    if resume is None:
        usual = f"{command}-{time.strftime('%Y%m%d-%H%M%S')}-{seed}"
        folder = RunFolder.named(out, usual if name is None else name).create()
    from evoblocks.runtime.run import Run

    again = f"python -m evoblocks.{command} --resume {shlex.quote(str(folder.path))}"
    for key in ("world", "gym", "teacher"):  # code is run only if the command line names it
        again += f" --{key} {shlex.quote(flags[key])}" if ":" in flags.get(key, "") else ""
    try:
        run = Run(experiment, folder)
        run.painter = painter
        if not quiet:
            say(f"Seed {seed}, saving to {folder.path}")
        with workers, Progress(quiet, experiment.settings.max_seconds, "seconds") as progress:
            run.complete(workers.map, lambda run: progress.show_row(run.row, run.seconds))
    except KeyboardInterrupt:
        say(f"Saved. To go on: {again}")
        raise
    finally:
        folder.unlock()
        experiment.close()
    _print_result(run, folder, again)
    return REACHED if run.solved or run.converged else MISSED


def _resumed(saved: dict[str, Any], command: str, run: str) -> dict[str, Any]:
    if (found := saved.get("command")) != command:
        where = f"python -m evoblocks.{found}" if found in JOBS else "the script that started it"
        raise InputError(f"{run} is not a run of {command}: resume it with {where}")
    return settings_in(saved)


def _print_result(run: "Run", folder: "RunFolder", again: str) -> None:
    summary = run.summary
    if run.program is None:
        print("The budget ended within the first step, so there is no program yet.\n")
    elif summary["checked"]:
        print(f"{run.program.overview()}\n\n{summary['verification']}\n")
    else:  # putting it in words takes time too
        print("\n".join(run.program.lines()) or "(no rules)")
        print("\nThis program is not simplified and was not checked: the budget ended first.")
        print(f"To check it now: evoblocks verify {shlex.quote(str(folder.path))}\n")
    print(run.status)
    if run.program is not None:
        print(f"Program: {folder.path / ('best' + run.program.SUFFIX)}")
        if run.front:
            print(f"Sizes:   {folder.path / 'front.csv'} has the best program of each size")
        print(f"Plots:   {folder.plots}")
    if summary["outcome"] == "budget":
        print(f"To go on, raise the budget: {again} {_larger_budgets(run)}")
    elif summary["outcome"] == "stalled" and hasattr(
        settings := run.experiment.settings, "patience"
    ):
        print(f"To go on for longer: {again} --patience {4 * settings.patience:g}")


def _larger_budgets(run: "Run") -> str:
    """Flags that double each budget that is spent."""
    from evoblocks.runtime.budget import CHECK_GRACE

    settings = run.experiment.settings
    spent = {"max_seconds": run.seconds, **run.experiment.spent(run.state)}
    if run.program is not None and not run.summary["checked"]:
        spent["max_seconds"] = max(run.seconds, settings.max_seconds) + CHECK_GRACE
    return " ".join(
        f"--{name.replace('_', '-')} {2 * max(spent[name], 1):.0f}"
        for name in spent
        if spent[name] >= getattr(settings, name)
    )
