"""A study's TOML file: a command, seeds, common parameters, and a table for each setting."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.settings import names_of, normal_keys
from evoblocks.runtime.catalogue import JOBS, experiment_for, settings_for
from evoblocks.runtime.records.config import read_toml, refuse_code_in_file
from evoblocks.search.experiment import Experiment

KEYS = ("command", "seeds", "first_seed", "common", "settings")
MAX_RUNS = 100_000


def read_study(
    path: str | Path, code: dict[str, str]
) -> tuple[dict[str, Callable[[int], Experiment]], list[int]]:
    """For each setting, a function from a seed to its experiment; and the seeds.

    `code` holds the `world`, `gym` or `teacher` that the command line names.
    """
    study = read_toml(path)
    try:
        if strays := [key for key in study if key not in KEYS]:
            raise InputError(unknown("key", strays[0], KEYS))
        command = str(study.get("command")).strip().lower()
        if command not in JOBS:
            raise InputError(f"command must be {' or '.join(JOBS)}")
        common, tables = study.get("common", {}), study.get("settings") or {"default": {}}
        if not isinstance(tables, dict) or not all(
            isinstance(t, dict) for t in (common, *tables.values())
        ):
            raise InputError("write parameters under [common], or under [settings.NAME]")
        common, makers = normal_keys(common), dict[str, Callable[[int], Experiment]]()
        unused = set(common)  # a common parameter need not serve every setting, but must serve one
        for name, table in tables.items():
            if "seed" in (values := common | normal_keys(table)):
                raise InputError("a study sets each run's seed: use seeds and first_seed")
            refuse_code_in_file(values, code)
            values |= code
            inherited = common.keys() - normal_keys(table).keys()
            settings = settings_for(command, values, stored=values)
            idle = inherited - (names_of(type(settings)) - settings.idle().keys())
            unused &= idle
            settings_for(command, {key: values[key] for key in values.keys() - idle})
            makers[name] = functools.partial(_experiment, command, values)
        settings_for(command, {key: values[key] for key in values.keys() - (idle - unused)})
        return makers, _seeds(study.get("seeds", 10), study.get("first_seed", 1), len(tables))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _experiment(command: str, values: dict[str, Any], seed: int) -> Experiment:
    return experiment_for(settings_for(command, values | {"seed": seed}, stored=values))


def _seeds(seeds: Any, first: Any, settings: int) -> list[int]:
    if type(seeds) is int and type(first) is int:
        seeds = list(range(first, first + min(seeds, MAX_RUNS + 1)))
    listed = isinstance(seeds, list) and seeds
    if not listed or any(type(seed) is not int or seed < 0 for seed in seeds):
        raise InputError(
            "seeds is a count from 1 up, or a list; each seed is a whole number from 0 up"
        )
    if len(seeds) * settings > MAX_RUNS:
        raise InputError(f"over the limit of {MAX_RUNS:,} runs")
    return seeds
