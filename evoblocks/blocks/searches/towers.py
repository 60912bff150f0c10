"""What the searches for a fixed set of blocks share: their goal, and their language."""

import functools
from typing import Any

import numpy as np

from evoblocks.blocks import table
from evoblocks.blocks.settings import TowerSettings
from evoblocks.blocks.teleo import checks
from evoblocks.blocks.teleo.language import grammar
from evoblocks.blocks.teleo.program import TeleoProgram
from evoblocks.core.kernel import Array
from evoblocks.rules.language import Language, Variation
from evoblocks.rules.packed import Packed


def goal_of(settings: TowerSettings) -> Array:
    if settings.goal:
        return table.read_state(settings.goal, settings.blocks)
    return table.single_tower(settings.blocks)


def language_of(settings: TowerSettings, variation: Variation, semantics: str = "tr") -> Language:
    program = functools.partial(
        TeleoProgram, goal=goal_of(settings), semantics=semantics, unpile=settings.unpile
    )
    return Language(grammar(settings.blocks, settings.vocabulary == "clear"), variation, program)


def unsolved_states(language: Language, population: Packed) -> tuple[Array, Array]:
    """For each program, which of all the states it does not solve, and how many those are."""
    programs: list[Any] = [language.program(codes) for codes in population.unpack()]
    states = table.all_states(programs[0].blocks)
    errors = ~np.array(
        [checks.outcomes(each.codes, states, each.evaluation)[0] for each in programs]
    )
    return errors, errors.sum(axis=1)
