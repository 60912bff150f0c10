"""Learning from a teacher, and from a log of observations and actions."""

import contextlib
import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks.cli import learn
from evoblocks.worlds.features import Feature, Schema
from evoblocks.worlds.imitation.demonstrations import read_demonstrations
from tests.support import ROOT
from tests.worlds.samples import Lift, Puck, SwitchedPuck, learned

pytestmark = pytest.mark.usefixtures("short_exams")
SCHEMA = Schema(
    [
        Feature("wind_speed", "number", (0,)),
        Feature("open", "boolean", (1,)),
        Feature("sky", "category", (2,), values=("sun", "light rain")),
    ],
    {"wait": 0, "go": 1},
)
CLEAN = "wind_speed,open,sky,action\n-0.5,true,sun,0\n1234.25,false,light rain,1\n"


def steer(observation):
    return -6 * observation[0] - 4 * observation[1]


@pytest.mark.parametrize(
    ("world", "teacher", "least"),
    [
        (Puck(), lambda seen: (np.array([steer(seen)]), None), -1.6),
        (SwitchedPuck(), lambda seen: "on" if steer(seen) > 0 else "back", -3.4),
        (Lift(), lambda seen: "up" if seen[0] < seen[1] else "down", 1),
    ],
)
def test_one_step_of_imitation_matches_the_teacher(world, teacher, least):
    run = learned(world, teacher=teacher, max_steps=1)
    assert run.summary["verification"]["found_by"] == "imitation" and len(run.program) <= 3
    assert evoblocks.mean_return(world, run.program, world.largest_size) >= least


def test_the_teacher_is_asked_about_the_pupils_states_and_is_then_outdone():
    asked = []

    def timid(seen):  # no short program can copy it, and it never pushes hard
        asked.append(seen)
        return 0.1 * np.sin(steer(seen) / 4)

    run = learned(Puck(), teacher=timid, target_return=-1.7)
    assert run.solved and evoblocks.mean_return(Puck(), lambda s: (float(timid(s)),), 1) < -4.5
    steps = itertools.pairwise(asked[1:15_000])
    assert any(b[1] and abs(b[1] - a[1] - 0.03 * np.sin(steer(a) / 4)) > 1e-6 for a, b in steps)


@pytest.mark.parametrize(
    ("teacher", "message"),
    [
        (lambda seen: "sideways", "one of the actions down, up, but it gave 'sideways'"),
        (lambda seen: None, "but it gave None"),
        (lambda: 0, "failed on its first observation: TypeError"),
        (3, "must be a function"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(teacher, message):
    with pytest.raises(evoblocks.InputError, match=message):
        evoblocks.teleo_reactive(world=Lift(), teacher=teacher)


def test_a_teachers_code_runs_only_if_the_command_line_names_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.py").write_text(
        "def up(seen):\n    return 'up' if seen[0] < seen[1] else 'down'"
    )
    world = ["--world", f"{ROOT}/tests/worlds/samples.py:Lift", "--workers", "1", "--quiet"]
    assert (
        learn.main("tr_gp", [*world, "--teacher", "t.py:up", "--name", "a", "--max-steps", "1"])
        == 0
    )
    assert learn.main("tr_gp", [*world, "--resume", "a"]) == 2
    assert "give --teacher FILE.py:NAME" in capsys.readouterr().err


def test_a_noisy_log_is_enough_to_learn_from(tmp_path):
    rng, lines = random.Random(0), ["x,speed,noise,action"]
    for _ in range(500):
        seen = rng.uniform(-1, 1), rng.uniform(-1, 1), rng.random()
        is_on = (steer(seen) > 0) != (rng.random() < 0.05)
        lines.append(",".join(map(str, [*seen, "on" if is_on else "back"])))
    (tmp_path / "log.csv").write_text("\n".join(lines))
    run = learned(SwitchedPuck(), demonstrations=tmp_path / "log.csv", max_steps=1)
    assert evoblocks.mean_return(SwitchedPuck(), run.program, 1) > -3.6


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [each.tolist() for each in read_demonstrations(str(path), SCHEMA)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace(",", "\t").upper(),
        "My flights, May\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        "# " + CLEAN.replace(",0\n", ",0.000e+00\n").replace("true", "1.0"),
        CLEAN.replace("-0.5", '"-0,5"').replace("1234.25", '"1234,25"'),
        CLEAN.replace("1234.25", '"1,234.25"').replace("-0.5", "-50%"),
        'Action , note, Sky,open,Wind Speed\nwait,"a, b",sun,TRUE,-0.5\n Go ,,light rain,0,1234.25',
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == [[[-0.5, 1, 0], [1234.25, 0, 1]], [0, 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1234.25", "fast"), "log.csv:3: in the column wind_speed, 'fast' is not a"),
        (CLEAN.replace("1234.25", "NaN"), ":3: .* is not a number"),
        (CLEAN.replace("1234.25", ""), ":3: wind_speed is empty"),
        (CLEAN.replace("rain,1", "rain,2"), ":3: .*unknown action '2'"),
        (CLEAN.replace("sun", "fog"), ":2: .*unknown category 'fog'"),
        (CLEAN.replace("true", "2"), ":2: .*neither true nor false"),
        (CLEAN.replace("-0.5", "-0,5"), ":2: expected 4 cells, but found 5"),
        (CLEAN.replace("-0.5", '"-0,5"'), ":3: .*another decimal mark"),
        (CLEAN.replace("-0.5", "1").replace("1234.25", '"1,234"'), ":3: .*decimals or thousands"),
        (CLEAN.replace("sky", "weather"), "no column for sky"),
        (CLEAN.replace("action", "action,ACTION ,open"), ":1: it is not clear which column"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("", "no line names the columns"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_log_is_refused_with_its_line(read, content, message):
    with pytest.raises(evoblocks.InputError, match=message):
        read(content)


@settings(max_examples=150)
@given(st.integers(0, len(CLEAN)), st.integers(0, 6), st.text('",;\t\n\0.-%#1e ', max_size=4))
def test_a_garbled_log_is_read_or_refused(read, at, cut, junk):
    with contextlib.suppress(evoblocks.InputError):
        rows, actions = read(CLEAN[:at] + junk + CLEAN[at + cut :])
        assert not np.isnan(rows).any() and set(actions) <= {0, 1}
