"""Follow a T-R program from one state, firing by firing."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.genome.rulelist import IF
from evoblocks.teleo.interpreter import MAX_TICKS, step_once
from evoblocks.teleo.program import TeleoProgram
from evoblocks.worlds.lanes import from_lanes, to_lanes


class Trace(NamedTuple):
    states: list[Array]
    rules: list[int]  # rules[i] fired in states[i] and led to states[i + 1]
    ending: str
    solved: bool


def trace(program: TeleoProgram, start: Array) -> Trace:
    states, rules, judge = [start], [], program.judge._replace(nilsson=True)

    def fire(codes: Array, first_rule: int = 0) -> bool:
        after, fired = step_once(codes, to_lanes(states[-1][None]), judge)
        if fired.any():
            rules.append(first_rule + int(fired.argmax()))
            states.append(from_lanes(after, 1, program.blocks)[0])
        return bool(fired.any())

    if program.semantics == "paper":
        pieces = np.split(program.codes[:-1], np.flatnonzero(program.codes == IF))[1:]
        singles = [np.append(piece, program.codes[-1:]) for piece in pieces]
        false = [index for index, codes in enumerate(singles) if not fire(codes, index)]
        for index in reversed(false):
            fire(singles[index], index)
        ending = "ends short of the goal"
    else:
        seen, ending = set(), "stalls"
        while len(rules) < MAX_TICKS and states[-1].tobytes() not in seen:
            seen.add(states[-1].tobytes())
            if not fire(program.codes) or np.array_equal(states[-1], states[-2]):
                break
        else:
            return Trace(
                states, rules, "loops" if len(rules) < MAX_TICKS else "has not finished", False
            )
    solved = np.array_equal(states[-1], program.goal)
    return Trace(states, rules, "reaches the goal" if solved else ending, solved)
