"""The economy that learns the cube: its books, its runs, and its DEAP toolbox."""

import collections
import copy
import itertools
import pkgutil
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from deap import algorithms, gp
from hypothesis import given, settings
from hypothesis import strategies as st

import evoblocks
from evoblocks import InputError
from evoblocks.core.chance import stream
from evoblocks.core.stored import Damaged
from evoblocks.economy import ledger
from evoblocks.post.cube import experiment as cube_experiment
from evoblocks.post.cube import toolbox as cube_toolbox
from evoblocks.post.cube.auction import new_auction, play_instance, trade
from evoblocks.post.cube.births import give_birth, new_breeding
from evoblocks.post.cube.geometry import PLACES, TURNS, cubie_names, effect_of
from evoblocks.post.cube.market import rules_of_agents, winners
from evoblocks.post.cube.motion import draw_cube
from evoblocks.post.cube.program import read_cube_program
from evoblocks.post.cube.sequences import DRAFT
from evoblocks.post.cube.settings import CubeSettings
from evoblocks.post.matcher import first_match
from evoblocks.post.rule import tokens
from evoblocks.runtime.records import checkpoint
from tests.post.cube.stickers import LEARNED
from tests.support import pickled

NO_DRAFTS = np.zeros(0, DRAFT)


def economy(**given):
    made = CubeSettings.make(**{"cube": 2, "seed": 1} | given)
    return pkgutil.resolve_name(f"evoblocks.{made.search}")(made)


def traded(experiment, market, auctions):
    puzzle, terms = experiment.puzzle, experiment.settings
    trade(
        market, puzzle, new_auction(puzzle, terms), new_breeding(puzzle, terms, NO_DRAFTS), auctions
    )


def learned(experiment):
    return evoblocks.evolve(experiment, workers=1, quiet=True)


@settings(max_examples=30)
@given(
    st.fixed_dictionaries(
        {
            "seed": st.integers(0, 10**6),
            "cube": st.sampled_from([2, 3]),
            "reward": st.sampled_from(["end", "partial"]),
            "selection": st.sampled_from(["auction", "proportional"]),
            "gap_bid": st.sampled_from(["price", "epsilon"]),
            "drafts": st.sampled_from([1, 5]),
            "max_rivals": st.sampled_from([3, 16]),
            "window": st.sampled_from([20, 500]),
        }
    )
)
def test_the_books_stay_whole_and_the_bidders_stay_filed(terms):
    experiment = economy(**terms)
    state = experiment.start()
    market, books = state.market, state.market.ledger.books[0]
    traded(experiment, market, 30_000)
    accounts, solved = market.ledger.accounts, market.curriculum.solved
    wealth = accounts["wealth"].sum() + books["root_wealth"]
    assert wealth == pytest.approx(books["rewards"] - books["taxes"], abs=1e-4)
    assert books["taxes"] > 0 and not accounts["owed"].any()
    assert not accounts["wealth"][~accounts["alive"]].any()
    assert (accounts["wealth"] >= accounts["endowment"])[accounts["alive"]].all()
    if terms["reward"] == "end":  # only a size 1 that begins solved has no owner to pay
        assert 0.8 < books["rewards"] / (solved @ np.arange(len(solved))) <= 1
    filed = experiment.restore(copy.deepcopy(state)).market  # which files them from the accounts
    in_use = np.arange(terms["max_rivals"]) < market.rival_counts[..., None]
    assert (filed.rival_counts == market.rival_counts).all()
    assert (filed.rivals[in_use] == market.rivals[in_use]).all()


def drafts_of(*rights):
    drafts = np.zeros(len(rights), DRAFT)
    for draft, right in zip(drafts, rights, strict=True):
        draft["length"] = len(right.split())
        draft["turns"][: draft["length"]] = [TURNS.index(turn) for turn in right.split()]
    return drafts


