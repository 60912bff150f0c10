"""Make a T-R program shorter, while it does the same or solves as much."""

import itertools
import math

import numpy as np

from evoblocks.blocks.lanes import to_lanes
from evoblocks.blocks.table import MAX_LISTED_BLOCKS, TABLE, all_states
from evoblocks.blocks.teleo.interpreter import Stepper, run_programs
from evoblocks.blocks.teleo.language import BLOCK_ZERO, NEVER, ON, OR, condition_of
from evoblocks.blocks.teleo.rules import Teleo
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar, subtree_end
from evoblocks.rules.operators import ALWAYS, AND, IF, NOT
from evoblocks.rules.packed import pack
from evoblocks.rules.parts import join_rules, split_rules
from evoblocks.rules.reducer import Budget, reduced

WORK = 5 * 10**9  # nodes and facts gone through, for a row of states each: a few seconds
CALL_ROWS = 20  # wiring a program up costs about as much as running it on this many rows
CALL_WORK = 10**5  # and any call at all, this much


def simplify(program: Teleo, keep_rest: bool = True) -> Teleo:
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

    def behaves_the_same(candidate: Teleo) -> bool:
        shorter = candidate.codes
        for part in (slice(None, None, 1 + len(rows) // 32), slice(None)):
            if not all(map(np.array_equal, step(shorter, part), (each[part] for each in wanted))):
                return False
        if rests and not candidate.rests_by_rule:
            return False
        return bool(regresses(shorter, regressing_rows, len(regressing)).all())

    return reduced(program, behaves_the_same, budget)


def pruned(solver: Teleo, regression: bool = False) -> Teleo:
    """Without any rule or literal that it can lose, and solve every state: by `regression`, too."""
    states, rests, budget = (
        all_states(solver.blocks),
        solver.rests_by_rule,
        Budget(WORK if regression else math.inf),
    )
    parts = [(to_lanes(part), len(part)) for part in (states[:: 1 + len(states) // 512], states)]
    evaluation = solver.evaluation._replace(regression=regression)

    def solves(shorter: Teleo) -> bool:
        for rows, count in parts:
            results = run_programs(pack([shorter.codes]), rows, count, evaluation)
            budget.left -= CALL_WORK + len(shorter.codes) * len(rows) * (
                1 + int(results.moves.max())
            )
            if results.errors.any():
                return False
        return shorter.rests_by_rule >= rests

    return reduced(solver, solves, budget)


def joined(program: Teleo) -> Teleo:
    """Under `tr`, neighbours with one action are one rule. Literals that they share stand first."""
    rules = []
    for action, run in itertools.groupby(split_rules(program.codes), key=_action_of):
        terms = [_conjuncts(condition_of(rule), program.grammar) for rule in run]
        shared = [part for part in terms[0] if all(part in term for term in terms)]
        others = [_chain(AND, [part for part in term if part not in shared]) for term in terms]
        if [ALWAYS] not in others:
            shared.append(_chain(OR, others))
        rules.append([IF, *_chain(AND, shared), *action])
    return program.with_codes(join_rules(rules))


def _action_of(rule: Array) -> list[int]:
    return rule[1 + len(condition_of(rule)) :].tolist()


def _conjuncts(condition: Array, grammar: Grammar) -> list[list[int]]:
    parts, at = [], 0
    while at < len(condition):
        end = at + 1 if condition[at] == AND else subtree_end(condition, at, grammar.tables.arity)
        parts += [] if condition[at] == AND else [condition[at:end].tolist()]
        at = end
    return parts


def _chain(joint: int, parts: list[list[int]]) -> list[int]:
    return [joint] * (len(parts) - 1) + list(itertools.chain(*parts)) or [ALWAYS]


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
