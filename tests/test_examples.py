import pytest

from evoblocks.runtime.study_file import read_study
from tests.support import ROOT, python

PATIENT = ["--seconds", "250"]  # the seed fixes the result; the clock must not cut it short


@pytest.mark.parametrize(
    ("script", "flags", "result"),
    [
        ("gym.py", PATIENT, "episodes of Gymnasium: -13"),
        ("hanoi.py", [*PATIENT, "--discs", "3"], "27 starts: learned solves 27"),
        ("own_world.py", [], "learned: 100%"),
        ("deap_toolbox.py", [], "learned 100%"),
        ("indexicals.py", ["--blocks", "4"], "one solved all 73 states"),
        ("start_dependent_goal.py", ["--blocks", "4"], "from 73 of 73 starts"),
        ("opponent.py", ["--generations", "5"], "trained against an opponent: wins"),
        ("two_arms.py", ["--blocks", "3"], "1,000 of 1,000 fresh episodes"),
        ("gripper.py", ["--seed", "2"], "One of them is in gripper.gif"),
        ("merging.py", ["0 1 2", "0 2 1"], "in 26 of 26 cases"),
    ],
)
def test_an_example_learns(tmp_path, script, flags, result):
    finished = python(ROOT / "examples" / script, *flags, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert result in finished.stdout


@pytest.mark.parametrize(
    "path", sorted((ROOT / "studies").glob("*.toml")), ids=lambda path: path.stem
)
def test_the_committed_studies_load(path):
    settings, seeds = read_study(path, {})
    assert all(make(seeds[0]).settings.seed == seeds[0] for make in settings.values())
