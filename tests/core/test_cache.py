import os
import shutil

from tests.support import ROOT, python

CALLER = """from evoblocks.core.kernel import kernel
from evoblocks.core.callee import value

@kernel
def twice():
    return 2 * value()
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
