"""Check a plan against any STRIPS problem, by the domain's own definitions."""

from collections.abc import Iterable

from evoblocks.core.errors import InputError
from evoblocks.pddl.strips import (
    EQUALS,
    TOTAL_COST,
    Action,
    Atom,
    Literal,
    Problem,
    Type,
    type_text,
)
from evoblocks.pddl.syntax import show


class Execution:
    """A plan under way. A step takes time in proportion to its action, not to the problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.state = problem, set(problem.init)
        self.steps: list[Atom] = []
        self.cost = problem.values.get((TOTAL_COST,), 0.0)  # each step is 1 if there is no such
        self._goal = set(problem.goal)
        self.unmet = {literal for literal in self._goal if not self.holds(literal)}

    def holds(self, literal: Literal) -> bool:
        positive, atom = literal
        return positive == (atom[1] == atom[2] if atom[0] == EQUALS else atom in self.state)

    def objection(self, step: Atom) -> str | None:
        """Why the domain does not allow this step now, or None if it does."""
        domain = self.problem.domain
        action = domain.actions.get(step[0])
        if action is None or len(step) != len(action.parameters) + 1:
            return "there is no such action"
        if misfit := self._misfit(step, action.parameters.values()):
            return misfit
        for literal in _ground(action, step, action.precondition):
            if not self.holds(literal):
                return f"it needs {show(literal.words)}"
        for positive, atom in _ground(action, step, action.effect):
            if positive and (misfit := self._misfit(atom, domain.predicates[atom[0]])):
                return f"in its effect {show(atom)}, {misfit}"
        for cost in _costs(action, step):
            if isinstance(cost, tuple) and cost not in self.problem.values:
                return f"its cost {show(cost)} has no value"
        return None

    def _misfit(self, atom: Atom, signature: Iterable[Type]) -> str | None:
        objects, types = self.problem.objects, self.problem.domain.types
        for name, wanted in zip(atom[1:], signature, strict=True):
            if name not in objects or not types.fits(objects[name], wanted):
                return f"{show(name)} is not of type {show(type_text(wanted))}"
        return None

    def take(self, step: Atom) -> None:
        """Apply a step. Raises InputError, and changes nothing, if the domain forbids it."""
        domain = self.problem.domain
        if objection := self.objection(step):
            raise InputError(
                f"{domain.place}: the domain does not allow {show(step)}, "
                f"step {len(self.steps) + 1}: {objection}"
            )
        action = domain.actions[step[0]]
        for positive, atom in sorted(_ground(action, step, action.effect)):  # deletions first
            if positive:
                self.state.add(atom)
            else:
                self.state.discard(atom)
            self.unmet.discard(Literal(positive, atom))
            if (opposite := Literal(not positive, atom)) in self._goal:
                self.unmet.add(opposite)
        for cost in _costs(action, step) if TOTAL_COST in domain.functions else [1.0]:
            self.cost += self.problem.values[cost] if isinstance(cost, tuple) else cost
        self.steps.append(step)


def _ground(action: Action, step: Atom, literals: list[Literal]) -> list[Literal]:
    values = dict(zip(action.parameters, step[1:], strict=True))
    return [Literal(sign, tuple(map(values.get, atom, atom))) for sign, atom in literals]


def _costs(action: Action, step: Atom) -> list[float | Atom]:
    values = dict(zip(action.parameters, step[1:], strict=True))
    return [
        tuple(map(values.get, cost, cost)) if isinstance(cost, tuple) else cost
        for cost in action.costs
    ]


def check_plan(problem: Problem, steps: Iterable[Atom]) -> float:
    """The plan's cost. Raises InputError if a step is not allowed, or the goal not reached."""
    execution = Execution(problem)
    for step in steps:
        execution.take(step)
    if execution.unmet:
        missing = show(min(execution.unmet).words)
        raise InputError(f"{problem.places[':goal']}: the plan does not bring about {missing}")
    return execution.cost


def refuse_impossible_goal(problem: Problem) -> None:
    """Raise InputError if the goal denies itself, or needs a change that no action makes."""
    unmet, goal = Execution(problem).unmet, set(problem.goal)
    changes = {
        (positive, atom[0])
        for action in problem.domain.actions.values()
        for positive, atom in action.effect
    }
    for literal in problem.goal:
        positive, atom = literal
        if Literal(not positive, atom) in goal:
            cause = f"it wants {show(atom)} both true and false"
        elif literal in unmet and (positive, atom[0]) not in changes:
            cause = f"no action brings about {show(literal.words)}"
        else:
            continue
        raise InputError(f"{problem.places[':goal']}: the goal is impossible: {cause}")
