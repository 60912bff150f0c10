"""Turn a left side into a short list of steps for the matcher.

The matcher keeps positions in numbered *marks*: mark 0 is the start of any field, mark 1 + f the
end of field f, and each step writes one more. What is left of a field, and the text of a variable,
are each a pair of marks, known when the plan is made. So nothing is undone on backtracking.

Tokens of known length are peeled off both ends of each field, and a lone variable takes what
remains. Only when nothing else is possible does the plan choose a length, for the leftmost open
variable. A step that fails goes back to the last choice that it depends on, past any others.

For example, `(x0 y0 x1)(x0)(x2 y0 x3)` binds x0 to all of field 1, and then takes four steps:

    SAME_FRONT  field 0 starts with x0
    ANY_FRONT   y0 is the next symbol there; x1 takes the rest
    CHOOSE      a length for x2 in field 2, leaving room for one symbol
    SAME_FRONT  y0 comes next, or else choose again; x3 takes the rest
"""

from collections.abc import Sequence

import numpy as np

from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.post.rule import (
    BREAK,
    FIRST_LITERAL,
    FIRST_Y,
    MAX_STEPS,
    VARIABLES,
    blank_rules,
)
from evoblocks.post.strings import MAX_FIELDS

KIND, FIELD, LOW, HIGH, SOURCE, SOURCE_LOW, SOURCE_HIGH, RETRY = range(8)  # parts of a step
# Kinds of step. A token taken from the back of a field has the next kind after its front one.
SAME_FRONT, SAME_BACK, ANY_FRONT, ANY_BACK, LITERAL_FRONT, LITERAL_BACK, EMPTY, CHOOSE = range(8)
FIRST_STEP_MARK = 1 + MAX_FIELDS
MARKS = FIRST_STEP_MARK + MAX_STEPS
LONG = 7  # field lengths from here up look alike to the quick test
UNBOUND = -1
REPEATED = 1 << FIRST_Y

PLANNER = record(
    first=("i8", MAX_FIELDS),  # the tokens of each field that are still to be matched
    end=("i8", MAX_FIELDS),
    low=("i8", MAX_FIELDS),  # the marks around the text that is left for them
    high=("i8", MAX_FIELDS),
    source=("i8", VARIABLES),  # each variable's field and marks
    source_low=("i8", VARIABLES),
    source_high=("i8", VARIABLES),
    strings=("i8", MAX_FIELDS),  # a bit for each string variable in a field, and REPEATED
    singles=("i8", MAX_FIELDS),
    choices=("i8", MARKS),  # for each mark, a bit for each choosing step that it depends on
)


def make_rules(sides: Sequence[tuple[Sequence[int], Sequence[int]]]) -> Array:
    """Rules ready to match, from the tokens of their left and right sides."""
    rules, planner = blank_rules(len(sides)), np.zeros(1, PLANNER)
    for rule, (left, right) in zip(rules, sides, strict=True):
        rule["left_size"], rule["right_size"] = len(left), len(right)
        rule["left"][: len(left)], rule["right"][: len(right)] = left, right
        plan(rule, planner[0])
    return rules


@kernel
def plan(rule: Record, planner: Record) -> None:
    fields = _start(rule, planner)
    _compare_lengths(rule, planner, fields)
    while True:
        advanced = False
        for field in range(fields):
            while _advance(rule, planner, field):
                advanced = True
        if advanced:
            continue
        field = 0
        while field < fields and planner.first[field] > planner.end[field]:
            field += 1
        if field == fields:
            _link_retries(rule, planner)
            return
        _choose(rule, planner, field)


@inlined
def _choose(rule: Record, planner: Record, field: int) -> None:
    """The step leaves room for SOURCE single symbols, and for the text between its source marks."""
    step = rule.plan[rule.steps]
    for place in range(planner.first[field], planner.end[field]):
        token = rule.left[place]
        if token >= FIRST_Y:
            step[SOURCE] += 1
        elif planner.source[token] != UNBOUND:
            step[SOURCE_LOW] = planner.source_low[token]
            step[SOURCE_HIGH] = planner.source_high[token]
    _take(rule, planner, field, CHOOSE, False)


