"""Check a plan against any STRIPS problem, by the domain's own definitions."""

from collections.abc import Iterable

from evoblocks.core.errors import InputError
from evoblocks.planning.pddl.model import (
    EQUALS,
    TOTAL_COST,
    Atom,
    Literal,
    Problem,
    Type,
    type_text,
)
from evoblocks.planning.pddl.syntax import show


class Execution:
    """A plan under way. A step takes time in proportion to its action, not to the problem."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.state = problem, set(problem.init)
        self.steps: list[Atom] = []
        self.cost = problem.values.get((TOTAL_COST,), 0.0)
        self._goal = set(problem.goal)
        self.unmet = {each for each in self._goal if self.holds(each.atom) != each.positive}

    def holds(self, atom: Atom) -> bool:
        return atom[1] == atom[2] if atom[0] == EQUALS else atom in self.state

    def take(self, *choices: Atom) -> None:
        """Take the first of these steps that the domain allows. Raises InputError if none."""
        objections = []
        for step in choices:
            if (objection := self._try(step)) is None:
                return
            objections.append(objection)
        raise InputError(
            f"{self.problem.domain.place}: the domain does not allow {show(choices[0])}, "
            f"step {len(self.steps) + 1}: {objections[0]}"
        )

    def _try(self, step: Atom) -> str | None:
        """Apply the step; or change nothing, and say why it is not allowed."""
        domain, known = self.problem.domain, self.problem.values
        action = domain.actions.get(step[0])
        if action is None or len(step) != len(action.parameters) + 1:
            return "there is no such action"
        if misfit := self._misfit(step, action.parameters.values()):
            return misfit
        values = dict(zip(action.parameters, step[1:], strict=True))

        def ground(atom: Atom) -> Atom:
            return tuple(map(values.get, atom, atom))

        for positive, atom in action.precondition:
            if self.holds(fact := ground(atom)) != positive:
                return f"it needs {show(Literal(positive, fact).words)}"
        effect = {ground(atom): False for positive, atom in action.effect if not positive}
        for positive, atom in action.effect:
            if positive:
                effect[fact := ground(atom)] = True  # an addition overrides a deletion
                if misfit := self._misfit(fact, domain.predicates[fact[0]]):
                    return f"in its effect {show(fact)}, {misfit}"
        for term in action.costs:
            if isinstance(term, tuple) and ground(term) not in known:
                return f"its cost {show(ground(term))} has no value"
        self._change(effect)
        self.cost += cost_of(self.problem, step)
        self.steps.append(step)
        return None

    def _misfit(self, atom: Atom, signature: Iterable[Type]) -> str | None:
        objects, types = self.problem.objects, self.problem.domain.types
        for name, wanted in zip(atom[1:], signature, strict=True):
            if name not in objects or not types.fits(objects[name], wanted):
                return f"{show(name)} is not of type {show(type_text(wanted))}"
        return None

    def _change(self, effect: dict[Atom, bool]) -> None:
        for fact, positive in effect.items():
            if positive:
                self.state.add(fact)
            else:
                self.state.discard(fact)
            if (positive, fact) in self._goal:
                self.unmet.discard(Literal(positive, fact))
            if (not positive, fact) in self._goal:
                self.unmet.add(Literal(not positive, fact))


def cost_of(problem: Problem, step: Atom) -> float:
    """Of a step that the domain allows."""
    if not problem.domain.has_costs:
        return 1.0
    action = problem.domain.actions[step[0]]
    value = dict(zip(action.parameters, step[1:], strict=True)).get
    return sum(
        problem.values[tuple(map(value, term, term))] if isinstance(term, tuple) else term
        for term in action.costs
    )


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
