"""A planner for the unified-planning library, which `pip install evoblocks[up]` brings.

factory = unified_planning.shortcuts.get_environment().factory
factory.add_engine("evoblocks", "evoblocks.planning.unified", "PolicyPlanner")
with factory.OneshotPlanner(name="evoblocks", params={"policy": "runs/library"}) as planner:
    result = planner.solve(problem)
"""

import time
import warnings
from typing import Any

from unified_planning.engines import Engine, LogLevel, LogMessage, PlanGenerationResult
from unified_planning.engines import PlanGenerationResultStatus as Status
from unified_planning.engines.mixins import OneshotPlannerMixin
from unified_planning.engines.mixins.oneshot_planner import OptimalityGuarantee
from unified_planning.io import PDDLWriter
from unified_planning.model import ProblemKind
from unified_planning.model.problem_kind_versioning import LATEST_PROBLEM_KIND_VERSION
from unified_planning.plans import ActionInstance, SequentialPlan

from evoblocks.core.deadline import OutOfTime, heed_deadline, within
from evoblocks.core.errors import InputError
from evoblocks.core.start import start_text
from evoblocks.planning.language.reading import PolicyText
from evoblocks.planning.language.trees import decode
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.domain import read_domain
from evoblocks.planning.pddl.plan import refuse_impossible_goal
from evoblocks.planning.pddl.problem import read_problem
from evoblocks.planning.planner import fallback
from evoblocks.planning.planner.fallback import Verdict, verdict_on
from evoblocks.rules.plans import search_budget

_FEATURES = """ACTION_BASED FLAT_TYPING HIERARCHICAL_TYPING NEGATIVE_CONDITIONS EQUALITIES
    ACTIONS_COST PLAN_LENGTH STATIC_FLUENTS_IN_ACTIONS_COST INT_NUMBERS_IN_ACTIONS_COST
    REAL_NUMBERS_IN_ACTIONS_COST UNDEFINED_INITIAL_NUMERIC""".split()
# The library renames whatever some PDDL reserves, but a policy knows a predicate by its name.
_RESERVED = set("and or not imply exists forall when either increase total-cost number".split())
_FAILURES = {
    fallback.NO_PLAN_EXISTS: Status.UNSOLVABLE_PROVEN,
    fallback.OUT_OF_MEMORY: Status.MEMOUT,
    fallback.OUT_OF_TIME: Status.TIMEOUT,
}


class PolicyPlanner(Engine, OneshotPlannerMixin):
    """Solves a problem by a policy for its domain, and by a search where the policy fails.

    A result's `metrics["search"]` is "needed" or "not needed", or "off" if `search` is false.

    Args:
        policy: A policy, its file or its run's folder.
        search: Whether to search where the policy fails, for the `timeout` or else for 60 seconds.
        max_memory: The megabytes that a search may use.

    Raises:
        InputError: If the policy's file cannot be read. From `solve`, if it is for another domain.
    """

    def __init__(
        self, policy: Any = None, search: bool = True, max_memory: int | None = None
    ) -> None:
        Engine.__init__(self)
        OneshotPlannerMixin.__init__(self)
        given = start_text("policy", policy)
        self._policy = PolicyText.of(given["text"], given["file"])
        self._budget = search_budget(search, None, max_memory)

    @property
    def name(self) -> str:
        return "evoblocks"

    @staticmethod
    def supported_kind() -> ProblemKind:
        return ProblemKind(_FEATURES, version=LATEST_PROBLEM_KIND_VERSION)

    @staticmethod
    def supports(problem_kind: ProblemKind) -> bool:
        return bool(problem_kind <= PolicyPlanner.supported_kind())

    @staticmethod
    def satisfies(optimality_guarantee: OptimalityGuarantee) -> bool:
        return optimality_guarantee == OptimalityGuarantee.SATISFICING

    def _solve(
        self,
        problem: Any,
        heuristic: Any = None,
        timeout: float | None = None,
        output_stream: Any = None,
    ) -> PlanGenerationResult:
        if heuristic is not None:
            warnings.warn("evoblocks does not use a given heuristic", UserWarning, stacklevel=3)
        started, writer = time.perf_counter(), PDDLWriter(problem)
        writer.pddl_keywords = _RESERVED
        status, verdict, notes = self._attempt(writer, timeout)
        plan = None
        if status is Status.SOLVED_SATISFICING:
            named: Any = writer.get_item_named
            steps = [ActionInstance(named(a), [*map(named, rest)]) for a, *rest in verdict.steps]
            plan = SequentialPlan(steps, problem.environment)
        if output_stream is not None:
            output_stream.writelines(f"{note}\n" for note in notes)
        searched = "off" if not self._budget else "needed" if verdict.searched else "not needed"
        metrics = {"search": searched, "engine_internal_time": str(time.perf_counter() - started)}
        logs = [LogMessage(LogLevel.INFO, note) for note in notes]
        return PlanGenerationResult(status, plan, self.name, metrics, logs)

    def _attempt(self, writer: Any, timeout: float | None) -> tuple[Status, Verdict, list[str]]:
        nothing = Verdict([], 0.0, None)
        try:
            vocabulary = Vocabulary(read_domain("the domain", writer.get_domain()))
            problem = read_problem("the problem", vocabulary.domain, writer.get_problem())
        except InputError as error:
            return Status.UNSUPPORTED_PROBLEM, nothing, [str(error)]
        rules, budget = decode(self._policy.codes(vocabulary), vocabulary), self._budget
        try:
            refuse_impossible_goal(problem)
        except InputError as error:
            return Status.UNSOLVABLE_PROVEN, nothing, [str(error)]
        if budget and timeout is not None:
            budget = budget._replace(seconds=timeout)
        try:
            with within(float("inf") if budget or timeout is None else timeout):
                verdict = verdict_on(problem, vocabulary, rules, budget)
        except OutOfTime:
            heed_deadline()  # it may have been the caller's own
            return Status.TIMEOUT, nothing, []
        causes = {"policy": verdict.policy_failure, "search": verdict.search_failure}
        notes = [f"The {who} {cause}." for who, cause in causes.items() if cause]
        known = (s for start, s in _FAILURES.items() if str(causes["search"]).startswith(start))
        failed = next(known, Status.UNSOLVABLE_INCOMPLETELY)
        return Status.SOLVED_SATISFICING if verdict.solved else failed, verdict, notes
