"""Write moves as a domain's own actions, and check them against that domain."""

from collections.abc import Iterable, Iterator, Sequence

from evoblocks.core.errors import InputError
from evoblocks.pddl.domain import WITH_ARM
from evoblocks.pddl.problem import HAND, Problem
from evoblocks.pddl.syntax import Atom, show
from evoblocks.worlds.table import TABLE

Move = tuple[int, int, int]  # a block, what it leaves, and where it goes


def to_actions(problem: Problem, moves: Sequence[Move]) -> Iterator[Atom]:
    known, domain = problem.domain.moves(), problem.domain
    first_of_type = {
        kind: next((name for name, its in problem.objects.items() if domain.is_a(its, kind)), "?")
        for action, _ in known.values()
        for kind in action.parameters.values()
    }
    for step in _with_arm(problem, moves) if WITH_ARM <= known.keys() else moves:
        source, target = ({TABLE: "table", HAND: "hand"}.get(place, "on") for place in step[1:])
        action, roles = known[source, target]
        arguments = (
            problem.blocks[step[roles[name]]] if name in roles else first_of_type[kind]
            for name, kind in action.parameters.items()
        )
        yield (action.name, *arguments)


def _with_arm(problem: Problem, moves: Sequence[Move]) -> list[Move]:
    steps = [] if problem.held is None else [(problem.held, HAND, TABLE)]
    last = [] if problem.wanted_held is None else [(problem.wanted_held, TABLE, HAND)]
    halves = [
        half
        for block, source, target in moves
        for half in ((block, source, HAND), (block, HAND, target))
    ]
    for block, source, target in (*halves, *last):
        if steps and steps[-1] == (block, target, source):  # it would undo the step before
            steps.pop()
        else:
            steps.append((block, source, target))
    return steps


def checked(problem: Problem, actions: Iterable[Atom]) -> list[Atom]:
    """Apply the actions by the domain's own definitions, as far as the goal's first being met."""
    state, wanted = set(problem.facts), set(problem.wanted)
    plan: list[Atom] = []
    missing = wanted - state
    for step in actions:
        if not missing:
            break
        action = problem.domain.actions[step[0]]
        values = dict(zip(action.parameters, step[1:], strict=True))
        precondition, effect = (
            [(sign, tuple(values.get(word, word) for word in atom)) for sign, atom in part]
            for part in (action.precondition, action.effect)
        )
        for sign, atom in precondition:
            if (len(set(atom[1:])) == 1 if atom[0] == "=" else atom in state) != sign:
                need = f"{show(atom)}{'' if sign else ' to be false'}"
                raise InputError(
                    f"the domain does not allow {show(step)}, step {len(plan) + 1}: it needs {need}"
                )
        deleted, added = ({atom for sign, atom in effect if sign == each} for each in (False, True))
        state -= deleted
        state |= added
        missing |= deleted & wanted
        missing -= added
        plan.append(step)
    if missing:
        raise InputError(
            f"the goal is impossible: moving blocks does not bring about {show(min(missing))}"
        )
    return plan
