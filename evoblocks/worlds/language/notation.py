"""Write and read the `.tr` file of a program over features. docs/formats.md describes it."""

import json
import math
import re
from collections.abc import Callable

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.text import Word
from evoblocks.worlds.features import BOOLEAN, CATEGORY, KINDS, Feature, Plain, Schema, plain
from evoblocks.worlds.language.rules import (
    CONSTANT,
    EQUAL,
    OPERATORS,
    Comparison,
    FeatureRule,
    Rules,
    is_sound,
)

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"?|->|[<>=!]=|//|{_NUMBER}|{_NAME}|\S')
_WORDS: dict[str, Plain] = {"true": True, "false": False, "none": None}
_RESERVED = {"feature", "action", "and", "not", "otherwise", *_WORDS}


def literal(value: Plain) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=not value.isprintable()).replace("#", r"\u0023")
    return repr(value).lower()


def _name(name: str) -> str:
    return name if re.fullmatch(_NAME, name) and name.lower() not in _RESERVED else literal(name)


def constant_of(test: Comparison, schema: Schema) -> Plain:
    if schema.features[test.feature].kind == CATEGORY:
        return schema.symbols[int(test.constant)]
    whole = test.constant % 1 == 0 and abs(test.constant) < 1e15
    return int(test.constant) if whole else test.constant


def comparison_text(
    test: Comparison, schema: Schema, names: list[str], show: Callable[[Plain], str]
) -> str:
    name = names[test.feature]
    if test.other != CONSTANT:
        return f"{name} {OPERATORS[test.operator]} {names[test.other]}"
    if schema.features[test.feature].kind == BOOLEAN:
        return name if bool(test.constant) == (test.operator == EQUAL) else f"not {name}"
    return f"{name} {OPERATORS[test.operator]} {show(constant_of(test, schema))}"


def rule_lines(rules: Rules, schema: Schema) -> list[str]:
    # Quotes alone mean a category, so an odd name of a feature has $ before them.
    names = [re.sub('^"', '$"', _name(each.name)) for each in schema.features]
    return [
        (" and ".join(comparison_text(t, schema, names, literal) for t in tests) or "otherwise")
        + f" -> {_name(schema.action_names[action])}"
        for tests, action in rules
    ]


def source(feature: Feature, show: Callable[[Plain], str]) -> str:
    text = "observation" + "".join(f"[{show(key)}]" for key in feature.path)
    return text + (" // {} % {}".format(*feature.digit) if feature.digit else "")


def declarations(schema: Schema) -> list[str]:
    lines = [
        f"feature {_name(each.name)} {each.kind} = {source(each, literal)}"
        + (f" of {' '.join(map(literal, each.values))}" if each.values else "")
        for each in schema.features
    ]
    actions = zip(schema.action_names, schema.actions, strict=True)
    return lines + [f"action {_name(name)} = {literal(value)}" for name, value in actions]


class _Line:
    def __init__(self, line: Word) -> None:
        self._left = [line.end(), *reversed(list(line.words(_TOKEN)))]

    @property
    def next(self) -> Word:
        return self._left[-1]

    def take(self) -> Word:
        if not self.next.text:
            raise self.next.error("the line ends too soon")
        return self._left.pop()

    def skip(self, *texts: str) -> bool:
        return self.next.text.lower() in texts and bool(self.take())

    def expect(self, *texts: str) -> None:
        if not self.skip(*texts):
            raise self.next.error(f"expected {texts[0]!r}, not {self.next.text[:20]!r}")

    def end(self) -> None:
        if self.next.text:
            raise self.next.error(f"expected the end of the line, not {self.next.text[:20]!r}")

    def name(self) -> str:
        self.skip("$")
        if self.next.text.startswith('"'):
            return str(self.scalar())
        if not re.fullmatch(_NAME, (word := self.take()).text):
            raise word.error(f"expected a name, not {word.text[:20]!r}")
        return word.text

    def among(self, what: str, names: dict[str, int]) -> int:
        word, name = self.next, self.name()
        if name in names:
            return names[name]
        if len(alike := [each for each in names if each.lower() == name.lower()]) != 1:
            raise word.error(unknown(what, name, names))
        return names[alike[0]]

    def scalar(self) -> Plain:
        word = self.take()
        try:
            if word.text.lower() in _WORDS:
                return _WORDS[word.text.lower()]
            if word.text.startswith('"'):
                return plain(json.loads(word.text))
            if re.fullmatch(_NUMBER, word.text) and math.isfinite(float(word.text)):
                return int(word.text) if word.text.lstrip("+-").isdigit() else float(word.text)
        except ValueError:
            pass
        raise word.error(f"expected a number or text in quotes, not {word.text[:20]!r}")

    def value(self) -> Plain:
        if not self.skip("("):
            return self.scalar()
        parts = []
        while not self.skip(")"):
            parts.append(self.scalar())
            self.skip(",")
        return tuple(parts)


