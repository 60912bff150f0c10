"""Continuous actions, tuning, a user's own start, the front, and tools that explain a program."""

import csv
import importlib.util
import json

import gymnasium
import numpy as np
import pytest
from PIL import Image

import evoblocks
from evoblocks.cli import learn, tools
from evoblocks.core.stored import Damaged
from evoblocks.runtime.records.folder import RunFolder
from evoblocks.worlds.language.rules import FeatureRule, WeightedSum, table_of, terms_of
from evoblocks.worlds.search.shortening import with_next_term_limit
from evoblocks.worlds.search.state import Accepted
from tests.support import ROOT, exported
from tests.worlds.samples import Lift, Puck, PuckEnv, SwitchedPuck, changed, learned, one_choice

pytestmark = pytest.mark.usefixtures("short_exams")
SAMPLES = f"{ROOT}/tests/worlds/samples.py"
GOOD = "otherwise -> push = -6 * x - 4 * speed\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, name="mine.tr"):
    with open(name, "w") as file:
        file.write(text)
    return name


def test_continuous_actions_are_learned_and_a_useless_feature_is_left_out():
    run = learned(Puck(), "a", target_return=-1.7)
    assert run.solved and run.summary["verification"]["found_by"] == "tuning"
    assert "noise" not in run.program.describe()
    assert evoblocks.mean_return(Puck(), exported(run.program), 1) > -1.8
    assert str(evoblocks.load_program("runs/a")) == str(run.program)
    with open("runs/a/front.csv") as file:
        rows = list(csv.DictReader(file))
    programs = [evoblocks.load_program(f"runs/a/{row['program']}") for row in rows]
    assert [len(each) + terms_of(each.rules) for each in programs] == [int(r["size"]) for r in rows]
    assert list(map(str, programs)) == list(map(str, run.front))
    assert [str(p) for p, r in zip(programs, rows, strict=True) if r["saved"] == "1"] == [
        str(run.program)
    ]
    assert float(rows[0]["mean_return"]) < -5 < float(rows[-1]["mean_return"])
    assert "front" in run.figures()


def test_a_sum_is_learned_where_it_helps_and_a_plain_test_where_it_does_not():
    program = learned(SwitchedPuck(), target_return=-3.3, max_rules=2).program
    assert {feature for feature, _ in program.rules[0].tests[0].terms} == {0, 1}
    world = one_choice(lambda rng: rng.uniform(0, 10), lambda x, _, a: (x - 3) * (a == "a"))
    program = learned(world, target_return=2.2).program
    assert len(program) == 2 and not program.rules[0].tests[0].terms


def test_a_box_gets_arrays_of_its_own_form_and_users_name_its_parts():
    names = {"feature_names": "where, how fast,noise", "action_names": ["push"]}
    run = learned(PuckEnv(), "a", target_return=-1.8, episode_limit=20, **names)
    assert run.solved and '$"how fast"' in run.program.describe()
    assert "action push from -0.4 to 0.4" in str(run.program)
    assert exported(run.program)(np.array([9.0, 9, 0])) in PuckEnv.action_space
    assert evoblocks.verify(evoblocks.load_program("runs/a"), world=PuckEnv()).passed
    with pytest.raises(evoblocks.InputError, match="has 2 names, but the world needs 3: x_0, x_1"):
        evoblocks.teleo_reactive(world=PuckEnv(), feature_names="a b")


