import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evoblocks import InputError
from evoblocks.blocks import lanes, table
from tests import models


def test_the_number_of_states():
    for blocks, count in {4: 73, 5: 501, 6: 4051, 7: 37_633, 8: 394_353}.items():
        assert len(set(table.state_keys(table.all_states(blocks)).tolist())) == count


def test_the_fewest_moves_summed_over_all_states():
    sums = [lanes.fewest_moves(table.single_tower(n), False).sum() for n in (4, 5, 6)]
    assert sums == [330, 3104, 31_751]


@given(models.states(6), st.integers(-1, 5), st.integers(-1, 5), st.booleans())
def test_a_move_agrees_with_the_model_and_splits_into_legal_steps(state, block, target, unpile):
    (after,) = lanes.moved(np.array([state]), block, target, unpile)
    assert tuple(after) == models.move(state, block, target, unpile)
    for moved, source, destination in table.moves_between(np.array(state), after):
        assert state[moved] == source
        state = models.move(state, moved, destination)
        assert state[moved] == destination
    assert state == tuple(after)


def test_random_states_are_all_equally_likely():
    states = table.random_states(4, 73_000, np.random.default_rng(0))
    keys, counts = np.unique(table.state_keys(states), return_counts=True)
    assert keys.tolist() == table.state_keys(table.all_states(4)).tolist()
    assert counts == pytest.approx([1000] * 73, rel=0.12)


def test_the_grid_almost_never_gives_one_tower():
    states = table.grid_states(4, 20_000, np.random.default_rng(0))
    assert set(table.state_keys(states)) <= set(table.state_keys(table.all_states(4)))
    assert np.mean((states == -1).sum(axis=1) == 1) == pytest.approx(4 / 1820, abs=0.001)


def test_states_as_text():
    assert table.write_state(table.read_state(" 3,4|0 1  2 |")) == "0 1 2 | 3 4"
    for text in ("0 1 1", "0 2", "a b", ""):
        with pytest.raises(InputError):
            table.read_state(text)
