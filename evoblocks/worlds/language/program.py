"""A T-R program over the features of a world, as users hold it."""

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.core.settings import finite_number
from evoblocks.core.text import Word, split_program
from evoblocks.rules.grammar import Individual
from evoblocks.rules.program import Check, Instance, Policy, Program
from evoblocks.rules.report import Evidence, Report
from evoblocks.rules.story import MAX_FRAMES, Frame, Story
from evoblocks.search.final_check import checked
from evoblocks.search.task import goal_for
from evoblocks.search.world import knows_success, listed_actions
from evoblocks.worlds.features import CATEGORY, Schema, plain
from evoblocks.worlds.language import notation
from evoblocks.worlds.language.export import module_of
from evoblocks.worlds.language.rules import Rules, action_of, closed, firing, table_of
from evoblocks.worlds.language.task import FeatureTask
from evoblocks.worlds.language.trees import FeatureEncoding
from evoblocks.worlds.opening import as_world, close_world, registered_world
from evoblocks.worlds.survey import surveyed

NO_GOAL_HINT = "If this world has no goal, add the line `maximise: true` to the program's file."


class Origin(NamedTuple):
    """What the file's headers say of the world and the goal. A user's own file is never named."""

    gym: str | None = None
    options: dict[str, Any] | None = None
    limit: int | None = None
    target: float | None = None
    maximise: bool = False

    def headers(self) -> list[str]:
        options = self.options and json.dumps(self.options).replace("#", r"\u0023")
        values = self._asdict() | {"options": options, "maximise": self.maximise and "true"}
        return [f"{key}: {v}" for key, v in values.items() if v is not None and v is not False]