@pytest.mark.parametrize(("reward", "profits"), [("end", [-0.14, 1.8]), ("partial", [0.86, 0.8])])
def test_one_instance_worked_by_hand(reward, profits):
    """Two newborns bring a cubie home each. They bid 0.02 and 0.04, and each pays 0.16 in tax."""
    experiment = economy(reward=reward, turn_price=0.03, auction_fee=0.1, epsilon=0.02)
    puzzle, market = experiment.puzzle, experiment.start().market
    drafts = drafts_of("F U", "R U")
    cube = effect_of(TURNS.index(turn) for turn in "U' R' U' F'".split())[puzzle.homes[:2]]
    breeding = new_breeding(puzzle, experiment.settings, drafts)
    terms = new_auction(puzzle, experiment.settings).terms[0]
    assert play_instance(market, puzzle, terms, breeding, cube)
    accounts, books = market.ledger.accounts[:2], market.ledger.books[0]
    assert accounts["bid"].tolist() == pytest.approx([0.02, 0.04])
    assert accounts["alive"].tolist() == [profit > 0 for profit in profits]
    kept = [books["capital"] + profit if profit > 0 else 0 for profit in profits]
    assert accounts["wealth"].tolist() == pytest.approx(kept)
    assert (books["rewards"], books["taxes"]) == pytest.approx((2, 0.32))


def plain_instance(terms, homes, rivals, rights, cube):
    """The rules of the economy in plain Python, where a winner is always or never challenged."""
    owner, born = None, 0

    def settle(agent):
        if agent is not None and agent["profit"] < 0:
            rivals[agent["left"]].remove(agent)

    while cube != homes and born < terms.max_newborns:
        left = next((k, place) for k, place in enumerate(cube) if place != homes[k])
        bidders = [agent for agent in rivals[left] if agent is not owner]
        if bidders and not terms.births_per_turn:
            winner = max(bidders, key=lambda agent: agent["bid"])
        else:
            price = owner["bid"] if owner and terms.gap_bid == "price" else 0
            bid = max((agent["bid"] for agent in rivals[left]), default=price) + terms.epsilon
            if len(rivals[left]) == terms.max_rivals:
                rivals[left].remove(min(bidders, key=lambda agent: agent["bid"]))
            winner, born = {"left": left, "bid": bid, "turns": next(rights), "profit": 0}, born + 1
            rivals[left].append(winner)
        if owner is not None:
            owner["profit"] += winner["bid"]
        settle(owner)
        owner, cube = winner, effect_of(winner["turns"])[cube].tolist()
        owner["profit"] -= owner["bid"] + terms.auction_fee + terms.turn_price * len(owner["turns"])
    if owner is not None and cube == homes:
        owner["profit"] += len(homes)
    settle(owner)
    return cube == homes


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([0, 1]), st.sampled_from(["price", "epsilon"]))
def test_the_compiled_loop_agrees_with_a_plain_model(seed, births_per_turn, gap_bid):
    exact = {"turn_price": 2**-6, "auction_fee": 2**-5, "epsilon": 2**-5}  # in floating point
    chances = {"births": 0, "births_per_turn": births_per_turn, "clone_share": 0}
    experiment = economy(**exact, **chances, gap_bid=gap_bid, max_rivals=3)
    puzzle, market, draw = experiment.puzzle, experiment.start().market, random.Random(seed)
    rights = [tuple(draw.choices(range(9), k=draw.randint(1, 3))) for _ in range(499)]
    drafts = drafts_of(*(" ".join(TURNS[turn] for turn in right) for right in rights))
    breeding = new_breeding(puzzle, experiment.settings, drafts)
    terms = new_auction(puzzle, experiment.settings).terms[0]
    rivals, supply = collections.defaultdict(list), itertools.cycle(rights)
    for size in [1] * 150 + [2] * 50:
        homes = puzzle.homes[:size]
        cube = effect_of(draw.choices(range(9), k=9))[homes]
        solved = plain_instance(experiment.settings, homes.tolist(), rivals, supply, cube.tolist())
        assert play_instance(market, puzzle, terms, breeding, cube) == solved
        ledger.close_instance(market.ledger)
    accounts = market.ledger.accounts
    for (stage, place), agents in rivals.items():
        slots = market.rivals[stage, place, : market.rival_counts[stage, place]]
        profits = accounts["wealth"][slots] - accounts["endowment"][slots]
        assert accounts["bid"][slots].tolist() == [agent["bid"] for agent in agents]
        assert profits.tolist() == [agent["profit"] for agent in agents]
    assert accounts["alive"].sum() == sum(map(len, rivals.values())) > 0


