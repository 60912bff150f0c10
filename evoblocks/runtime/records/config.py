"""Parameter files: a run's config.json, or TOML."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.settings import normal_keys
from evoblocks.core.text import read_text
from evoblocks.runtime.records.folder import read_json
from evoblocks.runtime.records.migration import migrated, settings_in


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        return normal_keys(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def read_config(path: str | Path, command: str) -> tuple[dict[str, Any], bool]:
    """The parameters, and whether a run saved them: it saves those that do nothing too."""
    is_json = Path(path).suffix.lower() == ".json"
    config = normal_keys(read_json(path)) if is_json else read_toml(path)
    if saved := config.pop("versions", None) is not None:
        config = {"command": config.get("command", command)} | settings_in(migrated(config))
    if (found := str(config.pop("command", command)).strip().lower()) != command:
        raise InputError(f"{path} is for {found}, not for {command}")
    return config, saved


def refuse_code_in_file(written: Mapping[str, Any], typed: Collection[str]) -> None:
    """A file may come from anyone, so code that it names must be named on the command line too."""
    for key in ("world", "teacher"):
        if written.get(key) and key not in typed:
            raise InputError(f"no code is run that only a file names: give --{key} FILE.py:NAME")
    if ":" in str(written.get("gym")) and "gym" not in typed:
        raise InputError("no module is imported that only a file names: give --gym MODULE:ID")
