"""Edits that make a left side demand more, or less. A *wildcard* is a string variable that occurs
once, and so matches anything."""

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Array, Record, inlined, kernel
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y

STRING_VARIABLES = 8  # in the paper's alphabet


@kernel
def insert(side: Array, size: int, place: int, token: int) -> int:
    if size == len(side):
        return size
    for later in range(size, place, -1):
        side[later] = side[later - 1]
    side[place] = token
    return size + 1


@kernel
def unused_variable(rule: Record, rng: Array) -> int:
    used = 0
    for token in rule.left[: rule.left_size]:
        used |= 1 << min(token, FIRST_Y)
    for variable in range(STRING_VARIABLES):
        if not used >> variable & 1:
            return variable
    return below(rng, STRING_VARIABLES)


@kernel
def loosen(rule: Record, rng: Array) -> None:
    """Put a wildcard in the place of a token, or beside one."""
    place = below(rng, rule.left_size)
    if rule.left[place] != BREAK and happens(rng, 0.5):
        rule.left[place] = unused_variable(rule, rng)
    elif place > 0 or rule.left[0] != BREAK:
        rule.left_size = insert(rule.left, rule.left_size, place, unused_variable(rule, rng))


@kernel
def tie(rule: Record, literals: int, rng: Array) -> None:
    """Demand that some string or some symbol occurs in two places, or a given symbol in one."""
    if literals and happens(rng, 0.6):
        _split_wildcard(rule, FIRST_LITERAL + below(rng, literals), rng)
    elif happens(rng, 0.5):
        place = _draw_wildcard(rule, BREAK, rng)
        if place >= 0:
            _split_wildcard(rule, rule.left[place], rng)
    else:
        _split_wildcard(rule, FIRST_Y, rng)
        if _occurrences(rule, FIRST_Y) < 2:
            _split_wildcard(rule, FIRST_Y, rng)


@kernel
def _split_wildcard(rule: Record, token: int, rng: Array) -> None:
    """Where any string would do, ask for one that is, starts with, ends with or holds `token`."""
    place = _draw_wildcard(rule, token, rng)
    if place >= 0:
        rule.left[place] = token
        for beside in (place + 1, place):
            if happens(rng, 0.5):
                wildcard = unused_variable(rule, rng)
                rule.left_size = insert(rule.left, rule.left_size, beside, wildcard)


@kernel
def _draw_wildcard(rule: Record, other_than: int, rng: Array) -> int:
    """The place of a wildcard, or -1 if a few tries find none."""
    for _ in range(16):
        place = below(rng, rule.left_size)
        token = rule.left[place]
        if token != other_than and token < FIRST_Y and _occurrences(rule, token) == 1:
            return place
    return -1


@inlined
def _occurrences(rule: Record, token: int) -> int:
    count = 0
    for each in rule.left[: rule.left_size]:
        count += each == token
    return count


@kernel
def tidy(rule: Record, names: Array) -> None:
    """Shorten a left side without changing what it matches, and number its variables in order.

    Neighbouring wildcards merge. A variable that always stands beside a wildcard demands nothing,
    since it can be empty, and goes. `names` is working memory.

    For example, in `(x4 y0 x7 x2)(x4)(x5 x6 x2 y0)` the wildcards are x7, x5 and x6. x2 stands
    beside one in both places and goes, x6 merges with x5, and x4 is needed. That leaves
    `(x0 y0 x1)(x0)(x2 y0)`.
    """
    seen = repeated = needed = 0
    for token in rule.left[: rule.left_size]:
        if token < FIRST_Y:
            repeated |= seen & (1 << token)
            seen |= 1 << token
            names[token] = -1
    wildcards = seen & ~repeated
    for place in range(rule.left_size - 1):
        beside = _bit(rule.left[max(place - 1, 0)]) | _bit(rule.left[place + 1])
        if not beside & wildcards:
            needed |= _bit(rule.left[place])
    size = named = 0
    after_wildcard = False
    for token in rule.left[: rule.left_size]:
        wildcard = _bit(token) & wildcards != 0
        if _bit(token) & repeated & ~needed or (wildcard and after_wildcard):
            continue
        if token < FIRST_Y and names[token] < 0:
            names[token] = named
            named += 1
        rule.left[size] = names[token] if token < FIRST_Y else token
        size += 1
        after_wildcard = wildcard
    rule.left_size = size


@inlined
def _bit(token: int) -> int:
    """A bit for each string variable, and none for other tokens."""
    return 1 << token if token < FIRST_Y else 0
