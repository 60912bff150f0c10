"""Policies for any world: both searches, their money, and the commands around them."""

import json
import operator
import random

import gymnasium
import numpy as np
import pytest
from deap import algorithms, gp
from deap import tools as tools_of_deap
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks.cli import learn, tools
from evoblocks.core.loading import world_in_file
from evoblocks.core.stored import Damaged
from evoblocks.economy import learned_bids
from evoblocks.economy.market import new_market, traded, validated_market
from evoblocks.rules.markers import Action
from evoblocks.runtime.records.folder import RunFolder
from evoblocks.worlds.language.rules import rules_in
from evoblocks.worlds.language.trees import COMPARISONS
from evoblocks.worlds.opening import as_world
from evoblocks.worlds.search.auction import RuleAgents
from evoblocks.worlds.survey import surveyed
from tests.support import ROOT, exported, outcome_of
from tests.worlds.samples import LiftEnv, changed

SORTING = f"{ROOT}/benchmarks/feature_worlds.py:Sorting"
MULTIPLEXER = SORTING.replace("Sorting", "Multiplexer")
SMALL = {"seed": 1, "population": 24, "cases": 6, "max_agents": 256}


class Corridor:
    features, actions, largest_size = ("here", "door"), ("left", "right"), 1

    def draw(self, size, rng):
        return tuple(rng.sample(range(5), 2))

    def observe(self, state):
        return state

    def act(self, state, action):
        here = state[0] + (1 if action == "right" else -1)
        return (here, state[1]), float(here == state[1]), here == state[1] or not 0 <= here < 5

    def limit(self, size):
        return 6


CORRIDOR = evoblocks.teleo_reactive(world=Corridor())


def corridor(**changes):
    return type("Changed", (Corridor,), changes)()


pytestmark = pytest.mark.usefixtures("short_exams")


@pytest.mark.parametrize("selection", ["lexicase", "auction"])
def test_each_search_learns_alone_and_is_named(selection):
    search = evoblocks.teleo_reactive(world=Corridor(), selection=selection, seed=1)
    run = evoblocks.evolve(search, workers=1)
    assert run.solved
    assert run.summary["verification"]["found_by"] == selection
    for here, door in np.ndindex(5, 5):
        assert here == door or run.program((here, door)) == ("right" if here < door else "left")
    assert set(run.figures()) == {"fitness", "front", "length"}


@pytest.mark.parametrize("specific", [False, True])
def test_money_is_conserved_through_bankruptcy_and_eviction(specific):
    world = {"gym": "Taxi-v4", "episode_limit": 40} if specific else {"world": MULTIPLEXER}
    search = evoblocks.teleo_reactive(**world)
    agents = RuleAgents(search.task, search.survey, search.settings, specific)
    market = fresh = new_market(agents, search.settings, 64 if specific else 512)
    paid = 0
    for seed in range(3):
        market, auction = traded(market, agents, 12_000, seed)
        books = market.ledger.books[0]
        held = market.ledger.accounts["wealth"].sum() + books["root_wealth"]
        assert held == pytest.approx(books["rewards"] - books["taxes"])
        paid += sum(episode.reward for episode in auction.episodes)
        assert books["rewards"] == pytest.approx(paid)
        validated_market(market, fresh, agents)
    assert market.evictions if specific else market.bankruptcies
    assert not fresh.ledger.books["births"][0]


def test_a_bid_comes_to_the_worth_of_its_state():
    search = evoblocks.teleo_reactive(world=Corridor())
    agents = RuleAgents(search.task, search.survey, search.settings, tabular=True)
    _, auction = traded(new_market(agents, search.settings, 256), agents, 32_000, 1)
    for here, door in [(0, 1), (0, 3), (4, 0)]:
        worth = learned_bids.KEPT ** (abs(here - door) - 1)
        bidder = auction.highest_bidder(auction.observed((here, door)))
        assert auction.bid(bidder) == pytest.approx(worth)


def test_a_resumed_run_is_the_same_run(tmp_path):
    def run(name, rounds):
        search = evoblocks.teleo_reactive(world=SORTING, **SMALL)
        run = evoblocks.Run(search, RunFolder.named(tmp_path, name).made())
        for _ in range(rounds):
            run.step()
        run.save()
        run.close()
        return run

    whole = run("whole", 3)
    run("parts", 1), run("parts", 2)
    assert outcome_of(tmp_path / "runs/whole") == outcome_of(tmp_path / "runs/parts")
    for table in ([0, 1, 99, 0, -1, 0, 0, 0], [7, 0], [0, 3], [0, 1, 0, 0, -1, 0], [0, -1]):
        with pytest.raises(Damaged):
            whole.experiment.restore(whole.state._replace(champion=np.array(table, float)))


