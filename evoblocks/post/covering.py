"""Covering, as in classifier systems: draw a new rule that matches the board in play."""

from evoblocks.core.chance import below, happens
from evoblocks.core.kernel import Array, Record, inlined, kernel
from evoblocks.post.mutation import redraw_actions
from evoblocks.post.patterns import STRING_VARIABLES, tidy
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, VARIABLES

DESCRIBED_FIELDS = 2.0  # on average, so that a world of many fields gets rules that are as general
SHORT_FIELD = 3  # a field of at most this many symbols may be written out whole
ENDS_WITH, STARTS_WITH, CONTAINS, EQUALS = range(1, 5)


@kernel
def draw_covering_rule(rule: Record, board: Record, alphabet: Record, rng: Array) -> None:
    """The left side says something true of a few fields. The actions are drawn blindly."""
    rule.left_size = 0
    for field in range(alphabet.fields):
        if not happens(rng, DESCRIBED_FIELDS / max(alphabet.fields, 3)):
            _append(rule, field)
        elif board.length[field]:
            _describe(rule, board, field, alphabet.literals > 0, rng)
        _append(rule, BREAK)
    if not alphabet.literals or happens(rng, alphabet.tie_share):
        _replace_symbols(rule, alphabet.literals == 0)
    redraw_actions(rule, alphabet, rng)
    tidy(rule, alphabet.spare)


@inlined
def _describe(rule: Record, board: Record, field: int, literals: bool, rng: Array) -> None:
    """Append a pattern that matches a field which is not empty."""
    length, cells = board.length[field], board.cells[field]
    # Actions work on the end of a field, so ENDS_WITH is drawn twice as often as each other kind.
    kind = max(below(rng, EQUALS + 1), ENDS_WITH)
    if kind == EQUALS and literals and length <= SHORT_FIELD:
        for symbol in cells[:length]:
            _append(rule, FIRST_LITERAL + symbol)
        return
    place = length - 1 if kind == ENDS_WITH else 0 if kind == STARTS_WITH else below(rng, length)
    if kind != STARTS_WITH:
        _append(rule, field)
    _append(rule, FIRST_LITERAL + cells[place])
    if kind != ENDS_WITH:
        _append(rule, STRING_VARIABLES + field)


@inlined
def _replace_symbols(rule: Record, every: bool) -> None:
    """Put a variable for each symbol that occurs twice, or else for `every` symbol."""
    left, variable = rule.left[: rule.left_size], FIRST_Y
    for place in range(len(left)):
        symbol, count = left[place], 0
        for token in left:
            count += token == symbol
        if symbol >= FIRST_LITERAL and (every or count > 1) and variable < VARIABLES:
            for other in range(place, len(left)):
                if left[other] == symbol:
                    left[other] = variable
            variable += 1


@inlined
def _append(rule: Record, token: int) -> None:
    rule.left[rule.left_size] = token
    rule.left_size += 1
