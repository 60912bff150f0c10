"""The two learning commands. Their flags are the fields of their settings."""

import argparse
import dataclasses
import secrets
import shlex
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evoblocks.cli.guard import (
    MISSED,
    REACHED,
    Parser,
    add_worker_flags,
    announce_compiling,
    guarded,
    say,
)
from evoblocks.core.errors import InputError
from evoblocks.planning.settings import DomainSettings
from evoblocks.runtime.catalogue import SETTINGS, experiment_for, settings_for
from evoblocks.runtime.figures.painter import Painter
from evoblocks.worlds.settings import POLICY_KEYS, PolicySettings

if TYPE_CHECKING:
    from evoblocks.runtime.records.folder import RunFolder
    from evoblocks.runtime.run import Run

ABOUT = {
    "tr_gp": "Evolve a Teleo-Reactive program that stacks blocks (after Srinivasan).",
    "hayek": "Let an economy of Post agents learn Blocks World (after Baum and Durdanovic).",
}
MAIN_FLAGS = {
    "tr_gp": "preset blocks vocabulary semantics regression optimal goal unpile selection",
    "hayek": "preset early colours max_instances economies selection efficient",
}


def main(command: str, arguments: Sequence[str] | None = None) -> int:
    """With no `arguments` it takes those of the process, and loads matplotlib in another."""
    parse = _parser(command).parse_args
    return guarded(
        lambda: _learn(command, vars(parse(arguments)), Painter() if arguments is None else None)
    )


def _parser(command: str) -> Parser:
    parser = Parser(
        prog=f"python -m evoblocks.{command}",
        description=ABOUT[command],
        usage="%(prog)s [options]",
    )
    running = parser.add_argument_group("running")
    running.add_argument(
        "--seed", type=int, metavar="S", default=argparse.SUPPRESS, help="default: draw one"
    )
    running.add_argument(
        "--out", metavar="DIR", default=".", help="where runs/ and plots/ go (default: here)"
    )
    running.add_argument("--name", help="the run's folder (default: command, time and seed)")
    add_worker_flags(running)
    running.add_argument("--config", metavar="FILE", help="a run's config.json, or a TOML file")
    running.add_argument("--resume", metavar="RUN", help="go on with a run; a budget may be raised")
    running.add_argument("--quiet", action="store_true", help="show no progress")
    further = parser.add_argument_group("further parameters (a preset changes some defaults)")
    fields = {field.name: field for field in dataclasses.fields(SETTINGS[command])}
    del fields["seed"]
    for name in MAIN_FLAGS[command].split():
        _add_flag(parser, fields.pop(name))
    _add_flag(running, fields.pop("max_seconds"))
    if command == "tr_gp":
        for field in dataclasses.fields(DomainSettings):
            if field.name in ("domain", "train", "held_out"):
                _add_flag(parser, field)
        worlds = parser.add_argument_group("any world (with --selection both|lexicase|auction)")
        for field in dataclasses.fields(PolicySettings):
            if field.name in POLICY_KEYS:
                _add_flag(worlds, field)
    for name in sorted(fields):
        _add_flag(further, fields[name])
    return parser


def _add_flag(group: argparse._ActionsContainer, field: dataclasses.Field[Any]) -> None:
    kind, about = type(field.default), field.metadata
    options: dict[str, Any] = {"type": kind, "metavar": {int: "N", float: "X"}.get(kind, "TEXT")}
    if kind is bool:
        options = {"action": argparse.BooleanOptionalAction}
    elif about["choices"]:
        options["metavar"] = "|".join(about["choices"])
    default = ("on" if field.default else "off") if kind is bool else field.default
    meaning = about["meaning"] + (f" (default: {default})" if default != "" else "")
    group.add_argument(
        "--" + field.name.replace("_", "-"), default=argparse.SUPPRESS, help=meaning, **options
    )


def _learn(command: str, flags: dict[str, Any], painter: Painter | None) -> int:
    from evoblocks.runtime.parallel.workers import Workers
    from evoblocks.runtime.progress import Progress
    from evoblocks.runtime.records.config import read_config
    from evoblocks.runtime.records.folder import RunFolder

    out, name, config, resume, quiet = (
        flags.pop(key) for key in ("out", "name", "config", "resume", "quiet")
    )
    workers = Workers(flags.pop("workers"), flags.pop("hosts"), if_faster=True)
    written, saved = read_config(config, command) if config else ({}, False)
    given = written | flags
    if resume is not None:
        if name is not None:
            raise InputError("a resumed run keeps its name")
        folder = RunFolder.find(resume, out)
        given = _resumed(folder.saved_config(), command, resume) | given
    if given.get("world") and "world" not in flags:
        raise InputError("no code is run that only a file names: give --world FILE.py:NAME")
    kind, given = settings_for(command, given), {"seed": secrets.randbelow(10**9)} | given
    settings = kind.from_values(given) if saved or resume else kind.make(**given)
    settings.refuse_idle(flags)
    if not quiet:
        announce_compiling()
    experiment = experiment_for(settings)
    seed = experiment.settings.seed
    if resume is None:
        usual = f"{command}-{time.strftime('%Y%m%d-%H%M%S')}-{seed}"
        folder = RunFolder.named(out, usual if name is None else name).create()
    from evoblocks.runtime.run import Run

    again = f"python -m evoblocks.{command} --resume {shlex.quote(str(folder.path))}"
    if "world" in flags:
        again += f" --world {shlex.quote(flags['world'])}"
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
    _print_result(run, folder, again)
    return REACHED if run.solved else MISSED


def _resumed(saved: dict[str, Any], command: str, run: str) -> dict[str, Any]:
    if (found := saved.pop("command", None)) != command:
        where = (
            f"python -m evoblocks.{found}" if found in SETTINGS else "the script that started it"
        )
        raise InputError(f"{run} is not a run of {command}: resume it with {where}")
    return saved


def _print_result(run: "Run", folder: "RunFolder", again: str) -> None:
    summary = run.summary
    if run.program is None:
        print("The budget ended within the first step, so there is no program yet.\n")
    elif summary["checked"]:
        print(f"{run.program.describe()}\n\n{summary['verification']}\n")
    else:  # putting it in words takes time too
        print("\n".join(run.program.lines()) or "(no rules)")
        print("\nThis program is not simplified and was not checked: the budget ended first.")
        print(f"To check it now: evoblocks verify {shlex.quote(str(folder.path))}\n")
    print(run.status)
    if run.program is not None:
        print(f"Program: {folder.path / ('best' + run.program.SUFFIX)}")
        print(f"Plots:   {folder.plots}")
    if not run.solved:
        print(f"To go on, raise the budget: {again} {_larger_budgets(run)}")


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
