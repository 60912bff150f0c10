"""Each axis says what it measures."""

import math
import re
from pathlib import Path

import pytest
from matplotlib.text import Text

from evoblocks.runtime.figures.run import run_figures
from evoblocks.runtime.figures.study import study_figures
from evoblocks.runtime.records.folder import RunFolder

RETURNS = [0.0, 0.4, 0.8]


def policy_log(**columns):
    columns = {"generation": [1, 2, 3], "effort": [0, 10, 20], "length": [2, 3, 3]} | columns
    columns |= {"return": RETURNS, "training_return": RETURNS}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def drawn(figure):
    return {axes.get_ylabel(): list(axes.lines[0].get_ydata()) for axes in figure.axes}


@pytest.mark.parametrize(
    ("economy", "shown"),
    [({}, {}), ({"agents": [9, 9, 9]}, {}), ({"agents": [5, 7, 9]}, {"number alive": [5, 7, 9]})],
)
def test_a_return_is_not_drawn_as_an_error(economy, shown):
    log = policy_log(best=[-each for each in RETURNS], **economy)
    figures = run_figures("tr_gp", {}, log, [], [])
    assert drawn(figures["fitness"]) == shown | {"mean return": RETURNS}
    assert len(figures["length"].axes[0].lines) == 1  # a return of 0 is not marked "no error"


def test_a_policy_that_aims_at_success_shows_it():
    figures = run_figures("tr_gp", {}, policy_log(best=[1, 0, 0], agents=[5, 7, 9]), [], [])
    shown = {"% of episodes solved": [0, 100, 100], "mean return": RETURNS}
    assert drawn(figures["fitness"]) == shown
    assert figures["length"].axes[0].lines[1].get_label().endswith("no error")


@pytest.mark.parametrize(
    ("best", "measure", "last"),
    [
        ([-each for each in RETURNS], "mean return", 0.8),
        ([math.nan] * 3, "mean return", 0.8),
        ([1, 0.5, 0.25], "error", 0.25),
    ],
)
def test_a_study_draws_the_return_where_there_is_no_error(best, measure, last):
    results = {"a": [{"effort": 20, "solver_effort": 20, "solved": True}]}
    curves = study_figures(results, {"a": [policy_log(best=best)]}, "steps")["curves"]
    assert drawn(curves)[measure][-1] == last


def test_a_study_shows_no_result_before_it_was_earned():
    log = [{"effort": 10, "best": 0.5}, {"effort": 20, "best": 0}]
    curves = study_figures(
        {"a": [{"effort": 20, "solver_effort": 20, "solved": True}]}, {"a": [log]}, "steps"
    )["curves"]
    points = curves.axes[0].lines[0].get_xydata()
    assert all(math.isnan(error) == (effort < 10) for effort, error in points)


def words_in(figure):
    figure.draw_without_rendering()
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def test_a_race_is_drawn_on_one_axis_and_without_numbers_for_names():
    life = {"agents": 5, "rules": 3, "solved_score": 1, "sampled_score": 2, "passed": 0}
    economies = [life | {"economy": n, "instances": 4 * 10**6 * (3 - n)} for n in range(3)]
    leaders = [{"instances": 1, "economy": n, "bid": 0.96, "wealth": 2} for n in range(3)]
    report = {"example": {"size": 1, "reward": 1, "agents": [43143], "bids": [0.5]}}
    log = [{"instances": 1, "effort": 1, "best": 1, "economy": 2}]
    figures = run_figures("hayek", report, log, leaders, economies)
    for figure in figures.values():
        assert len({(axes.get_xlim(), axes.get_xlabel()) for axes in figure.axes}) == 1
        assert not re.search(r"(economy|agent) \d|\d[mkM]\b", "\n".join(words_in(figure)))
    assert "5 million" in words_in(figures["fitness"])


def test_a_column_with_no_numbers_gets_no_panel():
    row = {"instances": 1, "effort": 1, "agents": 4} | dict.fromkeys(["best", "success"], math.nan)
    figures = run_figures("economy", {}, [row | {"moves": math.nan}], [], [])
    assert {name: list(drawn(each)) for name, each in figures.items()} == {
        "fitness": ["number alive"]
    }


def test_the_cubes_proof_is_not_drawn_as_problems_solved():
    row = {"instances": 1, "effort": 1, "best": 0.5, "success": 0.2, "proved_cases": 9}
    assert "cases of the proof that hold" in words_in(
        run_figures("hayek", {}, [row], [], [])["fitness"]
    )


def test_a_run_that_is_found_by_a_short_path_has_a_short_path_to_its_plots():
    assert RunFolder("runs/a").plots == Path("plots/a")
