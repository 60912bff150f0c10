"""Draw and mutate single Post rules: the paper's way, and the gentle way."""

from evoblocks.core.chance import below, happens, shuffle, uniform
from evoblocks.core.kernel import Array, Record, copy, inlined, kernel
from evoblocks.post import patterns
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, field_span

PATTERN_LENGTH = 6  # an edit does not lengthen a pattern past this
RIGHT_LENGTH = 8
DELETE, INSERT, REPLACE, RESHUFFLE = range(4)


@kernel
def draw_rule(rule: Record, alphabet: Record, rng: Array) -> None:
    """A few ties in a rule that matches anything; or, as in the paper, random symbols."""
    tied, rule.left_size = alphabet.gentle and alphabet.tie_share > 0, 0
    for field in range(alphabet.fields):
        rule.left[rule.left_size] = field
        rule.left_size += field >= alphabet.first_field
        rule.left[rule.left_size] = BREAK
        rule.left_size += 1
    if tied:
        for _ in range(1 + below(rng, 3)):
            patterns.tie(rule, alphabet.literals, rng)
    else:
        for field in range(alphabet.first_field, alphabet.fields):
            _redraw_pattern(rule, field, 1 + below(rng, 3), alphabet, rng)
    if happens(rng, alphabet.hand_rate):
        _redraw_pattern(rule, 0, 1, alphabet, rng)
    if alphabet.gentle:
        redraw_actions(rule, alphabet, rng)
    else:
        rule.right_size = 1 + below(rng, 4)
        for place in range(rule.right_size):
            rule.right[place] = below(rng, alphabet.actions)
    _tidy(rule, alphabet)


@kernel
def mutate_rule(rule: Record, alphabet: Record, rng: Array) -> None:
    if alphabet.gentle:
        _edit_gently(rule, alphabet, rng)
        while happens(rng, 0.5):
            _edit_gently(rule, alphabet, rng)
    else:
        while happens(rng, 0.75):
            _edit_pattern(rule, alphabet, rng)
        while happens(rng, 0.75):
            _edit_actions(rule, alphabet, rng)
    _tidy(rule, alphabet)


@kernel
def _edit_gently(rule: Record, alphabet: Record, rng: Array) -> None:
    choice = uniform(rng)
    if happens(rng, alphabet.tie_share):
        if choice < 0.5:
            patterns.tie(rule, alphabet.literals, rng)
        else:
            patterns.loosen(rule, rng)
    elif choice < 0.15:
        _redraw_pattern(rule, _draw_field(alphabet, rng), 1 + below(rng, 3), alphabet, rng)
    elif choice < 0.5:
        _edit_pattern(rule, alphabet, rng)
    elif choice < 0.8:
        redraw_actions(rule, alphabet, rng)
    elif choice < 0.9 or alphabet.exchanges == 0:
        _edit_actions(rule, alphabet, rng)
    else:
        swap_fields(rule, below(rng, alphabet.exchanges), alphabet)


@kernel
def swap_fields(rule: Record, which: int, alphabet: Record) -> None:
    """Swap two fields throughout the rule, and the actions that name them."""
    first, second = alphabet.exchanged_fields[which, 0], alphabet.exchanged_fields[which, 1]
    size = 0
    for field in range(alphabet.fields):
        source = second if field == first else first if field == second else field
        start, end = field_span(rule, source)
        size = copy(alphabet.spare, size, rule.left, start, end + 1)
    copy(rule.left, 0, alphabet.spare, 0, size)
    for place in range(rule.right_size):
        rule.right[place] = alphabet.exchanged_action[which, rule.right[place]]
    _tidy(rule, alphabet)


@inlined
def _draw_field(alphabet: Record, rng: Array) -> int:
    return alphabet.first_field + below(rng, alphabet.fields - alphabet.first_field)


@kernel
def _draw_token(rule: Record, alphabet: Record, rng: Array) -> int:
    if alphabet.literals and happens(rng, 0.4):
        return FIRST_LITERAL + below(rng, alphabet.literals)
    if happens(rng, 0.2):
        return FIRST_Y
    if alphabet.gentle and happens(rng, 0.95):
        return patterns.unused_variable(rule, rng)
    return below(rng, patterns.STRING_VARIABLES)


@kernel
def _redraw_pattern(rule: Record, field: int, length: int, alphabet: Record, rng: Array) -> None:
    start, end = field_span(rule, field)
    rule.left_size = copy(rule.left, start, rule.left, end, rule.left_size)
    for place in range(start, start + length):
        token = _draw_token(rule, alphabet, rng)
        rule.left_size = patterns.insert(rule.left, rule.left_size, place, token)


@kernel
def redraw_actions(rule: Record, alphabet: Record, rng: Array) -> None:
    if alphabet.done >= 0 and happens(rng, 0.1):
        rule.right[0], rule.right_size = alphabet.done, 1
    else:
        phrase = below(rng, alphabet.phrases)
        size = alphabet.phrase_size[phrase]
        rule.right_size = copy(rule.right, 0, alphabet.phrase[phrase], 0, size)


@kernel
def _edit_pattern(rule: Record, alphabet: Record, rng: Array) -> None:
    field = 0 if happens(rng, alphabet.hand_rate) else _draw_field(alphabet, rng)
    start, end = field_span(rule, field)
    edit, token = below(rng, RESHUFFLE), _draw_token(rule, alphabet, rng)
    if edit != INSERT or end - start < PATTERN_LENGTH:
        rule.left_size = _edit(rule.left, rule.left_size, start, end, edit, token, rng)


@kernel
def _edit_actions(rule: Record, alphabet: Record, rng: Array) -> None:
    edit, action = below(rng, RESHUFFLE + 1), below(rng, alphabet.actions)
    if edit != INSERT or rule.right_size < RIGHT_LENGTH:
        rule.right_size = _edit(rule.right, rule.right_size, 0, rule.right_size, edit, action, rng)


@kernel
def _edit(side: Array, size: int, start: int, end: int, edit: int, token: int, rng: Array) -> int:
    """Make one edit in side[start:end] and return the side's new size."""
    if edit == INSERT:
        return patterns.insert(side, size, start + below(rng, end - start + 1), token)
    if start < end:
        place = start + below(rng, end - start)
        if edit == DELETE:
            return copy(side, place, side, place + 1, size)
        if edit == REPLACE:
            side[place] = token
        else:
            shuffle(rng, side[start:end])
    return size


@inlined
def _tidy(rule: Record, alphabet: Record) -> None:
    if alphabet.merge_variables:
        patterns.tidy(rule, alphabet.spare)
