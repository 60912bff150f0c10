"""Follow a policy through a problem of any size, and check what it did against the domain."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from evoblocks.core.deadline import heed_deadline
from evoblocks.planning.language import binder, rollout, tables
from evoblocks.planning.language.rules import Rules, grounded
from evoblocks.planning.language.scene import Scene
from evoblocks.planning.language.words import Vocabulary
from evoblocks.planning.pddl.model import Atom, Problem
from evoblocks.planning.pddl.plan import Execution, check_plan

MAX_STEPS = 200_000
# Work counts the rows that are joined and the values that are tried.
FIRST_WORK, WORK_FOR_AN_OBJECT = 6 * 10**8, 20  # the second comes with every step
SHOWN = 3


class PolicyAttempt(NamedTuple):
    outcome: int
    steps: list[Atom]
    rules: list[int]  # the one that fired at each step
    repeated: int = 0  # in a loop: after how many steps the last state was first seen


def scene_for(
    vocabulary: Vocabulary, problem: Problem, rules: Rules, names: Sequence[str] | None = None
) -> Scene:
    words = {test.word for rule in rules for test in rule.all_tests}
    return Scene(vocabulary, problem, words, rollout.RECENT, names)


def steps_in(scene: Scene, rules: Rules, count: int) -> list[Atom]:
    """The first steps of the scene's last rollout."""
    steps = []
    for step in scene.trace[:count].tolist():
        rule = rules[step[binder.RULE]]
        objects = [scene.names[each] for each in grounded(rule.terms, step[binder.BINDING :])]
        steps.append((scene.vocabulary.schemas[rule.action].name, *objects))
    return steps


def attempt(
    scene: Scene, rules: Rules, limit: int = MAX_STEPS, work: int = FIRST_WORK
) -> PolicyAttempt:
    """Follow the rules from the state that a scene is in."""
    while (result := _attempt(scene, rules, limit, work)) is None:
        scene.enlarge()
    return result


def _attempt(scene: Scene, rules: Rules, limit: int, work: int) -> PolicyAttempt | None:
    """In stretches, between which Ctrl-C is heard. None if the scene ran out of room."""
    code = binder.planned_rules(scene.vocabulary, rules, large=True)
    steps: list[Atom] = []
    fired: list[int] = []
    seen = {int(scene.memory[tables.STATE]): 0}
    while True:
        heed_deadline()
        outcome, count, *_ = scene.go_on(code, min(scene.steps, limit - len(steps)), work)
        if scene.full:
            return None
        fired += scene.trace[:count, binder.RULE].tolist()
        states = scene.trace[1 : count + 1, binder.BEFORE].tolist()
        for step, state in zip(steps_in(scene, rules, count), states, strict=True):
            steps.append(step)
            if (first := seen.setdefault(state, len(steps))) < len(steps):
                return PolicyAttempt(rollout.LOOPED, steps, fired[: len(steps)], first)
        if outcome != rollout.TOO_LONG or len(steps) == limit:
            return PolicyAttempt(outcome, steps, fired)
        work = int(scene.memory[tables.WORK]) + WORK_FOR_AN_OBJECT * count * len(scene.names)
        scene.forget()


def written(step: Atom) -> str:
    return f"({' '.join(step)})"


def failure(problem: Problem, result: PolicyAttempt) -> str | None:
    """Where and why the attempt failed; or None, once the domain has accepted its plan."""
    outcome, steps, rules, repeated = result
    if outcome == rollout.AT_GOAL:
        check_plan(problem, steps)
        return None
    execution = Execution(problem)
    for step in steps:
        execution.take(step)
    where = f"after step {len(steps):,}, {written(steps[-1])}" if steps else "at the start"
    if outcome == rollout.LOOPED:
        loop = [
            f"{written(step)} by rule {rule + 1}"
            for step, rule in zip(steps[repeated:], rules[repeated:], strict=True)
        ]
        again = f"the state after step {repeated:,}" if repeated else "the start"
        cause = f"loops: step {len(steps):,} leads back to {again}, through {_some(loop)}"
    elif outcome == rollout.STALLED:
        cause = f"stalls {where}: no rule applies"
    elif outcome == rollout.TOO_LONG:
        busiest = collections.Counter(rules).most_common(1)[0][0] + 1
        cause = f"passes the limit of {len(steps):,} steps, most of them by rule {busiest}"
    else:
        cause = f"takes too long to match {where}"
    return f"{cause}; the goal still needs {_some(sorted(each.words for each in execution.unmet))}"


def _some(items: list[str]) -> str:
    more = f" and {len(items) - SHOWN:,} more" if len(items) > SHOWN else ""
    return ", ".join(items[:SHOWN]) + more
