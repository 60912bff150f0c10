"""Make a T-R program shorter, while it does the same or solves as much."""

from typing import TYPE_CHECKING

import numpy as np

from evoblocks.analysis.reduction import Budget, reduced
from evoblocks.core.kernel import Array
from evoblocks.languages.genome.grammar import Grammar
from evoblocks.languages.genome.packed import pack
from evoblocks.languages.genome.rule_parts import join_rules, split_rules
from evoblocks.languages.genome.rulelist import ALWAYS, AND, IF, NOT
from evoblocks.languages.teleo import checks
from evoblocks.languages.teleo.interpreter import Stepper, run_programs
from evoblocks.languages.teleo.language import BLOCK_ZERO, NEVER, ON, OR
from evoblocks.worlds.lanes import to_lanes
from evoblocks.worlds.table import MAX_LISTED_BLOCKS, TABLE, all_states

if TYPE_CHECKING:
    from evoblocks.languages.teleo.program import TeleoProgram

WORK = 5 * 10**9  # nodes and facts gone through, for a row of states each: a few seconds
CALL_ROWS = 20  # wiring a program up costs about as much as running it on this many rows
CALL_WORK = 10**5  # and any call at all, this much


def simplify(program: "TeleoProgram", keep_rest: bool = True) -> "TeleoProgram":
    """A program no longer than this one, which does the same from every state.

    Under `tr` it makes the same moves, has the regression property wherever this one has, and with
    `keep_rest` keeps a rule that rests at the goal. Under `paper` it ends in the same state after
    as many moves. Where states cannot be listed, only constants and repeats go.
    """
    folded = (_fold_constants(rule, program.grammar) for rule in split_rules(program.codes))
    program = program.with_codes(join_rules(rule for rule in folded if rule[1] != NEVER))
    program = program.without_repeats()
    if program.blocks > MAX_LISTED_BLOCKS:
        return program
    states, evaluation, budget = all_states(program.blocks), program.evaluation, Budget(WORK)
    rows = to_lanes(states)

    def pay(codes: Array, row_ticks: int) -> None:
        budget.left -= CALL_WORK + (len(codes) + rows.shape[1]) * (row_ticks + CALL_ROWS)

    def step(codes: Array, part: slice) -> tuple[Array, Array]:
        pay(codes, len(rows[part]) * (1 if evaluation.nilsson else 2))
        return Stepper(codes, evaluation).step(rows[part])

    def regresses(codes: Array, lanes: Array, count: int) -> Array:
        results = run_programs(pack([codes]), lanes, count, evaluation._replace(regression=True))
        pay(codes, len(lanes) * (1 + int(results.moves.max(initial=0))))
        return results.errors[0] == 0

    wanted = step(program.codes, slice(None))
    regressing = states[regresses(program.codes, rows, len(states)) if evaluation.nilsson else []]
    regressing_rows = to_lanes(regressing)
    rests = keep_rest and evaluation.nilsson and program.rests_by_rule

    def behaves_the_same(candidate: "TeleoProgram") -> bool:
        shorter = candidate.codes
        for part in (slice(None, None, 1 + len(rows) // 32), slice(None)):
            if not all(map(np.array_equal, step(shorter, part), (each[part] for each in wanted))):
                return False
        if rests and not candidate.rests_by_rule:
            return False
        return bool(regresses(shorter, regressing_rows, len(regressing)).all())

    return reduced(program, behaves_the_same, budget)


def pruned(solver: "TeleoProgram") -> "TeleoProgram":
    """Without any rule or literal that it can lose, and still solve every state."""
    states, rests = all_states(solver.blocks), solver.rests_by_rule

    def solves(shorter: "TeleoProgram") -> bool:
        return shorter.rests_by_rule >= rests and all(
            checks.outcomes(shorter.codes, part, solver.evaluation)[0].all()
            for part in (states[:: 1 + len(states) // 512], states)
        )

    return reduced(solver, solves, Budget())


def _fold_constants(rule: Array, grammar: Grammar) -> list[int]:
    """Also drops repeated operands."""
    always, never, table = [ALWAYS], [NEVER], BLOCK_ZERO + TABLE
    stack: list[list[int]] = []
    for code in reversed(rule[1:].tolist()):
        parts = [stack.pop() for _ in range(grammar.nodes[code].arity)]
        folded = [code]
        for part in parts:
            folded += part
        if code == NOT and parts[0] in (always, never):
            folded = never if parts[0] == always else always
        elif code == ON and parts[0] in ([table], parts[1]):
            folded = never
        elif code in (AND, OR):
            deciding, idle = (never, always) if code == AND else (always, never)
            if deciding in parts:
                folded = deciding
            elif idle in parts or parts[0] == parts[1]:
                folded = parts[parts[0] == idle]
        stack.append(folded)
    action, condition = stack
    return [IF, *condition, *action]
