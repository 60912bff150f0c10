import errno
import os
import shutil
import time
from pathlib import Path

import pytest

from evoblocks.core import cache
from evoblocks.core.kernel import count_bits, kernel
from tests.support import ROOT, python

CALLER = """from evoblocks.core.kernel import kernel
if True:
    import evoblocks.core.callee as callee

@kernel
def twice():
    return 2 * callee.value()
"""
CALLEE = """from evoblocks.core.kernel import kernel
CONSTANT = {}

@kernel
def value():
    return CONSTANT
"""
CALL = (
    "from evoblocks.core.caller import twice\n"
    "print(twice(), sum(twice._whole.stats.cache_hits.values()))"
)


def install(folder, constant):
    shutil.copytree(ROOT / "evoblocks/core", folder / "evoblocks/core", dirs_exist_ok=True)
    (folder / "evoblocks/__init__.py").touch()
    (folder / "evoblocks/core/caller.py").write_text(CALLER)
    (folder / "evoblocks/core/callee.py").write_text(CALLEE.format(constant))


def call(folder, cache):
    environment = os.environ | {"XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    return python("-B", "-c", CALL, cwd=folder, env=environment).stdout.split()


def test_an_edit_in_another_file_is_never_hidden_by_the_cache(tmp_path):
    install(tmp_path, 1)
    assert call(tmp_path, tmp_path / "cache") == ["2", "0"]
    assert call(tmp_path, tmp_path / "cache") == ["2", "1"]
    install(tmp_path, 5)
    assert call(tmp_path, tmp_path / "cache") == ["10", "0"]


def test_it_runs_with_nowhere_to_cache_and_writes_nothing_in_the_install(tmp_path):
    install(tmp_path, 1)
    (tmp_path / "a-file").touch()
    assert call(tmp_path, tmp_path / "a-file") == ["2", "0"]
    assert not list(tmp_path.rglob("*.nb?"))


@pytest.fixture
def folders(tmp_path, monkeypatch):
    """The cache of this process, moved to an empty place."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "_cache_folder", cache._cache_folder.__wrapped__)
    monkeypatch.setattr(cache, "_toolchain", cache._toolchain.__wrapped__)
    return tmp_path / "evoblocks"


def hits():
    """Call a small kernel as a new process would. Was it in the cache?"""
    fresh = kernel(count_bits.__wrapped__)
    assert fresh(7) == 3
    return sum(fresh._whole.stats.cache_hits.values())


@pytest.mark.parametrize(
    "harm", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:900] + bytes(99) + b[999:]]
)
def test_a_damaged_cache_is_rebuilt(folders, harm):
    assert hits() == 0
    for path in folders.rglob("*.*"):
        path.write_bytes(harm(path.read_bytes()))
    assert (hits(), hits()) == (0, 1)


def test_a_full_disk_does_not_spoil_a_compilation(folders, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", full)
    assert (hits(), hits()) == (0, 0)
    assert not list(folders.rglob("*.*"))


@pytest.mark.parametrize(
    ("name", "value"),
    [("llvmlite.binding.get_host_cpu_name", lambda: "other"), ("numba.__version__", "9")],
)
def test_other_processors_and_compilers_have_other_folders(folders, monkeypatch, name, value):
    before = cache._cache_folder("evoblocks.core.chance")
    monkeypatch.setattr(name, value)
    assert cache._cache_folder("evoblocks.core.chance") != before


def test_only_our_folders_that_have_long_been_unused_are_evicted(folders):
    used = cache._cache_folder("evoblocks.core.chance")
    for name, days in ((used.name, 40), ("a" * 20, 40), ("b" * 20, 20), ("notes", 40)):
        (folders / name).mkdir(exist_ok=True)
        os.utime(folders / name, (time.time() - days * 86_400,) * 2)
    cache._cache_folder("evoblocks.core.chance")
    new = cache._cache_folder("evoblocks.core.kernel")
    assert {path.name for path in folders.iterdir()} == {used.name, new.name, "b" * 20, "notes"}
