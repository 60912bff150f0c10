"""A state as one `.npz` file: its arrays, and a JSON outline of the rest. No pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.stored import STORED
from evoblocks.records.files import replacing

FORMAT = 1
_DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, NotImplementedError, RuntimeError)


def save(path: Path, facts: dict[str, Any], state: Any) -> None:
    arrays: dict[str, Any] = {}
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
    return _load(path, "facts")


def load_state(path: Path) -> Any:
    return _load(path, "state")


def _load(path: Path, part: str) -> Any:
    try:
        with zipfile.ZipFile(path) as zipped:
            if zipped.testzip() is not None:
                raise ValueError("a checksum is wrong")
        with np.load(path, allow_pickle=False) as arrays:
            outline = json.loads(arrays["outline"].tobytes())
            if outline["format"] == FORMAT:
                return _rebuild(outline["state"], arrays) if part == "state" else outline[part]
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}); nothing was changed") from None
    raise InputError(f"{path} has format {outline['format']}; this evoblocks reads {FORMAT}")


def _outline(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name := f"a{len(arrays)}"] = value
        return {"array": name}
    if hasattr(value, "_fields"):
        fields = {name: _outline(each, arrays) for name, each in value._asdict().items()}
        return {"class": STORED[type(value).__name__].__name__, "fields": fields}
    if isinstance(value, tuple | list):
        return [_outline(each, arrays) for each in value]
    return {"value": value.item() if isinstance(value, np.generic) else value}


def _rebuild(outline: Any, arrays: Any) -> Any:
    if isinstance(outline, list):
        return tuple(_rebuild(each, arrays) for each in outline)
    if "array" in outline:
        array = arrays[outline["array"]]
        # The file keeps a record's offsets but not the flag that says they are aligned.
        return array.view(_aligned(array.dtype)) if array.dtype.names else array
    if "class" in outline:
        fields = {name: _rebuild(each, arrays) for name, each in outline["fields"].items()}
        return STORED[outline["class"]](**fields)
    return outline["value"]


def _aligned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([(name, dtype[name]) for name in dtype.names or ()], align=True)
