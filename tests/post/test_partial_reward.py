"""Partial reward pays once for each block that is newly in its place."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks.core.chance import stream
from evoblocks.economy.ledger import ROOT, new_ledger, open_account
from evoblocks.post.economy.auction import trade
from evoblocks.post.economy.market import new_market
from evoblocks.post.economy.partial_reward import BLOCK_REWARD, blocks_in_place, pay_for_progress
from evoblocks.post.settings import HayekSettings
from evoblocks.post.stacks import TARGET, TEMPLATE
from evoblocks.post.strings import BOARD

WORLD = evoblocks.four_stacks(3)
STACK = st.lists(st.integers(0, 1), max_size=5)


def board_of(goal, stack):
    board = np.zeros(1, BOARD)[0]
    for field, blocks in (TEMPLATE, goal), (TARGET, stack):
        board["length"][field], board["cells"][field, : len(blocks)] = len(blocks), blocks
    return board


@given(STACK, st.lists(STACK, min_size=1, max_size=8))
def test_only_a_new_height_is_paid_however_often_it_is_rebuilt(goal, history):
    ledger = new_ledger(HayekSettings(max_agents=2), stream(0))
    ledger.books["owner"] = owner = open_account(ledger, ROOT, 0.0)
    heights = [sum(goal[:n] == stack[:n] for n in range(1, len(goal) + 1)) for stack in history]
    highest = blocks_in_place(board_of(goal, history[0]))
    assert highest == heights[0]
    for stack in history * 2:
        highest = pay_for_progress(ledger, board_of(goal, stack), highest)
    earned = BLOCK_REWARD * (max(heights) - heights[0])
    assert ledger.accounts["wealth"][owner] == ledger.books["rewards"][0] == earned


def test_an_instance_pays_its_size_if_solved_and_else_at_most_half_of_that():
    market = new_market(WORLD, HayekSettings.make(reward="partial"), 1)
    books, course, physics = market.ledger.books[0], market.curriculum, WORLD.physics()
    paid_unsolved = solved = 0
    trade(market, physics, 30_000)
    for _ in range(1000):
        before, course.tried[:], course.solved[:] = books["rewards"], 0, 0
        trade(market, physics, 1)
        size, paid = course.tried.argmax(), books["rewards"] - before
        assert paid == size if course.solved[size] else paid <= size / 2
        solved += course.solved[size]
        paid_unsolved += paid * (1 - course.solved[size])
    assert min(solved, paid_unsolved) > 20
    wealth = market.ledger.accounts["wealth"].sum() + books["root_wealth"]
    assert wealth == pytest.approx(books["rewards"] - books["taxes"])


def test_a_control_with_no_economy_refuses_it():
    with pytest.raises(evoblocks.InputError, match="reward would do nothing"):
        evoblocks.hayek4(reward="partial", selection="lexicase")
