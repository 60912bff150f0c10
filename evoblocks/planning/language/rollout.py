"""Follow a list of planned rules, step by step."""

from evoblocks.core.kernel import Array, inlined, kernel
from evoblocks.planning.language.binder import (
    ARITY,
    BEFORE,
    CHECK,
    POSITIVE,
    RULE,
    TABLE,
    TERMS,
    bind,
    value_of,
)
from evoblocks.planning.language.fail_first import fail_first
from evoblocks.planning.language.tables import (
    FACT,
    FULL,
    ROLLOUTS,
    STATE,
    UNMET,
    WORK,
    make,
    rewind,
    update_placed,
)

AT_GOAL, STALLED, LOOPED, TOO_LONG, TOO_SLOW = range(5)
RECENT = 256  # states that a rollout remembers
FIRST_TURN = 2000  # work


@inlined
def _binds(memory: Array, code: Array, rule: int, found: Array) -> int:
    """In a large problem either search may be far the quicker, so they take ever longer turns."""
    tests = rule + code[rule] + 3
    if code[tests] == code[tests + 1]:
        return bind(memory, code, rule, found)
    turn, in_order = FIRST_TURN, True
    while memory[WORK] >= 0 and not memory[FULL]:
        left, memory[WORK] = memory[WORK] - turn, turn
        count = (
            bind(memory, code, rule, found) if in_order else fail_first(memory, code, rule, found)
        )
        finished = memory[WORK] >= 0
        memory[WORK] += left
        if finished:
            return count
        turn, in_order = 2 * turn, not in_order
    return 0


@kernel
def roll(
    memory: Array, code: Array, trace: Array, steps: int, work: int, afresh: bool
) -> tuple[int, int, int, int]:
    """Follow the rules from the start or from here, for at most so many steps and so much work.

    Returns the outcome, the steps now in `trace`, the fewest unmet goals, and a bit for each of the
    first 62 rules that fired. The memory is left in the last state.
    """
    if afresh:
        rewind(memory)
    memory[ROLLOUTS] += 1
    memory[WORK], fewest, fired, step = work, memory[UNMET], 0, 0
    while True:
        update_placed(memory)
        fewest, trace[step, BEFORE] = min(fewest, memory[UNMET]), memory[STATE]
        if not memory[UNMET]:
            return AT_GOAL, step, fewest, fired
        for earlier in range(max(step - RECENT, 0), step):
            if trace[earlier, BEFORE] == memory[STATE]:
                return LOOPED, step, fewest, fired
        if step == steps:
            return TOO_LONG, step, fewest, fired
        rule, number = 0, 0
        while rule < len(code) and not _binds(memory, code, rule, trace[step : step + 1]):
            rule, number = rule + code[rule + code[rule] + 4], number + 1
        if memory[WORK] < 0 or memory[FULL]:
            return TOO_SLOW, step, fewest, -1
        if rule == len(code):
            return STALLED, step, fewest, fired
        trace[step, RULE], effects = number, rule + code[rule] + 2
        fired |= 1 << min(number, 62)
        for at in range(rule + code[effects], rule + code[effects + 1], CHECK):
            memory[FACT], memory[FACT + 1] = code[at + TABLE], code[at + ARITY]
            for place in range(code[at + ARITY]):
                memory[FACT + 2 + place] = value_of(memory, code[at + TERMS + place])
            make(memory, code[at + POSITIVE])
        step += 1
