"""Our planner inside unified-planning, whose own validator judges its plans."""

import pytest
from unified_planning import shortcuts as up
from unified_planning.engines.plan_validator import SequentialPlanValidator
from unified_planning.io import PDDLReader

import evoblocks
from tests.support import ROOT

LIBRARY = ROOT / "examples" / "library"


def solved(problem, timeout=None, **params):
    environment = up.get_environment()
    environment.credits_stream = None
    if "evoblocks" not in environment.factory.engines:
        environment.factory.add_engine("evoblocks", "evoblocks.planning.unified", "PolicyPlanner")
    with up.OneshotPlanner(name="evoblocks", params=params) as planner:
        assert planner.supports(problem.kind)
        result = planner.solve(problem, timeout=timeout)
    if result.plan is not None:
        assert SequentialPlanValidator().validate(problem, result.plan).status.name == "VALID"
    return result.status.name, result.metrics["search"]


def test_it_solves_a_problem_that_the_library_read():
    files = (str(LIBRARY / name) for name in ("domain.pddl", "training/p05.pddl"))
    problem, policy = PDDLReader().parse_problem(*files), LIBRARY / "by-hand.tr"
    assert solved(problem, policy=str(policy)) == ("SOLVED_SATISFICING", "not needed")
    poor = evoblocks.read_tr("1. T -> go(?a, ?b)")
    assert solved(problem, policy=poor) == ("SOLVED_SATISFICING", "needed")
    assert solved(problem, policy=poor, search=False) == ("UNSOLVABLE_INCOMPLETELY", "off")
    assert solved(problem, 1e-9, policy=poor)[0] == "TIMEOUT"
    with pytest.raises(evoblocks.InputError, match="unknown action 'fly'"):
        solved(problem, policy=evoblocks.read_tr("1. T -> fly(?a, ?b)"))


def test_it_solves_a_problem_that_was_built_in_python():
    place, problem = up.UserType("Place"), up.Problem("walk")
    here, road = up.Fluent("start", p=place), up.Fluent("Road", a=place, b=place)
    go = up.InstantaneousAction("Go", a=place, b=place)
    go.add_precondition(here(go.a) & road(go.a, go.b))
    go.add_effect(here(go.a), False)
    go.add_effect(here(go.b), True)
    places = [up.Object(f"{number} High St", place) for number in range(4)]
    for fluent in (here, road):
        problem.add_fluent(fluent, default_initial_value=False)
    problem.add_action(go)
    problem.add_objects(places)
    problem.add_quality_metric(up.MinimizeActionCosts({go: up.Int(3)}))
    for fact in (here(places[0]), *map(road, places, places[1:])):
        problem.set_initial_value(fact, True)
    problem.add_goal(here(places[3]))
    policy = evoblocks.read_tr("1. wanted_start(?a) and closer_go(?b, ?c, ?a) -> go(?b, ?c)")
    assert solved(problem, policy=policy) == ("SOLVED_SATISFICING", "not needed")
    problem.add_goal(here(places[0]))
    assert solved(problem, policy=policy) == ("UNSOLVABLE_PROVEN", "needed")
