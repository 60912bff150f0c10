"""Make a T-R program shorter without changing what it does from any state."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.genome.grammar import CODE
from evoblocks.genome.rulelist import ALWAYS, AND, IF, NOT
from evoblocks.genome.shorten import shorten
from evoblocks.teleo.checks import outcomes
from evoblocks.teleo.interpreter import step_once
from evoblocks.teleo.language import BLOCK_ZERO, NEVER, ON, OR
from evoblocks.teleo.program import TeleoProgram
from evoblocks.worlds.lanes import to_lanes
from evoblocks.worlds.table import MAX_LISTED_BLOCKS, TABLE, all_states

WORK = 3 * 10**9  # nodes times words of states: a few seconds


def simplify(program: TeleoProgram) -> TeleoProgram:
    """Each state leads to the same next state as before; under `paper`, to the same last one.

    The regression property is kept too. Where states cannot be listed, only constants are folded.
    """
    codes = _fold_constants(program)
    if program.blocks > MAX_LISTED_BLOCKS:
        return program.with_codes(codes)
    states, judge = all_states(program.blocks), program.judge
    rows, strict = to_lanes(states), judge._replace(regression=True)
    wanted, _ = step_once(program.codes, rows, judge)
    regressing = judge.nilsson and outcomes(codes, states, strict)[0].all()
    few = slice(None, None, 1 + len(rows) // 32)

    def behaves_the_same(shorter: Array) -> bool:
        return all(
            np.array_equal(step_once(shorter, rows[part], judge)[0], wanted[part])
            for part in (few, slice(None))
        ) and (not regressing or bool(outcomes(shorter, states, strict)[0].all()))

    tries = WORK // (len(codes) * (len(rows) + 20))
    return program.with_codes(shorten(codes, program.grammar, behaves_the_same, tries))


def _fold_constants(program: TeleoProgram) -> Array:
    """Also drops repeated operands, and rules that are never true."""
    always, never, table = [ALWAYS], [NEVER], BLOCK_ZERO + TABLE
    stack: list[list[int]] = []
    for code in reversed(program.codes.tolist()):
        parts = [stack.pop() for _ in range(program.grammar.nodes[code].arity)]
        folded = [code, *(each for part in parts for each in part)]
        if code == IF and parts[0] == never:
            folded = parts[2]
        elif code == NOT and parts[0] in (always, never):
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
    return np.array(stack[0], CODE)
