"""Draw and mutate single Post rules: the paper's way, and the gentle way."""

import numpy as np

from evoblocks.core.chance import below, happens, shuffle, uniform
from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, MAX_LEFT, field_span
from evoblocks.post.settings import PostSettings
from evoblocks.worlds.strings import MAX_ACTIONS, StringWorld

PATTERN_LENGTH = 6  # the most tokens that evolve in one field
RIGHT_LENGTH = 8
STRING_VARIABLES = 8
MAX_PHRASES, PHRASE_LENGTH, MAX_EXCHANGES = 64, 3, 28
DELETE, INSERT, REPLACE, RESHUFFLE = range(4)

ALPHABET = record(
    gentle="?",
    merge_variables="?",
    hand_rate="f8",
    knob=("f8", 10),
    fields="i8",
    first_field="i8",  # 1 if field 0 is a hand
    literals="i8",
    actions="i8",
    done="i8",  # -1 if the world has no such action
    phrases="i8",
    phrase_size=("i8", MAX_PHRASES),
    phrase=("i2", (MAX_PHRASES, PHRASE_LENGTH)),
    exchanges="i8",
    mirror="i8",  # -1 if the world has none
    exchanged_fields=("i8", (MAX_EXCHANGES, 2)),
    exchanged_action=("i2", (MAX_EXCHANGES, MAX_ACTIONS)),
    spare=("i2", MAX_LEFT),  # working memory
)


def new_alphabet(world: StringWorld, settings: PostSettings) -> Array:
    alphabets = np.zeros(1, ALPHABET)
    alphabet, number = alphabets[0], world.actions.index
    alphabet["gentle"], alphabet["merge_variables"] = settings.gentle, settings.merge_variables
    alphabet["hand_rate"] = settings.hand_rate * world.hand
    alphabet["knob"] = [getattr(settings, f"k{i}") for i in range(10)]
    alphabet["fields"], alphabet["first_field"] = world.fields, world.hand
    alphabet["literals"] = len(world.symbols) * world.literals
    alphabet["actions"] = len(world.actions)
    alphabet["done"] = number(world.done) if world.done else -1
    phrases = world.phrases or [[action] for action in world.actions if action != world.done]
    alphabet["phrases"] = len(phrases)
    for index, phrase in enumerate(phrases):
        alphabet["phrase_size"][index] = len(phrase)
        alphabet["phrase"][index, : len(phrase)] = [number(action) for action in phrase]
    alphabet["exchanges"] = len(world.exchanges)
    alphabet["mirror"] = -1 if world.mirror is None else world.mirror
    for index, (first, second, renamed) in enumerate(world.exchanges):
        both_ways = {**renamed, **{new: old for old, new in renamed.items()}}
        alphabet["exchanged_fields"][index] = first, second
        for action in world.actions:
            alphabet["exchanged_action"][index, number(action)] = number(
                both_ways.get(action, action)
            )
    return alphabets


@kernel
def draw_rule(rule: Record, alphabet: Record, rng: Array) -> None:
    rule.left_size = alphabet.fields
    for field in range(alphabet.fields):
        rule.left[field] = BREAK
    for field in range(alphabet.first_field, alphabet.fields):
        simple = alphabet.gentle and happens(rng, 0.25)
        _redraw_pattern(rule, field, 1 if simple else 1 + below(rng, 3), alphabet, rng)
    if happens(rng, alphabet.hand_rate):
        _redraw_pattern(rule, 0, 1, alphabet, rng)
    if alphabet.gentle:
        _redraw_actions(rule, alphabet, rng)
    else:
        rule.right_size = 1 + below(rng, 4)
        for place in range(rule.right_size):
            rule.right[place] = below(rng, alphabet.actions)
    _tidy(rule, alphabet)


@kernel
def mutate_rule(rule: Record, alphabet: Record, rng: Array) -> None:
    if alphabet.gentle:
        _edit_gently(rule, alphabet, rng)
        while happens(rng, alphabet.knob[0]):
            _edit_gently(rule, alphabet, rng)
    else:
        while happens(rng, 0.75):
            _edit_pattern(rule, alphabet, rng)
        while happens(rng, 0.75):
            _edit_actions(rule, alphabet, rng)
    _tidy(rule, alphabet)


@kernel
def _edit_gently(rule: Record, alphabet: Record, rng: Array) -> None:
    if happens(rng, alphabet.knob[1]):
        _widen(rule, alphabet, rng)
        return
    if happens(rng, alphabet.knob[2]):
        _link(rule, alphabet, rng)
        return
    choice = uniform(rng)
    if choice < 0.15:
        _redraw_pattern(rule, _draw_field(alphabet, rng), 1 + below(rng, 3), alphabet, rng)
    elif choice < 0.5:
        _edit_pattern(rule, alphabet, rng)
    elif choice < 0.8:
        _redraw_actions(rule, alphabet, rng)
    elif choice < 0.9 or alphabet.exchanges == 0:
        _edit_actions(rule, alphabet, rng)
    else:
        exchange(rule, below(rng, alphabet.exchanges), alphabet)


