"""A program over features as a Python module that imports nothing."""

import keyword
import re

from evoblocks.worlds.features import BOOLEAN, LARGEST_INTEGER, NUMBER, Schema
from evoblocks.worlds.language.notation import comparison_text, source
from evoblocks.worlds.language.rules import CONSTANT, Rules

_TAKEN = re.compile(
    r"observation|action_mask|allowed|float|bool|isinstance|dict|zip|policy|feature_\d+|__.*"
)


def module_of(rules: Rules, schema: Schema) -> str:
    """A user's name is a variable only if it is a harmless one. Other text is escaped."""
    names = [
        each.name if _is_harmless(each.name) else f"feature_{place}"
        for place, each in enumerate(schema.features)
    ]
    used = {place for tests, _ in rules for test in tests for place in (test.feature, test.other)}
    lines = ['"""A teleo-reactive policy: the first rule that holds acts."""', "", ""]
    if schema.masked:
        lines += [
            "def policy(observation, action_mask=None):",
            "    if action_mask is None and isinstance(observation, dict):",
            '        action_mask = observation.get("action_mask")',
            f"    allowed = [True] * {len(schema.actions)} if action_mask is None else action_mask",
        ]
    else:
        lines.append("def policy(observation):")
    every = [test for rule in rules for test in rule.tests]
    compared = {p for test in every if test.other != CONSTANT for p in (test.feature, test.other)}
    huge = {test.feature for test in every if abs(test.constant) >= LARGEST_INTEGER}
    for place in sorted(used - {CONSTANT}):
        feature = schema.features[place]
        value = source(feature, ascii)
        if feature.digit and feature.values:
            value = f"{feature.values!a}[{value}]"
        elif feature.kind == BOOLEAN and place in compared:
            value = f"bool({value})"
        elif feature.kind == NUMBER or place in huge:  # the program compares 64-bit floats
            value = f"float({value})"
        note = "" if names[place] == feature.name else f"  # {feature.name!a}"
        lines.append(f"    {names[place]} = {value}{note}")
    for tests, action in rules:
        name, given = schema.action_names[action], schema.actions[action]
        result = f"return {given!a}" + ("" if name == str(given) else f"  # {name!a}")
        parts = [comparison_text(each, schema, names, ascii) for each in tests]
        if condition := " and ".join(parts + [f"allowed[{action}]"] * schema.masked):
            lines.append(f"    if {condition}:\n        {result}")
        else:
            lines.append(f"    {result}")
    if schema.masked:
        lines.append(f"    for action, flag in zip({schema.actions!a}, allowed):")
        lines += [
            "        if flag:",
            "            return action",
            f"    return {schema.actions[0]!a}",
        ]
    return "\n".join(lines)


def _is_harmless(name: str) -> bool:
    plain = name.isascii() and name.isidentifier()
    return plain and not keyword.iskeyword(name) and not _TAKEN.fullmatch(name)
