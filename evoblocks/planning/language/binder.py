"""Find the first binding of a rule.

A rule is planned once, as checks for each variable. Rows narrow the variable's candidates, and
the other checks try what is left. When none is left, the search jumps back to the latest
variable that is to blame.

For example, take `at(?a, ?b) and near(?a, ?c)`, with at(1, 3), at(1, 4), at(2, 3), near(1, 1) and
near(2, 0), and a test that ?c is not ?a:

    ?a may be {1, 2}    it takes 1
    ?b may be {3, 4}    it takes 3
    ?c may be {}        only ?a is to blame, so ?b = 4 is never tried
    ?a takes 2          then ?b = 3 and ?c = 0: the binding
"""

import functools

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.planning.language.rules import LiftedRule, instances
from evoblocks.planning.language.tables import (
    BLAME,
    CANDIDATES,
    COUNT,
    EVERYTHING,
    FAR,
    VALUES,
    WIDTH,
    WORK,
    distances,
    extended,
    find,
    table_of,
)
from evoblocks.planning.language.words import ANY, MAX_ARITY, VARIABLES, Kind, Test, Vocabulary

# A planned rule is its number of variables, then where each of these starts: the checks with no
# variable, those of each variable, the effects, the tests for `fail_first`, and the next rule.
# A check is this. A TABLE below 0 is less the address of rows that lie one after another.
HOW, POSITIVE, TABLE, NEEDS, ARITY, TERMS = range(6)
CHECK = TERMS + MAX_ARITY
ROW, COUNTED, CHAIN, REACH, CLOSER = range(5)
_PATHS = {Kind.CHAIN: CHAIN, Kind.REACH: REACH, Kind.CLOSER: CLOSER}
# A step of a trace is:
RULE, BEFORE, BINDING = range(3)
STEP = BINDING + len(VARIABLES)


def _check(how: int, positive: bool, table: int, terms: list[int], variable: int = -1) -> list[int]:
    needs = sum({1 << term for term in terms if term >= 0 and term != variable})
    return [how, positive, table, needs, len(terms), *terms] + [0] * (MAX_ARITY - len(terms))


def whole_check(vocabulary: Vocabulary, test: Test, variable: int = -1) -> list[int]:
    """The check of a test whose variables all have values."""
    word, positive, terms = test
    if vocabulary.words[word].is_path:
        return _check(_PATHS[vocabulary.words[word].kind], positive, word, list(terms), variable)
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


def planned(
    vocabulary: Vocabulary,
    variables: int,
    tests: list[Test],
    effect: list[Test],
    large: bool = False,
) -> Array:
    """For `large` problems, each test is also listed whole, and then as it is written."""
    levels: list[list[list[int]]] = [[] for _ in range(variables + 1)]
    for test in tests:
        for variable, check in _checks_of(vocabulary, test):
            levels[variable + 1].append(check)
    for level in levels:  # rows first, and of those the ones that blame early variables
        level.sort(key=lambda check: (check[HOW], check[NEEDS]))
    levels.append([_check(COUNTED, sign, word, list(terms)) for word, sign, terms in effect])
    levels.append([])
    for word, positive, terms in tests if large else ():
        named = [term for term in terms if term >= 0]
        narrows = not vocabulary.words[word].is_path and (positive or len({*named}) == len(named))
        levels[-1].append(whole_check(vocabulary, Test(word, positive, terms)))
        levels[-1].append(_check(ROW if narrows else COUNTED, positive, word, list(terms)))
    starts, body = [variables + 5], []
    for level in levels:
        starts.append(starts[-1] + CHECK * len(level))
        for check in level:
            body += check
    return np.array([variables, *starts, *body], np.int64)


@functools.lru_cache(maxsize=1 << 13)
def planned_rule(vocabulary: Vocabulary, rule: LiftedRule, large: bool = False) -> Array:
    """A rule asks for its action's precondition too."""
    schema = vocabulary.schemas[rule.action]
    tests = [*instances(schema.precondition, rule.terms), *rule.tests]
    return planned(vocabulary, rule.variables, tests, instances(schema.effect, rule.terms), large)


def planned_rules(
    vocabulary: Vocabulary, rules: tuple[LiftedRule, ...], large: bool = False
) -> Array:
    parts = [planned_rule(vocabulary, rule, large) for rule in rules]
    return np.concatenate(parts) if parts else np.zeros(0, np.int64)


@inlined
def value_of(memory: Array, term: int) -> int:
    return memory[VALUES + term] if term >= 0 else -2 - term


@inlined
def _cells(memory: Array, code: Array, at: int) -> int:
    if code[at + TABLE] < 0:
        row = value_of(memory, code[at + TERMS]) if code[at + ARITY] else 0
        return row * memory[WIDTH] - code[at + TABLE]
    key = extended(0, code[at + TABLE])
    for place in range(code[at + ARITY]):
        key = extended(key, value_of(memory, code[at + TERMS + place]))
    return find(memory, key)


@kernel
def passes(memory: Array, code: Array, at: int) -> bool:
    if code[at + HOW] == COUNTED:
        return (memory[_cells(memory, code, at)] > 0) == code[at + POSITIVE]
    memory[WORK] -= memory[WIDTH] >> 4  # thousands of objects have more distances than fit a cache
    first, second = value_of(memory, code[at + TERMS]), value_of(memory, code[at + TERMS + 1])
    if code[at + HOW] != CLOSER:
        owner = value_of(memory, code[at + TERMS + 2]) if code[at + ARITY] > 2 else 0
        steps = memory[distances(memory, code[at + TABLE], owner, second) + first]
        return (steps < FAR and (steps > 0 or code[at + HOW] == REACH)) == code[at + POSITIVE]
    owner = value_of(memory, code[at + TERMS + 3]) if code[at + ARITY] > 3 else 0
    start = distances(memory, code[at + TABLE], owner, value_of(memory, code[at + TERMS + 2]))
    return (memory[start + second] < memory[start + first]) == code[at + POSITIVE]


@inlined
def _narrow(memory: Array, code: Array, at: int, end: int, variable: int) -> None:
    """Set the variable's candidates, and blame the variables that ruled any out."""
    width, blame = memory[WIDTH], 0
    own = memory[CANDIDATES] + variable * width
    if width == 1:  # as in most training: the same, in a register
        bits, first = memory[memory[EVERYTHING]], at
        while bits and at < end and code[at + HOW] == ROW:
            kept = bits & (memory[_cells(memory, code, at)] ^ (code[at + POSITIVE] - 1))
            blame |= code[at + NEEDS] if kept != bits else 0
            bits, at = kept, at + CHECK
        memory[own], memory[BLAME + variable] = bits, blame
        memory[WORK] -= (at - first) // CHECK
        return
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
            while at >= start and code[at + HOW] != ROW and passes(memory, code, at):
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
        if not passes(memory, code, at):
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
def passing(memory: Array, check: Array, objects: int, found: Array) -> int:
    """List those of the first objects that pass the check as variable 0; return how many."""
    count = 0
    for item in range(objects):
        memory[VALUES] = item
        if passes(memory, check, 0):
            found[count] = item
            count += 1
    return count
