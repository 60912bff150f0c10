"""Cache compiled kernels where an edit or an upgrade cannot go unseen.

numba's own cache misses a changed callee or constant in another file, and fails on a read-only
install. Ours is in the user's cache folder, under a hash of all the source that a kernel can see.
"""

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path
from typing import Any

import numba
import numpy as np

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (evoblocks[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def enable_cache(compiled: Any, module: str) -> None:
    # A cache holds code, so it is never kept in a shared folder. With no home, we compile anew.
    with contextlib.suppress(OSError, RuntimeError):
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(module)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder


@functools.cache
def _cache_folder(module: str) -> str:
    """A folder named after all the source that `module` can see, however indirectly."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imported = _read_module(name)
            waiting += imported
    build = (sorted(sources.items()), np.__version__, numba.config.BOUNDSCHECK)
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = os.environ.get("NUMBA_CACHE_DIR") or home
    folder = Path(root, "evoblocks", hashlib.sha256(repr(build).encode()).hexdigest()[:20])
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(folder)
    return str(folder)


@functools.cache
def _read_module(name: str) -> tuple[str, list[str]]:
    path = _SOURCE_ROOT.joinpath(*name.split(".")).with_suffix(".py")
    source = path.read_text(encoding="utf-8") if path.is_file() else ""
    imported = []
    for package, names in _IMPORT.findall(source):
        imported += [package, *(f"{package}.{each}" for each in re.findall(r"\w+", names))]
    return source, imported
