"""A run's files survive spreadsheets, new columns, a change of directory and odd file systems."""

import collections
import contextlib
import errno
import os
import re
import shutil
from pathlib import Path

import matplotlib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

import evoblocks
from evoblocks.blocks.searches.stacking import Stacking
from evoblocks.runtime.records.folder import RunFolder
from evoblocks.runtime.records.table import read_rows
from tests.support import outcome_of

STORED = Path(__file__).parent / "format1" / "runs"
NUMBER = r"(?<![\w.+-])\d[\d.]*(?![\w.])"
SAVED_AS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n") + ",,,\n",
    "quoted": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text.upper()),
    "thousands": lambda text: re.sub(NUMBER, lambda n: f'"{float(n[0]):,.9f}"', text),
    "german": lambda text: text.replace(",", ";").replace(".", ","),
    "spare columns": lambda text: text.replace(",", ", ").replace("\n", ",,\n"),
    "torn by a crash": lambda text: text + "99999999,1",
}


@pytest.fixture(autouse=True)
def no_pictures(request, monkeypatch):
    if "matplotlib" not in request.node.name:
        monkeypatch.setattr("evoblocks.runtime.run.Run.save_plots", lambda self: None)


def numbers(name):
    tables = (RunFolder(Path("runs", name)).table(each) for each in ("log", "leaders"))
    return [[row | {"seconds": 0} for row in table] for table in tables]


def tr_gp(cli, name, generations):
    start = ("--resume", name) if Path("runs", name).exists() else ("--name", name, "--seed", 1)
    return cli("tr_gp", *start, "--blocks", 6, "--generations", generations, "--workers", 1)


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_log_that_was_saved_again_resumes(cli, way):
    tr_gp(cli, "whole", 5)
    tr_gp(cli, "a", 3)
    log = Path("runs/a/log.csv")
    log.write_bytes(SAVED_AS[way](log.read_text()).encode())
    assert numbers("a")[0] == numbers("whole")[0][:3]
    assert tr_gp(cli, "a", 5)[::2] == (1, "")
    assert numbers("a") == numbers("whole")
    assert len({line.count(",") for line in log.read_text().splitlines()}) == 1


@pytest.mark.parametrize("way", SAVED_AS)
def test_tables_of_format_1_are_cut_back_to_their_checkpoint(cli, way):
    folder = RunFolder(shutil.copytree(STORED / "hayek-paper", "runs/a"))
    before = numbers("a")
    for path in folder.path.glob("*.csv"):
        text = path.read_text()
        unvouched = ",".join(["99999999"] * (1 + text.split()[0].count(",")))
        path.write_bytes(SAVED_AS[way](f"{text}{unvouched}\n").encode())
    state, seconds, _ = folder.restore(lambda state: state)
    folder.save(
        {"config": folder.saved_config(), "seconds": seconds}, state, collections.defaultdict(list)
    )
    assert numbers("a") == before


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda text: text[:-30], "shorter than the checkpoint"),
        (lambda text: text.replace("\n2,", "\n#NAME?,"), "log.csv:3: .*NAME"),
        (lambda text: text.replace("\n2,", "\n"), "log.csv:3: .*cells"),
        (lambda text: text.partition("\n")[2], "log.csv:1: .*names"),
    ],
)
def test_a_damaged_log_gets_one_line_and_is_left_alone(cli, harm, cause):
    tr_gp(cli, "a", 3)
    log = Path("runs/a/log.csv")
    log.write_text(text := harm(log.read_text()))
    status, _, error = tr_gp(cli, "a", 5)
    assert (status, error.count("\n"), log.read_text()) == (2, 1, text)
    assert re.search(cause, error)