@kernel
def _widen(rule: Record, alphabet: Record, rng: Array) -> None:
    """Let one field hold anything."""
    field = _draw_field(alphabet, rng)
    _redraw_pattern(rule, field, 0, alphabet, rng)
    start, _ = field_span(rule, field)
    rule.left_size = _insert(rule.left, rule.left_size, start, _unused_variable(rule, rng))


@kernel
def _link(rule: Record, alphabet: Record, rng: Array) -> None:
    """Make one field start with, end with, hold or be a token of the rule, whatever else it has."""
    field = _draw_field(alphabet, rng)
    _redraw_pattern(rule, field, 0, alphabet, rng)
    start, _ = field_span(rule, field)
    token = FIRST_Y if happens(rng, 0.5) else _used_token(rule, rng)
    rule.left_size = _insert(rule.left, rule.left_size, start, token)
    for place in (start + 1, start):
        if happens(rng, 0.5):
            rule.left_size = _insert(rule.left, rule.left_size, place, _unused_variable(rule, rng))


@kernel
def exchange(rule: Record, which: int, alphabet: Record) -> None:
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
    if not alphabet.gentle:
        return below(rng, STRING_VARIABLES)
    return _unused_variable(rule, rng) if happens(rng, 0.7) else _used_token(rule, rng)


@kernel
def _unused_variable(rule: Record, rng: Array) -> int:
    used = 0
    for token in rule.left[: rule.left_size]:
        used |= 1 << min(token, FIRST_Y)
    for variable in range(STRING_VARIABLES):
        if not used >> variable & 1:
            return variable
    return below(rng, STRING_VARIABLES)


@inlined
def _used_token(rule: Record, rng: Array) -> int:
    for _ in range(8):
        token = rule.left[below(rng, rule.left_size)]
        if token != BREAK:
            return token
    return FIRST_Y


@kernel
def _redraw_pattern(rule: Record, field: int, length: int, alphabet: Record, rng: Array) -> None:
    start, end = field_span(rule, field)
    rule.left_size = copy(rule.left, start, rule.left, end, rule.left_size)
    for place in range(start, start + length):
        token = _draw_token(rule, alphabet, rng)
        rule.left_size = _insert(rule.left, rule.left_size, place, token)


@kernel
def _redraw_actions(rule: Record, alphabet: Record, rng: Array) -> None:
    size = 0
    for chance in (0.9 if alphabet.done >= 0 else 1.0, alphabet.knob[3]):
        if happens(rng, chance):
            phrase = below(rng, alphabet.phrases)
            size = copy(rule.right, size, alphabet.phrase[phrase], 0, alphabet.phrase_size[phrase])
    if alphabet.done >= 0 and (size == 0 or happens(rng, alphabet.knob[4])):
        rule.right[size] = alphabet.done
        size += 1
    rule.right_size = size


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
        return _insert(side, size, start + below(rng, end - start + 1), token)
    if start < end:
        place = start + below(rng, end - start)
        if edit == DELETE:
            return copy(side, place, side, place + 1, size)
        if edit == REPLACE:
            side[place] = token
        else:
            shuffle(rng, side[start:end])
    return size


@kernel
def _insert(side: Array, size: int, place: int, token: int) -> int:
    if size == len(side):
        return size
    for later in range(size, place, -1):
        side[later] = side[later - 1]
    side[place] = token
    return size + 1


@kernel
def _tidy(rule: Record, alphabet: Record) -> None:
    if alphabet.merge_variables:
        merge_variables(rule, alphabet.spare)


@kernel
def merge_variables(rule: Record, names: Array) -> None:
    """Merge neighbouring string variables that occur once, and number the rest in order."""
    seen = repeated = 0
    for token in rule.left[: rule.left_size]:
        if token < FIRST_Y:
            repeated |= seen & (1 << token)
            seen |= 1 << token
            names[token] = -1
    size = named = 0
    after_lone = False
    for place in range(rule.left_size):
        token = rule.left[place]
        lone = token < FIRST_Y and not repeated >> token & 1
        if not (lone and after_lone):
            if token < FIRST_Y and names[token] < 0:
                names[token] = named
                named += 1
            rule.left[size] = names[token] if token < FIRST_Y else token
            size += 1
        after_lone = lone
    rule.left_size = size
