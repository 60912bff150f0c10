"""A run's folder: `runs/NAME`, with `plots/NAME` beside it."""

import contextlib
import fcntl
import glob
import importlib.metadata
import itertools
import json
import os
import platform
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from evoblocks.core.errors import InputError
from evoblocks.core.text import read_text
from evoblocks.core.version import VERSION
from evoblocks.runtime.records import checkpoint
from evoblocks.runtime.records.files import write_text
from evoblocks.runtime.records.migration import migrated
from evoblocks.runtime.records.table import Row, Table, read_cells, read_rows

PLOTTED_ROWS = 4000  # of a table
TABLES = ("log", "leaders", "economies")


class RunFolder:
    """Its paths are as short as they were given, until the working directory changes."""

    def __init__(self, path: str | Path) -> None:
        self._path, self._start = Path(path), _working_directory()
        whole = Path(os.path.abspath(path))
        in_runs = whole.parent.name == "runs"
        self._plots = whole.parents[1] / "plots" / whole.name if in_runs else whole / "plots"
        if not self._path.is_absolute():
            self._plots = Path(os.path.relpath(self._plots, self._start))
        self._lock: IO[bytes] | None = None
        self._tables = {name: Table() for name in TABLES}

    def _from_here(self, path: Path) -> Path:
        return path if _working_directory() == self._start else self._start / path

    @property
    def path(self) -> Path:
        return self._from_here(self._path)

    @property
    def plots(self) -> Path:
        return self._from_here(self._plots)

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    @classmethod
    def named(cls, out: str | Path, name: str) -> "RunFolder":
        if (
            not name.strip(". ")
            or "/" in name
            or not name.isprintable()
            or len(name.encode()) > 200
        ):
            raise InputError(f"{name[:60]!r} cannot be the name of a run's folder")
        folder = cls(Path(out, "runs", name))
        folder._plots = Path(out, "plots", name)
        return folder

    def create(self) -> "RunFolder":
        self._refuse_if_taken()
        RunFolder(self.plots).made()
        self.made().lock()
        self._refuse_if_taken()
        return self

    @classmethod
    def for_study(cls, out: str | Path, name: str) -> "RunFolder":
        """A study's folder holds its runs in `runs`, and may be entered again."""
        folder = cls.named(out, name)
        if not os.path.isdir(folder.path / "runs"):
            folder._refuse_if_taken()
        RunFolder(folder.plots).made()
        RunFolder(folder.path / "runs").made()
        folder.lock()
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
        except OSError as error:
            raise InputError(f"cannot write in {self.path}: {error.strerror}") from None
        with contextlib.suppress(OSError):  # some cluster file systems have no locks
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                self.unlock()
                raise InputError(f"another process is writing {self.path}") from None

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
        versions |= {"evoblocks": VERSION, "python": platform.python_version()}
        self.write_json("config.json", config | {"versions": versions})

    def saved_config(self) -> dict[str, Any]:
        """The parameters as the checkpoint has them: editing config.json cannot steer a run."""
        if self.checkpoint.exists():
            return migrated(checkpoint.load_facts(self.checkpoint)["config"])
        if (self.path / "log.csv").exists():
            raise InputError(f"{self.checkpoint} is missing, so the run cannot be resumed")
        config = self.read_json("config.json")
        config.pop("versions", None)
        return migrated(config)

    @property
    def is_of_an_earlier_release(self) -> bool:
        return (
            self.checkpoint.exists()
            and checkpoint.load_facts(self.checkpoint)["format"] < checkpoint.FORMAT
        )

    def save(self, facts: dict[str, Any], state: Any, new: dict[str, list[Row]]) -> None:
        """Tables grow first; rows past the checkpoint's counts are written again on resuming."""
        counts = {name: self._tables[name].append(self._csv(name), new[name]) for name in TABLES}
        checkpoint.save(self.checkpoint, facts | {"rows": counts}, state)
        for name, count in counts.items():
            self._tables[name].count = count

    def restore(self, validated: Callable[[Any], Any]) -> tuple[Any, float, list[float] | None]:
        """The saved state, the seconds spent, and the effort and seconds of its first solver."""
        facts = checkpoint.load_facts(self.checkpoint)
        state = checkpoint.load_state(self.checkpoint, validated)
        counts = facts["rows"] if "rows" in facts else self._counts_up_to(state.effort)
        for name in TABLES:
            count = counts.get(name, 0)
            if sum(1 for _ in itertools.islice(read_cells(self._csv(name)), count)) < count:
                raise InputError(
                    f"{self._csv(name)} is damaged: it is shorter than the checkpoint says"
                )
            self._tables[name] = Table(count)
        return state, facts["seconds"], facts.get("solver")

    def _counts_up_to(self, effort: int) -> dict[str, int]:
        """For a checkpoint of 0.1.0. It counts bytes, which change when a table is saved again."""
        log, last = read_cells(self._csv("log")), {"effort": "0"}
        counts = {"log": 0, "leaders": 0}
        while float(last.get("effort", 0)) < effort:
            last = next(log, {"effort": "inf"})  # a row that is missing counts, and is missed
            counts["log"] += 1
        for row in read_cells(self._csv("leaders")):
            if float(row.get("instances", 0)) <= float(last.get("instances", 0)):
                counts["leaders"] += 1
        return counts

    def table(self, name: str, most: int | None = None) -> list[Row]:
        """A table's rows; with `most`, about that many of them, evenly spaced, and the last."""
        return read_rows(self._csv(name), most)

    def _csv(self, name: str) -> Path:
        return self.path / f"{name}.csv"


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


def _working_directory() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:  # it was deleted
        return Path()
