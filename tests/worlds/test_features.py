"""Features and actions as users write them."""

import enum
import itertools
import math
import random

import numpy as np
import pytest

import evoblocks
from tests.support import exported, pickled
from tests.worlds.samples import Lift, changed, learned, one_choice

pytestmark = pytest.mark.usefixtures("short_exams")
Way = enum.StrEnum("Way", "down up")


@pytest.mark.parametrize(
    "changes",
    [
        {"actions": list(Way), "rise": lambda self, action: 1 if action is Way.up else -1},
        {"actions": {"down": None, "up": "up"}},
        {"features": {"side": "DU"}, "observe": lambda self, state: ("DU"[state[1] > 0],)},
        {"features": {"floor": "integer", "call": "integer"}},
        {"features": {"floor": int, "call": float}},
        {"features": ("floor", "call", "gap"), "observe": lambda self, s: (*s, math.inf)},
    ],
    ids=["enum actions", "None", "letters", "named kinds", "types", "infinite"],
)
def test_the_saved_program_solves_the_world(changes):
    run = learned(world := changed(Lift, **changes))
    assert run.solved and evoblocks.success_rate(world, run.program, 4) == 1
    assert evoblocks.verify(evoblocks.read_tr(str(run.program)), world=world).passed


def test_a_flag_that_later_becomes_a_number_is_read_alike_everywhere():
    def act(self, state, action):
        floor = min(max(state[0] + self.rise(action), 0), 30)
        load = 3 if floor == 30 else state[1]
        return (floor, load), float(home := bool(load) and not floor), home

    world = changed(
        Lift,
        features=("load",),
        largest_size=1,
        draw=lambda self, size, rng: (0, False),
        observe=lambda self, state: state[1:],
        act=act,
        limit=lambda self, size: 64,
    )
    run = learned(world)
    program = evoblocks.read_tr(str(run.program))
    assert run.solved and evoblocks.verify(program, world=world).passed
    assert evoblocks.success_rate(world, exported(program), 1) == 1


def test_categories_in_a_set_have_one_order():
    words = ["west", "east", "here", "far"]
    sides = lambda self, state: (words[state[1] > state[0]],)  # noqa: E731
    worlds = [
        changed(Lift, features={"side": set(order)}, observe=sides)
        for order in itertools.permutations(words)
    ][::8]
    for world in worlds:
        (feature,) = evoblocks.teleo_reactive(world=world).schema.features
        assert list(feature.values) == sorted(words)


def test_integers_too_large_for_a_float_act_alike_in_the_export():
    boards = [2**60 + 1, 2**61 + 1, 2**62 + 1]
    world = one_choice(
        lambda rng: rng.choice(boards), lambda x, _, a: (a == "a") == (x == boards[1])
    )
    program = learned(world).program
    for policy in program, exported(program), pickled(program):
        assert [policy((board,)) for board in boards] == ["b", "a", "b"]


def test_too_many_features_are_refused_before_any_step():
    def act(self, state, action):
        raise AssertionError

    names = [f"pixel_{number}" for number in range(7000)]
    world = changed(Lift, features=names, observe=lambda self, s: np.zeros(7000), act=act)
    with pytest.raises(evoblocks.InputError, match="features"):
        evoblocks.teleo_reactive(world=world)


def test_a_world_that_ignores_its_rng_is_refused():
    outside = random.Random(1)
    world = changed(Lift, draw=lambda self, size, rng: (0, outside.choice([-size, size])))
    with pytest.raises(evoblocks.InputError, match="rng"):
        evoblocks.teleo_reactive(world=world)