@given(st.text('12.,;"e- %\n\0'))
def test_any_table_gives_numbers_or_one_line(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_text("effort,best\n" + text)
    with contextlib.suppress(evoblocks.InputError):
        assert all(type(cell) in (int, float) for row in read_rows(path) for cell in row.values())


def test_a_log_that_is_saved_again_during_the_run(cli):
    tr_gp(cli, "whole", 4)
    experiment = evoblocks.teleo_reactive(blocks=6, seed=1, generations=4)
    run, log = evoblocks.Run(experiment, RunFolder("runs/a").made()), Path("runs/a/log.csv")
    while not run.over:
        run.step()
        run.save()
        log.write_bytes(SAVED_AS["windows"](log.read_text()).encode())
    run.close()
    assert numbers("a") == numbers("whole")


def test_columns_may_come_and_go(cli, monkeypatch):
    def advance(self, state, map_, original=Stacking.advance):
        step = original(self, state, map_)
        row = {key: value for key, value in step.row.items() if key != "mean"}
        return step._replace(row={"moves": 7} | row)

    tr_gp(cli, "a", 2)
    old = outcome_of("runs/a")[1]["log.csv"]
    monkeypatch.setattr(Stacking, "advance", advance)
    experiment = evoblocks.teleo_reactive(blocks=6, seed=1, generations=4)
    run = evoblocks.evolve(experiment, name="a", resume=True, workers=1)
    new = outcome_of("runs/a")[1]["log.csv"]
    assert new[:2] == [row | {"moves": ""} for row in old]
    assert [(row["mean"], row["moves"]) for row in new[2:]] == [("", "7")] * 2
    assert run.logbook.select("moves") == [None, None, 7, 7]
    assert "moves" in str(run.logbook)
    assert list(run.figures()["moves"].axes[0].lines[0].get_ydata()) == [7, 7]


def test_a_change_of_directory_does_no_harm(cli, tmp_path, monkeypatch):
    def wander(self, state, map_, original=Stacking.advance):
        os.chdir(tmp_path / "elsewhere")
        return original(self, state, map_)

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setattr(Stacking, "advance", wander)
    output = tr_gp(cli, "a", 2)[1]
    assert f"Program: {tmp_path}/runs/a/best.tr" in output
    os.chdir(tmp_path)
    make = {"a": lambda seed: evoblocks.teleo_reactive(blocks=3, seed=seed)}
    evoblocks.run_study(make, [1], name="s")
    assert not list((tmp_path / "elsewhere").iterdir())
    for path in ("runs/a/summary.json", "runs/s/runs/a-1/best.tr", "plots/s/curves.png"):
        assert (tmp_path / path).exists()


def test_a_file_system_without_locks(cli, monkeypatch):
    def flock(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", flock)
    assert tr_gp(cli, "a", 1)[::2] == tr_gp(cli, "a", 2)[::2] == (1, "")
    assert len(numbers("a")[0]) == 2


def test_a_users_matplotlib_settings_reach_no_figure(cli):
    def pictures():
        Path("small.tr").write_text("(If T (Move 1 0) null)")
        make = {"a_1": lambda seed: evoblocks.teleo_reactive(blocks=2, seed=seed)}
        evoblocks.run_study(make, [1], name="s")
        cli("plot", "runs/s/runs/a_1-1")
        cli("show", "small.tr", "--save", "tree.png")
        cli("replay", "small.tr", "--start", "0 | 1", "--save", "replay.gif")
        return {path: path.read_bytes() for path in Path().rglob("*.[pg][ni][gf]")}

    plain = pictures()
    assert len(plain) == 6
    for path in plain:
        path.unlink()
    theirs = {"text.usetex": True, "font.size": 30, "savefig.bbox": "tight", "axes.facecolor": "k"}
    with matplotlib.rc_context(theirs):
        assert pictures() == plain
        figure = evoblocks.evolve(evoblocks.teleo_reactive(blocks=2)).figures()["fitness"]
        assert not any(text.get_usetex() for text in figure.findobj(Text))
        assert matplotlib.rcParams["text.usetex"]