def test_the_commands_on_a_world_of_ones_own(tmp_path, monkeypatch, capsys):
    def said(status, expected):
        output = capsys.readouterr()
        assert status == expected, output.err
        return output.out + output.err

    monkeypatch.chdir(tmp_path)
    world, one = ["--world", SORTING], ["--workers", "1"]
    first = [*world, *one, "--seed", "1", "--name", "s", "--max-steps", "1", "--cases", "4"]
    assert "give it more time" in said(learn.main("tr_gp", first), 1)
    assert "give --world" in said(learn.main("tr_gp", ["--resume", "s"]), 2)
    assert "give --world" in said(learn.main("tr_gp", ["--config", "runs/s/config.json"]), 2)
    again = ["--resume", "s", *world, *one, "--max-steps", "5000000"]
    assert "Reached the goal" in said(learn.main("tr_gp", again), 0)
    assert "give --world" in said(tools.main(["verify", "runs/s"]), 2)
    report = json.loads(said(tools.main(["verify", "runs/s", *world, *one, "--json"]), 0))
    assert report["solved"] == 1000
    assert "-> swap" in said(tools.main(["replay", "runs/s", *world]), 0)
    assert "def policy" in said(tools.main(["show", "runs/s", "--as", "python"]), 0)
    assert "swap" in said(tools.main(["show", "runs/s", "--as", "tree"]), 0)
    other = ["--world", SORTING.replace("Sorting", "Hanoi")]
    assert "has no feature" in said(tools.main(["verify", "runs/s", *other]), 2)
    program = evoblocks.load_program("runs/s")
    assert evoblocks.success_rate(world_in_file(SORTING), program, size=18, count=20) == 1


