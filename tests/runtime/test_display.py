"""What a notebook shows."""

import evoblocks
from evoblocks.runtime.figures.painter import Painter
from tests.support import GREEDY, LISTING_2, PAPERS_POST


def test_evolve_shows_progress_unless_quiet_and_calls_back(capsys):
    experiment, seen = evoblocks.teleo_reactive(seed=1, generations=3), []
    evoblocks.evolve(experiment, watch=lambda run: seen.append(run.row["generation"]))
    assert seen == [1, 2, 3]
    shown = capsys.readouterr()
    assert "generation 1, lowest error" in shown.err
    assert not shown.out
    evoblocks.evolve(experiment, quiet=True)
    assert capsys.readouterr() == ("", "")


def test_a_run_displays_its_program_its_report_and_its_outcome():
    experiment = evoblocks.teleo_reactive(blocks=3, seed=1)
    assert "(blocks=3, seed=1)" in repr(experiment)
    assert repr(evoblocks.Run(experiment)).startswith("Not concluded")
    run = evoblocks.evolve(experiment)
    rules, report, outcome = repr(run).split("\n\n")
    assert rules == run.program.describe()
    assert report == repr(run.summary["verification"])
    assert report.startswith("Solves 13 of 13")
    assert outcome.startswith("Reached the goal")
    assert repr(evoblocks.replay(run.program)).endswith("moves.")


def test_a_program_displays_its_rules_and_a_long_one_the_first():
    programs = [*map(evoblocks.load_program, (LISTING_2, PAPERS_POST)), evoblocks.read_tr(GREEDY)]
    for program in programs:
        assert [line[5:] for line in repr(program).splitlines()] == program.lines()
    long = evoblocks.read_post("(x0)(x0)()() -> *\n" * 1000)
    assert repr(long).endswith("and 940 more")


def test_the_painter_draws_once_and_owns_up_to_a_failure(tmp_path):
    log = [{"effort": 1, "best": float("nan")}, {"effort": 2, "best": 0}]
    (tmp_path / "file").touch()
    painter, blocked = Painter(), Painter()
    assert painter.painted(tmp_path, "", {}, log, [], [])
    assert (tmp_path / "fitness.png").read_bytes().startswith(b"\x89PNG")
    assert not painter.painted(tmp_path, "", {}, log, [], [])
    assert not blocked.painted(tmp_path / "file", "", {}, log, [], [])
