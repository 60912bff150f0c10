"""Ordinary Python works in a world and its language, and a slip is named whenever it comes."""

import enum
import functools
import math
import operator
import random

import cloudpickle
import numpy as np
import pytest
from deap import gp
from hypothesis import given
from hypothesis import strategies as st

import evoblocks
from evoblocks import InputError
from evoblocks.rules.trees.compiler import compile_tree
from evoblocks.rules.trees.storage import read_trees, write_trees
from evoblocks.runtime.parallel import tasks
from evoblocks.search.world import memory_key
from tests.support import pickled
from tests.worlds.walks import Check, Step, Walk, language, learn, tree


class Way(enum.IntEnum):
    BACK = -1
    AHEAD = 1


@pytest.mark.parametrize(
    ("method", "answer", "cause"),
    [
        ("act", ((0, 1), math.nan, False), "the reward nan"),
        ("act", ((0, 1), "1", False), "the reward '1'"),
        ("act", ((0, 1), np.ones(2), False), "the reward array"),
        ("act", ((0, 1), 0, None), "over = None"),
        ("act", ((0, 1), 0, False, False, {}), r"must return \(state, reward, over\)"),
        ("limit", 0, "must be a whole number"),
        ("limit", 2.5, "must be a whole number"),
        ("draw", None, "draw returned None"),
        ("observe", None, "observe returned None"),
        ("observe", (0, 1, 2), "must return a tuple of 2"),
        ("observe", {0, 1}, "must return a tuple of 2"),
        ("observe", {"me": 0, "exit": 1}, "but not 'door'"),
        ("observe", (0, math.nan), "NaN"),
        ("observe", np.array([0, math.nan], np.float32), "NaN"),
    ],
)
def test_a_late_slip_stops_the_run(method, answer, cause):
    world = Walk()
    run = evoblocks.Run(evoblocks.Economy(world, language()))
    setattr(world, method, lambda *_: answer)
    with pytest.raises(InputError, match=cause):
        run.step()


@pytest.mark.parametrize("slot", ["bid", "tax", "curriculum"])
def test_a_slot_that_gives_no_number_is_named(slot):
    economy = evoblocks.Economy(Walk(), language())
    economy.toolbox.register(slot, lambda _: math.nan)
    with pytest.raises(InputError, match=f"{slot} .* nan"):
        evoblocks.Run(economy).step()


@pytest.mark.parametrize(
    "seen", [{"door": 2, "me": 0, "other": 1}, [0, 2], np.array([0, 2]), (np.int8(0), 2.0)], ids=str
)
def test_observations_of_any_ordinary_shape(seen):
    pset = language()
    assert compile_tree(pset, tree(pset, "when", "lt", "me", "door", "ahead"))(seen) == 1
    assert compile_tree(pset, tree(pset, "when", "lt", "door", "me", "ahead"))(seen) is None


def test_one_argument_takes_a_dict_whole_unless_it_is_a_scalar():
    for kind, expected in (int, 3), (dict, {"ARG0": 3}):
        pset = gp.PrimitiveSetTyped("one", [kind], kind)
        assert compile_tree(pset, tree(pset, "ARG0"))({"ARG0": 3}) == expected


def test_awkward_names_and_values_learn_and_pickle():
    class Named(Walk):
        def observe(self, state):
            return {"the door": state[1], "lambda": state[0]}

    pset = language(("lambda", "the door"), {"go-back": Way.BACK})
    pset.addTerminal(np.int64(1), Step)
    run = learn(Named(), pset)
    assert run.solved
    copy = pickled(run.program)
    assert (copy({"lambda": 0, "the door": 2}), copy((2, 0))) == (1, Way.BACK)
    assert str(copy) == str(run.program)


def test_a_terminal_is_never_taken_for_an_argument_or_for_code():
    pset = language(steps={})
    for step in ("me", "1/0", Way.AHEAD):
        pset.addTerminal(step, Step)
    pset.addTerminal(7, Step, "door")
    me, door = pset.terminals[int]
    for node, action in zip(pset.terminals[Step], ("me", "1/0", Way.AHEAD, 7), strict=True):
        saved = write_trees([[pset.mapping["when"], pset.mapping["lt"], me, door, node]])
        assert compile_tree(pset, read_trees(saved, pset)[0])((0, 1)) is action
    assert len(evoblocks.generate(pset, 1, 2)) == 5


def test_a_deep_tree_runs():
    pset = language()
    pset.addPrimitive(operator.not_, [Check], Check)
    deep = tree(pset, "when", *["not_"] * 3001, "lt", "me", "door", "back")
    assert [compile_tree(pset, deep)(seen) for seen in ((0, 1), (1, 0))] == [None, -1]


SUMS = gp.PrimitiveSetTyped("sums", [int] * 3, int)
SUMS.addPrimitive(operator.sub, [int, int], int)
SUMS.addPrimitive(operator.neg, [int], int)
SUMS.addPrimitive(lambda: 11, [], int, "eleven")
SUMS.addPrimitive(lambda a, b, c: b if a > 0 else c, [int] * 3, int, "pick")
SUMS.addTerminal(5, int, "five")
SUMS.addEphemeralConstant("digit", functools.partial(random.randrange, 10), int)


@given(st.randoms(), st.tuples(*[st.integers(-9, 9)] * 3))
def test_a_policy_computes_what_deap_does(rng, seen):
    random.seed(rng.random())
    agent = evoblocks.Individual(evoblocks.generate(SUMS, 0, 5))
    assert compile_tree(SUMS, agent)(seen) == gp.compile(agent, SUMS)(*seen)


@pytest.mark.parametrize("value", [np.float32(0.1), np.int8(3), np.str_("a"), Way.BACK, True, 0.1])
def test_an_ephemeral_constant_is_saved_as_it_is(value):
    pset = gp.PrimitiveSetTyped("one", [int], type(value))
    pset.addEphemeralConstant("k", functools.partial(random.choice, [value]), type(value))
    ((node,),) = read_trees(write_trees([[pset.mapping["k"]()]]), pset)
    assert (node.value, type(node.value)) == (value, type(value))


def test_an_ephemeral_constant_follows_the_seed_on_a_worker():
    pset = language()
    pset.addEphemeralConstant("k", functools.partial(random.randrange, 10**9), int)

    def first(seed):
        random.seed(seed)
        return pset.mapping["k"]().value

    there = [
        tasks.unwrap(tasks.perform(tasks.wrap(cloudpickle.dumps(first), seed))) for seed in (1, 2)
    ]
    assert there == [random.Random(seed).randrange(10**9) for seed in (1, 2)]
    own = random.Random(1)
    assert pickled(own).random() == own.random()


def test_remembered_answers_tell_observations_apart():
    keys = [memory_key(seen) for seen in (1, True, (1,), (True,), (1, 0), (True, 0), "1")]
    assert len(set(keys)) == len(keys)
    assert [memory_key(seen) for seen in ([1], {"a": 1}, np.ones(1), ([1], 2))] == [None] * 4


def test_savings_can_be_sent_to_another_process():
    random.seed(1)
    economy = evoblocks.Economy(Walk(), language())
    auction = economy.selection(instances=5)
    agents = auction([economy.toolbox.individual() for _ in range(40)], 10)
    savings = list(map(pickled(auction.savings), pickled(agents)))
    assert savings == list(map(auction.savings, agents))
    assert min(savings) > (0,)
