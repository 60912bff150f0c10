"""The check of a saved program on fresh episodes, and what a run in a user's world may claim."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.mapping import Map
from evoblocks.rules.report import Evidence, Report, Tally
from evoblocks.search import evidence
from evoblocks.search.evidence import ONE_SIDED_95, standard_error
from evoblocks.search.judge import SETTLING_ROUNDS
from evoblocks.search.samples import EXAM_STEPS, TRIALS
from evoblocks.search.standing import Standing, has_goal
from evoblocks.search.task import Task, steps_in
from evoblocks.search.world import ABANDONED, CLAIMED, RETURN, STEPS, SUCCESS, knows_success

CHECKED_EPISODES = 1000
MOST_STEPS, MOST_EPISODES = 500_000, 20_000  # of a second sample, when the first leaves a doubt
DECISIVE = 3.0  # standard errors
RECENT = 0.6  # a gain after this share of the rounds
CAUSES = {
    "no reward": "No program did better than any other, so nothing guided the search. Add easier "
    "sizes, or rewards on the way.",
    "nobody bid": "Most of its failures came when no agent offered an action. See that the "
    "primitive set can act on every observation.",
    "still improving": "It was still improving, so give it more time or more steps.",
    "stalled": "It had stopped improving. Its rules may not be able to tell enough, or the goal "
    "may be out of reach. To seek the highest return with no goal, use --maximise.",
}


def checked(
    task: Task[Any],
    program: Any,
    rng: np.random.Generator,
    map_: Map,
    first: int = CHECKED_EPISODES,
) -> Report:
    """Play fresh episodes and report. Stop after the `first` if they miss the goal."""
    results, steps = deciding_sample(
        task, program, lambda count: task.cases(count, rng), map_, CHECKED_EPISODES, first
    )
    report = report_on(task, [results], len(program))
    report["steps"] = report.effort = steps
    return report


def deciding_sample(
    task: Task[Any], program: Any, cases: Callable[[int], Array], map_: Map, count: int, first: int
) -> tuple[Array, int]:
    """The results on `count` fresh cases, or on more where a target needs them; and the steps.

    A sample that leaves a target in doubt only chooses the size of a second one, which decides.
    """
    results = task.results(program, cases(first), map_, min(task.world.limit(1), 100))
    length = max(float(results[:, STEPS].mean()), 1)
    if first < count and task.meets_goal(results, 0):
        results = np.concatenate(
            [results, task.results(program, cases(count - first), map_, length)]
        )
    steps = steps_in(results)
    if task.meets_goal(results, 0) and not task.meets_goal(results, DECISIVE):
        by_return = not task.meets_return(results, DECISIVE)
        values = results[:, RETURN if by_return else SUCCESS]
        margin = values.mean() - (task.goal.target_return if by_return else task.goal.share)
        needed = (1.5 * DECISIVE * values.std() / margin) ** 2 if margin > 0 else math.inf
        if (more := int(min(needed, MOST_EPISODES, MOST_STEPS / length))) > len(results):
            results = task.results(program, cases(more), map_, length)
            steps += steps_in(results)
    return results, steps


def report_on(task: Task[Any], samples: Sequence[Array], rules: int) -> Report:
    """Each sample must meet the goal's share. The return is that of the last one."""
    results, every = samples[-1], np.concatenate(samples)
    passed = task.meets_return(results, ONE_SIDED_95)
    passed &= all(task.meets_share(each, ONE_SIDED_95) for each in samples)
    report = Report(passed=passed and not (task.on_return and results[:, ABANDONED].any()))
    report.update(rules=rules, episodes=len(results), claimed=bool(every[:, CLAIMED].any()))
    _add_return(report, task, results)
    if knows_success(task.world):
        tally = Tally(int(every[:, SUCCESS].sum()), len(every))
        low, high = evidence.share_interval(*tally[:2], ONE_SIDED_95)
        unsure = task.goal.presumed and not (report["claimed"] or tally.flawless)
        verb = "Ends on a positive reward" if unsure else "Succeeds"
        text = f"{verb} in {tally} fresh episodes (90% interval {low:.1%} to {high:.1%})."
        if not tally.solved and (task.goal.presumed or not task.goal.exists):
            text = "The world reported no success, so only the return counts."
        figures = {"solved": tally.solved, "success_interval": [low, high]}
        report.add("success", Evidence.SAMPLED, tally.flawless, text, **figures)
    if notes := getattr(task.world, "notes", None):
        report.add("world", Evidence.SAMPLED, True, "\n".join(notes()))
    return report