@inlined
def _link_retries(rule: Record, planner: Record) -> None:
    """Backjumping: a choice that runs out hands the blame on to the others that share in it."""
    choices = planner.choices
    for at in range(rule.steps):
        step, depends = rule.plan[at], 0
        for part in (LOW, HIGH, SOURCE_LOW, SOURCE_HIGH):
            depends |= choices[step[part]]
        choices[FIRST_STEP_MARK + at] = depends | int(step[KIND] == CHOOSE) << at
    for at in range(rule.steps - 1, -1, -1):
        blamed, retry = choices[FIRST_STEP_MARK + at] & ~(1 << at), at - 1
        while retry >= 0 and not blamed >> retry & 1:
            retry -= 1
        rule.plan[at, RETRY] = retry
        if retry >= 0:
            choices[FIRST_STEP_MARK + retry] |= blamed


@inlined
def _start(rule: Record, planner: Record) -> int:
    """Find the fields, and the lengths that each cannot have. Return their number."""
    rule.steps = rule.forbidden = 0
    for at in range(rule.left_size):
        rule.plan[at, SOURCE] = rule.plan[at, SOURCE_LOW] = rule.plan[at, SOURCE_HIGH] = 0
    for variable in range(VARIABLES):
        planner.source[variable] = UNBOUND
    field = start = shortest = strings = 0
    for place in range(rule.left_size):
        token = rule.left[place]
        if token < FIRST_Y:
            strings |= REPEATED if strings >> token & 1 else 1 << token
        if token != BREAK:
            shortest += token >= FIRST_Y
            continue
        planner.strings[field], planner.singles[field] = strings, shortest
        # An empty pattern needs no step: the test of lengths covers it.
        planner.first[field], planner.end[field] = start + (start == place), place
        planner.low[field], planner.high[field] = 0, 1 + field
        least = 1 << min(shortest, LONG)
        fixed = shortest == place - start
        rule.forbidden |= (0xFF ^ least if fixed else least - 1) << (8 * field)
        field, start, shortest, strings = field + 1, place + 1, 0, 0
    return field


@inlined
def _compare_lengths(rule: Record, planner: Record, fields: int) -> None:
    """Find a field that holds all the string variables of another, and so cannot be shorter."""
    rule.longer = rule.shorter = rule.gap = 0
    for shorter in range(fields):
        own = planner.strings[shorter]
        for longer in range(fields if 0 < own < REPEATED else 0):
            if longer != shorter and not own & ~planner.strings[longer]:
                rule.longer, rule.shorter = 1 + longer, 1 + shorter
                rule.gap = planner.singles[longer] - planner.singles[shorter]
                return


@inlined
def _advance(rule: Record, planner: Record, field: int) -> bool:
    """Plan one step that needs no choice, if there is one. A finished field has first > end."""
    first, end = planner.first[field], planner.end[field]
    if first > end:
        return False
    if first == end:
        _add_step(rule, planner, field, EMPTY)
        planner.first[field] += 1
        return True
    for back in (False, True):
        token = rule.left[end - 1 if back else first]
        if token >= FIRST_LITERAL:
            kind = LITERAL_FRONT
        elif planner.source[token] != UNBOUND:
            kind = SAME_FRONT
        elif token >= FIRST_Y:
            kind = ANY_FRONT
        else:
            continue
        _take(rule, planner, field, kind + back, back)
        return True
    if end - first > 1:
        return False
    _bind(planner, rule.left[first], field, planner.low[field], planner.high[field])
    planner.first[field] = end + 1
    return True


@kernel
def _take(rule: Record, planner: Record, field: int, kind: int, back: bool) -> None:
    """Plan the step that matches the first or the last token left in a field."""
    token = rule.left[planner.end[field] - 1 if back else planner.first[field]]
    step, mark = rule.plan[rule.steps], FIRST_STEP_MARK + rule.steps
    _add_step(rule, planner, field, kind)
    if token >= FIRST_LITERAL:
        step[SOURCE] = token - FIRST_LITERAL
    elif planner.source[token] != UNBOUND:
        step[SOURCE] = planner.source[token]
        step[SOURCE_LOW], step[SOURCE_HIGH] = planner.source_low[token], planner.source_high[token]
    elif back:
        _bind(planner, token, field, mark, planner.high[field])
    else:
        _bind(planner, token, field, planner.low[field], mark)
    if back:
        planner.end[field] -= 1
        planner.high[field] = mark
    else:
        planner.first[field] += 1
        planner.low[field] = mark


@inlined
def _add_step(rule: Record, planner: Record, field: int, kind: int) -> None:
    step = rule.plan[rule.steps]
    step[KIND], step[FIELD] = kind, field
    step[LOW], step[HIGH] = planner.low[field], planner.high[field]
    rule.steps += 1


@inlined
def _bind(planner: Record, variable: int, field: int, low: int, high: int) -> None:
    planner.source[variable] = field
    planner.source_low[variable], planner.source_high[variable] = low, high
