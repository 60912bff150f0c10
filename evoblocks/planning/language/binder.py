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
from collections.abc import Sequence

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel, lowest_bit
from evoblocks.planning.language.paths import distances
from evoblocks.planning.language.rules import Denial, LiftedRule, instances, spelled, variables_in
from evoblocks.planning.language.tables import (
    BLAME,
    CANDIDATES,
    COUNT,
    EVERYTHING,
    FAR,
    VALUES,
    WIDTH,
    WORK,
    extended,
    find,
    table_of,
)
from evoblocks.planning.language.words import ANY, MAX_ARITY, VARIABLES, Kind, Test, Vocabulary

# A planned rule is its number of variables, then where each of these starts: the checks with no
# variable, those of each variable, the effects, the tests for `fail_first`, and the next rule.
# A check is this. A TABLE below 0 is less the address of rows that lie one after another.
# The checks of each denial are laid out likewise, ahead of the rule's first check. The check that
# stands for it has as its TABLE how far back they are, and as its ARITY its first own variable.
HOW, POSITIVE, TABLE, NEEDS, ARITY, TERMS = range(6)
CHECK = TERMS + MAX_ARITY
GATED = CHECK - 1  # a path has fewer terms than there is room for
ROW, COUNTED, CHAIN, REACH, CLOSER, DENIED = range(6)
_PATHS = {Kind.CHAIN: CHAIN, Kind.REACH: REACH, Kind.CLOSER: CLOSER}
# A step of a trace is:
RULE, BEFORE, BINDING = range(3)
STEP = BINDING + len(VARIABLES)
Level = list[list[int]]  # checks


def _check(how: int, positive: bool, table: int, terms: list[int], variable: int = -1) -> list[int]:
    needs = sum({1 << term for term in terms if term >= 0 and term != variable})
    return [how, positive, table, needs, len(terms), *terms] + [0] * (MAX_ARITY - len(terms))


def whole_check(vocabulary: Vocabulary, test: Test, variable: int = -1) -> list[int]:
    """The check of a test whose variables all have values."""
    word, positive, terms = test
    if vocabulary.words[word].is_path:
        check = _check(_PATHS[vocabulary.words[word].kind], positive, word, list(terms), variable)
        return [*check[:GATED], word in vocabulary.gates]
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


def _levels(vocabulary: Vocabulary, tests: list[Test], first: int, end: int) -> list[Level]:
    """The checks that need no variable from `first` on, and then those of each up to `end`."""
    levels: list[Level] = [[] for _ in range(end - first + 1)]
    for test in tests:
        if first and max(test.terms, default=-1) < first:
            levels[0].append(whole_check(vocabulary, test))
            continue
        for variable, check in _checks_of(vocabulary, test):
            if variable >= first or not first:
                levels[variable + 1 - first].append(check)
    for level in levels:  # rows first, and of those the ones that blame early variables
        level.sort(key=lambda check: (check[HOW], check[NEEDS]))
    return levels


def _laid_out(variables: int, levels: list[Level], ahead: Sequence[int] = ()) -> list[int]:
    starts, body = [len(levels) + 2 + len(ahead)], list(ahead)
    for level in levels:
        starts.append(starts[-1] + CHECK * len(level))
        for check in level:
            if check[HOW] == DENIED:
                check = [*check[:TABLE], len(body) - check[TABLE], *check[TABLE + 1 :]]
            body += check
    return [variables, *starts, *body]