def _add_return(report: Report, task: Task[Any], results: Array) -> None:
    returns, target = results[:, RETURN], task.goal.target_return
    mean, error = float(returns.mean()), standard_error(returns)
    low, high = mean - ONE_SIDED_95 * error, mean + ONE_SIDED_95 * error
    holds, abandoned = task.meets_return(results, ONE_SIDED_95), int(results[:, ABANDONED].sum())
    figures: dict[str, Any] = {
        "mean_return": mean,
        "standard_error": error,
        "interval": [low, high],
    }
    text = (
        f"Mean return {mean:.5g} in {len(results):,} fresh episodes "
        f"(90% interval {low:.5g} to {high:.5g})."
    )
    if abandoned:
        figures = dict.fromkeys(figures)
        text = f"It gave no action in {abandoned:,} episodes, so it has no mean return."
    if target is not None:
        verdict = "reaches it" if holds else "does not reach it"
        text += f" The target is {target:g}, and the interval's lower end {verdict}."
    brief = {"mean": figures["mean_return"], "target": target, "abandoned": abandoned}
    figures |= {"target_return": target, "return": brief | {"total": len(results)}}
    report.add("return", Evidence.SAMPLED, holds, text, **figures)


def add_outcome(
    report: Report,
    task: Task[Any],
    standing: Standing,
    program: Any,
    stalled: bool,
    rng: np.random.Generator,
    map_: Map,
) -> bool:
    """Add to the final check's report why the run ended, and return whether it reached its goal.

    The report's "stopped" is "converged" or "stalled" if the search ended by itself without that.
    """
    standing = standing._replace(any_claim=standing.any_claim or bool(report["claimed"]))
    if task.goal.exists and report.passed:
        return True
    # A budget that ends after a long wait for a gain has not cut the search short.
    flat = standing.settled or stalled or standing.idle >= max(SETTLING_ROUNDS, standing.gained_in)
    figures: Any = report["return"]
    failures = figures["total"] - int(report.get("solved", 0))  # type: ignore[call-overload]
    learned = _beats_a_blind_policy(task, program, standing.length, rng, map_)
    if flat and learned and not has_goal(task, standing) and not figures["abandoned"]:
        text = "There is no goal to reach, and the return has stopped rising."
        report.add("outcome", Evidence.SAMPLED, True, text, passed=True, stopped="converged")
        return False
    signs = (
        not (learned or task.behaviour.pays or standing.any_success),
        2 * figures["abandoned"] > max(failures, 0) and figures["abandoned"] > 0,
        not flat and (standing.rounds < 10 or standing.gained_in > RECENT * standing.rounds),
        True,
    )
    cause = next(cause for cause, sign in zip(CAUSES, signs, strict=True) if sign)
    if cause == "stalled" and not has_goal(task, standing):
        cause = "still improving"
    report.add("diagnosis", Evidence.SAMPLED, False, CAUSES[cause], diagnosis=cause, passed=False)
    if stalled or (standing.settled and not learned):
        report["stopped"] = "stalled"
    return False


def _beats_a_blind_policy(
    task: Task[Any], program: Any, length: float, rng: np.random.Generator, map_: Map
) -> bool:
    """Whether it does clearly better than some policy that ignores what it sees."""
    most = int(np.clip(EXAM_STEPS / 8 / length, 20, 10 * TRIALS))
    for count in sorted({min(most, 50), most}):
        cases = task.cases(count, rng)
        ours = task.scores(task.results(program, cases, map_, length))
        for policy in task.blind:
            theirs = task.scores(task.results(policy, cases, map_, length))
            if evidence.is_clearly_better(evidence.gains_between(ours, theirs), DECISIVE):
                return True
    return False
