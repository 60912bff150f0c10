"""Find the first binding of a rule, and roll a list of rules out.

A rule is planned once, as checks for each variable. Rows narrow the variable's candidates, and
the other checks try what is left. When none is left, the search jumps back to the latest
variable that is to blame. In `at(?a, ?b) and near(?a, ?c)`, if nothing is near ?a, no other ?b is
tried.
"""

import functools

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.languages.lifted.rules import Rule, instances
from evoblocks.languages.lifted.tables import (
    BLAME,
    CANDIDATES,
    COUNT,
    EVERYTHING,
    FACT,
    FAR,
    FULL,
    STATE,
    UNMET,
    VALUES,
    WIDTH,
    WORK,
    distances,
    extended,
    find,
    make,
    rewind,
    table_of,
    update_placed,
)
from evoblocks.languages.lifted.words import ANY, MAX_ARITY, VARIABLES, Kind, Test, Vocabulary

# A planned rule is its number of variables, then where each of these starts: the checks with no
# variable, those of each variable, the effects, and the next rule. A check is:
HOW, POSITIVE, TABLE, NEEDS, ARITY, TERMS = range(6)
CHECK = TERMS + MAX_ARITY
ROW, COUNTED, CHAIN, CLOSER = range(4)
# A step of a trace is:
RULE, BEFORE, BINDING = range(3)
STEP = BINDING + len(VARIABLES)
AT_GOAL, STALLED, LOOPED, TOO_LONG, TOO_SLOW = range(5)
RECENT = 256  # states that a rollout remembers


def _check(how: int, positive: bool, table: int, terms: list[int], variable: int = -1) -> list[int]:
    needs = sum({1 << term for term in terms if term >= 0 and term != variable})
    return [how, positive, table, needs, len(terms), *terms] + [0] * (MAX_ARITY - len(terms))


def whole_check(vocabulary: Vocabulary, test: Test, variable: int = -1) -> list[int]:
    """The check of a test whose variables all have values."""
    word, positive, terms = test
    if vocabulary.words[word].is_path:
        how = CHAIN if vocabulary.words[word].kind is Kind.CHAIN else CLOSER
        return _check(how, positive, word, list(terms), variable)
    places = sum(1 << place for place, term in enumerate(terms) if term != ANY)
    named = [term for term in terms if term != ANY]
    return _check(COUNTED, positive, table_of(word, places, COUNT), named, variable)


@functools.lru_cache(maxsize=1 << 15)
def _checks_of(vocabulary: Vocabulary, test: Test) -> list[tuple[int, list[int]]]:
    """Each with its variable. A fact that must hold narrows every one of its variables."""
    word, positive, terms = test
    variables = sorted({term for term in terms if term >= 0})
    last = max(variables, default=-1)
    whole = [(last, whole_check(vocabulary, test, last))]
    repeats = len(variables) < sum(term >= 0 for term in terms)
    if vocabulary.words[word].is_path or not variables or (repeats and not positive):
        return whole
    checks = []
    for variable in variables if positive else [last]:
        known = [place for place, term in enumerate(terms) if term < variable and term != ANY]
        place = terms.index(variable)
        table = table_of(word, sum(1 << each for each in (*known, place)), place)
        checks.append((variable, _check(ROW, positive, table, [terms[each] for each in known])))
    return checks + whole if repeats else checks


def planned(vocabulary: Vocabulary, variables: int, tests: list[Test], effect: list[Test]) -> Array:
    levels: list[list[list[int]]] = [[] for _ in range(variables + 1)]
    for test in tests:
        for variable, check in _checks_of(vocabulary, test):
            levels[variable + 1].append(check)
    for level in levels:  # rows first, and of those the ones that blame early variables
        level.sort(key=lambda check: (check[HOW], check[NEEDS]))
    levels.append([_check(COUNTED, sign, word, list(terms)) for word, sign, terms in effect])
    starts, body = [variables + 4], []
    for level in levels:
        starts.append(starts[-1] + CHECK * len(level))
        for check in level:
            body += check
    return np.array([variables, *starts, *body], np.int64)


@functools.lru_cache(maxsize=1 << 13)
def planned_rule(vocabulary: Vocabulary, rule: Rule) -> Array:
    """A rule asks for its action's precondition too."""
    schema = vocabulary.schemas[rule.action]
    tests = [*instances(schema.precondition, rule.terms), *rule.tests]
    return planned(vocabulary, rule.variables, tests, instances(schema.effect, rule.terms))


def planned_rules(vocabulary: Vocabulary, rules: tuple[Rule, ...]) -> Array:
    parts = [planned_rule(vocabulary, rule) for rule in rules]
    return np.concatenate(parts) if parts else np.zeros(0, np.int64)


@inlined
def _value(memory: Array, term: int) -> int:
    return memory[VALUES + term] if term >= 0 else -2 - term