def planned(
    vocabulary: Vocabulary,
    variables: int,
    tests: list[Test],
    effect: list[Test],
    large: bool = False,
    denials: Sequence[Denial] = (),
) -> Array:
    """For `large` problems, each test is also listed whole, and then as it is written."""
    levels, listed, ahead = _levels(vocabulary, tests, 0, variables), [], list[int]()
    for word, positive, terms in tests if large else ():
        named = [term for term in terms if term >= 0]
        narrows = not vocabulary.words[word].is_path and (positive or len({*named}) == len(named))
        listed.append(whole_check(vocabulary, Test(word, positive, terms)))
        listed.append(_check(ROW if narrows else COUNTED, positive, word, list(terms)))
    for denial in denials:
        terms = tuple(variables_in(inner := spelled(denial, variables)))
        outer, end = [term for term in terms if term < variables], max((variables - 1, *terms)) + 1
        last = max(outer, default=-1)
        check, whole = (
            [DENIED, 0, len(ahead), sum(1 << term for term in outer if term != own), variables]
            + [0] * MAX_ARITY
            for own in (last, -1)
        )
        # The checks after the rows are tried from the end, and a denial is the dearest.
        levels[last + 1].insert(sum(each[HOW] == ROW for each in levels[last + 1]), check)
        listed += [whole, whole] if large else []
        ahead += _laid_out(end, _levels(vocabulary, inner, variables, end))
    effects = [_check(COUNTED, sign, word, list(terms)) for word, sign, terms in effect]
    return np.array(_laid_out(variables, [*levels, effects, listed], ahead), np.int64)


@functools.lru_cache(maxsize=1 << 13)
def planned_rule(vocabulary: Vocabulary, rule: LiftedRule, large: bool = False) -> Array:
    """A rule asks for its action's precondition too."""
    schema = vocabulary.schemas[rule.action]
    tests = [*instances(schema.precondition, rule.terms), *rule.tests]
    effect = instances(schema.effect, rule.terms)
    return planned(vocabulary, rule.variables, tests, effect, large, rule.denials)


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
def _holds(memory: Array, code: Array, at: int) -> bool:
    if code[at + HOW] == COUNTED:
        return (memory[_cells(memory, code, at)] > 0) == code[at + POSITIVE]
    memory[WORK] -= memory[WIDTH] >> 4  # thousands of objects have more distances than fit a cache
    word, gated = code[at + TABLE], code[at + GATED]
    first, second = value_of(memory, code[at + TERMS]), value_of(memory, code[at + TERMS + 1])
    if code[at + HOW] != CLOSER:
        owner = value_of(memory, code[at + TERMS + 2]) if code[at + ARITY] > 2 else 0
        steps = memory[distances(memory, word, owner, second, gated) + first]
        return (steps < FAR and (steps > 0 or code[at + HOW] == REACH)) == code[at + POSITIVE]
    owner = value_of(memory, code[at + TERMS + 3]) if code[at + ARITY] > 3 else 0
    start = distances(memory, word, owner, value_of(memory, code[at + TERMS + 2]), gated)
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
def _next_value(memory: Array, variable: int) -> bool:
    """Give the variable the first of its candidates, and strike that off."""
    own = memory[CANDIDATES] + variable * memory[WIDTH]
    for part in range(memory[WIDTH]):
        if memory[own + part]:
            memory[VALUES + variable] = 64 * part + lowest_bit(memory[own + part])
            memory[own + part] &= memory[own + part] - 1
            memory[WORK] -= 1
            return True
    return False


@inlined
def _all_hold(memory: Array, code: Array, start: int, end: int) -> bool:
    for at in range(start, end, CHECK):
        if code[at + HOW] != ROW and not _holds(memory, code, at):
            return False
    return True


@kernel
def _is_met(memory: Array, code: Array, denial: int, first: int) -> bool:
    """Whether some objects for a denial's own variables, from `first` on, pass all its tests."""
    if not _all_hold(memory, code, denial + code[denial + 1], denial + code[denial + 2]):
        return False
    variable, fresh = first, True
    while first <= variable < code[denial] and memory[WORK] >= 0:
        level = denial + 2 + variable - first
        start, end = denial + code[level], denial + code[level + 1]
        if fresh:
            _narrow(memory, code, start, end, variable)
        fresh = False
        while not fresh and _next_value(memory, variable):
            fresh = _all_hold(memory, code, start, end)
        variable += 1 if fresh else -1
    return variable >= first


@inlined
def passes(memory: Array, code: Array, at: int) -> bool:
    if code[at + HOW] == DENIED:
        return not _is_met(memory, code, at - code[at + TABLE], code[at + ARITY])
    return _holds(memory, code, at)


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
        if _holds(memory, check, 0):
            found[count] = item
            count += 1
    return count
