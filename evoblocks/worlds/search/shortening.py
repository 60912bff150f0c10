"""Once a program has passed its exam, seek one with fewer rules or terms that does as well.

The judge's champion is then the best of the shorter programs.
"""

import random

import numpy as np

from evoblocks.search.judge import Judge
from evoblocks.search.standing import has_goal
from evoblocks.search.world import RETURN, SUCCESS
from evoblocks.worlds.language.exam import TracedExam, is_worse
from evoblocks.worlds.language.rules import Rules, has_sums, rules_in, table_of, terms_of
from evoblocks.worlds.language.variation import RuleEdits
from evoblocks.worlds.search.state import Accepted
from evoblocks.worlds.survey import Survey

# Fewer rules are read at a glance, and more are a table. With no goal, noise hides more of what a
# shorter program loses, so only a long one is worth the risk.
SHORTENED, SHORTENED_WITHOUT_GOAL = range(4, 31), range(8, 31)
SHORTENING_STEPS, SHORTENING_ROUNDS = 600_000, 25
FEW_TERMS = 10  # a program with sums that has no more is read at a glance
KEPT_TERMS, ROUNDS_FOR_TERMS = 0.65, 6  # the share that tuners first try to do with, and how long
MANY_TERMS, PATIENCE = 16, 3  # a program with more gets a second try, so many times as long


def first_accepted(judge: Judge[Rules], finder: int, effort: int) -> Accepted:
    table, results = table_of(judge.champion), judge.standing.results
    mean, success = results[:, [RETURN, SUCCESS]].mean(axis=0).tolist()
    until = effort + max(effort // 2, SHORTENING_STEPS)
    return Accepted(table, table, results, mean, success, finder, until=until)


def is_worth_shortening(judge: Judge[Rules], accepted: Accepted, effort: int) -> bool:
    if has_sums(rules_in(accepted.table)):
        return effort < accepted.until and accepted.most_terms > accepted.too_few_terms
    lengths = SHORTENED if has_goal(judge.task, judge.standing) else SHORTENED_WITHOUT_GOAL
    in_time = effort < accepted.until and judge.standing.idle < SHORTENING_ROUNDS
    return in_time and len(rules_in(accepted.table)) in lengths


def with_next_term_limit(accepted: Accepted, rounds: int, effort: int, failed: bool) -> Accepted:
    """After the tuners have met their limit on terms, or have `failed` to. Success earns time."""
    terms = terms_of(rules_in(accepted.table))
    too_few = accepted.most_terms if failed else accepted.too_few_terms
    most = (too_few + terms) // 2 if too_few else int(KEPT_TERMS * terms)
    is_over = terms <= FEW_TERMS or most >= 0.9 * terms
    if is_over and terms > MANY_TERMS and not accepted.retrying:
        accepted = accepted._replace(retrying=True, too_few_terms=0)
        return with_next_term_limit(accepted, rounds, effort, failed=False)
    return accepted._replace(
        most_terms=0 if is_over else most,
        too_few_terms=too_few,
        tried_since=rounds,
        until=accepted.until if failed else effort + max(effort, 4 * SHORTENING_STEPS),
    )


def has_failed_term_limit(judge: Judge[Rules], accepted: Accepted) -> bool:
    is_patient = accepted.retrying and terms_of(rules_in(accepted.table)) > MANY_TERMS
    rounds = ROUNDS_FOR_TERMS * (PATIENCE if is_patient else 1)
    waited = judge.standing.rounds - accepted.tried_since >= rounds
    return bool(accepted.most_terms) and waited and not exam_is_due(judge, accepted)


def begin_shorter(judge: Judge[Rules], accepted: Accepted, survey: Survey) -> None:
    """Give the judge a champion that is shorter than the accepted program."""
    rules, rounds = rules_in(accepted.table), judge.standing.rounds
    judge.standing = judge.standing._replace(refining=False, examined_in=rounds)
    if accepted.most_terms:  # the tuners' first shorter program will take its place
        judge.appoint(judge.task.blind[0])
    else:
        judge.appoint(RuleEdits(survey, random.Random(rounds)).capped(rules, len(rules) - 1))


def exam_is_due(judge: Judge[Rules], accepted: Accepted) -> bool:
    task, standing = judge.task, judge.standing
    if standing.rounds - standing.examined_in < (1 if standing.gained_in == standing.rounds else 4):
        return False
    negligible = judge.negligible * bool(accepted.most_terms)
    # On unlucky trials, even the program that has passed may miss the target.
    meets_goal = task.meets_goal(standing.results, 0) >= task.meets_goal(accepted.bar, 0)
    meets_goal |= not has_goal(task, standing)
    return meets_goal and not is_worse(task, standing.results, accepted.bar, negligible)


def examined(judge: Judge[Rules], accepted: Accepted, allowance: float) -> Accepted:
    """Compare the champion with the first accepted program, on fresh episodes."""
    task, standing, champion = judge.task, judge.standing, judge.champion
    cases, exam = judge.sit(rules_in(accepted.first), allowance)
    assert isinstance(exam, TracedExam)
    bar = exam.results
    if exam.accepts(champion) and (not has_goal(task, standing) or judge.passes(exam, allowance)):
        judge.prune(exam, allowance)
        mean, success = exam.results[:, [RETURN, SUCCESS]].mean(axis=0).tolist()
        accepted = accepted._replace(
            table=table_of(exam.program), mean_return=mean, success=success, shortened=True
        )
    else:  # it was lucky on the trials, so they give way to cases that it did worse on
        worst = np.argsort(exam.last_gains, kind="stable")[: (most := len(standing.trials)) // 10]
        places = np.append(worst, np.setdiff1d(np.arange(len(cases)), worst))[:most]
        judge.standing = judge.standing._replace(trials=cases[places], examined_in=standing.rounds)
        judge.appoint(champion)
        accepted = accepted._replace(bar=bar[places])
    judge.steps += exam.steps
    return accepted
