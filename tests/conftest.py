import os

# Kernels do not check bounds, except here. Commands that the tests start inherit this.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import pytest
from hypothesis import HealthCheck, settings

from evoblocks.cli import learn, tools

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder. Gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments):
        words = [str(word) for word in arguments]
        if command in ("tr_gp", "hayek"):
            status = learn.main(command, [*words, "--quiet"])
        else:
            status = tools.main([command, *words])
        return status, *capsys.readouterr()

    return run
