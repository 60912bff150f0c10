"""Whether a small problem has a plan, as far as a search with a fixed amount of work can tell."""

import contextlib
import dataclasses

from evoblocks.planning.language.rules import Rules
from evoblocks.planning.language.scene import Scene
from evoblocks.planning.language.solving import scene_for
from evoblocks.planning.planner.best_first import EXHAUSTED, FOUND
from evoblocks.planning.planner.grounding import GroundProblem, TooManyActions
from evoblocks.planning.planner.guided import search
from evoblocks.planning.planner.relaxed import Relaxation

ACTIONS, BYTES, WORK = 100_000, 30 * 10**6, 15 * 10**6
GOALS = 10  # that are tried one at a time


def has_plan(scene: Scene, guide: Rules = ()) -> bool | None:
    """None if it cannot tell."""
    with contextlib.suppress(TooManyActions):
        return _searched(scene, guide, WORK)
    return None


def is_impossible(scene: Scene) -> bool:
    """Whether it is proved to have no plan. One goal has far fewer states to rule out than all."""
    with contextlib.suppress(TooManyActions):
        if (found := _searched(scene, (), WORK)) is not None:
            return not found
        parts = (dataclasses.replace(scene.problem, goal=[g]) for g in scene.problem.goal[:GOALS])
        scenes = (scene_for(scene.vocabulary, part, ()) for part in parts)
        return any(_searched(each, (), WORK // 5) is False for each in scenes)
    return False


def _searched(scene: Scene, guide: Rules, work: int) -> bool | None:
    relaxation = Relaxation(GroundProblem(scene, ACTIONS))
    relaxation.keep_relevant()
    outcome, _ = search(scene, relaxation, guide, BYTES, work)
    return {FOUND: True, EXHAUSTED: False}.get(outcome)
