import copy
import functools
import operator
import random

import pytest
from deap import algorithms, gp

import evoblocks
from evoblocks.post.language import PostLanguage
from tests.support import outcome_of


class Line:
    """Walk to 0, at a cost for each step."""

    largest_size = 6

    def draw(self, size, rng):
        return rng.choice([-size, size])

    def observe(self, place):
        return place

    def act(self, place, step):
        return place + step, 3.0 if place + step == 0 else -0.1, place + step == 0

    def limit(self, size):
        return size + 2


class Rule(evoblocks.Marker): ...


class Test(evoblocks.Marker):
    __test__ = False


class Step(evoblocks.Marker): ...


PSET = gp.PrimitiveSetTyped("line", [int], Rule)
PSET.renameArguments(ARG0="place")
PSET.addPrimitive(lambda test, step: step if test else None, [Test, Step], Rule, "when")
PSET.addPrimitive(operator.lt, [int, int], Test)
PSET.addEphemeralConstant("constant", functools.partial(random.randint, -2, 2), int)
PSET.addTerminal(-1, Step, "left")
PSET.addTerminal(1, Step, "right")


def economy(seed=1, **settings):
    return evoblocks.Economy(Line(), PSET, seed=seed, **settings)


def test_one_call_gives_a_program_a_logbook_and_plots_and_conserves_money():
    before = random.getstate()
    run = evoblocks.evolve(economy())
    assert run.solved
    assert evoblocks.success_rate(Line(), run.program, 50) == 1
    assert run.logbook.select("instances")[-1] == run.summary["effort"]
    assert {"fitness", "agents", "sizes"} <= run.figures().keys()
    books, accounts = run.state.markets[0].ledger.books[0], run.state.markets[0].ledger.accounts
    assert accounts["wealth"].sum() + books["root_wealth"] == pytest.approx(
        books["rewards"] - books["taxes"]
    )
    assert random.getstate() == before


def unsolvable(**settings):
    experiment = economy(**settings)
    experiment.toolbox.register("curriculum", lambda progress: 1 + progress.instances % 2)
    experiment.passes = lambda *_: False
    return experiment


def test_a_checkpoint_resumes_a_users_world_exactly(tmp_path):
    evoblocks.evolve(unsolvable(max_instances=6000), name="whole", out=tmp_path)
    for budget in (1000, 6000):
        evoblocks.evolve(unsolvable(max_instances=budget), name="parts", out=tmp_path, resume=True)
    assert outcome_of(tmp_path / "runs/parts") == outcome_of(tmp_path / "runs/whole")
    assert len(outcome_of(tmp_path / "runs/whole")[1]["log.csv"]) > 1


def test_a_study_of_a_users_world_is_the_same_on_workers(tmp_path, monkeypatch):
    def make(seed):
        return economy(seed, epsilon=0.1)

    monkeypatch.setattr("evoblocks.runtime.study.BRIEF_SECONDS", 0)  # or no worker may be needed
    with evoblocks.Workers(2) as workers:
        studies = [
            evoblocks.run_study({"line": make}, [1, 2], name=name, out=tmp_path, map_=map_)
            for name, map_ in (("here", map), ("there", workers.map))
        ]
    here, there = ([(run["solved"], run["effort"]) for run in study.runs] for study in studies)
    assert here == there
    assert here[0][0] == 1


def test_bid_tax_creation_and_curriculum_can_be_replaced():
    experiment, asked = economy(), []
    create = experiment.toolbox.create
    experiment.toolbox.register("bid", lambda best: best + 0.25)
    experiment.toolbox.register("tax", lambda tree: 0.0)
    experiment.toolbox.register("curriculum", lambda progress: 2)
    experiment.toolbox.register("create", lambda *given: asked.append(given) or create(*given))
    run = evoblocks.Run(experiment)
    asked.clear()  # the world's check made some agents too
    run.step()
    ledger = run.state.markets[0].ledger
    assert not (ledger.accounts["bid"][ledger.bidders[: ledger.books["bidders"][0]]] % 0.25).any()
    assert ledger.books["taxes"][0] == 0
    assert run.state.markets[0].curriculum.tried.nonzero()[0].tolist() == [2]
    assert len(asked) >= ledger.books["births"][0] > 0  # blind play makes agents too


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"act": None}, r"needs a method act\(state, action\)"),
        ({"largest_size": 0}, "needs largest_size"),
        ({"limit": lambda self, size: 2.5}, r"limit\(\d\) must be a whole number"),
        ({"draw": lambda self, size, rng: None}, "draw returned None"),
        ({"draw": lambda self, size, rng: random.random()}, "in two ways"),
        ({"act": lambda self, state, action: (state, 0)}, r"must return \(state, reward, over\)"),
        ({"act": lambda self, state, action: (state, None, True)}, "must be a number"),
    ],
)
def test_the_checker_names_what_is_wrong(changes, cause):
    with pytest.raises(evoblocks.InputError, match=cause):
        evoblocks.Economy(type("Broken", (Line,), changes)(), PSET).check()


