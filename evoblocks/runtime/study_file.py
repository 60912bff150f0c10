"""A study's TOML file: a command, seeds, common parameters, and a table for each setting."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.settings import normal_keys
from evoblocks.runtime.catalogue import SETTINGS, experiment_for, settings_for
from evoblocks.runtime.records.config import read_toml
from evoblocks.search.experiment import Experiment

KEYS = ("command", "seeds", "first_seed", "common", "settings")
MAX_RUNS = 100_000


def read_study(
    path: str | Path, world: str | None = None
) -> tuple[dict[str, Callable[[int], Experiment]], list[int]]:
    """For each setting, a function from a seed to its experiment; and the seeds."""
    study = read_toml(path)
    try:
        if strays := [key for key in study if key not in KEYS]:
            raise InputError(unknown("key", strays[0], KEYS))
        command = str(study.get("command")).strip().lower()
        if command not in SETTINGS:
            raise InputError(f"command must be {' or '.join(SETTINGS)}")
        common, tables = study.get("common", {}), study.get("settings") or {"default": {}}
        if not isinstance(tables, dict) or not all(
            isinstance(t, dict) for t in (common, *tables.values())
        ):
            raise InputError("write parameters under [common], or under [settings.NAME]")
        common, unused = normal_keys(common), set(normal_keys(common))
        makers: dict[str, Callable[[int], Experiment]] = {}
        for name, table in tables.items():
            if "seed" in (values := common | normal_keys(table)):
                raise InputError("a study sets each run's seed: use seeds and first_seed")
            if "world" in values:
                raise InputError("no code is run that only a file names: give --world FILE.py:NAME")
            values |= {} if world is None else {"world": world}
            kind = settings_for(command, values)
            # A common parameter need not serve every setting, so long as it serves one.
            inherited = common.keys() - normal_keys(table).keys()
            idle = kind.from_values(values).idle().keys() & inherited
            unused &= idle
            kind.make(**{key: value for key, value in values.items() if key not in idle})
            makers[name] = functools.partial(_experiment, command, values)
        kind.make(**{key: value for key, value in values.items() if key not in idle - unused})
        return makers, _seeds(study.get("seeds", 10), study.get("first_seed", 1), len(tables))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _experiment(command: str, values: dict[str, Any], seed: int) -> Experiment:
    return experiment_for(settings_for(command, values).from_values(values | {"seed": seed}))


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
