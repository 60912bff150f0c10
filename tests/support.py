"""Sample programs, and small helpers that several tests share."""

import csv
import pickle
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "examples" / "programs"
LISTING_2 = PROGRAMS / "srinivasan-listing2.tr"
PAPERS_POST = PROGRAMS / "baum-durdanovic.post"
MENDED_POST = PAPERS_POST.read_text().replace("(x3y0x5)(x3y0)", "(x3y0x5)(x3)")
GREEDY = """vocabulary: relational
(If (And (And (Clear X) (Clear Y)) (And (InPlace Y) (GoalOn X Y))) (Move X Y)
(If (And (Clear X) (And (Not (InPlace X)) (Not (OnTable X)))) (Move X table) null))
"""


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=280, **options)


def pickled(value):
    """What another process would get."""
    return pickle.loads(pickle.dumps(value))  # noqa: S301


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)
    return result


def outcome_of(run):
    """All that must repeat in a run's folder: the program, and the tables less their timings."""
    tables = {}
    for path in sorted(Path(run).glob("*.csv")):
        with open(path, newline="") as file:
            tables[path.name] = [row | {"seconds": None} for row in csv.DictReader(file)]
    return next(Path(run).glob("best.*")).read_text(), tables


def exported(program):
    """The `policy` of a program's exported module, which may import nothing of ours."""
    scope, source = {}, program.as_python()
    assert "evoblocks" not in source
    exec(source, scope)
    return scope["policy"]
