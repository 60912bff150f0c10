"""A state as one `.npz` file: its arrays, and a JSON outline of the rest. No pickle."""

import contextlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.stored import KEYS, STORED, UPGRADES, Damaged, require
from evoblocks.runtime.records.files import replacing

FORMAT = 3  # earlier formats differ in their fields alone, which are upgraded or matched by name
_DAMAGE = (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, RuntimeError)


def save(path: Path, facts: dict[str, Any], state: Any) -> None:
    arrays: dict[str, Array] = {}
    outline = {"format": FORMAT, "facts": facts, "state": _outline(state, arrays)}
    arrays["outline"] = np.frombuffer(json.dumps(outline).encode(), np.uint8)
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, True, 1) as zipped,
    ):
        for name, array in arrays.items():
            with zipped.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_facts(path: Path) -> dict[str, Any]:
    """What was saved beside the state. It tells which experiment can read the state."""
    with _opened(path) as (outline, _):
        facts = outline["facts"]
        require(isinstance(facts["config"], dict), "config")
        require(0 <= facts["seconds"] < 1e12, "seconds")
        require([type(n) is int and n >= 0 for n in facts.get("rows", {}).values()], "rows")
        effort, seconds = facts.get("solver") or (0, 0)
        require(min(effort, seconds) >= 0, "first solver")
        return facts | {"format": outline["format"]}


def load_state(path: Path, validated: Callable[[Any], Any]) -> Any:
    """`validated` takes the state as the file has it, and gives one that kernels can trust."""
    with _opened(path) as (outline, arrays):
        saved = _rebuild(outline["state"], arrays, UPGRADES if outline["format"] < 3 else {})
    try:
        return validated(saved)
    except Damaged as error:
        raise _damaged(path, error) from None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with zipfile.ZipFile(path) as zipped:
            if zipped.testzip() is not None:
                raise ValueError("a checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            outline = json.loads(arrays["outline"].tobytes())
            if outline["format"] in range(1, FORMAT + 1):
                yield outline, arrays
                return
    except (*_DAMAGE, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise _damaged(path, error) from None
    raise InputError(
        f"{path} has format {outline['format']!r:.20}; this evoblocks reads 1 to {FORMAT}"
    )


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is damaged ({error}); nothing was changed")


def _outline(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if hasattr(value, "_fields"):
        fields = {name: _outline(each, arrays) for name, each in value._asdict().items()}
        return {"class": KEYS[type(value)], "fields": fields}
    if isinstance(value, tuple | list):
        return [_outline(each, arrays) for each in value]
    return {"value": value.item() if isinstance(value, np.generic) else value}


def _rebuild(outline: Any, arrays: Any, upgrades: dict[str, Callable[[Any], Any]]) -> Any:
    if isinstance(outline, list):
        return tuple(_rebuild(each, arrays, upgrades) for each in outline)
    if "array" in outline:
        return arrays[outline["array"]]
    if "class" not in outline:
        return outline["value"]
    fields = {name: _rebuild(each, arrays, upgrades) for name, each in outline["fields"].items()}
    if outline["class"] in upgrades:
        return upgrades[outline["class"]](fields)
    cls: Any = STORED[outline["class"]]
    return cls(**{name: each for name, each in fields.items() if name in cls._fields})
