"""Read the declarations and the rules of a program over features."""

import json
import math
import re

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.text import Word
from evoblocks.worlds.continuous import ArrayForm, ContinuousActions
from evoblocks.worlds.features import BOOLEAN, CATEGORY, KINDS, Feature, Plain, Schema, plain
from evoblocks.worlds.language.notation import NAME, WORDS, literal
from evoblocks.worlds.language.rules import (
    CONSTANT,
    EQUAL,
    OPERATORS,
    Comparison,
    FeatureRule,
    Rules,
    WeightedSum,
    is_sound,
)

_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf'"(?:[^"\\]|\\.)*"?|->|[<>=!]=|//|{_NUMBER}|{NAME}|\S')
_NUMBERING = re.compile(r"\s*[0-9]+\.\s+(?![*<>=!+]|- )")  # as rules are printed


class _Line:
    def __init__(self, line: Word) -> None:
        words = list(line.words(_TOKEN))[bool(_NUMBERING.match(line.text)) :]
        self._left = [line.end(), *reversed(words)]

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
        if not re.fullmatch(NAME, (word := self.take()).text):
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
            if word.text.lower() in WORDS:
                return WORDS[word.text.lower()]
            if word.text.startswith('"'):
                return plain(json.loads(word.text))
            if re.fullmatch(_NUMBER, word.text) and math.isfinite(float(word.text)):
                return int(word.text) if word.text.lstrip("+-").isdigit() else float(word.text)
        except ValueError:
            pass
        raise word.error(f"expected a number or text in quotes, not {word.text[:20]!r}")

    def number(self) -> float:
        word, value = self.next, self.scalar()
        if not isinstance(value, int | float):
            raise word.error(f"expected a number, not {word.text[:20]!r}")
        return float(value)

    def bound(self) -> float:
        sign = -1 if self.skip("-") else 1
        return sign * (math.inf if self.skip("inf") else self.number())

    @property
    def at_number(self) -> bool:
        return bool(re.fullmatch(_NUMBER, self.next.text))

    def has_arithmetic(self) -> bool:
        """Whether the test that begins here is more than a feature and what it is compared with."""
        ahead, compared = [word.text for word in reversed(self._left)], False
        for before, text in zip(["==", *ahead], ahead, strict=False):
            if text.lower() in ("and", "->", "→", "("):
                break
            if text in ("+", "-", "*"):
                return True
            if re.fullmatch(_NUMBER, text) and not (compared and before in OPERATORS):
                return text[0] in "+-" or self.at_number
            compared |= text in OPERATORS
        return False

    def value(self) -> Plain:
        if not self.skip("("):
            return self.scalar()
        parts = []
        while not self.skip(")"):
            parts.append(self.scalar())
            self.skip(",")
        return tuple(parts)


def is_declaration(line: Word) -> bool:
    return _Line(line).skip("feature", "action")


def read_schema(
    lines: list[Word], file: str, masked: bool = False, array: ArrayForm | None = None
) -> Schema:
    features, actions, bounds = [], dict[str, Plain](), dict[str, tuple[float, float]]()
    for line in map(_Line, filter(is_declaration, lines)):
        if line.take().text.lower() == "feature":
            features.append(_feature(line))
            continue
        word, name = line.next, line.name()
        if name in actions or name in bounds:
            raise word.error(f"the action {name!r:.40} is declared twice")
        if line.skip("from"):
            low = line.bound()
            line.expect("to")
            bounds[name] = low, line.bound()
        else:
            line.expect("=")
            actions[name] = line.value()
        line.end()
        if actions and bounds:
            raise word.error("either every action has a value, or every one has bounds")
    try:
        if array and not bounds:
            raise InputError("the header array is for continuous actions")
        return Schema(features, ContinuousActions(bounds, array) if bounds else actions, masked)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def read_rules(lines: list[Word], file: str, schema: Schema) -> Rules:
    names = {each.name: place for place, each in enumerate(schema.features)}
    actions = {name: place for place, name in enumerate(schema.action_names)}
    rules: list[FeatureRule] = []
    for line in (_Line(each) for each in lines if not is_declaration(each)):
        if rules and not rules[-1].tests:
            raise line.next.error("no rule after 'otherwise' could ever act")
        tests = [] if line.skip("otherwise") else [_comparison(line, schema, names)]
        while tests and line.skip("and"):
            tests.append(_comparison(line, schema, names))
        line.expect("->", "→")
        if schema.continuous:
            rules.append(FeatureRule(tuple(tests), 0, _outputs(line, schema, names, actions)))
        else:
            rules.append(FeatureRule(tuple(tests), line.among("action", actions)))
        line.end()
    if not rules or rules[-1].tests:
        raise InputError(f"{file}: the last rule must be 'otherwise -> ACTION'")
    return tuple(rules)


def _outputs(
    line: _Line, schema: Schema, names: dict[str, int], parts: dict[str, int]
) -> tuple[WeightedSum, ...]:
    outputs: dict[int, WeightedSum] = {}
    while not outputs or line.skip(",", ";"):
        word, part = line.next, line.among("action", parts)
        if part in outputs:
            raise word.error("this part of the action is given twice")
        line.expect("=")
        outputs[part] = _sum(line, schema, names)
    line.end()
    for name, part in parts.items():
        if part not in outputs:
            raise line.next.error(f"the rule gives no value for {name!r:.40}")
    return tuple(outputs[part] for part in parts.values())


def _sum(line: _Line, schema: Schema, names: dict[str, int]) -> WeightedSum:
    start, weights, first = line.next, dict[int, float](), True
    while first or line.next.text in ("+", "-") or (line.at_number and line.next.text[0] in "+-"):
        first, weight, feature = False, -1.0 if line.next.text == "-" else 1.0, CONSTANT
        line.skip("+", "-")
        while True:
            word = line.next
            if line.at_number:
                weight *= line.number()
            elif feature != CONSTANT:
                raise word.error("a feature can be multiplied only by a number")
            elif schema.features[feature := line.among("feature", names)].kind == CATEGORY:
                raise word.error("a category cannot be part of a sum")
            if not line.skip("*"):
                break
        weights[feature] = weights.get(feature, 0.0) + weight
    if not all(map(math.isfinite, weights.values())):
        raise start.error("a number in this sum is too large")
    constant = weights.pop(CONSTANT, 0.0)
    return WeightedSum(tuple(weights.items()), constant)


def _sum_comparison(line: _Line, schema: Schema, names: dict[str, int]) -> Comparison:
    start, left = line.next, _sum(line, schema, names)
    if line.next.text not in OPERATORS:
        raise line.next.error(f"compare a sum with one of {' '.join(OPERATORS)}")
    operator, right = OPERATORS.index(line.take().text), _sum(line, schema, names)
    if (test := left.compared(operator, right)) is None:
        raise start.error("a test needs a feature")
    if not is_sound(test, schema):
        raise start.error("these cannot be compared in this way")
    return test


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
    if line.has_arithmetic():
        return _sum_comparison(line, schema, names)
    start, negated = line.next, line.skip("not")
    feature = line.among("feature", names)
    kind = schema.features[feature].kind
    if negated or line.next.text not in OPERATORS:
        if kind != BOOLEAN:
            raise start.error(f"only a boolean stands alone: compare with {' '.join(OPERATORS)}")
        return Comparison(feature, EQUAL, CONSTANT, float(not negated))
    operator, word = OPERATORS.index(line.take().text), line.next
    if re.fullmatch(rf"\$|{NAME}", word.text) and word.text.lower() not in WORDS:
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
