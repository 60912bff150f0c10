"""Read the file of a program over features, or its rules as they are printed."""

import contextlib
import json
from typing import Any

from evoblocks.core.errors import InputError
from evoblocks.core.settings import finite_number
from evoblocks.core.text import Word, split_program
from evoblocks.worlds.continuous import NUMBER_TYPES, ArrayForm
from evoblocks.worlds.features import Schema
from evoblocks.worlds.language import parser
from evoblocks.worlds.language.program import FeatureProgram, Origin
from evoblocks.worlds.language.rules import Rules
from evoblocks.worlds.language.translation import translated
from evoblocks.worlds.opening import close_world
from evoblocks.worlds.survey import surveyed

HEADERS = ("vocabulary", "masks", "array", *Origin._fields)


def rules_for(schema: Schema, text: str, file: str) -> Rules:
    """The program in `text`, as rules over this schema. It needs no headers or declarations."""
    headers, lines = split_program(text, file, HEADERS)
    if not any(map(parser.is_declaration, lines)):
        return parser.read_rules(lines, file, schema)
    own = _declared(headers, lines, file)
    rules = parser.read_rules(lines, file, own)
    try:
        return translated(rules, own, schema)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _declared(headers: dict[str, Word], lines: list[Word], file: str) -> Schema:
    array = _array(headers["array"]) if "array" in headers else None
    return parser.read_schema(lines, file, _is_set(headers, "masks"), array)


def _is_set(headers: dict[str, Word], key: str) -> bool:
    return key in headers and headers[key].one_of(key, ("true", "false")) == "true"


def _array(word: Word) -> ArrayForm:
    kind, *shape = [word._replace(text=each) for each in word.text.split()] or [word]
    lengths = (each.whole_number("a length", 1, 1000) for each in shape)
    return ArrayForm(kind.one_of("the type of an array", NUMBER_TYPES), tuple(lengths))


def read_features(
    text: str, file: str, world: Any = None, gym: str | None = None
) -> FeatureProgram:
    """A file that declares nothing takes its features and actions from its world."""
    headers, lines = split_program(text, file, HEADERS)
    if (maximise := _is_set(headers, "maximise")) and "target" in headers:
        raise headers["target"].error("a program that maximises has no target")
    origin = Origin(
        headers["gym"].text if "gym" in headers else None,
        _options(headers["options"]) if "options" in headers else None,
        headers["limit"].whole_number("limit", 1, 10**9 - 1) if "limit" in headers else None,
        _target(headers["target"]) if "target" in headers else None,
        maximise,
    )
    if any(map(parser.is_declaration, lines)):
        schema = _declared(headers, lines, file)
    elif world is None and not (gym or origin.gym):
        raise InputError(
            f"{file} declares no features, so say whose they are: give --gym or --world"
        )
    else:
        world = origin.world(world, gym)
        try:
            schema = surveyed(world, check=False).schema
        finally:
            close_world(world)
    return FeatureProgram(parser.read_rules(lines, file, schema), schema, origin)


def _target(word: Word) -> float | None:
    try:
        return finite_number("target", word.text or None)
    except InputError as error:
        raise word.error(str(error)) from None


def _options(word: Word) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(options := json.loads(word.text), dict):
            return options or None
    raise word.error('options must be written as JSON, such as {"is_slippery": false}')