def read_rules(lines: list[Word], file: str, masked: bool = False) -> tuple[Schema, Rules]:
    features, actions, rest = [], dict[str, Plain](), []
    for line in map(_Line, lines):
        if line.skip("feature"):
            features.append(_feature(line))
        elif line.skip("action"):
            word, name = line.next, line.name()
            if name in actions:
                raise word.error(f"the action {name!r:.40} is declared twice")
            line.expect("=")
            actions[name] = line.value()
            line.end()
        else:
            rest.append(line)
    try:
        schema = Schema(features, actions, masked)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    names = {each.name: place for place, each in enumerate(features)}
    numbers = {name: place for place, name in enumerate(actions)}
    rules: list[FeatureRule] = []
    for line in rest:
        if rules and not rules[-1].tests:
            raise line.next.error("no rule after 'otherwise' could ever act")
        tests = [] if line.skip("otherwise") else [_comparison(line, schema, names)]
        while tests and line.skip("and"):
            tests.append(_comparison(line, schema, names))
        line.expect("->", "→")
        rules.append(FeatureRule(tuple(tests), line.among("action", numbers)))
        line.end()
    if not rules or rules[-1].tests:
        raise InputError(f"{file}: the last rule must be 'otherwise -> ACTION'")
    return schema, tuple(rules)


def _feature(line: _Line) -> Feature:
    start, name, kind = line.next, line.name(), line.take().one_of("a feature's kind", KINDS)
    line.expect("=")
    line.expect("observation")
    path, digit, values = [], None, []
    while line.skip("["):
        word, key = line.next, line.scalar()
        if not isinstance(key, int | str):
            raise word.error("an index is a whole number, or text in quotes")
        path.append(key)
        line.expect("]")
    if line.skip("//"):
        stride = line.take().whole_number("a divisor", 1, 10**9 - 1)
        line.expect("%")
        digit = stride, line.take().whole_number("a modulus", 1, 10**9 - 1)
    if kind == CATEGORY and line.skip("of"):
        while line.next.text:
            values.append(line.value())
    line.end()
    if kind == CATEGORY and digit and len(values) != digit[1]:
        raise start.error(f"this category needs {digit[1]} values")
    return Feature(name, kind, tuple(path), digit, tuple(values))


def _comparison(line: _Line, schema: Schema, names: dict[str, int]) -> Comparison:
    start, negated = line.next, line.skip("not")
    feature = line.among("feature", names)
    kind = schema.features[feature].kind
    if negated or line.next.text not in OPERATORS:
        if kind != BOOLEAN:
            raise start.error(f"only a boolean stands alone: compare with {' '.join(OPERATORS)}")
        return Comparison(feature, EQUAL, CONSTANT, float(not negated))
    operator, word = OPERATORS.index(line.take().text), line.next
    if re.fullmatch(rf"\$|{_NAME}", word.text) and word.text.lower() not in _WORDS:
        test = Comparison(feature, operator, line.among("feature", names))
    else:
        value = line.value()
        constant = schema.codes.get(value) if kind == CATEGORY else value
        if not isinstance(constant, int | float):
            raise word.error(f"{literal(value):.40} is not a value of this {kind}")
        test = Comparison(feature, operator, CONSTANT, float(constant))
    if not is_sound(test, schema):
        raise start.error(f"a {kind} cannot be compared in this way")
    return test