class FeatureProgram(HoldsFunctions, Program):
    """Rules over a world's features. Call it with an observation for the action: it always acts.

    In an environment that masks actions, pass `info["action_mask"]` as a second argument.
    """

    SUFFIX = ".tr"
    FORMS = ("rules", "tree", "python")
    TAKES_WORLD = True

    def __init__(
        self, rules: Rules, schema: Schema, origin: Origin, actions: Sequence[Any] | None = None
    ) -> None:
        """`actions` are the world's own objects, such as an Enum's members, if it is at hand."""
        self.rules, self.schema, self.origin = closed(rules), schema, origin
        self._table, self._actions = table_of(self.rules), actions or schema.actions

    def __call__(self, observation: Any, action_mask: Any = None) -> Any:
        row = np.empty(self.schema.width)
        self.schema.read(observation, row, action_mask)
        number = firing(self._table, row, len(self.schema.features))
        return self._actions[action_of(self.rules, number)]

    def policy_in(self, world: Any) -> Policy:
        own = {}
        with contextlib.suppress(InputError):  # a world for Economy may list actions of any kind
            own = {plain(action): action for action in listed_actions(world)}
        actions = [own.get(action, action) for action in self.schema.actions]
        program = FeatureProgram(self.rules, self.schema, self.origin, actions)
        return lambda observation: program(observation, getattr(world, "mask", None))

    def __len__(self) -> int:
        return len(self.rules)

    def __str__(self) -> str:
        headers = [*self.origin.headers(), *["masks: true"] * self.schema.masked]
        declared = notation.declarations(self.schema)
        return "\n".join(["vocabulary: features", *headers, "", *declared, "", *self.lines()])

    def lines(self) -> list[str]:
        return notation.rule_lines(self.rules, self.schema)

    def only(self, kept: Array) -> Self:
        return self.with_rules(tuple(itertools.compress(self.rules, kept)) or self.rules[-1:])

    def with_rules(self, rules: Rules) -> Self:
        return type(self)(rules, self.schema, self.origin, self._actions)

    def as_python(self) -> str:
        return module_of(self.rules, self.schema)

    @property
    def tree(self) -> Individual:
        return FeatureEncoding(self.schema).decode(self._table)

    @contextlib.contextmanager
    def _task(self, given: Any, gym: str | None) -> Iterator[FeatureTask]:
        world = self._world(given, gym)
        try:
            survey = surveyed(world, check=False)
            places = {(each.name, each.path, each.digit) for each in survey.schema.features}
            for each in self.schema.features:
                if (each.name, each.path, each.digit) not in places:
                    raise InputError(f"the world has no feature {each.name!r:.40} in that place")
            if strays := [a for a in self.schema.actions if a not in survey.schema.actions]:
                raise InputError(f"the world has no action {strays[0]!r:.40}")
            goal = goal_for(world, self.origin.target, self.origin.maximise)
            yield FeatureTask(world, goal, survey.behaviour, self.schema)
        finally:
            close_world(world)

    def _world(self, given: Any, gym: str | None) -> Any:
        name, options, limit, *_ = self.origin
        if given is not None:
            is_environment = hasattr(given, "action_space") or hasattr(given, "with_limit")
            return as_world(given, limit if is_environment else None)
        if gym is None and name is None:
            raise InputError("this program is for a world of your own: give --world FILE.py:NAME")
        if gym is None and ":" in str(name):
            try:  # the user may have imported its module already
                return registered_world(str(name).rpartition(":")[2], limit, options)
            except InputError:
                cause = f"no module is imported that only a file names: give --gym {name}"
                raise InputError(cause) from None
        return registered_world(gym or str(name), limit, options)

    def verify(self, check: Check) -> Report:
        if check.up_to is not None or check.disturb is not None:
            raise InputError("up-to and disturb are for Blocks World")
        with self._task(check.world, check.gym) as task:
            report = checked(task, self.rules, np.random.default_rng(check.seed), check.map_)
        if task.goal.presumed and not report.passed and not report["claimed"]:
            report.add("hint", Evidence.SAMPLED, False, NO_GOAL_HINT)
        return report

    def replay(self, instance: Instance) -> Story:
        if any(each is not None for each in instance[:5]):
            raise InputError("an episode of this program is drawn from the seed alone")
        with self._task(instance.world, instance.gym) as task:
            (trace,) = task.traces(self.rules, np.array([[task.world.largest_size, instance.seed]]))
        frames = [
            Frame(
                [[text] for text in self._shown(row)],
                rule if rule >= 0 else len(self) - 1,
                "" if rule >= 0 else "that is masked, so the first allowed action is played",
            )
            for row, rule in zip(trace.rows[:MAX_FRAMES].tolist(), trace.fired, strict=False)
        ]
        episode, judged = trace.episode, task.goal.exists and knows_success(task.world)
        verdict = "Succeeded" if episode.solved else "Failed" if judged else "Ended"
        ending = f"{verdict} after {episode.actions:,} steps, with a return of {episode.reward:g}."
        names = [each.name for each in self.schema.features]
        return Story(frames, self.lines(), names, "", ending, episode.solved or not judged)

    def _shown(self, row: list[float]) -> list[str]:
        return [
            (str(self.schema.symbols[int(value)]) if value >= 0 else "?")
            if feature.kind == CATEGORY
            else f"{value:.4g}"
            for feature, value in zip(self.schema.features, row, strict=False)
        ]


def read_features(text: str, file: str) -> FeatureProgram:
    headers, lines = split_program(text, file, ("vocabulary", "masks", *Origin._fields))
    masked, maximise = (
        key in headers and headers[key].one_of(key, ("true", "false")) == "true"
        for key in ("masks", "maximise")
    )
    if maximise and "target" in headers:
        raise headers["target"].error("a program that maximises has no target")
    schema, rules = notation.read_rules(lines, file, masked)
    origin = Origin(
        headers["gym"].text if "gym" in headers else None,
        _options(headers["options"]) if "options" in headers else None,
        headers["limit"].whole_number("limit", 1, 10**9 - 1) if "limit" in headers else None,
        _target(headers["target"]) if "target" in headers else None,
        maximise,
    )
    return FeatureProgram(rules, schema, origin)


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
