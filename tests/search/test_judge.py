"""The judge's exam, where one sample leaves a target in doubt or shows a rare failure."""

import math

import numpy as np
import pytest

from evoblocks.search.judge import Judge, OverBudget
from evoblocks.search.outcome import GOING
from evoblocks.search.standing import Standing
from evoblocks.search.task import Goal, Task


class Lottery:
    """One step, which pays what was drawn."""

    largest_size = 1

    def __init__(self, prize):
        self.prize = prize

    def draw(self, size, rng):
        return self.prize(rng)

    def observe(self, state):
        return ()

    def act(self, state, action):
        return state, state, GOING

    def limit(self, size):
        return 1


def examining(prize, target, seed, episodes=100):
    task = Task(Lottery(prize), Goal(target), None)
    judge = Judge(task, Standing(), None, np.random.default_rng(seed), map)
    return judge, task.exam(lambda seen: 0, task.cases(episodes, judge.rng), map, 1)


def passes(mean, seed):
    judge, exam = examining(lambda rng: rng.gauss(mean, 1), 0, seed)
    return judge.passes(exam, math.inf)


def test_a_second_look_passes_what_one_sample_cannot_tell():
    assert sum(passes(0.2, seed) for seed in range(100)) >= 85  # one sample passes about 50


def test_a_second_look_does_not_pass_luck():
    assert sum(passes(-0.001, seed) for seed in range(400)) <= 20


def test_a_second_look_counts_as_an_exam_and_keeps_to_the_budget():
    prizes = iter([1.15, -0.85] * 1000)
    judge, exam = examining(lambda rng: next(prizes), 0, 0)
    with pytest.raises(OverBudget):
        judge.passes(exam, 150)
    assert judge.passes(exam, math.inf)
    assert judge.standing.failed_exams == 1 and exam.steps > 200


def test_rare_failures_are_remembered():
    judge, _ = examining(lambda rng: -100 if rng.random() < 0.02 else rng.random(), 0, 0)
    judge.standing = judge.standing._replace(trials=judge.task.cases(200, judge.rng))
    for _ in range(2):
        judge.appoint(lambda seen: 0)
    failed = judge.standing.trials[judge.standing.results[:, 0] == -100]
    assert 0 < len(failed) <= 6
    assert sorted(judge.standing.outliers.tolist()) == sorted(failed.tolist())
