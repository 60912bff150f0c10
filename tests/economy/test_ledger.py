import collections
import copy
import types

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoblocks import four_stacks
from evoblocks.core.chance import stream
from evoblocks.economy import curriculum, ledger
from evoblocks.economy.audit import Trial, prune
from evoblocks.economy.fixed_bids import FixedBidAuction
from evoblocks.post.checks.trace import random_instance
from evoblocks.post.economy.auction import trade
from evoblocks.post.economy.market import new_market
from evoblocks.post.program import PostProgram
from evoblocks.post.settings import HayekSettings

WORLD = four_stacks(3)


@settings(max_examples=25)
@given(
    seed=st.integers(0, 10**6),
    bursts=st.lists(st.integers(1, 3000), min_size=1, max_size=4),
    preset=st.sampled_from(["default", "paper"]),
    max_agents=st.sampled_from([3, 30, 512]),
    proportional=st.booleans(),
)
def test_all_wealth_is_rewards_less_taxes(seed, bursts, preset, max_agents, proportional):
    market = new_market(WORLD, HayekSettings.make(preset=preset, max_agents=max_agents), seed)
    market.terms["proportional"] = proportional
    accounts, books, pool = market.ledger.accounts, market.ledger.books[0], market.pool
    for instances in bursts:
        trade(market, WORLD.physics(), instances, 10**9)
        wealth = accounts["wealth"].sum() + books["root_wealth"]
        assert wealth == pytest.approx(books["rewards"] - books["taxes"], abs=1e-6)
        assert books["rewards"] == market.curriculum.solved @ np.arange(
            len(market.curriculum.solved)
        )
        assert books["taxes"] > 0
        bids = accounts["bid"][market.ledger.bidders[: books["bidders"]]].tolist()
        assert bids == sorted(bids, reverse=True)
        living = market.agents[accounts["alive"]]
        held = collections.Counter(
            rule for a in living for rule in a["rules"][: a["size"]].tolist()
        )
        assert held == {
            rule: pool.uses["holders"][rule] for rule in pool.slots[: pool.used[0]].tolist()
        }


def test_one_instance_worked_by_hand():
    book = ledger.new_ledger(HayekSettings.make(preset="paper"), stream(0))
    book.books["capital"] = 5
    parent = ledger.open_account(book, ledger.ROOT, 0.0)
    book.accounts["wealth"][parent] = book.accounts["opening"][parent] = 60
    child, loser = (ledger.open_account(book, parent, upkeep) for upkeep in (0.01, 0.0))
    for slot, bid in ((loser, 2.0), (child, 1.0)):
        ledger.open_auction(book)
        ledger.place_bid(book, slot, bid)
        ledger.sell_world(book, slot)
    ledger.reward_owner(book, 4.0)
    assert ledger.settle(book) == 1
    dividend = 0.25 * (4 - 1 - 0.02) + 1e-4
    assert book.accounts["wealth"][child] == pytest.approx(5 + 4 - 1 - 0.02 - dividend)
    assert not book.accounts["alive"][loser]  # it paid 2 and was paid 1; its parent gets the rest
    assert book.accounts["wealth"][parent] == pytest.approx(60 - 10 + dividend + 4 - 1e-4)
    assert book.books["root_wealth"][0] == pytest.approx(-5 + 2 + 1e-4)


class PlainStacks:
    """The four-stack world in Python, where an action is the whole right side of a rule."""

    largest_size = WORLD.largest_size

    def __init__(self, seeds):
        self.seeds = seeds

    def draw(self, size, rng):
        return ("", *random_instance(WORLD, size, self.seeds.pop(0))[1:-1].split(")(")), 0

    def observe(self, state):
        return state[0]

    def limit(self, size):
        return 10**6

    def act(self, state, actions):
        fields, taken = list(state[0]), state[1] + (not actions)
        size = len(fields[1])
        for action in actions:
            if action == "*":
                return state, size * (fields[1] == fields[2]), True
            if (taken := taken + 1) > 10 * size:
                break
            source, target = (
                (int(action[1]) + 1, 0) if action[0] == "g" else (0, int(action[1]) + 1)
            )
            if action[0] == "d" or not fields[0]:
                fields[source], fields[target] = (
                    fields[source][:-1],
                    fields[target] + fields[source][-1:],
                )
        return (tuple(fields), taken), 0, taken > 10 * size


