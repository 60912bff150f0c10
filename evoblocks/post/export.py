"""A Post program as a Python module that needs only `re`."""

import re

from evoblocks.core.kernel import Array
from evoblocks.post.notation import write_rule
from evoblocks.post.rule import BREAK, FIRST_LITERAL, FIRST_Y, tokens, variable_name
from evoblocks.post.strings import StringWorld

_MODULE = '''"""A Post program: the first rule that matches gives the actions."""

import re

RULES = [
{rules}]


def policy(observation):
    """The actions for a list of {fields} strings. There are none if no rule matches."""
    text = "".join(field + "\\n" for field in observation)
    for pattern, actions in RULES:
        if re.fullmatch(pattern, text):
            return list(actions)
    return []'''


def module_of(rules: Array, world: StringWorld) -> str:
    lines = []
    for rule in rules:
        left, right = tokens(rule)
        actions = [world.actions[each] for each in right]
        lines.append(f"    # {write_rule(rule, world)!a}\n")
        lines.append(f"    ({_pattern(left, world)!a}, {actions!a}),\n")
    return _MODULE.format(rules="".join(lines), fields=world.fields)


def _pattern(left: tuple[int, ...], world: StringWorld) -> str:
    parts = []
    for place, token in enumerate(left):
        if token >= BREAK:
            parts.append(
                "\n" if token == BREAK else re.escape(world.symbols[token - FIRST_LITERAL])
            )
        elif token in left[:place]:
            parts.append(f"(?P={variable_name(token)})")
        else:
            parts.append(f"(?P<{variable_name(token)}>{'.*' if token < FIRST_Y else '.'})")
    return "".join(parts)