def test_a_study_takes_its_world_from_the_flag_alone(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evoblocks.runtime.figures.canvas.save_figures", lambda *_: None)
    text = 'command = "tr_gp"\nseeds = 1\n[common]\nmax_steps = 1\nselection = "auction"\n'
    (tmp_path / "a.toml").write_text(text)
    (tmp_path / "b.toml").write_text(f"{text}world = {SORTING!r}")
    assert tools.main(["study", "a.toml", "--world", SORTING, "--workers", "1"]) == 0
    assert tools.main(["study", "b.toml"]) == 2
    output = capsys.readouterr()
    assert "steps in the world" in output.out
    assert "give --world" in output.err


def test_an_exported_policy_takes_gymnasiums_own_observation():
    search = evoblocks.teleo_reactive(
        gym="CliffWalking-v1", target_return=-13, episode_limit=30, selection="auction", seed=1
    )
    program = evoblocks.read_tr(str(evoblocks.evolve(search, workers=1).program))
    env, policy = gymnasium.make("CliffWalking-v1"), exported(program)
    cell, _ = env.reset()
    for _ in range(13):
        cell, _, arrived, *_ = env.step(policy(cell))
    assert arrived
    assert len(program) <= 4
    assert evoblocks.replay(program).ending == "Succeeded after 13 steps, with a return of -13."


def test_a_solver_is_shortened_and_stays_the_runs_program_meanwhile(monkeypatch):
    monkeypatch.setattr("evoblocks.worlds.search.shortening.SHORTENED", range(2, 99))
    run, lengths = evoblocks.Run(evoblocks.teleo_reactive(world=SORTING, **SMALL)), []
    while not run.over:
        row = run.step()
        if run.state.has_accepted:
            lengths.append(row["length"])
            assert len(rules_in(run.state.champion)) < len(run.program) or run.over
            assert evoblocks.success_rate(run.experiment.task.world, run.program, 4, 20) == 1
    assert len(lengths) > 10
    assert lengths == sorted(lengths, reverse=True)
    doubted = run.experiment.doubted(run.state)
    assert (doubted.has_accepted, doubted.best) == (False, run.state.best)


def test_the_toolbox_works_in_deaps_loop_and_its_mutate_in_ours():
    random.seed(1)
    search = evoblocks.teleo_reactive(world=Corridor(), selection="lexicase", seed=1)
    toolbox, calls = search.toolbox, []

    def mutate(tree):
        calls.append(tree)
        return gp.mutUniform(tree, toolbox.expr, search.pset)

    toolbox.register("mutate", mutate)
    trees, _ = algorithms.eaSimple(toolbox.population(n=60), toolbox, 0.5, 0.5, 10, verbose=False)
    best = tools_of_deap.selBest(trees, 1)[0]
    assert best.fitness.values[0] < -0.8
    assert toolbox.compile(best)((0, 4)) == "right"
    calls.clear()
    evoblocks.Run(search).step()
    assert calls
    search = evoblocks.teleo_reactive(world=Corridor(), selection="auction")
    search.toolbox.register("select", tools_of_deap.selBest)
    with pytest.raises(evoblocks.InputError, match="never call your select"):
        evoblocks.evolve(search)


@given(st.randoms(), st.tuples(st.integers(0, 4), st.integers(0, 4)))
def test_any_tree_acts_as_it_reads(rng, seen):
    def value(nodes):
        node = next(nodes)
        if not node.arity:
            is_feature = node.value in Corridor.features
            return (
                (seen[node.place], 1)
                if is_feature
                else node
                if node.ret is Action
                else (node.constant, 0)
            )
        parts = [value(nodes) for _ in range(node.arity)]
        if node.name in ("If", "And"):
            return all(parts) if node.name == "And" else parts[1] if parts[0] else parts[2]
        compare = dict(zip(COMPARISONS, ("eq", "ne", "le", "ge", "lt", "gt"), strict=True))
        (left, right), degrees = zip(*parts, strict=True)  # a test must be linear in the features
        if node.name in ("Plus", "Times"):
            return (
                (left + right, max(degrees))
                if node.name == "Plus"
                else (left * right, sum(degrees))
            )
        return max(degrees) == 1 and getattr(operator, compare[node.name])(left, right)

    random.seed(rng.random())
    tree = evoblocks.generate(CORRIDOR.pset, 1, 5)
    assert CORRIDOR.toolbox.compile(tree)(seen) == Corridor.actions[value(iter(tree)).place]


def test_spaces_give_named_features():
    class Nested(gymnasium.Env):
        action_space = spaces.Discrete(2, start=5)
        parts = spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(1)])
        observation_space = spaces.Dict(at=spaces.Box(0, 1, (2,)), has=parts)

        def reset(self, seed=None, options=None):
            return {"at": np.zeros(2), "has": (1, np.ones(1))}, {}

        def step(self, action):
            return self.reset()[0], 0, False, False, {}

    env = gymnasium.make(gymnasium.envs.registration.EnvSpec("N", Nested), 9, True)
    schema = surveyed(as_world(env)).schema
    kinds = {"at_0": "number", "at_1": "number", "has_0": "integer", "has_1_0": "boolean"}
    assert {each.name: each.kind for each in schema.features} == kinds
    assert schema.actions == [5, 6]
    taxi = evoblocks.teleo_reactive(gym="Taxi-v4")
    code = taxi.task.world.env.unwrapped.encode(3, 1, 4, 2)
    assert [each.of(code) for each in taxi.schema.features] == [3, 1, "aboard", "yellow"]


def test_a_world_that_never_pays_is_diagnosed():
    world = corridor(act=lambda self, state, action: (state, 0.0, True))
    run = evoblocks.evolve(evoblocks.teleo_reactive(world=world, max_steps=1, **SMALL), workers=1)
    assert not run.solved
    assert run.summary["verification"]["diagnosis"] == "no reward"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"world": changed(LiftEnv, action_space=spaces.MultiBinary(2))}, "Discrete or Box"),
        ({"gym": "CartPole-v7"}, "CartPole-v1"),
        ({"gym": "no_such_module:CartPole-v1"}, "no_such_module"),
        ({"gym": "CartPole-v1", "blocks": 3}, "blocks would do nothing"),
        ({"gym": "CartPole-v1", "target_return": "high"}, "must be a number"),
        ({"target_return": 3}, "give one of gym and world"),
        ({"world": "nowhere.py:W"}, "no file nowhere.py"),
        ({"world": SORTING + "s"}, "nearest is 'Sorting'"),
        ({"world": random.Random()}, "needs a method draw"),
        ({"world": corridor(features=("here",))}, "1 features, but an observation has 2"),
        ({"world": corridor(actions=("left", "left"))}, "none twice"),
        ({"world": corridor(observe=lambda self, state: (1, np.nan))}, "NaN"),
    ],
)
def test_bad_input_is_refused(settings, message):
    with pytest.raises(evoblocks.InputError, match=message):
        evoblocks.teleo_reactive(**settings)
