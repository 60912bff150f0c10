"""A run's folder: `runs/NAME`, with `plots/NAME` beside it."""

import csv
import fcntl
import glob
import importlib.metadata
import io
import json
import os
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from evoblocks import __version__
from evoblocks.core.errors import InputError
from evoblocks.core.text import read_text
from evoblocks.records import checkpoint
from evoblocks.records.files import write_text, writing

TABLES = ("log", "leaders")
Row = dict[str, float]


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        whole = Path(os.path.abspath(path))
        in_runs = whole.parent.name == "runs"
        self.plots = whole.parents[1] / "plots" / whole.name if in_runs else whole / "plots"
        self.checkpoint = self.path / "checkpoint.npz"
        self._lock: IO[bytes] | None = None
        self._lengths = dict.fromkeys(TABLES, 0)  # of each table, as of the last checkpoint

    @classmethod
    def create(cls, out: str | Path, name: str) -> "RunFolder":
        folder = cls._named(out, name)
        folder._refuse_if_taken()
        RunFolder(folder.plots).made()
        folder.made().lock()
        folder._refuse_if_taken()
        return folder

    @classmethod
    def for_study(cls, out: str | Path, name: str) -> "RunFolder":
        """A study's folder holds its runs in `runs`, and may be entered again."""
        folder = cls._named(out, name)
        if not os.path.isdir(folder.path / "runs"):
            folder._refuse_if_taken()
        RunFolder(folder.plots).made()
        RunFolder(folder.path / "runs").made()
        folder.lock()
        return folder

    @classmethod
    def _named(cls, out: str | Path, name: str) -> "RunFolder":
        if (
            not name.strip(". ")
            or "/" in name
            or not name.isprintable()
            or len(name.encode()) > 200
        ):
            raise InputError(f"{name[:60]!r} cannot be the name of a run's folder")
        folder = cls(Path(out, "runs", name))
        folder.plots = Path(out, "plots", name)
        return folder

    def made(self) -> "RunFolder":
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make {error.filename}: {error.strerror}") from None
        if not os.access(self.path, os.W_OK):
            raise InputError(f"cannot write in {self.path}")
        return self

    @classmethod
    def find(cls, run: str | Path, out: str | Path = ".") -> "RunFolder":
        """`run` is a run's folder, or its name."""
        for path in (Path(run), Path(out, "runs", run)):
            if os.path.isfile(path / "config.json"):
                return cls(path)
        raise InputError(f"{run} is not a run: it has no config.json")

    def _refuse_if_taken(self) -> None:
        for path in (self.path, self.plots):
            if glob.glob("*", root_dir=path):  # hidden files do not count
                raise InputError(f"{path} exists already: choose another name, or resume that run")

    def lock(self) -> None:
        """Held until `unlock` or until the process ends, however it ends."""
        try:
            self._lock = self._lock or open(self.path / ".lock", "ab")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.unlock()
            raise InputError(f"another process is writing {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot write in {self.path}: {error.strerror}") from None

    def unlock(self) -> None:
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        write_text(self.path / name, json.dumps(content, indent=2))

    def read_json(self, name: str) -> dict[str, Any]:
        return read_json(self.path / name)

    def write_config(self, config: dict[str, Any]) -> None:
        packages = ("deap", "numba", "numpy", "scoop")
        versions = {name: importlib.metadata.version(name) for name in packages}
        versions |= {"evoblocks": __version__, "python": platform.python_version()}
        self.write_json("config.json", config | {"versions": versions})

    def saved_config(self) -> dict[str, Any]:
        """The parameters as the checkpoint has them: editing config.json cannot steer a run."""
        if self.checkpoint.exists():
            return checkpoint.load_facts(self.checkpoint)["config"]
        if (self.path / "log.csv").exists():
            raise InputError(f"{self.checkpoint} is missing, so the run cannot be resumed")
        config = self.read_json("config.json")
        config.pop("versions", None)
        return config

    def save(
        self, config: dict[str, Any], seconds: float, state: Any, new: dict[str, list[Row]]
    ) -> None:
        """Tables grow first; rows past the checkpoint's lengths are written again on resuming."""
        lengths = {name: self._append(name, new[name]) for name in TABLES}
        facts = {"config": config, "seconds": seconds, "lengths": lengths}
        checkpoint.save(self.checkpoint, facts, state)
        self._lengths = lengths

    def restore(self) -> tuple[Any, float]:
        """The saved state, and the seconds spent on it."""
        facts, state = (
            checkpoint.load_facts(self.checkpoint),
            checkpoint.load_state(self.checkpoint),
        )
        for name, length in facts["lengths"].items():
            path = self.path / f"{name}.csv"
            if length and (not path.exists() or path.stat().st_size < length):
                raise InputError(f"{path} is damaged: it is shorter than the checkpoint says")
        self._lengths = facts["lengths"]
        return state, facts["seconds"]

    def _append(self, name: str, rows: Sequence[Row]) -> int:
        path, length = self.path / f"{name}.csv", self._lengths[name]
        if not rows and not path.exists():
            return 0
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows([list(row) for row in rows[: length == 0]])
        writer.writerows([_short(value) for value in row.values()] for row in rows)
        with writing(path), open(path, "ab") as file:
            file.truncate(length)
            length += file.write(text.getvalue().encode())
            file.flush()
            os.fsync(file.fileno())
        return length

    def table(self, name: str, most: int | None = None) -> list[Row]:
        """A table's rows; with `most`, about that many of them, evenly spaced, and the last."""
        path = self.path / f"{name}.csv"
        if not path.exists():
            return []
        with open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
            last = sum(1 for _ in csv.DictReader(file)) - 1
            file.seek(0)
            step = 1 + last // most if most else 1
            rows = (r for at, r in enumerate(csv.DictReader(file)) if at % step == 0 or at == last)
            try:
                return [{key: _number(value) for key, value in row.items()} for row in rows]
            except (TypeError, ValueError):
                raise InputError(f"{path} is damaged: a row is not all numbers") from None


def read_json(path: str | Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected a JSON object")
    return content


def _short(value: float) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
