"""The flags of the two learning commands, which are the fields of their jobs' settings."""

import argparse
import dataclasses
import textwrap
from collections.abc import Sequence
from typing import Any

from evoblocks.cli.guard import Parser, add_worker_flags
from evoblocks.core.settings import RunSettings, names_of
from evoblocks.runtime.catalogue import JOBS, fields_of, job_for

ABOUT = {
    "tr_gp": "Evolve a Teleo-Reactive program: a list of rules, of which the first true one acts.",
    "hayek": "Let an economy of Post rules learn a program, paid only for success.",
}
RUNNING = {
    "--seed S": "the source of all randomness (default: draw one)",
    "--max-seconds T": "stop after this many seconds",
    "--name NAME, --out DIR": "save to DIR/runs/NAME and DIR/plots/NAME",
    "--resume RUN": "go on with a run; a budget may be raised",
    "--config FILE": "take settings from a TOML file or a config.json",
    "--workers W, --hosts FILE": "the most processes; other machines to use",
    "--quiet": "show no progress",
}
WIDTH, INDENT = 80, 32


def parsed(command: str, arguments: Sequence[str]) -> dict[str, Any]:
    """The flags that were given. With "help" among them, a flag may lack its value."""
    helping = bool({"-h", "--help"} & set(arguments))
    parser = Parser(prog=f"python -m evoblocks.{command}", add_help=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--quiet", action="store_true")
    parser.add_argument("--out", default=".")
    for name in ("--name", "--config", "--resume"):
        parser.add_argument(name)
    add_worker_flags(parser)
    for name, field in fields_of([kind for job in JOBS[command] for kind in job.kinds]).items():
        kind = type(field.default)
        options: dict[str, Any] = {"type": kind if kind in (int, float) else str}
        if kind is bool:
            options = {"action": argparse.BooleanOptionalAction}
        elif field.metadata.get("repeated"):
            options["action"] = "append"
        elif helping:
            options |= {
                "nargs": "?",
                "const": "FILE" if field.default in ("", None) else field.default,
            }
        parser.add_argument(_flag(name), default=argparse.SUPPRESS, **options)
    return vars(parser.parse_args(arguments))


def help_text(command: str, values: dict[str, Any]) -> str:
    """The command's jobs; or the flags of the one that `values` ask for, with its own defaults."""
    jobs, lines = JOBS[command], [f"usage: python -m evoblocks.{command} [JOB] [FLAGS]", ""]
    if not values:
        usages = {flags: about for job in jobs for flags, about in job.usages.items()}
        lines += [
            *textwrap.wrap(ABOUT[command], WIDTH),
            "",
            "Jobs (add --help to one for its own flags):",
            *_rows(usages),
            "",
        ]
    running = dict(RUNNING)
    if values or command == "hayek":  # its usual job has no flag to add --help to
        lines += _job_flags(command, values)
        del running["--max-seconds T"]  # it has just been shown, with the job's own default
    return "\n".join([*lines, "Flags of every job:", *_rows(running)])


def _job_flags(command: str, values: dict[str, Any]) -> list[str]:
    job = job_for(command, values)
    kind = job.kind_for(values)
    settings = kind.unchecked({key: values[key] for key in values.keys() & names_of(kind)})
    rows, idle = {}, settings.idle()
    defaults = kind.implied({key: getattr(settings, key) for key in settings.given})
    for field in sorted(
        dataclasses.fields(kind), key=lambda each: _rank(kind, each.name, job.keys)
    ):
        if field.name not in idle and field.name != "seed":
            rows[_usage(field)] = _meaning(field, defaults.get(field.name, field.default))
    for other in job.kinds[::-1]:
        idle |= dict.fromkeys(names_of(other) - names_of(kind), other.JOB)
    further = [
        line
        for need in sorted(set(idle.values()))
        for line in textwrap.wrap(
            f"For {need}: {', '.join(_flag(name) for name in sorted(idle) if idle[name] == need)}",
            WIDTH,
            initial_indent="  ",
            subsequent_indent="    ",
            break_on_hyphens=False,
        )
    ]
    more = [
        "",
        "Flags that count only beside others (give those with --help to see more):",
        *further,
    ]
    return [f"Flags for {job.name}:", *_rows(rows), *(more if further else ()), ""]


def _rank(kind: type[RunSettings], name: str, keys: Any) -> tuple[bool, int]:
    """What names the job comes first, and then the settings of the most particular class."""
    classes = [each for each in kind.__mro__ if name in vars(each).get("__annotations__", ())]
    is_economy = classes[-1].__module__.startswith("evoblocks.economy") and name != "bids"
    return name not in (*keys, "blocks", "goal"), 2 * is_economy + (name == "max_seconds")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _usage(field: dataclasses.Field[Any]) -> str:
    kind, about = type(field.default), field.metadata
    if kind is bool:
        return _flag(field.name) + (f", {_flag('no_' + field.name)}" if field.default else "")
    value = (
        about["metavar"] or "|".join(about["choices"]) or {int: "N", float: "X"}.get(kind, "TEXT")
    )
    return f"{_flag(field.name)} {value}"


def _meaning(field: dataclasses.Field[Any], default: Any) -> str:
    if isinstance(default, bool):
        default = "on" if default else "off"
    elif isinstance(default, int | float):
        default = "no limit" if default >= 10**9 else f"{default:g}"
    return field.metadata["meaning"] + (f" (default: {default})" if default else "")


def _rows(rows: dict[str, str]) -> list[str]:
    lines = []
    for usage, meaning in rows.items():
        words = textwrap.wrap(meaning.replace("default: ", "default:\0"), WIDTH - INDENT)
        first = (
            [f"  {usage}"] if len(usage) > INDENT - 4 else [f"  {usage:{INDENT - 2}}{words.pop(0)}"]
        )
        lines += [line.replace("\0", " ") for line in (*first, *(" " * INDENT + w for w in words))]
    return lines