def test_a_run_with_tuners_resumes_as_the_same_run_and_spares_numpys_generator():
    def run(name, steps):
        search = evoblocks.teleo_reactive(world=Puck(), seed=2, population=16)
        run = evoblocks.Run(search, RunFolder.named(".", name).made())
        for _ in range(steps):
            run.step()
        run.save()
        run.close()
        return run

    np.random.seed(0)
    run("parts", 1)
    parts, whole = run("parts", 2), run("whole", 3)
    assert np.random.random() == np.random.RandomState(0).random()
    assert (str(parts.program), parts.state.effort) == (str(whole.program), whole.state.effort)
    tuning = whole.state.tuning
    short = tuning.tuners[0]._replace(covariance=np.ones(3))
    with pytest.raises(Damaged, match="covariance"):
        whole.experiment.restore(
            whole.state._replace(tuning=tuning._replace(tuners=(short, *tuning.tuners[1:])))
        )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selection": "auction"}, "economy cannot learn continuous"),
        ({"start_from": "x > 0 -> push = -1\n" + GOOD, "max_rules": 1}, "more than max_rules"),
        ({"start_from": "otherwise -> left"}, "mine.tr:1:14: unknown action 'left'"),
        (
            {
                "start_from": "feature x number = observation[1]\naction push from -1 to 1\n"
                + GOOD[:26]
            },
            "no feature 'x' in that place",
        ),
        (
            {"start_from": "feature x number = observation[0]\naction a = 0\notherwise -> a"},
            "a list",
        ),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    if "start_from" in settings:
        settings = settings | {"start_from": written(settings["start_from"])}
    with pytest.raises(evoblocks.InputError, match=message):
        evoblocks.teleo_reactive(world=Puck(), **settings)


@pytest.mark.parametrize("bounds", [{}, {"a": (1, 0)}, {"a": 3}, {1: (0, 1)}, {"a": (0, np.nan)}])
def test_bad_bounds_are_refused(bounds):
    with pytest.raises(evoblocks.InputError):
        evoblocks.ContinuousActions(bounds)


@pytest.mark.parametrize("steps", [1, 30_000])
def test_a_run_is_never_worse_than_its_start(steps):
    start = evoblocks.load_program(written("  1. " + GOOD), world=Puck())
    run = learned(Puck(), start_from="mine.tr", max_steps=steps)
    before, after = (evoblocks.mean_return(Puck(), each, 1) for each in (start, run.program))
    assert after >= before - 0.01


def test_the_start_is_saved_when_no_step_fits_in_the_budget(monkeypatch):
    monkeypatch.setattr("evoblocks.runtime.budget.STEP_GRACE", 0)
    start = evoblocks.load_program(written(GOOD), world=Puck())
    run = learned(Puck(), "a", start_from="mine.tr", max_seconds=1e-9)
    assert not run.state.effort and not run.summary["checked"]
    assert evoblocks.load_program("runs/a").rules == start.rules


def test_a_start_is_improved_and_may_be_an_earlier_run():
    written("floor < call -> up\nfloor == 0 -> up\notherwise -> down")
    assert learned(Lift(), "a", start_from="mine.tr").solved
    again = learned(Lift(), start_from="runs/a", max_steps=1)
    assert again.solved and again.summary["verification"]["found_by"] == "start"


@pytest.mark.parametrize("selection", ["both", "auction"])
def test_no_program_has_more_than_the_most_rules(selection):
    world = one_choice(lambda rng: rng.randrange(8), lambda x, _, a: a == "ab"[x % 2])
    search = evoblocks.teleo_reactive(
        world=world, max_rules=3, selection=selection, max_steps=20_000
    )
    run = evoblocks.evolve(search, map_=map)
    assert 1 < max(map(len, (run.program, *run.front))) <= 3


def test_verify_tells_what_each_rule_is_worth(capsys):
    written("floor > 9 -> down\nfloor < call -> up\notherwise -> down")
    assert tools.main(["verify", "mine.tr", "--world", f"{SAMPLES}:Lift", "--json"]) == 0
    idle, up, down = json.loads(capsys.readouterr().out)["rule_usage"]
    assert (idle["share"], idle["return_lost"]) == (0, 0)
    assert up["share"] + down["share"] == pytest.approx(1)
    assert [up["return_lost"], up["share"]] == pytest.approx([0.5, 0.5], abs=0.06)
    report = evoblocks.verify(evoblocks.load_program("mine.tr", world=Lift()), world=Lift())
    assert "never fires" in str(report) and "without it the return falls by 0." in str(report)
    assert tools.main(["verify", "mine.tr"]) == 2
    assert "give --gym or --world" in capsys.readouterr().err


