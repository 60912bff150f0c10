"""Write the `.tr` file of a program over features. docs/formats.md describes it."""

import json
import re
from collections.abc import Callable

from evoblocks.worlds.features import BOOLEAN, CATEGORY, Feature, Plain, Schema
from evoblocks.worlds.language.rules import (
    CONSTANT,
    EQUAL,
    OPERATORS,
    Comparison,
    FeatureRule,
    Rules,
    Terms,
)

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
WORDS: dict[str, Plain] = {"true": True, "false": False, "none": None}
_RESERVED = {"feature", "action", "and", "not", "otherwise", *WORDS}


def literal(value: Plain) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable()).replace("#", r"\u0023")
    return repr(value).lower()


def _name(name: str) -> str:
    return name if re.fullmatch(NAME, name) and name.lower() not in _RESERVED else literal(name)


def constant_of(test: Comparison, schema: Schema) -> Plain:
    if schema.features[test.feature].kind == CATEGORY:
        return schema.symbols[int(test.constant)]
    return number_of(test.constant)


def number_of(value: float) -> int | float:
    return int(value) if value % 1 == 0 and abs(value) < 1e15 else value


def sum_text(terms: Terms, constant: float, names: list[str]) -> str:
    """It is Python too, which then adds in the same order as the kernel."""
    parts = [
        (weight, f"{number_of(abs(weight))} * " * (abs(weight) != 1) + names[place])
        for place, weight in terms
    ]
    if constant or not parts:
        parts.append((constant, str(number_of(abs(constant)))))
    text = " ".join(f"{'-' if weight < 0 else '+'} {part}" for weight, part in parts)
    return "-" * (text[0] == "-") + text[2:]


def comparison_text(
    test: Comparison, schema: Schema, names: list[str], show: Callable[[Plain], str]
) -> str:
    name = names[test.feature]
    if test.terms:
        total = sum_text(test.terms, 0, names)
        return f"{total} {OPERATORS[test.operator]} {number_of(test.constant)}"
    if test.other != CONSTANT:
        return f"{name} {OPERATORS[test.operator]} {names[test.other]}"
    if schema.features[test.feature].kind == BOOLEAN:
        return name if bool(test.constant) == (test.operator == EQUAL) else f"not {name}"
    return f"{name} {OPERATORS[test.operator]} {show(constant_of(test, schema))}"


def rule_lines(rules: Rules, schema: Schema) -> list[str]:
    # Quotes alone mean a category, so an odd name of a feature has $ before them.
    names = [re.sub('^"', '$"', _name(each.name)) for each in schema.features]
    return [
        (" and ".join(comparison_text(t, schema, names, literal) for t in r.tests) or "otherwise")
        + f" -> {_action_text(r, schema, names)}"
        for r in rules
    ]


def _action_text(rule: FeatureRule, schema: Schema, names: list[str]) -> str:
    if not rule.outputs:
        return _name(schema.action_names[rule.action])
    parts = zip(schema.action_names, rule.outputs, strict=True)
    return ", ".join(f"{_name(name)} = {sum_text(*output, names)}" for name, output in parts)


def source(feature: Feature, show: Callable[[Plain], str]) -> str:
    text = "observation" + "".join(f"[{show(key)}]" for key in feature.path)
    return text + (" // {} % {}".format(*feature.digit) if feature.digit else "")


def declarations(schema: Schema) -> list[str]:
    lines = [
        f"feature {_name(each.name)} {each.kind} = {source(each, literal)}"
        + (f" of {' '.join(map(literal, each.values))}" if each.values else "")
        for each in schema.features
    ]
    if box := schema.continuous:
        return lines + [
            f"action {_name(name)} from {number_of(low)} to {number_of(high)}"
            for name, (low, high) in zip(box.names, box.bounds.tolist(), strict=True)
        ]
    actions = zip(schema.action_names, schema.actions, strict=True)
    return lines + [f"action {_name(name)} = {literal(value)}" for name, value in actions]
