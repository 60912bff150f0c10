"""A program over features as a Python module that imports nothing."""

import keyword
import re

from evoblocks.worlds.features import NUMBER, Schema
from evoblocks.worlds.language.notation import comparison_text, source
from evoblocks.worlds.language.rules import CONSTANT, Rules

_TAKEN = re.compile(r"observation|float|policy|feature_\d+|__.*")


def module_of(rules: Rules, schema: Schema) -> str:
    """A user's name is a variable only if it is a harmless one. Other text is escaped."""
    names = [
        each.name if _is_harmless(each.name) else f"feature_{place}"
        for place, each in enumerate(schema.features)
    ]
    used = {place for tests, _ in rules for test in tests for place in (test.feature, test.other)}
    lines = ['"""A teleo-reactive policy: the first rule that holds acts."""', "", ""]
    lines.append("def policy(observation):")
    for place in sorted(used - {CONSTANT}):
        feature = schema.features[place]
        value = source(feature, ascii)
        if feature.digit and feature.values:
            value = f"{feature.values!a}[{value}]"
        elif feature.kind == NUMBER:  # NumPy would round the constant to a float32
            value = f"float({value})"
        note = "" if names[place] == feature.name else f"  # {feature.name!a}"
        lines.append(f"    {names[place]} = {value}{note}")
    for tests, action in rules:
        name, given = schema.action_names[action], schema.actions[action]
        result = f"return {given!a}" + ("" if name == str(given) else f"  # {name!a}")
        if tests:
            condition = " and ".join(comparison_text(each, schema, names, ascii) for each in tests)
            lines.append(f"    if {condition}:\n        {result}")
        else:
            lines.append(f"    {result}")
    return "\n".join(lines)


def _is_harmless(name: str) -> bool:
    plain = name.isascii() and name.isidentifier()
    return plain and not keyword.iskeyword(name) and not _TAKEN.fullmatch(name)
