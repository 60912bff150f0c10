"""The binding that `bind` finds, by a search that does not depend on the variables' order.

An order that was cheap in training may try every camera with every target in a large problem.
Here the variable with the fewest candidates goes next (Haralick and Elliott, 1980). That finds
some binding. Then each variable in turn is lowered for as long as a binding remains.
"""

from evoblocks.core.kernel import Array, count_bits, inlined, kernel, lowest_bit
from evoblocks.planning.language.binder import (
    ARITY,
    BINDING,
    CHECK,
    HOW,
    NEEDS,
    POSITIVE,
    ROW,
    TABLE,
    TERMS,
    passes,
    value_of,
)
from evoblocks.planning.language.tables import (
    BLAME,
    CANDIDATES,
    CHOSEN,
    OBJECTS,
    VALUES,
    WIDTH,
    WORK,
    extended,
    find,
    table_in_kernel,
)
from evoblocks.planning.language.words import ANY


@inlined
def _row(memory: Array, code: Array, at: int, variable: int, bound: int) -> int:
    places, own = 0, -1
    for place in range(code[at + ARITY]):
        term = code[at + TERMS + place]
        if term == variable and own < 0:
            own = place
        elif term < ANY or (term > ANY and bound >> term & 1):
            places |= 1 << place
    key = extended(0, table_in_kernel(code[at + TABLE], places | 1 << own, own))
    for place in range(code[at + ARITY]):
        if places >> place & 1:
            key = extended(key, value_of(memory, code[at + TERMS + place]))
    return find(memory, key)


@kernel
def _candidates(
    memory: Array, code: Array, start: int, end: int, variable: int, bound: int, below: int
) -> int:
    """Set those that are `below` an object, and the variables to blame; return how many."""
    width, blame, count = memory[WIDTH], 0, 0
    own = memory[CANDIDATES] + variable * width
    for part in range(width):
        memory[own + part] = -1 if part < below >> 6 else 0
    memory[own + (below >> 6)] = ~(-1 << (below & 63))
    for at in range(start + CHECK, end, 2 * CHECK):
        unbound = code[at + NEEDS] & ~bound
        applies = unbound >> variable & 1 if code[at + POSITIVE] else unbound == 1 << variable
        if applies and code[at + HOW] == ROW:
            row, lost = _row(memory, code, at, variable, bound), 0
            for part in range(width):
                bits = memory[own + part] & (memory[row + part] ^ (code[at + POSITIVE] - 1))
                lost |= bits ^ memory[own + part]
                memory[own + part] = bits
            if lost:
                blame |= code[at + NEEDS] & bound
            memory[WORK] -= 1 + (width >> 3)
    for part in range(width):
        count += count_bits(memory[own + part])
    memory[BLAME + variable] = blame
    memory[WORK] -= 2 + (width >> 3)
    return count


@inlined
def _advance(memory: Array, code: Array, start: int, end: int, variable: int, bound: int) -> bool:
    own = memory[CANDIDATES] + variable * memory[WIDTH]
    for part in range(memory[WIDTH]):
        while memory[own + part] and memory[WORK] >= 0:
            bits, passed = memory[own + part], True
            memory[own + part] = bits & (bits - 1)
            memory[VALUES + variable] = 64 * part + lowest_bit(bits)
            memory[WORK] -= 2
            for at in range(start, end, 2 * CHECK):
                if code[at + NEEDS] & ~bound == 1 << variable and not passes(memory, code, at):
                    memory[BLAME + variable] |= code[at + NEEDS] & bound
                    passed = False
                    break
            if passed:
                return True
    return False


@kernel
def _exists(memory: Array, code: Array, rule: int, first: int, below: int) -> bool:
    """Whether a binding keeps the variables before `first`, and has that one `below` an object."""
    variables = code[rule]
    start, end = rule + code[rule + variables + 3], rule + code[rule + variables + 4]
    depth, bound, fresh = first, (1 << first) - 1, True
    while first <= depth < variables and memory[WORK] >= 0:
        fewest = memory[OBJECTS] + 1
        for other in range(first, variables if fresh else 0):
            if fewest and not bound >> other & 1:
                limit = below if other == first else memory[OBJECTS]
                count = _candidates(memory, code, start, end, other, bound, limit)
                if count < fewest:
                    fewest, memory[CHOSEN + depth] = count, other
        variable = memory[CHOSEN + depth]
        fresh = _advance(memory, code, start, end, variable, bound)
        if fresh:
            depth, bound = depth + 1, bound | 1 << variable
            continue
        blame = memory[BLAME + variable]
        depth -= 1
        while depth >= first:
            variable = memory[CHOSEN + depth]
            bound ^= 1 << variable
            if blame >> variable & 1:
                memory[BLAME + variable] |= blame & bound
                break
            depth -= 1
    return depth == variables


@kernel
def fail_first(memory: Array, code: Array, rule: int, found: Array) -> int:
    """Like `bind`, for one binding of a rule whose checks with no variable have passed."""
    variables = code[rule]
    if not _exists(memory, code, rule, 0, memory[OBJECTS]):
        return 0
    for variable in range(variables):
        lowered = variable == 0
        while True:
            for each in range(variables if lowered else 0):
                found[0, BINDING + each] = memory[VALUES + each]
            lowered = _exists(memory, code, rule, variable, found[0, BINDING + variable])
            if not lowered:
                break
        memory[VALUES + variable] = found[0, BINDING + variable]
    return 1