def test_an_error_in_a_users_world_keeps_its_traceback():
    class Faulty(Line):
        def act(self, place, step):
            return 1 / 0

    with pytest.raises(ZeroDivisionError) as caught:
        evoblocks.evolve(evoblocks.Economy(Faulty(), PSET))
    assert caught.traceback[-1].name == "act"


def test_the_compiled_economy_stands_in_select_with_deaps_own_variation():
    random.seed(1)
    world = evoblocks.four_stacks(3)
    auction = evoblocks.AuctionSelection(evoblocks.PostExchange(world, seed=1), instances=10)
    toolbox = evoblocks.hayek4(selection="lexicase").toolbox
    toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=PostLanguage(world).pset)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("select", auction)
    toolbox.register("evaluate", auction.savings)
    algorithms.eaSimple(toolbox.population(n=100), toolbox, 0.3, 0.7, 12, verbose=False)
    assert auction.exchange.ledger.books["rewards"][0] > 500
    assert max(auction.savings(agent) for agent in auction.agents()) > (1,)


def test_a_string_world_is_checked_before_it_is_compiled():
    def world(act):
        return evoblocks.StringWorld(
            fields=1,
            symbols="ab",
            actions=["go"],
            draw=lambda board, rng: evoblocks.push(board, 0, 1),
            act=act,
            limit=lambda size: 3,
            largest_size=1,
        )

    with pytest.raises(evoblocks.InputError, match="must return GOING"):
        evoblocks.PostEconomy(world(lambda board, action: None))
    with pytest.raises(evoblocks.InputError, match="a field or a symbol"):
        evoblocks.PostEconomy(world(lambda board, action: evoblocks.push(board, 0, 2) or 0))
    with pytest.raises(ZeroDivisionError):
        evoblocks.PostEconomy(world(lambda board, action: 1 // action))


def test_a_run_is_not_resumed_in_a_world_of_another_size(tmp_path):
    evoblocks.evolve(economy(max_instances=1), name="a", out=tmp_path)
    larger = evoblocks.Economy(type("Longer", (Line,), {"largest_size": 500})(), PSET, seed=1)
    with pytest.raises(evoblocks.InputError, match="largest_size = 6"):
        evoblocks.evolve(larger, name="a", out=tmp_path, resume=True)


def test_a_name_at_two_types_is_refused():
    pset = gp.PrimitiveSetTyped("twice", [int], int)
    for kind in (int, str):
        pset.addPrimitive(max, [kind, kind], kind)
    with pytest.raises(evoblocks.InputError, match="'max' is in the primitive set at two types"):
        evoblocks.Economy(Line(), pset).check()


class Locks:
    """Each of four doors in a row opens to its own key, which no general rule can tell."""

    largest_size = 1

    def draw(self, size, rng):
        return -2

    def observe(self, door):
        return door

    def act(self, door, key):
        fits = key == (1, -1, 1, -1)[door + 2]
        return door + 1, float(fits and door == 1), not fits or door == 1

    def limit(self, size):
        return 4


def test_learned_bids_come_to_the_worth_of_each_state_and_conserve_money():
    pset = copy.deepcopy(PSET)
    pset.addPrimitive(operator.and_, [Test, Test], Test)
    run = evoblocks.evolve(evoblocks.Economy(Locks(), pset, seed=1, bids="learned"))
    assert run.solved
    assert run.summary["verification"]["found_by"] == "learned bids"
    winners = [next(run.program.offers(door))[0] for door in range(-2, 2)]
    assert [run.program.bids[n] for n in winners] == pytest.approx([0.98**3, 0.98**2, 0.98, 1])
    books, accounts = run.state.markets[0].ledger.books[0], run.state.markets[0].ledger.accounts
    assert accounts["wealth"].sum() + books["root_wealth"] == pytest.approx(
        books["rewards"] - books["taxes"]
    )


def test_both_kinds_of_bid_trade_unless_a_term_of_fixed_bids_is_replaced():
    run = evoblocks.Run(unsolvable())
    run.step(), run.step()
    assert [market.ledger.books["auctions"][0] > 0 for market in run.state.markets] == [True] * 2
    experiment = economy(bids="learned")
    experiment.toolbox.register("bid", lambda best: best + 1)
    with pytest.raises(evoblocks.InputError, match="are for fixed bids"):
        evoblocks.evolve(experiment)
    with pytest.raises(evoblocks.InputError, match="epsilon would do nothing"):
        economy(bids="learned", epsilon=0.5)


@pytest.mark.parametrize("cause", ["no reward", "nobody bid"])
def test_a_failure_is_diagnosed(cause):
    world = Line()
    experiment = evoblocks.Economy(world, PSET, seed=1, max_instances=1, checked=10)
    if cause == "no reward":
        world.act = lambda place, step: (place, 0.0, True)
    else:
        near = {-1: 1, 1: -1}.get
        experiment.toolbox.register("compile", lambda tree: near)
    assert evoblocks.evolve(experiment).summary["verification"]["diagnosis"] == cause
