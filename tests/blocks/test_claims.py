"""A T-R run's outcome comes from a check of the program that it saves."""

import numpy as np
import pytest

import evoblocks
from evoblocks.blocks.relational import checks
from evoblocks.blocks.searches.claims import conclusion_for
from evoblocks.blocks.teleo.simplify import simplify
from evoblocks.core.deadline import OutOfTime, within
from evoblocks.runtime.budget import conclusion_in_time
from tests.support import GREEDY, LISTING_2

KINDS = {
    "stacking": {"blocks": 3},
    "paper": {"blocks": 3, "preset": "paper", "population": 200},
    "growth": {"blocks": 3, "regression": True},
    "relational": {"vocabulary": "relational", "polish": 0},
    "auction": {"blocks": 3, "selection": "auction"},
}
NOTHING = evoblocks.read_tr("null", blocks=3).codes


def experiment_of(kind):
    return evoblocks.teleo_reactive(seed=1, **KINDS[kind])


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_that_has_taken_no_step_claims_nothing(kind):
    experiment = experiment_of(kind)
    assert conclusion_in_time(experiment, experiment.start(), 0, map)[0] == (None, {}, False)


def test_simplifying_keeps_a_run_optimal_under_the_papers_semantics():
    experiment = evoblocks.teleo_reactive(blocks=3, semantics="paper", optimal=True, seed=1)
    run = evoblocks.evolve(experiment, workers=1)
    assert run.solved
    report = evoblocks.verify(evoblocks.read_tr(str(run.program)), seed=1)
    assert report["optimal"] == 13
    assert report.items() <= run.summary["verification"].items()


@pytest.mark.parametrize("demand", ["optimal", "regression"])
def test_solving_every_state_is_not_enough_when_more_was_asked(demand):
    plain = evoblocks.teleo_reactive(blocks=4, seed=1)
    program = evoblocks.evolve(plain, workers=1).program
    assert conclusion_for(program, 1, map).reached
    _, report, reached = conclusion_for(program, 1, map, **{demand: True})
    assert report["passed"] and report[demand] < 73 and not reached


@pytest.mark.parametrize("kind", ["stacking", "paper", "growth", "relational"])
def test_a_false_belief_is_not_claimed_and_training_goes_on(kind):
    experiment = experiment_of(kind)
    state = experiment.advance(experiment.start(), map).state._replace(solved=True)
    if kind == "growth":
        state = state._replace(codes=NOTHING, covered=np.ones_like(state.covered))
    else:
        number = 1 + experiment.extra_generations
        state = state._replace(best=NOTHING, best_total=0.0, solved_at=1, number=number)
    assert not experiment.conclude(state, map).reached
    run = evoblocks.Run(experiment)
    run.state = state
    assert run.over
    assert run.complete().solved
    assert run.state.effort > state.effort


def test_an_auction_is_judged_by_its_program():
    experiment = experiment_of("auction")
    assert not experiment.conclude(experiment.start()._replace(solved=True, effort=1), map).reached


def test_a_relational_program_that_simplifying_broke_is_saved_as_evolved(monkeypatch):
    experiment, evolved = experiment_of("relational"), evoblocks.read_tr(GREEDY)
    monkeypatch.setattr(checks, "simplify", lambda program, seed: program.with_codes(NOTHING))
    state = experiment.start()._replace(best=evolved.codes)
    program, report, reached = experiment.conclude(state, map)
    assert reached and str(program) == str(evolved)
    assert evoblocks.verify(evolved, seed=1).items() <= report.items()


@pytest.mark.parametrize(
    "work",
    [
        lambda: evoblocks.verify(evoblocks.load_program(LISTING_2)),
        lambda: simplify(evoblocks.load_program(LISTING_2)),
        lambda: evoblocks.verify(evoblocks.read_tr(GREEDY)),
        lambda: checks.simplify(evoblocks.read_tr(GREEDY)),
    ],
)
def test_checks_heed_the_deadline(work):
    with pytest.raises(OutOfTime), within(0):
        work()
