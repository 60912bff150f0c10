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
from evoblocks.worlds.language.rules import (
    Rules,
    action_of,
    closed,
    firing,
    outputs_at,
    steer,
    table_of,
    terms_of,
)
from evoblocks.worlds.language.task import FeatureTask, Trace
from evoblocks.worlds.language.translation import refuse_other_actions
from evoblocks.worlds.language.trees import FeatureEncoding
from evoblocks.worlds.language.usage import add_usage
from evoblocks.worlds.opening import as_world, close_world, registered_world
from evoblocks.worlds.pictures import pictures_of
from evoblocks.worlds.survey import surveyed

SHOWN_STEPS = 150  # an animation of a longer episode skips some steps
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

    def world(self, given: Any, gym: str | None) -> Any:
        """The world that is `given`, or else the environment `gym`, or else the file's own."""
        name, options, limit, *_ = self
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
        if box := self.schema.continuous:
            steer(self._table, row, box.bounds, values := np.empty(len(box.names)))
            return box.action(values)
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
        if (box := self.schema.continuous) and box.array:
            headers.append(" ".join(map(str, ["array:", box.array.dtype, *box.array.shape])))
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
        world = self.origin.world(given, gym)
        try:
            survey = surveyed(world, check=False)
            # The features of a Gymnasium space have no names of their own, so a user may give any.
            named = hasattr(world, "features")
            places = {(named and f.name, f.path, f.digit) for f in survey.schema.features}
            for each in self.schema.features:
                if (named and each.name, each.path, each.digit) not in places:
                    raise InputError(f"the world has no feature {each.name!r:.40} in that place")
            refuse_other_actions(self.schema, survey.schema)
            goal = goal_for(world, self.origin.target, self.origin.maximise)
            yield FeatureTask(world, goal, survey.behaviour, self.schema)
        finally:
            close_world(world)

    def verify(self, check: Check) -> Report:
        if check.up_to is not None or check.disturb is not None:
            raise InputError("up-to and disturb are for Blocks World")
        with self._task(check.world, check.gym) as task:
            report = checked(task, self.rules, rng := np.random.default_rng(check.seed), check.map_)
            report["terms"] = terms_of(self.rules)
            add_usage(report, task, self.rules, self.lines(), rng, check.map_)
        if task.goal.presumed and not report.passed and not report["claimed"]:
            report.add("hint", Evidence.SAMPLED, False, NO_GOAL_HINT)
        return report

    def replay(self, instance: Instance) -> Story:
        if any(each is not None for each in instance[:5]):
            raise InputError("an episode of this program is drawn from the seed alone")
        with self._task(instance.world, instance.gym) as task:
            case = task.world.largest_size, instance.seed
            (trace,) = task.traces(self.rules, np.array([case]))
            steps = range(min(len(trace.fired), MAX_FRAMES))
            pictures, trouble = dict[int, Array](), ""
            if instance.animated:
                steps = range(len(trace.fired) - 1, -1, -1 - len(trace.fired) // SHOWN_STEPS)[::-1]
                pictures, trouble = pictures_of(task.world, self.policy_in(task.world), case, steps)
        frames = [
            Frame(
                [[text] for text in self._shown(trace.rows[step].tolist())],
                trace.fired[step] if trace.fired[step] >= 0 else len(self) - 1,
                self._note(trace, step, instance.animated),
                picture=pictures.get(step),
            )
            for step in steps
        ]
        episode, judged = trace.episode, task.goal.exists and knows_success(task.world)
        verdict = "Succeeded" if episode.solved else "Failed" if judged else "Ended"
        ending = f"{verdict} after {episode.actions:,} steps, with a return of {episode.reward:g}."
        names, solved = [each.name for each in self.schema.features], episode.solved or not judged
        return Story(frames, self.lines(), names, "", ending, solved, trouble)

    def _note(self, trace: Trace, step: int, numbered: bool) -> str:
        notes = [f"step {step + 1:,}"] * numbered
        if box := self.schema.continuous:
            values = outputs_at(self.rules, trace.rows[step : step + 1], self.schema)[0]
            notes += [f"{name} = {v:.3g}" for name, v in zip(box.names, values, strict=True)]
        elif trace.fired[step] < 0:
            notes.append("that is masked, so the first allowed action is played")
        return ", ".join(notes)

    def _shown(self, row: list[float]) -> list[str]:
        return [
            (str(self.schema.symbols[int(value)]) if value >= 0 else "?")
            if feature.kind == CATEGORY
            else f"{value:.4g}"
            for feature, value in zip(self.schema.features, row, strict=False)
        ]
