"""Once a program has passed its exam, seek one with fewer rules that does as well.

The judge's champion is then the best of the shorter programs.
"""

import random

import numpy as np

from evoblocks.search import evidence
from evoblocks.search.evidence import gains_between
from evoblocks.search.judge import TRIALS, Judge
from evoblocks.search.standing import has_goal
from evoblocks.search.world import RETURN, SUCCESS
from evoblocks.worlds.language.exam import TracedExam
from evoblocks.worlds.language.rules import Rules, rules_in, table_of
from evoblocks.worlds.language.variation import RuleEdits
from evoblocks.worlds.search.state import Accepted
from evoblocks.worlds.survey import Survey

# Fewer rules are read at a glance, and more are a table. With no goal, noise hides more of what a
# shorter program loses, so only a long one is worth the risk.
SHORTENED, SHORTENED_WITHOUT_GOAL = range(4, 31), range(8, 31)
SHORTENING_STEPS, SHORTENING_ROUNDS = 600_000, 25


def first_accepted(judge: Judge[Rules], finder: int, effort: int) -> Accepted:
    table, results = table_of(judge.champion), judge.standing.results
    mean, success = results[:, [RETURN, SUCCESS]].mean(axis=0).tolist()
    until = effort + max(effort // 2, SHORTENING_STEPS)
    return Accepted(table, table, results, mean, success, finder, until=until)


def is_worth_shortening(judge: Judge[Rules], accepted: Accepted, effort: int) -> bool:
    lengths = SHORTENED if has_goal(judge.task, judge.standing) else SHORTENED_WITHOUT_GOAL
    in_time = effort < accepted.until and judge.standing.idle < SHORTENING_ROUNDS
    return in_time and len(rules_in(accepted.table)) in lengths


def begin_shorter(judge: Judge[Rules], accepted: Accepted, survey: Survey) -> None:
    """Start from the accepted program, less one rule."""
    rules, rounds = rules_in(accepted.table), judge.standing.rounds
    judge.standing = judge.standing._replace(refining=False, examined_in=rounds)
    judge.appoint(RuleEdits(survey, random.Random(rounds)).capped(rules, len(rules) - 1))


def exam_is_due(judge: Judge[Rules], accepted: Accepted) -> bool:
    task, standing = judge.task, judge.standing
    if standing.rounds - standing.examined_in < (1 if standing.gained_in == standing.rounds else 4):
        return False
    gains = gains_between(task.scores(standing.results), task.scores(accepted.bar))
    meets_goal = task.meets_goal(standing.results, 0) or not has_goal(task, standing)
    return meets_goal and not evidence.is_measurably_worse(gains)


def examined(judge: Judge[Rules], accepted: Accepted, allowance: float) -> Accepted:
    """Compare the champion with the first accepted program, on fresh episodes."""
    task, standing, champion = judge.task, judge.standing, judge.champion
    cases, exam = judge.sit(rules_in(accepted.first), allowance)
    assert isinstance(exam, TracedExam)
    bar, errors = exam.results, evidence.errors_after(standing.failed_exams)
    passed = exam.accepts(champion)
    if passed and (task.meets_goal(exam.results, errors) or not has_goal(task, standing)):
        judge.prune(exam, allowance)
        mean, success = exam.results[:, [RETURN, SUCCESS]].mean(axis=0).tolist()
        accepted = accepted._replace(
            table=table_of(exam.program), mean_return=mean, success=success, shortened=True
        )
    else:  # it was lucky on the trials, so they give way to cases that it did worse on
        worst = np.argsort(exam.last_gains, kind="stable")[: TRIALS // 10]
        places = np.append(worst, np.setdiff1d(np.arange(len(cases)), worst))[:TRIALS]
        judge.standing = standing._replace(trials=cases[places], examined_in=standing.rounds)
        judge.appoint(champion)
        accepted = accepted._replace(bar=bar[places])
    judge.steps += exam.steps
    return accepted
