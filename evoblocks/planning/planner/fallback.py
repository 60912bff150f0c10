"""Give a plan by the policy alone if it can, and otherwise by a search within a budget."""

import contextlib
import random
from typing import NamedTuple

from evoblocks.core.deadline import OutOfTime, heed_deadline, within
from evoblocks.planning.language.rollout import AT_GOAL
from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.solving import FIRST_WORK, attempt, failure, scene_for
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.model import Atom, Problem
from evoblocks.planning.pddl.plan import check_plan
from evoblocks.planning.planner.best_first import EXHAUSTED, FOUND
from evoblocks.planning.planner.grounding import GroundProblem, TooManyActions
from evoblocks.planning.planner.guided import search
from evoblocks.planning.planner.relaxed import Relaxation
from evoblocks.rules.plans import SearchBudget

POLICY_SHARE = 0.25  # of the time, after which the search takes over from a policy that goes on
WORK_IN_A_SECOND = 2 * 10**8  # roughly; the binder does not stop to read the clock
ORDERS = 20  # of the objects, tried in a problem that is too large to ground
ACTION_BYTES = 400  # that grounding may need for each action, at its peak
NO_PLAN_EXISTS = "finds that no plan exists"
OUT_OF_TIME, OUT_OF_MEMORY = "runs out of time after", "runs out of memory at"


class Verdict(NamedTuple):
    """What came of a problem. With a failure of neither kind that was tried, `steps` is a plan."""

    steps: list[Atom]
    cost: float  # of the plan, which the domain has accepted
    policy_failure: str | None
    searched: bool = False
    search_failure: str | None = None

    @property
    def solved(self) -> bool:
        return (self.search_failure if self.searched else self.policy_failure) is None


def verdict_on(
    problem: Problem, vocabulary: Vocabulary, rules: Rules, budget: SearchBudget | None = None
) -> Verdict:
    """With a `budget`, a search is run if the policy fails."""
    if budget is None:
        return _by_policy(problem, vocabulary, rules)
    seconds = budget.seconds * POLICY_SHARE
    alone = Verdict([], 0.0, f"has not reached the goal after {seconds:g} s")
    with within(budget.seconds), contextlib.suppress(OutOfTime):
        with within(seconds), contextlib.suppress(OutOfTime):
            work = int(min(FIRST_WORK, WORK_IN_A_SECOND * seconds))
            alone = _by_policy(problem, vocabulary, rules, work)
        if alone.solved:
            return alone
        steps, cause = _by_search(problem, vocabulary, rules, budget.megabytes)
        cost = 0.0 if cause else check_plan(problem, steps)
        return Verdict(steps, cost, alone.policy_failure, True, cause)
    heed_deadline()  # it may have been the caller's own
    return Verdict([], 0.0, alone.policy_failure, True, f"{OUT_OF_TIME} {budget.seconds:g} s")


def _by_policy(
    problem: Problem, vocabulary: Vocabulary, rules: Rules, work: int = FIRST_WORK
) -> Verdict:
    result = attempt(scene_for(vocabulary, problem, rules), rules, work=work)
    if result.outcome == AT_GOAL:
        return Verdict(result.steps, check_plan(problem, result.steps), None)
    return Verdict(result.steps, 0.0, failure(problem, result))


def _by_search(
    problem: Problem, vocabulary: Vocabulary, rules: Rules, megabytes: int
) -> tuple[list[Atom], str | None]:
    size, scene = megabytes * 10**6, scene_for(vocabulary, problem, rules)
    try:
        relaxation = Relaxation(GroundProblem(scene, size // ACTION_BYTES))
    except TooManyActions:
        if steps := _in_other_orders(problem, vocabulary, rules):
            return steps, None
        return [], f"{OUT_OF_MEMORY} {megabytes:,} MB, which cannot hold the ground actions"
    size -= relaxation.ground.size + relaxation.of_actions.nbytes
    outcome, steps = search(scene, relaxation, rules, max(size, 0))
    if outcome == FOUND:
        return steps, None
    return [], NO_PLAN_EXISTS if outcome == EXHAUSTED else f"{OUT_OF_MEMORY} {megabytes:,} MB"


def _in_other_orders(problem: Problem, vocabulary: Vocabulary, rules: Rules) -> list[Atom]:
    """A policy's choices depend on the order of the objects, so another order may do."""
    constants, chance = len(problem.domain.constants), random.Random(0)
    names = list(problem.objects)
    for _ in range(ORDERS if rules else 0):
        names[constants:] = chance.sample(names[constants:], len(names) - constants)
        result = attempt(scene_for(vocabulary, problem, rules, names), rules)
        if result.outcome == AT_GOAL:
            return result.steps
    return []