@pytest.mark.parametrize(("drafts", "kept"), [(1, "U"), (2, "R"), (9, "F2")])
def test_only_the_control_screens_newborns(drafts, kept):
    experiment = economy(drafts=drafts)
    puzzle, market = experiment.puzzle, experiment.start().market
    breeding = new_breeding(puzzle, experiment.settings, drafts_of("U", "R", "F2", "F"))
    place = int(effect_of([TURNS.index("F2")])[puzzle.homes[0]])
    slot = give_birth(market, puzzle, breeding, 0, place, 1.0)
    assert rules_of_agents(puzzle, market.agents[[slot]])[0].turns == (TURNS.index(kept),)


@pytest.mark.parametrize("side", [2, 3])
def test_the_general_matcher_makes_the_turns_of_the_compiled_loop(side):
    """The loop has a lower bidder for each left side too, and creation is off."""
    experiment = economy(cube=side, births=0, births_per_turn=0)
    puzzle, state = experiment.puzzle, experiment.start()
    market, saved = state.market, read_cube_program(LEARNED[side])
    for index, rule in enumerate(saved.case_rules):
        stage = puzzle.homes.tolist().index(rule.home)
        for bid, right in (1.0, "U"), (2.0, saved.lines()[index].partition("->")[2]):
            cloneless = CubeSettings(cube=side, clone_share=0)
            breeding = new_breeding(puzzle, cloneless, drafts_of(right))
            give_birth(market, puzzle, breeding, stage, rule.place, bid)
    slots = winners(market)
    state = state._replace(champion=market.agents[slots], bids=market.ledger.accounts["bid"][slots])
    rules = read_cube_program(str(experiment.program(state))).rules
    auction, rng, goal = new_auction(puzzle, experiment.settings), stream(5), puzzle.homes.tolist()
    auction.terms["turn_price"] = auction.terms["auction_fee"] = 0  # so that nobody goes bankrupt
    market.ledger.accounts["endowment"] = -np.inf
    for _ in range(20):
        draw_cube(puzzle, auction.cube, auction.spare, rng)
        cube, fired = auction.cube.copy(), []
        while found := first_match(rules, [goal, cube.tolist()]):
            fired.append(tokens(rules[found[0]])[1])
            cube = effect_of(fired[-1])[cube]
        market.ledger.accounts["wins"] = 0
        assert play_instance(market, puzzle, auction.terms[0], breeding, auction.cube)
        ledger.close_instance(market.ledger)
        won = rules_of_agents(puzzle, market.agents[market.ledger.accounts["wins"] > 0])
        assert sorted(rule.turns for rule in won) == sorted(fired) and cube.tolist() == goal


def test_a_resumed_run_equals_an_unbroken_one_and_its_file_is_proved(tmp_path):
    experiment = economy(efficient=True, patience=2)
    whole, part = learned(experiment), learned(economy(efficient=True, max_instances=1))
    assert part.state.effort < whole.state.effort
    checkpoint.save(tmp_path / "state.npz", {}, part.state)
    state = checkpoint.load_state(tmp_path / "state.npz", experiment.restore)
    while not experiment.finished(state):
        state, row, *_ = experiment.advance(state, map)
    assert row | {"seconds": 0} == whole.row | {"seconds": 0}
    assert str(experiment.program(state)) == str(whole.program)
    report = evoblocks.verify(read_cube_program(str(whole.program)))
    first = learned(economy())
    assert whole.solved and first.solved and report.passed
    assert report["mean_turns"] < first.summary["verification"]["mean_turns"]
    assert {"instances", "effort", "best", "centre", "agents"} <= whole.row.keys()
    assert whole.hall_of_fame[0].fitness.values == (0, report["mean_turns"])