@pytest.mark.parametrize(("centre", "instances"), [(3, 1000), (6, 120)])
def test_the_python_loop_and_the_compiled_loop_keep_the_same_books(centre, instances):
    """The compiled economy's children are handed to the Python one, instance by instance."""
    terms = HayekSettings.make(
        step_tax=0, match_steps=10**6, end_repeats=False, window=10, lower_below=0
    )
    market, seeds, children = new_market(WORLD, terms, 4), [], []
    while market.curriculum.course["centre"][0] < centre:
        trade(market, WORLD.physics(), 100)
    twin, rewards = copy.deepcopy(market), market.ledger.books["rewards"][0]

    def compile_agent(rules):
        programs = [
            (PostProgram(WORLD, rules[[n]].copy(), np.zeros(1)), rules[n])
            for n in range(len(rules))
        ]
        for program, _ in programs:  # so that a match with no action can be told from no match
            program.rules["right_size"] = 1
        return lambda fields: next(
            (
                [WORLD.actions[a] for a in rule["right"][: rule["right_size"]]]
                for p, rule in programs
                if p.actions(fields)
            ),
            None,
        )

    agents = types.SimpleNamespace(
        world=PlainStacks(seeds),
        policy=compile_agent,
        create=lambda *_: children.pop(0),
        bid=lambda best: best + terms.epsilon,
        tax=lambda rules: terms.rule_tax * len(rules),
        next_size=lambda progress: progress.suggested,
    )
    exchange = FixedBidAuction(agents, twin.ledger, twin.curriculum)
    accounts, physics = market.ledger.accounts, WORLD.physics()
    for slot in np.flatnonzero(accounts["alive"]).tolist():
        exchange.seat(
            slot, market.pool.rules[market.agents["rules"][slot, : market.agents["size"][slot]]]
        )
    for _ in range(instances):
        births = market.ledger.books["births"][0]
        seeds.append(
            curriculum.next_case(market.curriculum._replace(rng=market.curriculum.rng.copy()))[1]
        )
        trade(market, physics, 1, 10**9)
        for slot in sorted(np.flatnonzero(accounts["id"] > births), key=accounts["id"].item):
            size = round(accounts["upkeep"][slot] / terms.rule_tax)  # a bankrupt's own count is 0
            children.append(market.pool.rules[market.agents["rules"][slot, :size]])
        exchange.trade(1)
        assert not children
    assert twin.ledger.books.tolist() == market.ledger.books.tolist()
    assert repr(twin.ledger.accounts.tolist()) == repr(accounts.tolist())
    assert market.ledger.books["rewards"] > rewards + 100
    assert (accounts["parent_id"] > 0).any()


def test_the_curriculum_of_section_4():
    course = curriculum.new_curriculum(HayekSettings.make(preset="paper"), 2000, stream(0))

    def present(count, solved):
        for _ in range(count):
            curriculum.next_case(course)
            curriculum.note_outcome(course, max(course.course["centre"][0], 1), solved, True)
        return course.course["centre"][0]

    assert {curriculum.next_case(course)[0] for _ in range(50)} == {1}
    assert [present(1, True), present(99, True), present(1, True), present(100, False)] == [
        1,
        1,
        2,
        1,
    ]
    course.course["centre"] = 40
    sizes = [curriculum.next_case(course)[0] for _ in range(20_000)]
    assert (np.mean(sizes), np.std(sizes)) == pytest.approx((40, 6), abs=0.2)
    assert curriculum.capital(course.course[0]) == max(sizes) + 1
    assert curriculum.score(np.ones(101), np.ones(101)) == pytest.approx(100.5, abs=0.01)


@given(
    st.lists(
        st.lists(st.sampled_from([None, 0, 1]), min_size=30, max_size=30), min_size=1, max_size=8
    )
)
def test_the_audit_only_deletes_and_never_lowers_the_score(rules):
    """A rule passes on a case, or takes it and scores 0 or 1."""

    def try_out(kept, cases):
        trial = Trial(np.zeros(len(cases)), np.zeros((len(cases), len(rules)), bool))
        for row, case in enumerate(cases):
            takers = [n for n in np.flatnonzero(kept) if rules[n][case] is not None][:1]
            trial.fired[row, takers], trial.scores[row] = True, sum(rules[n][case] for n in takers)
        return trial

    offered, cases = np.arange(len(rules)) != 1, np.arange(30)
    kept, trial = prune(try_out, offered, cases)
    assert not (kept & ~offered).any()
    assert trial.scores.tolist() == try_out(kept, cases).scores.tolist()
    assert trial.scores.sum() >= try_out(offered, cases).scores.sum()
    for rule in np.flatnonzero(trial.fired.any(axis=0)):
        assert trial.scores[trial.fired[:, rule]].any()  # what only ever failed is gone