@inlined
def _cells(memory: Array, code: Array, at: int) -> int:
    key = extended(0, code[at + TABLE])
    for place in range(code[at + ARITY]):
        key = extended(key, _value(memory, code[at + TERMS + place]))
    return find(memory, key)


@kernel
def _passes(memory: Array, code: Array, at: int) -> bool:
    if code[at + HOW] == COUNTED:
        return (memory[_cells(memory, code, at)] > 0) == code[at + POSITIVE]
    first, second = _value(memory, code[at + TERMS]), _value(memory, code[at + TERMS + 1])
    if code[at + HOW] == CHAIN:
        steps = memory[distances(memory, code[at + TABLE], 0, second) + first]
        return (0 < steps < FAR) == code[at + POSITIVE]
    owner = _value(memory, code[at + TERMS + 3]) if code[at + ARITY] > 3 else 0
    start = distances(memory, code[at + TABLE], owner, _value(memory, code[at + TERMS + 2]))
    return (memory[start + second] < memory[start + first]) == code[at + POSITIVE]


@inlined
def _narrow(memory: Array, code: Array, at: int, end: int, variable: int) -> None:
    """Set the variable's candidates, and blame the variables that ruled any out."""
    width, blame = memory[WIDTH], 0
    own = memory[CANDIDATES] + variable * width
    for part in range(width):
        memory[own + part] = memory[memory[EVERYTHING] + part]
    while at < end and code[at + HOW] == ROW:
        row, inverse, left, lost = _cells(memory, code, at), code[at + POSITIVE] - 1, 0, 0
        for part in range(width):
            bits = memory[own + part] & (memory[row + part] ^ inverse)
            lost |= bits ^ memory[own + part]
            left |= bits
            memory[own + part] = bits
        memory[WORK] -= 1 + (width >> 3)
        if lost:
            blame |= code[at + NEEDS]
        if not left:
            break
        at += CHECK
    memory[BLAME + variable] = blame


@inlined
def _advance(memory: Array, code: Array, start: int, end: int, variable: int) -> bool:
    """Give the variable its next value that passes, if there is one."""
    own = memory[CANDIDATES] + variable * memory[WIDTH]
    for part in range(memory[WIDTH]):
        while memory[own + part] and memory[WORK] >= 0:
            bits = memory[own + part]
            memory[own + part] = bits & (bits - 1)
            memory[VALUES + variable] = 64 * part + lowest_bit(bits)
            memory[WORK] -= 1
            at = end - CHECK
            while at >= start and code[at + HOW] != ROW and _passes(memory, code, at):
                at -= CHECK
            if at < start or code[at + HOW] == ROW:
                return True
            memory[BLAME + variable] |= code[at + NEEDS]
    return False


@kernel
def bind(memory: Array, code: Array, rule: int, found: Array) -> int:
    """Fill `found` with the first bindings of the rule that starts at `rule`; return how many."""
    variables, count = code[rule], 0
    for at in range(rule + code[rule + 1], rule + code[rule + 2], CHECK):
        if not _passes(memory, code, at):
            return 0
    variable, fresh = 0, True
    while variable >= 0 and memory[WORK] >= 0:
        if variable == variables:
            for each in range(variables):
                found[count, BINDING + each] = memory[VALUES + each]
            count += 1
            if count == len(found) or not variables:
                break
            variable, fresh = variable - 1, False
            memory[BLAME + variable] = (1 << variable) - 1
        start, end = rule + code[rule + 2 + variable], rule + code[rule + 3 + variable]
        if fresh:
            _narrow(memory, code, start, end, variable)
        fresh = _advance(memory, code, start, end, variable)
        if fresh:
            variable += 1
            continue
        blame = memory[BLAME + variable]
        variable -= 1
        while variable >= 0 and not blame >> variable & 1:
            variable -= 1
        if variable >= 0:
            memory[BLAME + variable] |= blame ^ (1 << variable)
    return count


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
        while rule < len(code) and not bind(memory, code, rule, trace[step : step + 1]):
            rule, number = rule + code[rule + code[rule] + 3], number + 1
        if memory[WORK] < 0 or memory[FULL]:
            return TOO_SLOW, step, fewest, -1
        if rule == len(code):
            return STALLED, step, fewest, fired
        trace[step, RULE], effects = number, rule + code[rule] + 2
        fired |= 1 << min(number, 62)
        for at in range(rule + code[effects], rule + code[effects + 1], CHECK):
            memory[FACT], memory[FACT + 1] = code[at + TABLE], code[at + ARITY]
            for place in range(code[at + ARITY]):
                memory[FACT + 2 + place] = _value(memory, code[at + TERMS + place])
            make(memory, code[at + POSITIVE])
        step += 1


@kernel
def passing(memory: Array, check: Array, objects: int, found: Array) -> int:
    """List those of the first objects that pass the check as variable 0; return how many."""
    count = 0
    for item in range(objects):
        memory[VALUES] = item
        if _passes(memory, check, 0):
            found[count] = item
            count += 1
    return count
