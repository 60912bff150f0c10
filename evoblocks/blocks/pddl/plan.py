"""Write moves as a domain's own actions, each of which the domain must allow."""

import functools
import itertools
from collections.abc import Iterator, Sequence

from evoblocks.blocks.pddl.layout import HAND
from evoblocks.blocks.pddl.problem import BlocksProblem
from evoblocks.blocks.table import TABLE
from evoblocks.core.errors import InputError
from evoblocks.planning.pddl.model import Atom
from evoblocks.planning.pddl.plan import Execution
from evoblocks.planning.pddl.syntax import show

Move = tuple[int, int, int]  # a block, what it leaves, and where it goes
MAX_WORDINGS = 100  # actions and further arguments, such as robots, that are tried for one move


def checked_plan(posed: BlocksProblem, moves: Sequence[Move]) -> Execution:
    """The actions that make these moves, as far as the goal's first being met.

    Raises InputError if the domain does not allow a move, or the goal is never met.
    """
    execution, objects_of = Execution(posed.problem), functools.cache(posed.problem.objects_of)

    def wordings(move: Move) -> Iterator[Atom]:
        source, target = ({TABLE: "table", HAND: "hand"}.get(place, "on") for place in move[1:])
        for action, parts in posed.world.movers[source, target]:
            choices = (
                [posed.blocks[move[parts[name]]]]
                if name in parts
                else objects_of(kind)[:MAX_WORDINGS] or [name]
                for name, kind in action.parameters.items()
            )
            yield from itertools.product([action.name], *choices)

    for move in _with_arm(posed, moves) if posed.world.has_arm else moves:
        if not execution.unmet:
            break
        execution.take(*itertools.islice(wordings(move), MAX_WORDINGS))
    if execution.unmet:
        raise InputError(
            f"{posed.problem.places[':goal']}: solve only arranges blocks, "
            f"and that did not bring about {show(min(execution.unmet).words)}"
        )
    return execution


def _with_arm(posed: BlocksProblem, moves: Sequence[Move]) -> list[Move]:
    steps = [] if posed.held is None else [(posed.held, HAND, TABLE)]
    last = [] if posed.wanted_held is None else [(posed.wanted_held, TABLE, HAND)]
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
