"""Cache compiled kernels where an edit, an upgrade or damage cannot go unseen.

numba's own cache misses a changed callee or constant in another file, fails on a read-only install
and trusts its files. Ours is in the user's cache folder, under a hash of all the source that a
kernel can see and of all that turns it into machine code.
"""

import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import modulefinder
import os
import pickle
import shutil
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import Any

import cloudpickle
import llvmlite.binding
import numba
import numpy as np

UNUSED_DAYS = 30  # after which a folder is deleted
_SOURCE_ROOT = Path(__file__).parents[2]
_LOADED_AT = time.time()
_CONFIGURING = threading.Lock()


def enable_cache(compiled: Any, module: str, standalone: bool = False) -> None:
    """Cache a dispatcher that is defined in `module`, if there is a way to.

    `standalone` code uses none of numba's runtime, which takes a third of a second to set up.
    """
    # A cache holds code, so it is never kept in a shared folder. With no home, we compile anew.
    with _CONFIGURING, contextlib.suppress(OSError, RuntimeError, AttributeError):
        folder = _cache_folder(module)
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
        cache, save = compiled._cache, compiled._cache.save_overload
        cache._cache_file = _Entries(folder / cache._impl.filename_base)

        def save_if_possible(*arguments: Any) -> None:
            with contextlib.suppress(OSError):
                save(*arguments)

        cache.save_overload = save_if_possible
        if standalone:
            cache.load_overload = cache._load_overload


class _Entries:
    """A file with a checksum for each signature. numba's numbered files race, and have none."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem

    def _path(self, key: Any) -> Path:
        return Path(f"{self._stem}.{_digest(key)}.nbc")

    def load(self, key: Any) -> Any:
        with contextlib.suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:32] == hashlib.sha256(content[32:]).digest():
                saved_key, code = pickle.loads(content[32:])  # noqa: S301 (numba's form for code)
                return code if saved_key == key else None
        return None

    def save(self, key: Any, code: Any) -> None:
        content, draft = cloudpickle.dumps((key, code)), Path(f"{self._stem}.{uuid.uuid4()}")
        try:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
            draft.replace(self._path(key))
        finally:
            draft.unlink(missing_ok=True)


@functools.cache
def _cache_folder(module: str) -> Path:
    """A folder named after all the source that `module` can see, however indirectly."""
    sources: dict[str, bytes] = {}
    waiting = [module, "evoblocks.core.tuning"]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    if not sources[module]:
        raise FileNotFoundError(module)
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home, "evoblocks").absolute()
    folder = root / _digest((sorted(sources.items()), _toolchain()))
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    if is_new:
        _evict(root)
    return folder


def _evict(root: Path) -> None:
    for folder in root.glob("[0-9a-f]" * 20):
        with contextlib.suppress(OSError):  # another process may be at it too
            if time.time() - folder.stat().st_mtime > UNUSED_DAYS * 86_400:
                shutil.rmtree(folder)


@functools.cache
def _toolchain() -> tuple[object, ...]:
    llvm = llvmlite.binding
    cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
    options = ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "OPT")
    versions = numba.__version__, llvmlite.__version__, np.__version__, sys.version
    return *cpu, *versions, *(str(getattr(numba.config, name, None)) for name in options)


@functools.cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """The source of one of our modules, and every name that it imports at its top level."""
    stem = _SOURCE_ROOT.joinpath(*name.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not name.startswith("evoblocks.") or not path.is_file():
        return b"", []
    if _LOADED_AT < path.stat().st_mtime <= time.time():
        raise OSError(f"{path} may have changed since it was imported")
    # The cached bytecode tells the same as `ast` would, and several times as fast.
    code: Any = importlib.machinery.SourceFileLoader(name, str(path)).get_code(name)
    package, imported = name if stem.is_dir() else name.rpartition(".")[0], []
    for kind, details in modulefinder.ModuleFinder().scan_opcodes(code):
        if kind.endswith("import"):
            *level, members, origin = details
            origin = importlib.util.resolve_name("." * sum(level) + origin, package)
            if origin.startswith("evoblocks"):
                imported += [origin, *(f"{origin}.{member}" for member in members or ())]
    return path.read_bytes(), imported


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:20]
