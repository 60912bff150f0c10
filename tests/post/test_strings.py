"""A slip in a user's compiled world is an error, however late it comes."""

import numba
import numpy as np
import pytest

import evoblocks
from evoblocks import FAILED, GOING, SOLVED, InputError, pop, push, top
from evoblocks.post.play import Player
from evoblocks.search.cases import make_cases
from tests.support import GREEDY, LISTING_2, PAPERS_POST, pickled

TABLE = np.arange(3)
WANTED = 0


def world(act, **changes):
    shape = {"fields": 2, "symbols": "ab", "actions": ["one", "two"], "largest_size": 1}
    shape |= {"draw": lambda board, rng: push(board, 0, 0), "limit": lambda size: 20}
    return evoblocks.StringWorld(act=act, **shape | changes)


def outcome(string_world, action):
    program = evoblocks.read_post(f"(x0)(x1) -> {action}", world=string_world)
    cases = make_cases(np.ones(1), np.random.default_rng(0))
    return Player(string_world).play(program.rules, cases).outcomes[0]


@numba.njit
def _poke(board, place):
    board.cells[0][place] = 1


def _slip(board, action):
    if action == 0:
        push(board, 2, 0)
    elif action == 1:
        pop(board, -1)
    elif action == 2:
        top(board, 10**9)
    elif action == 3:
        push(board, 1, 256)
    elif action == 4:
        push(board, 0, pop(board, 1))
    elif action == 5:
        while True:
            push(board, 0, 0)
    elif action == 6:
        board.length[1] -= 1
    elif action == 7:
        board.length[0] = 2001
    elif action == 8:
        return board.length[2]
    elif action == 9:
        return board.cells[1, board.length[1] - 1]
    elif action == 10:
        board.cells[0, 2000] = 0
    elif action == 11:
        board.cells[0, 0] = 256
    elif action == 12:
        board.cells[0][0] = 2
    elif action == 13:
        board.length[:][5] = 1
    elif action == 14:
        board.size = 10**6
    elif action == 15:
        return 3
    elif action == 16:
        return None
    elif action == 17:
        return TABLE[action]
    elif action == 18:
        _poke(board, 10**9)
    elif action == 19:
        return 1 // board.length[1]
    elif action == 20:
        raise KeyError("mine", action)
    return SOLVED


SLIPS = [
    *[(InputError, "a field that the world lacks")] * 3,
    *[(InputError, "a symbol that the world lacks")] * 2,
    (InputError, "is full"),
    *[(InputError, "a value in board.length must be from 0 to 2,000")] * 2,
    (InputError, "first index of board.length must be from 0 to 1$"),
    *[(InputError, "second index of board.cells must be from 0 to 1,999")] * 2,
    (InputError, "a value in board.cells must be from 0 to 1$"),
    *[(InputError, "a field or a symbol that the world lacks")] * 2,
    (InputError, "must not change"),
    *[(InputError, "must return GOING, SOLVED or FAILED")] * 2,
    *[(IndexError, "out of bounds")] * 2,
    (ZeroDivisionError, "by zero"),
    (KeyError, "'mine', 20"),
]
SLIPPERY = world(_slip, actions=[f"a{number}" for number in range(len(SLIPS) + 1)])


@pytest.mark.parametrize("number", range(len(SLIPS)))
def test_a_slip_in_compiled_code_is_raised(number):
    kind, cause = SLIPS[number]
    with pytest.raises(kind, match=cause):
        outcome(SLIPPERY, f"a{number}")
    assert outcome(SLIPPERY, f"a{len(SLIPS)}") == SOLVED


def test_the_first_check_guards_helpers_too():
    with pytest.raises(IndexError):
        world(lambda board, action: _poke(board, 10**9)).check()


def _late(board, action):
    push(board, 0, 0)
    if board.length[0] > 6:
        raise ZeroDivisionError("mine")
    return GOING


LATE = world(_late)


def test_a_late_error_stops_a_run_on_workers():
    economy = evoblocks.PostEconomy(LATE, economies=2, root_fills_gaps=True, max_instances=3000)
    with pytest.raises(ZeroDivisionError, match="mine"):
        with evoblocks.Workers(2) as workers:
            evoblocks.evolve(economy, map_=workers.map)


def test_a_late_error_comes_through_an_exchange():
    exchange = evoblocks.PostExchange(LATE)
    exchange.admit(evoblocks.read_post("(x0)(x1) -> one", world=LATE).tree)
    with pytest.raises(ZeroDivisionError, match="mine"):
        exchange.trade(1)


def test_an_error_in_draw_is_raised():
    def draw(board, rng):
        raise ValueError("no deal")

    with pytest.raises(ValueError, match="no deal"):
        outcome(world(lambda board, action: GOING, draw=draw), "one")


@numba.njit
def _is_wanted(action):
    return action == WANTED


def _wanted(board, action):
    return SOLVED if action == WANTED and _is_wanted(action) else FAILED


def test_a_rebuilt_world_sees_a_changed_constant_and_takes_it_along(monkeypatch):
    assert outcome(world(_wanted), "one") == SOLVED
    with monkeypatch.context() as patch:
        patch.setitem(globals(), "WANTED", 1)
        sent = pickled(world(_wanted))
    assert outcome(sent, "two") == SOLVED


@pytest.mark.parametrize("limit", [0, -1, 2.5, None, float("nan"), 2**70])
def test_a_bad_limit_at_any_size_is_refused(limit):
    bad = world(_late, largest_size=3, limit=lambda size: limit if size == 2 else 5)
    with pytest.raises(InputError, match=r"limit\(2\) must be a whole number"):
        evoblocks.PostEconomy(bad)


def test_programs_of_every_language_pickle():
    post = evoblocks.read_post("(a)() -> two", world=LATE)
    assert pickled(post).actions(["a", ""]) == ["two"]
    for program in (
        evoblocks.load_program(LISTING_2),
        evoblocks.load_program(PAPERS_POST),
        evoblocks.read_tr(GREEDY),
    ):
        copy = pickled(program)
        assert (str(copy), copy.tree) == (str(program), program.tree)
        assert pickled(program.tree) == program.tree
