"""Each axis says what it measures."""

import math

import pytest

from evoblocks.runtime.figures.run import run_figures
from evoblocks.runtime.figures.study import study_figures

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
    shown = {"share of episodes solved": [0, 1, 1], "mean return": RETURNS}
    assert drawn(figures["fitness"]) == shown
    assert figures["length"].axes[0].lines[1].get_label().startswith("no error")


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