def test_a_step_leaves_its_state_alone_and_an_unfinished_run_is_not_passed(monkeypatch):
    monkeypatch.setitem(cube_experiment.STEP_AUCTIONS, 3, 20_000)
    experiment = economy(cube=3)
    state = experiment.advance(experiment.start(), map).state
    one, other = (experiment.advance(state, map) for _ in range(2))
    assert repr(one.row) == repr(other.row) and one.leaders == other.leaders != ()
    assert not experiment.conclude(one.state, map).reached
    assert not experiment.restore(one.state._replace(solved=True)).solved


@pytest.mark.parametrize(
    ("field", "value"), [("stage", 7), ("place", 200), ("length", 0), ("length", 33), ("turns", 9)]
)
def test_a_damaged_agent_is_refused(field, value):
    experiment = economy()
    state = experiment.start()
    traded(experiment, state.market, 5000)
    state.market.agents[field][winners(state.market)[0]] = value
    with pytest.raises(Damaged):
        experiment.restore(state)


@pytest.mark.parametrize(
    "terms", [{"cube": 4}, {"patience": 5}, {"epsilon": 0.9}, {"lower_below": 0.9}]
)
def test_settings_that_cannot_work_are_refused(terms):
    with pytest.raises(InputError, match=next(iter(terms))):
        CubeSettings.make(**terms)


@pytest.mark.parametrize("side", [2, 3])
def test_a_program_is_a_deap_tree(side):
    experiment, program = economy(cube=side), read_cube_program(LEARNED[side])
    tree = gp.PrimitiveTree.from_string(str(program.tree), experiment.pset)
    assert str(tree) == str(program.tree)
    goal = cubie_names(program.puzzle)
    observation = goal, [PLACES[place] for place in effect_of([0, 3, 7])[program.puzzle.homes]]
    compiled = gp.compile(tree, experiment.pset), experiment.toolbox.compile(tree)
    assert compiled[0](observation) == compiled[1](observation) == program(observation) != []
    mean = evoblocks.verify(program)["mean_turns"]
    assert pickled(experiment.toolbox.evaluate)(pickled(tree)) == (0, mean)


@pytest.mark.parametrize("stock", [False, True])
def test_deap_evolves_with_the_toolbox(stock):
    experiment = economy()
    toolbox = experiment.toolbox
    if stock:
        toolbox.register("mutate", gp.mutUniform, expr=toolbox.expr, pset=experiment.pset)
    random.seed(1)
    population = toolbox.population(40)
    before = list(map(toolbox.evaluate, population))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(toolbox.evaluate, population)) == before
    population, _ = algorithms.eaSimple(population, toolbox, 0.5, 0.5, 10, verbose=False)
    assert sum(each.fitness.values[0] for each in population) < sum(each[0] for each in before)


def test_a_users_mutate_makes_the_newborns(monkeypatch):
    monkeypatch.setattr(cube_toolbox, "MUTANTS", 200)
    experiment, parents = economy(), []

    def mutate(tree):
        parents.append(tree)
        text = f"Rule(cubie_DLF, at_URF, {random.choice(['F', 'F2', 'Fi'])})"
        return (gp.PrimitiveTree.from_string(text, experiment.pset),)

    experiment.toolbox.register("mutate", mutate)
    state = experiment.advance(experiment.start(), map).state
    agents = state.market.agents[state.market.ledger.accounts["alive"]]
    rights = {rule.turns for rule in rules_of_agents(experiment.puzzle, agents)}
    assert len(parents) == 200 and rights and rights <= {(6,), (7,), (8,)}
