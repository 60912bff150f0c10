"""A run on a user's world claims only what its saved program does, and heeds its deadline."""

import math
import time

import numpy as np
import pytest

import evoblocks
from evoblocks import FAILED, GOING, SOLVED, InputError
from evoblocks.core.deadline import OutOfTime, within
from evoblocks.rules.trees.storage import write_trees
from evoblocks.search.world import play
from tests.worlds.walks import Walk, language, learn, tree

RIGHT = [("when", "lt", "me", "door", "ahead"), ("when", "lt", "door", "me", "back")]


def ending(reward, over):
    return type("Ends", (Walk,), {"act": lambda self, state, step: (state, reward, over)})()


@pytest.mark.parametrize(
    ("reward", "over", "episode"),
    [
        (-1, SOLVED, (True, -1, 1)),
        (1, FAILED, (False, 1, 1)),
        (1, GOING, (False, 2, 2)),
        (1, True, (True, 1, 1)),
        (0, True, (False, 0, 1)),
        (np.float32(2), np.True_, (True, 2, 1)),
        (np.True_, np.False_, (False, 2, 2)),
    ],
)
def test_a_world_states_its_outcome_or_ends_on_a_reward(reward, over, episode):
    solved, total, steps = episode
    assert play(ending(reward, over), lambda seen: 1, 1, 0)[:3] == (total, solved, steps)


def test_a_stray_one_is_no_claim_of_success():
    with pytest.raises(InputError, match="over = 1"):
        evoblocks.success_rate(ending(0, 1), lambda seen: 1, 1)


def with_champion(economy, rules):
    champion = write_trees([tree(economy.pset, *rule) for rule in rules])
    return economy.start()._replace(champion=champion, bids=np.ones(len(rules)), solved=True)


def test_the_conclusion_checks_the_program_that_it_returns():
    economy = evoblocks.Economy(Walk(), language())
    program, _, reached = economy.conclude(with_champion(economy, [*RIGHT, RIGHT[0]]), map)
    assert (len(program), reached) == (2, True)
    _, report, reached = economy.conclude(with_champion(economy, RIGHT[:1]), map)
    assert not reached
    assert 60 < report["by_size"]["5"]["solved"] < 140
    program, report, reached = economy.conclude(economy.start(), map)
    assert (len(program), report["solved"], reached) == (0, 0, False)


def test_luck_does_not_end_a_run():
    class Slippery(Walk):
        largest_size = 1

        def draw(self, size, rng):
            return (0, 99) if rng.random() < 0.55 else super().draw(size, rng)

    economy = evoblocks.Economy(Slippery(), language(), target=0.55, checked=40)
    state, lucky = with_champion(economy, RIGHT), 0
    for seed in range(40):
        state = state._replace(rng=np.array([seed], np.uint64), solved=True)
        lucky += economy.conclude(state, map).reached
    assert not lucky


class Mirrored(Walk):
    def act(self, state, step):
        return super().act(state, -step)


def test_a_finished_run_is_judged_afresh_in_a_changed_world(tmp_path, monkeypatch):
    monkeypatch.setattr(evoblocks.Run, "save_plots", lambda self: None)
    where = {"name": "a", "out": tmp_path, "resume": True}
    first = learn(**where)
    assert learn(**where).summary["effort"] == first.summary["effort"]
    spent = learn(Mirrored(), max_instances=1, **where)
    assert (first.solved, spent.solved) == (True, False)
    again = learn(Mirrored(), max_instances=50_000, **where)
    assert again.solved
    assert evoblocks.success_rate(Mirrored(), again.program, 20) == 1


def test_a_stale_score_does_not_keep_a_champion():
    economy = evoblocks.Economy(Mirrored(), language(), seed=1)
    economy.passes = lambda *_: False
    stale = with_champion(economy, RIGHT)._replace(solved=False, score=1.0)
    assert economy.advance(stale, map).state.champion != stale.champion


def test_saved_agents_must_fit_the_primitive_set():
    state = with_champion(evoblocks.Economy(Walk(), language()), RIGHT)
    with pytest.raises(InputError, match="use 'ahead', which the primitive set lacks"):
        evoblocks.Economy(Walk(), language(steps={"on": 1})).restore(state)
    changed = language(steps={"back": -1})
    changed.addTerminal(1, int, "ahead")
    with pytest.raises(InputError, match="do not fit the primitive set"):
        evoblocks.Economy(Walk(), changed).restore(state)


def test_giving_up_is_not_a_good_return():
    class Costly(Walk):
        def act(self, state, step):
            state, _, over = super().act(state, step)
            return state, 0.5 if over else -0.1, over

    economy = evoblocks.Economy(Costly(), language(), target_return=-100)
    _, report, reached = economy.conclude(with_champion(economy, RIGHT[:1]), map)
    assert (report["return"]["mean"], reached) == (None, False)
    assert math.isnan(evoblocks.mean_return(Costly(), lambda seen: None, 3))
    assert economy.conclude(with_champion(economy, RIGHT), map).reached


def test_play_and_audits_heed_the_deadline():
    economy = evoblocks.Economy(Walk(), language())
    state = with_champion(economy, RIGHT)
    for work in (
        lambda: economy.advance(state, map),
        lambda: economy.audit(economy.program(state), np.random.default_rng(0)),
        lambda: economy.conclude(state, map),
        economy.check,
    ):
        with within(-1), pytest.raises(OutOfTime):
            work()


def test_the_check_of_a_slow_world_takes_few_steps(monkeypatch):
    steps = []
    monkeypatch.setattr(time, "monotonic", lambda: 0.2 * len(steps))

    class Slow(Walk):
        def act(self, state, step):
            steps.append(step)
            return state, 0.0, False

    evoblocks.Economy(Slow(), language()).check()
    assert 2 <= len(steps) <= 8