def test_show_draws_a_sum_as_one_node_of_the_tree(capsys):
    written("x + 0.4 * speed > 0 -> push = -1\n" + GOOD)
    assert tools.main(["show", "mine.tr", "--world", f"{SAMPLES}:Puck", "--as", "tree"]) == 0
    assert "|- More(Plus(x, Times(0.4, speed)), 0)\n`- Output(-1)" in capsys.readouterr().out


def test_an_animation_shows_the_environments_own_picture():
    written("otherwise -> action_0 = -x_0 - x_1")
    world = ["--world", f"{SAMPLES}:PuckEnv"]
    assert tools.main(["replay", "mine.tr", *world, "--save", "a.gif"]) == 0
    with Image.open("a.gif") as film:
        assert film.n_frames == 20
        assert (np.array(film.convert("RGB")) == (0, 255, 0)).all(axis=2).sum() > 1000


def test_a_long_episode_is_thinned_and_a_failure_to_draw_is_told():
    world = changed(Puck, limit=lambda self, size: 5000, render=lambda self, state: 1 / 0)
    program = evoblocks.load_program(written(GOOD), world=world)
    story = evoblocks.replay(program, world=world, animated=True)
    assert 100 < len(story.frames) <= 150 and story.frames[-1].note.startswith("step 5,000, push")
    assert "ZeroDivisionError" in story.warning and story.frames[0].picture is None


def test_the_command_learns_mountain_car_with_a_continuous_force(capsys):
    flags = "--gym MountainCarContinuous-v0 --seed 1 --workers 1 --quiet --max-steps 2000000"
    assert learn.main("tr_gp", flags.split()) == 0
    assert "-> force = " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "package", "feature", "action"),
    [
        ("Pendulum-v1", "numpy", "angular_velocity", "torque"),
        ("LunarLanderContinuous-v3", "Box2D", "right_leg", "side_engines"),
        ("Hopper-v5", "mujoco", "foot_speed", "foot_torque"),
        ("Swimmer-v5", "mujoco", "motor2_speed", "motor2_torque"),
    ],
)
def test_gymnasiums_own_environments_come_named(name, package, feature, action):
    from evoblocks.worlds.gymnasium import GymWorld
    from evoblocks.worlds.spaces import gym_features

    if importlib.util.find_spec(package) is None:
        pytest.skip(f"{package} is an optional extra")
    with gymnasium.make(name) as env:
        features, actions = gym_features(GymWorld(env))
    assert (features[-1].name, actions.names[-1]) == (feature, action)


def test_the_walker_plays_an_episode_alike_whatever_it_played_before():
    pytest.importorskip("Box2D")
    task = evoblocks.teleo_reactive(gym="BipedalWalker-v3", episode_limit=80).task
    cases = task.cases(8, np.random.default_rng(0))
    results = task.results(task.blind[1], cases)
    assert np.array_equal(results, task.results(task.blind[1], cases[::-1])[::-1])


@pytest.mark.parametrize(("terms", "limits"), [(9, []), (16, [10, 13, 14]), (22, [14, 18, 14, 18])])
def test_only_a_long_program_gets_a_second_try_at_fewer_terms(terms, limits):
    total = WeightedSum(tuple((feature, 2.0) for feature in range(terms)))
    accepted = Accepted(table_of([FeatureRule((), 0, (total,))]))
    tried = [accepted := with_next_term_limit(accepted, 0, 0, failed=False)]
    while accepted.most_terms:
        tried.append(accepted := with_next_term_limit(accepted, 0, 0, failed=True))
    assert [each.most_terms for each in tried] == [*limits, 0]
