"""Kernels give the same results when tuned, when plainly compiled, and when not compiled."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks.core import interpreted, kernel, tuning
from evoblocks.core.kernel import count_bits, inlined, lowest_bit, record
from tests.support import ROOT, python

CELL = record(small="i1", wide="i8", share="f8", row=("u1", 2))


def mix(cells, a, b):
    cell = cells[0]
    cell.small = a
    cell.wide = (a * b + cell.small * 1000) ^ (1 << (b & 63)) ^ ~a
    cell.row[b & 1] += (a < b) + (a != 0) + np.uint32(-a >> 7)
    cell.share = cell.small / (b & 3)
    return count_bits(cell.wide), lowest_bit(cell.wide), (a - b) // 3


COMPILED = kernel.kernel(mix)
WORDS = st.integers(-(2**63), 2**63 - 1)


@given(WORDS, WORDS)
def test_interpreted_arithmetic_is_the_compiled_one(a, b):
    first, second = np.zeros(1, CELL), np.zeros(1, CELL)
    assert interpreted.run(mix, first, a, b) == COMPILED(second, a, b)
    for name in CELL.names:
        np.testing.assert_array_equal(first[name], second[name])


def broken(*arguments, **options):
    raise AttributeError("numba has changed")


def breaks_on_records(self, module, original=tuning._PartLibrary.add_ir_module):
    (broken if "Record" in str(module) else original)(self, module)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("whole", broken),
        ("_OPTIONS", {"_renamed": False}),
        ("_PartCompiler.__init__", broken),
        ("_PartLibrary.add_ir_module", breaks_on_records),  # which the first trial does not show
    ],
)
def test_plain_numba_takes_over_where_tuning_fails(monkeypatch, name, value):
    @inlined
    def bump(cell):
        cell.wide += 1

    @kernel.kernel
    def twice(cells):
        bump(cells[0])
        bump(cells[0])

    monkeypatch.setattr(f"evoblocks.core.tuning.{name}", value)
    monkeypatch.setattr(kernel._Kernel, "tuned", True)  # so that it is put back
    kernel._try_tuning.cache_clear()
    cells = np.zeros(1, CELL)
    with pytest.warns(RuntimeWarning, match="the plain, slower way"):
        twice(cells)
    numba.njit(lambda cells: bump(cells[0]))(cells)  # as a user's own function calls `push`
    assert cells["wide"] == 3


def test_an_error_in_a_kernel_is_not_taken_for_a_failure_of_tuning():
    @kernel.kernel
    def fail(counts):
        counts[0] += 1
        raise KeyError("mine")

    counts = np.zeros(1, np.int64)
    with pytest.raises(KeyError, match="mine"):
        fail(counts)
    with pytest.raises(numba.TypingError):
        fail(1.5)
    assert (counts[0], kernel._Kernel.tuned) == (1, True)


RUNS = """
import evoblocks
from evoblocks import FAILED, GOING, SOLVED, below, pop, push

def draw(board, rng):
    for _ in range(board.size):
        push(board, 0, below(rng, 2))

def act(board, action):
    if pop(board, 0) != action:
        return FAILED
    return GOING if board.length[0] else SOLVED

shape = dict(fields=1, symbols="ab", actions="ab", limit=lambda size: size + 1, largest_size=2)
world = evoblocks.StringWorld(draw=draw, act=act, **shape)
for experiment in (
    evoblocks.teleo_reactive(blocks=3, seed=1, population=30),
    evoblocks.hayek4(seed=1, economies=1),
    evoblocks.PostEconomy(world, seed=1, economies=1, root_fills_gaps=True),
):
    run = evoblocks.Run(experiment)
    print(run.step() | {"seconds": 0}, run.program, run.state.rng)
"""


def test_runs_are_the_same_without_compiling(capsys):
    debugged = python("-c", RUNS, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    exec(RUNS, {"__name__": "script"})
    assert (debugged.stdout, debugged.stderr) == (capsys.readouterr().out, "")


@pytest.mark.skipif(not os.environ.get("EVOBLOCKS_TEST_PLAIN"), reason="opt-in: it takes minutes")
def test_every_kind_of_run_is_the_same_under_plain_numba(tmp_path):
    script = """if True:
        import evoblocks
        from tests.runtime.records.unfinished import RUNS

        for make, budget, value in RUNS.values():
            run = evoblocks.evolve(make(**{budget: value}), workers=1)
            print(run.program, run.summary["verification"])
        print(evoblocks.PostSystem("a y0 x0 -> x0 b").run("aaaa"))
        for program in ("reference-tr", "reference-relational"):
            print(evoblocks.verify(evoblocks.load_program(f"runs/{program}"), disturb=0.1))
    """
    no_tuning = "import sys; sys.modules['evoblocks.core.tuning'] = None\n"
    fresh = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    plain = subprocess.run(
        [sys.executable, "-c", no_tuning + script],
        cwd=ROOT,
        env=fresh,
        capture_output=True,
        text=True,
    )
    assert plain.returncode == 0, plain.stderr
    assert "the plain, slower way" in plain.stderr
    assert plain.stdout == python("-c", script, cwd=ROOT).stdout
