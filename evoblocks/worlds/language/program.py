"""A T-R program over the features of a world, as users hold it."""

import itertools
import math
from typing import Any, NamedTuple, Self

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word, split_program
from evoblocks.rules.grammar import Individual
from evoblocks.rules.program import Check, Instance, Program
from evoblocks.rules.report import Report
from evoblocks.rules.story import MAX_FRAMES, Frame, Story
from evoblocks.worlds.features import CATEGORY, Schema
from evoblocks.worlds.language import notation
from evoblocks.worlds.language.episodes import Arena
from evoblocks.worlds.language.export import module_of
from evoblocks.worlds.language.rules import Rules, closed, firing, table_of
from evoblocks.worlds.language.trees import pset_of, tree_of
from evoblocks.worlds.survey import as_world, registered_world, surveyed


class Origin(NamedTuple):
    """What the file's headers say of the world. A user's own is never named."""

    gym: str | None = None
    limit: int | None = None
    target: float | None = None


class FeatureProgram(Program):
    """Rules over a world's features. Call it with an observation for the action: it always acts."""

    SUFFIX = ".tr"
    FORMS = ("rules", "tree", "python")
    TAKES_WORLD = True

    def __init__(self, rules: Rules, schema: Schema, origin: Origin) -> None:
        self.rules, self.schema, self.origin = closed(rules), schema, origin
        self._table = table_of(self.rules)

    def __call__(self, observation: Any) -> Any:
        row = np.empty(len(self.schema.features))
        self.schema.read(observation, row)
        return self.schema.actions[self.rules[firing(self._table, row)].action]

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        headers = [
            f"{k}: {value}" for k, value in self.origin._asdict().items() if value is not None
        ]
        declared = notation.declarations(self.schema)
        return "\n".join(["vocabulary: features", *headers, "", *declared, "", *self.lines()])

    def lines(self) -> list[str]:
        return notation.rule_lines(self.rules, self.schema)

    def only(self, kept: Array) -> Self:
        rules = tuple(itertools.compress(self.rules, kept)) or self.rules[-1:]
        return type(self)(rules, self.schema, self.origin)

    def as_python(self) -> str:
        return module_of(self.rules, self.schema)

    @property
    def tree(self) -> Individual:
        return tree_of(self.rules, self.schema, pset_of(self.schema))

    def _arena(self, world: Any) -> Arena:
        if world is None and self.origin.gym is None:
            raise InputError("this program is for a world of your own: give --world FILE.py:NAME")
        if world is None:
            world = registered_world(str(self.origin.gym), self.origin.limit)
        own = surveyed(world := as_world(world)).schema
        places = {(each.name, each.path, each.digit) for each in own.features}
        for each in self.schema.features:
            if (each.name, each.path, each.digit) not in places:
                raise InputError(f"the world has no feature {each.name!r:.40} in that place")
        if strays := [each for each in self.schema.actions if each not in own.actions]:
            raise InputError(f"the world has no action {strays[0]!r:.40}")
        return Arena(world, self.schema, self.origin.target)

    def verify(self, check: Check) -> Report:
        if check.up_to is not None or check.disturb is not None:
            raise InputError("up-to and disturb are for Blocks World")
        rng = np.random.default_rng(check.seed)
        return self._arena(check.world).check(self.rules, rng, check.map_)

    def replay(self, instance: Instance) -> Story:
        if any(each is not None for each in instance[:5]):
            raise InputError("an episode of this program is drawn from the seed alone")
        arena = self._arena(instance.world)
        trace = arena.play(self.rules, (arena.world.largest_size, instance.seed))
        frames = [
            Frame([[text] for text in self._shown(row)], rule)
            for row, rule in zip(trace.rows[:MAX_FRAMES].tolist(), trace.fired, strict=False)
        ]
        solved = trace.solved or not arena.knows_success
        verdict = ("Succeeded" if solved else "Failed") if arena.knows_success else "Ended"
        ending = f"{verdict} after {len(trace.fired):,} steps, with a return of {trace.reward:g}."
        names = [each.name for each in self.schema.features]
        return Story(frames, self.lines(), names, "", ending, solved)

    def _shown(self, row: list[float]) -> list[str]:
        return [
            (str(self.schema.symbols[int(value)]) if value >= 0 else "?")
            if feature.kind == CATEGORY
            else f"{value:.4g}"
            for feature, value in zip(self.schema.features, row, strict=True)
        ]


def read_features(text: str, file: str) -> FeatureProgram:
    headers, lines = split_program(text, file, ("vocabulary", *Origin._fields))
    schema, rules = notation.read_rules(lines, file)
    origin = Origin(
        headers["gym"].text if "gym" in headers else None,
        headers["limit"].whole_number("limit", 1, 10**9 - 1) if "limit" in headers else None,
        _number(headers["target"]) if "target" in headers else None,
    )
    return FeatureProgram(rules, schema, origin)


def _number(word: Word) -> float:
    try:
        if math.isfinite(number := float(word.text)):
            return number
    except ValueError:
        pass
    raise word.error(f"target must be a number, not {word.text[:20]!r}")
