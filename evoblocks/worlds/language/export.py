"""A program over features as a Python module that imports nothing of ours."""

import keyword
import re

from evoblocks.worlds.continuous import ContinuousActions
from evoblocks.worlds.features import BOOLEAN, LARGEST_INTEGER, NUMBER, Schema
from evoblocks.worlds.language.notation import comparison_text, source, sum_text
from evoblocks.worlds.language.rules import CONSTANT, FeatureRule, Rules

_TAKEN = re.compile(
    r"observation|action_mask|allowed|float|bool|isinstance|dict|zip|policy|clipped|numpy|feature_\d+|__.*"
)


def module_of(rules: Rules, schema: Schema) -> str:
    """A user's name is a variable only if it is a harmless one. Other text is escaped."""
    names = [
        each.name if _is_harmless(each.name) else f"feature_{place}"
        for place, each in enumerate(schema.features)
    ]
    every = [test for rule in rules for test in rule.tests]
    sums = [each.terms for each in every] + [out.terms for rule in rules for out in rule.outputs]
    added = {place for terms in sums for place, _ in terms}
    used = added | {place for test in every for place in (test.feature, test.other)}
    lines = ['"""A teleo-reactive policy: the first rule that holds acts."""', ""]
    lines += _clipping(schema.continuous) if schema.continuous else [""]
    if schema.masked:
        lines += [
            "def policy(observation, action_mask=None):",
            "    if action_mask is None and isinstance(observation, dict):",
            '        action_mask = observation.get("action_mask")',
            f"    allowed = [True] * {len(schema.actions)} if action_mask is None else action_mask",
        ]
    else:
        lines.append("def policy(observation):")
    compared = {p for test in every if test.other != CONSTANT for p in (test.feature, test.other)}
    huge = {test.feature for test in every if abs(test.constant) >= LARGEST_INTEGER}
    for place in sorted(used - {CONSTANT}):
        feature = schema.features[place]
        value = source(feature, ascii)
        if feature.digit and feature.values:
            value = f"{feature.values!a}[{value}]"
        elif feature.kind == BOOLEAN and place in compared | added:
            value = f"bool({value})"
        elif feature.kind == NUMBER or place in huge | added:  # the program uses 64-bit floats
            value = f"float({value})"
        note = "" if names[place] == feature.name else f"  # {feature.name!a}"
        lines.append(f"    {names[place]} = {value}{note}")
    for rule in rules:
        parts = [comparison_text(each, schema, names, ascii) for each in rule.tests]
        if condition := " and ".join(parts + [f"allowed[{rule.action}]"] * schema.masked):
            lines.append(f"    if {condition}:")
        indent = " " * (8 if condition else 4)
        lines += [indent + line for line in _returning(rule, schema, names)]
    if schema.masked:
        lines.append(f"    for action, flag in zip({schema.actions!a}, allowed):")
        lines += [
            "        if flag:",
            "            return action",
            f"    return {schema.actions[0]!a}",
        ]
    return "\n".join(lines)


def _returning(rule: FeatureRule, schema: Schema, names: list[str]) -> list[str]:
    if rule.outputs:
        parts = zip(rule.outputs, schema.action_names, strict=True)
        sums = [f"    {sum_text(*output, names)},  # {name!a}" for output, name in parts]
        return ["return clipped(", *sums, ")"]
    name, given = schema.action_names[rule.action], schema.actions[rule.action]
    return [f"return {given!a}" + ("" if name == str(given) else f"  # {name!a}")]


def _clipping(box: ContinuousActions) -> list[str]:
    bounds = re.sub("-?inf", r'float("\g<0>")', repr(list(map(tuple, box.bounds.tolist()))))
    result = "tuple(values)"
    if box.array:
        result = f'numpy.array(values, "{box.array.dtype}").reshape({box.array.shape})'
    return [
        *["import numpy", ""] * bool(box.array),
        "",
        "def clipped(*parts):",
        f"    bounds = {bounds}",
        "    values = [float(min(high, max(low, x))) for x, (low, high) in zip(parts, bounds)]",
        f"    return {result}",
        "",
        "",
    ]


def _is_harmless(name: str) -> bool:
    plain = name.isascii() and name.isidentifier()
    return plain and not keyword.iskeyword(name) and not _TAKEN.fullmatch(name)
