"""Follow a T-R program from one state, firing by firing."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.genome.rule_parts import join_rules, split_rules
from evoblocks.teleo.interpreter import MAX_TICKS, Stepper
from evoblocks.teleo.program import TeleoProgram
from evoblocks.worlds.lanes import from_lanes, to_lanes


class Trace(NamedTuple):
    states: list[Array]
    rules: list[int]  # rules[i] fired in states[i] and led to states[i + 1]
    ending: str
    solved: bool


def trace(program: TeleoProgram, start: Array) -> Trace:
    states, rules, judge = [start], [], program.judge._replace(nilsson=True)
    rows = to_lanes(start[None])

    def fire(stepper: Stepper, first_rule: int = 0) -> bool:
        nonlocal rows
        fired = np.zeros((1, stepper.rules), np.int64)
        rows, _ = stepper.step(rows, fired)
        if fired.any():
            rules.append(first_rule + int(fired.argmax()))
            states.append(from_lanes(rows, 1, program.blocks)[0])
        return bool(fired.any())

    if program.semantics == "paper":
        singles = [join_rules([rule]) for rule in split_rules(program.codes)]
        false = [at for at, codes in enumerate(singles) if not fire(Stepper(codes, judge), at)]
        for index in reversed(false):
            fire(Stepper(singles[index], judge), index)
        ending = "ends short of the goal"
    else:
        seen, ending, whole = set(), "stalls", Stepper(program.codes, judge)
        while len(rules) < MAX_TICKS and states[-1].tobytes() not in seen:
            seen.add(states[-1].tobytes())
            if not fire(whole) or np.array_equal(states[-1], states[-2]):
                break
        else:
            return Trace(
                states, rules, "loops" if len(rules) < MAX_TICKS else "has not finished", False
            )
    solved = np.array_equal(states[-1], program.goal)
    return Trace(states, rules, "reaches the goal" if solved else ending, solved)
