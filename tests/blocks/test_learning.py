"""Every search really learns. What it reports is checked against the plain models."""

import math

import numpy as np
import pytest
from deap import gp, tools

import evoblocks
from evoblocks.blocks.table import all_states
from evoblocks.runtime import statistics
from evoblocks.search.evidence import share_interval
from tests import models


def learn(**settings):
    return evoblocks.evolve(evoblocks.teleo_reactive(seed=1, **settings), workers=1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"blocks": 5, "vocabulary": "clear"},
        {"regression": True, "optimal": True},
        {"blocks": 5, "regression": True, "vocabulary": "clear"},
        {"optimal": True, "vocabulary": "clear"},
        {"goal": "0 1 2 | 3 4", "vocabulary": "clear"},
        {"unpile": True, "regression": True},
        {"blocks": 3, "selection": "auction"},
        {"blocks": 3, "selection": "tournament"},
        {"blocks": 1},
    ],
    ids=str,
)
def test_a_true_program_for_every_state(settings):
    run = learn(**settings)
    program = evoblocks.read_tr(str(run.program))
    rules, total = list(models.rules_of(program.tree)), 0
    for state in all_states(program.blocks).tolist():
        end, moves, indices = models.run_nilsson(rules, tuple(state), program.unpile)
        assert end == tuple(program.goal)
        assert not settings.get("regression") or indices == sorted(indices, reverse=True)
        total += moves
    assert run.solved
    assert total == run.summary["verification"]["moves"]
    assert not settings.get("optimal") or total == 330
    best = run.hall_of_fame[0]
    assert list(models.rules_of(best)) == rules
    assert best.fitness.values == (0,)


@pytest.mark.parametrize("blocks", [4, 6])
def test_the_papers_tableau_solves_its_cases(blocks):
    run = learn(preset="paper", blocks=blocks)
    assert run.summary["verification"]["training"] == {"solved": 350, "total": 350}
    first, last = run.logbook[0], run.logbook[-1]
    assert (last["best"], last["hits"], last["adjusted"]) == (0, 350, 1)
    assert first["standardized"] == first["best"] / (350 * blocks)


def test_the_papers_side_experiments():
    moves = learn(preset="paper", fewer_moves=30).logbook.select("moves")
    assert moves[-1] < moves[-31]
    plain, rewarded = (
        learn(preset="paper", generations=1, regression_bonus=bonus).logbook[0]
        for bonus in ("none", "listed")
    )
    assert rewarded["mean"] < plain["mean"]


def test_a_users_own_operators_work_in_our_loop():
    def run_once():
        experiment = evoblocks.teleo_reactive(preset="paper", population=60, generations=8, seed=1)
        toolbox, ours = experiment.toolbox, experiment.toolbox.evaluate
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=experiment.grammar.pset)
        toolbox.register("evaluate", lambda tree: (ours(tree)[0] + 0.5,))
        return evoblocks.evolve(experiment).logbook.select("best", "mean")

    best, mean = run_once()
    assert mean[-1] < mean[0]
    assert best[0] % 1 == 0.5
    assert run_once() == (best, mean)


@pytest.mark.parametrize("selection", ["proportional", "hillclimb", "lexicase"])
def test_each_control_gets_past_one_block(selection):
    run = evoblocks.Run(evoblocks.hayek4(seed=1, selection=selection, max_instances=200_000))
    while not run.over:
        run.step()
    assert max(run.logbook.select("centre")) > 1
    assert evoblocks.verify(run.program, up_to=2)["exhaustive"]["solved"] > 9


def test_a_relational_program_for_any_goal():
    run = learn(vocabulary="relational", polish=10)
    assert run.summary["verification"]["exhaustive"] == {
        "solved": 256_509,
        "total": 256_509,
        "up_to": 5,
    }
    assert evoblocks.verify(evoblocks.read_tr(str(run.program)), seed=99)["passed"]


def test_statistics_against_known_values():
    assert share_interval(9, 10, statistics.Z) == pytest.approx((0.5958, 0.9821), abs=1e-4)
    assert statistics.computational_effort([10, 20, math.inf, math.inf]) == 20 * 7
    assert statistics.computational_effort([10, 20]) == 20
    work = {"effort": 9, "seconds": 2, "solver_effort": 5, "solver_seconds": 1}
    runs = [work | {"solved": solved} for solved in (1, 0, 0)]
    assert np.isinf(statistics.sum_up(runs)["median_effort"])
    assert {"median_effort": 5, "whole_effort": 9}.items() <= statistics.sum_up(runs[:1]).items()


def test_a_study_counts_effort_until_the_first_solver_and_in_all(tmp_path):
    def search(shorten):
        return lambda seed: evoblocks.teleo_reactive(blocks=3, seed=seed, shorten=shorten)

    settings = {"first": search(0), "short": search(20)}
    first, short = evoblocks.run_study(settings, [1], name="s", out=tmp_path).runs
    assert first["solver_effort"] == first["effort"]
    assert short["solver_effort"] < short["effort"]


def test_states_that_the_grid_never_draws_are_taken_up_when_the_check_fails():
    search = evoblocks.teleo_reactive(
        blocks=3, regression=True, training="grid", seed=1, generations=1500
    )
    assert evoblocks.evolve(search, workers=1).solved
