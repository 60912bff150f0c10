"""Follow a rule's plan over the fields of a string. The planner explains marks and steps."""

from collections.abc import Sequence

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, Record, inlined, kernel, record
from evoblocks.post import planner
from evoblocks.post.planner import FIELD, HIGH, KIND, LOW, SOURCE, SOURCE_HIGH, SOURCE_LOW
from evoblocks.post.rule import MAX_STEPS
from evoblocks.post.strings import MAX_FIELDS

NO_MATCH, MATCH, GAVE_UP = 0, 1, 2
EXACT = 2_000_000  # the allowance for checks, which report GAVE_UP and never take it for NO_MATCH
STRIDE = 8
MATCHER = record(
    lengths="i8",  # a byte for each field, with the bit of its length set
    allowance="i8",  # steps for one match
    steps="i8",  # taken so far, over all matches
    greedy="?",  # try long strings first. Short ones decide sooner, where no binding is wanted
    compared="i8",  # a bit for each pair of fields whose common prefix is known
    prefix=("i8", MAX_FIELDS**2),
    marks=("i8", planner.MARKS),
    last_try=("i8", MAX_STEPS),  # of each choice
)


def new_matcher(allowance: int) -> Array:
    matcher = np.zeros(1, MATCHER)
    matcher["allowance"] = allowance
    return matcher


def first_match(
    rules: Array, fields: Sequence[Sequence[int]], greedy: bool = False
) -> tuple[int, Array] | None:
    """The index of the first rule that matches these fields of symbols, and the marks it leaves."""
    lengths, matcher = np.array([len(field) for field in fields]), new_matcher(EXACT)
    matcher["greedy"] = greedy
    cells = np.zeros((len(fields), lengths.max()), np.int8)
    for row, field in zip(cells, fields, strict=True):
        row[: len(field)] = field
    index, result = _first_match(rules, cells, lengths, matcher)
    if result == GAVE_UP:
        raise InputError(f"could not decide whether rule {index + 1} matches: too many ways")
    return (index, matcher["marks"][0]) if result == MATCH else None


@kernel
def _first_match(rules: Array, cells: Array, lengths: Array, matcher: Array) -> tuple[int, int]:
    look(matcher[0], lengths, len(lengths))
    for index in range(len(rules)):
        result = match(rules[index], cells, matcher[0])
        if result != NO_MATCH:
            return index, result
    return -1, NO_MATCH


@inlined
def look(matcher: Record, lengths: Array, fields: int) -> None:
    """Take in the lengths of the fields. Call it whenever the string has changed."""
    bits = 0
    for field in range(fields):
        matcher.marks[1 + field] = lengths[field]
        bits |= 1 << (8 * field + min(lengths[field], planner.LONG))
    matcher.lengths, matcher.compared = bits, 0


@inlined
def misfits(rule: Record, matcher: Record) -> bool:
    """Whether the fields' lengths alone rule out a match."""
    return (rule.forbidden & matcher.lengths != 0) | lacks_room(rule, matcher)


@inlined
def lacks_room(rule: Record, matcher: Record) -> bool:
    """Whether a field is too short to hold what the rule asks it to repeat of another."""
    return matcher.marks[np.uint8(rule.longer)] - matcher.marks[np.uint8(rule.shorter)] < rule.gap


@inlined
def match(rule: Record, cells: Array, matcher: Record) -> int:
    return NO_MATCH if misfits(rule, matcher) else _follow_plan_apart(rule, cells, matcher)


@kernel
def _follow_plan_apart(rule: Record, cells: Array, matcher: Record) -> int:
    """One copy for all who `match`, which keeps compilation short."""
    return follow_plan(rule, cells, matcher)


@inlined
def follow_plan(rule: Record, cells: Array, matcher: Record) -> int:
    """Like `match`, for a rule that does not misfit."""
    marks = matcher.marks
    at = taken = 0
    while at < rule.steps:
        taken += 1
        step = rule.plan[np.uint8(at)]
        if step[KIND] == planner.CHOOSE:
            mark = _first_try(step, at, matcher)
        else:
            mark = _try_step(step, cells, matcher)
        while mark < 0:
            at = rule.plan[np.uint8(at), planner.RETRY]
            if at < 0 or taken > matcher.allowance:
                matcher.steps += taken
                return NO_MATCH if at < 0 else GAVE_UP
            tried = marks[np.uint8(planner.FIRST_STEP_MARK + at)]
            if tried != matcher.last_try[np.uint8(at)]:
                mark = tried - 1 if matcher.greedy else tried + 1
        marks[np.uint8(planner.FIRST_STEP_MARK + at)] = mark
        at += 1
    matcher.steps += taken
    return MATCH


@inlined
def _first_try(step: Array, at: int, matcher: Record) -> int:
    marks = matcher.marks
    room = step[SOURCE] + marks[np.uint8(step[SOURCE_HIGH])] - marks[np.uint8(step[SOURCE_LOW])]
    low, high = marks[np.uint8(step[LOW])], marks[np.uint8(step[HIGH])] - room
    if high < low:
        return -1
    matcher.last_try[np.uint8(at)] = low if matcher.greedy else high
    return high if matcher.greedy else low


@inlined
def _common_prefix(cells: Array, first: int, second: int, matcher: Record) -> int:
    """Most rules ask this of the same two fields, so it is found once for each `look`."""
    pair = min(first, second) * MAX_FIELDS + max(first, second)
    if not matcher.compared >> pair & 1:
        one, other = cells[np.uint8(first)], cells[np.uint8(second)]
        length, most = 0, min(matcher.marks[1 + first], matcher.marks[1 + second])
        while length + STRIDE <= most:
            different = False
            for offset in range(STRIDE):  # with no way out, so that it is one vector instruction
                different |= one[np.uint64(length + offset)] != other[np.uint64(length + offset)]
            if different:
                break
            length += STRIDE
        while length < most and one[np.uint64(length)] == other[np.uint64(length)]:
            length += 1
        matcher.prefix[pair] = length
        matcher.compared |= 1 << pair
    return matcher.prefix[pair]


@inlined
def _try_step(step: Array, cells: Array, matcher: Record) -> int:
    """The position that the step reaches, or -1 if it fails."""
    # Unsigned indices spare the test for a negative index, in the hottest lines of all.
    kind, text, marks = step[KIND], cells[np.uint8(step[FIELD])], matcher.marks
    low, high = marks[np.uint8(step[LOW])], marks[np.uint8(step[HIGH])]
    if kind <= planner.SAME_BACK:
        source, start = cells[np.uint8(step[SOURCE])], marks[np.uint8(step[SOURCE_LOW])]
        length = marks[np.uint8(step[SOURCE_HIGH])] - start
        if length > high - low:
            return -1
        here = low if kind == planner.SAME_FRONT else high - length
        if length == 1:
            if text[np.uint64(here)] != source[np.uint64(start)]:
                return -1
        elif here == start == 0 and length:
            if _common_prefix(cells, step[FIELD], step[SOURCE], matcher) < length:
                return -1
        else:
            for offset in range(length):
                if text[np.uint64(here + offset)] != source[np.uint64(start + offset)]:
                    return -1
        return low + length if kind == planner.SAME_FRONT else here
    if kind == planner.EMPTY:
        return low if low == high else -1
    if low == high:
        return -1
    if kind <= planner.ANY_BACK:
        return low + 1 if kind == planner.ANY_FRONT else high - 1
    if kind == planner.LITERAL_FRONT:
        return low + 1 if text[low] == step[SOURCE] else -1
    return high - 1 if text[high - 1] == step[SOURCE] else -1
