"""Turn a T-R program into a circuit of AND gates over facts, which runs without branches.

A *wire* is twice the index of a value, plus one if it is negated. Values are the world's facts,
then the gates' outputs. Constants are folded on the way.

For example, `wire_up` reads `(If (Or (On 0 1) (Not (Clear 2))) (Move 0 -1) null)` from its end.
Say that Clear(2) is value 20, On(0, 1) is value 3, and the gates' outputs start at value 25:

    Move     notes the action
    Clear    pushes wire 40
    Not      flips it to 41
    On       pushes wire 6
    Or       flips both, adds the gate 25 = (not 3) and 20, and pushes its negation, wire 51
    If       ends the rule: one gate, whose output is read flipped
"""

from typing import NamedTuple

import numpy as np

from evoblocks.blocks.lanes import TRUE, clear, on
from evoblocks.blocks.table import TABLE
from evoblocks.blocks.teleo.language import BLOCK_ZERO, MOVE, NEVER, NO_ACTION, ON, OR
from evoblocks.core.kernel import Array, inlined, kernel, record
from evoblocks.rules.operators import ALWAYS, AND, IF, NOT

ALWAYS_WIRE, NEVER_WIRE = 2 * TRUE, 2 * TRUE + 1
GATE = record(output="u4", left="u4", right="u4", left_flip="i2", right_flip="i2")
RULE = record(
    first_gate="u4",
    end_gate="u4",
    value="u4",
    flip="i4",
    block="i4",  # TABLE for noAction, as moving the table does nothing
    target="i4",
    lanes="i8",  # working memory: where it fired last
)


class Circuit(NamedTuple):
    gates: Array
    rules: Array
    values: Array
    stack: Array


def new_circuit(nodes: int, facts: int) -> Circuit:
    gates, rules = np.zeros(nodes, GATE), np.zeros(nodes // 3 + 1, RULE)
    return Circuit(gates, rules, np.zeros(facts + nodes, np.int64), np.zeros(nodes, np.int64))


@kernel
def wire_up(codes: Array, blocks: int, circuit: Circuit) -> int:
    """Fill `circuit` and return the number of rules. A prefix tree is read from its end."""
    count = 0
    for code in codes:
        count += code == IF
    stack, first_output = circuit.stack, len(circuit.values) - len(circuit.gates)
    depth = gates = first_gate = 0
    index, block, target = count, TABLE, TABLE
    for place in range(len(codes) - 2, -1, -1):
        code = codes[place]
        if BLOCK_ZERO + TABLE <= code < BLOCK_ZERO + blocks:
            continue
        a = codes[place + 1] - BLOCK_ZERO
        if code == IF:
            index, depth = index - 1, 0
            rule = circuit.rules[index]
            rule.first_gate, rule.end_gate, first_gate = first_gate, gates, gates
            rule.value, rule.flip = stack[0] >> 1, -(stack[0] & 1)
            rule.block, rule.target = block, target
        elif code == MOVE:
            block, target = a, codes[place + 2] - BLOCK_ZERO
        elif code == NO_ACTION:
            block = TABLE
        elif code == NOT:
            stack[depth - 1] ^= 1
        elif code in (AND, OR):
            depth -= 1
            flip = int(code == OR)  # a or b is not (not a and not b)
            left, right = stack[depth] ^ flip, stack[depth - 1] ^ flip
            if min(left, right) <= NEVER_WIRE:
                wire = NEVER_WIRE if NEVER_WIRE in (left, right) else max(left, right)
            else:
                gate, wire = circuit.gates[gates], 2 * (first_output + gates)
                gate.output, gate.left, gate.right = wire >> 1, left >> 1, right >> 1
                gate.left_flip, gate.right_flip = -(left & 1), -(right & 1)
                gates += 1
            stack[depth - 1] = wire ^ flip
        else:
            stack[depth] = _atom_wire(codes, place, blocks)
            depth += 1
    return count


@inlined
def _atom_wire(codes: Array, place: int, blocks: int) -> int:
    code, block = codes[place], codes[place + 1] - BLOCK_ZERO
    if code in (ALWAYS, NEVER):
        return ALWAYS_WIRE if code == ALWAYS else NEVER_WIRE
    if block == TABLE:  # the table is on nothing, and always has room
        return NEVER_WIRE if code == ON else ALWAYS_WIRE
    fact = on(blocks, block, codes[place + 2] - BLOCK_ZERO) if code == ON else clear(blocks, block)
    return 2 * np.int64(fact)  # type: ignore[return-value]


@inlined
def holds(circuit: Circuit, index: int) -> int:
    """The lanes in which a rule's condition is true. Lanes not in use may be set too."""
    rule, values = circuit.rules[index], circuit.values
    for number in range(rule.first_gate, rule.end_gate):
        gate = circuit.gates[number]
        left, right = values[gate.left] ^ gate.left_flip, values[gate.right] ^ gate.right_flip
        values[gate.output] = left & right
    return values[rule.value] ^ rule.flip
