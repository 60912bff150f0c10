"""The fitness of T-R programs on a set of cases. Workers do all of it, and send back little."""

from typing import NamedTuple

import numpy as np

from evoblocks.blocks.teleo.interpreter import Evaluation, run_programs
from evoblocks.core.kernel import Array
from evoblocks.core.mapping import mostly_compiled
from evoblocks.rules.packed import Packed


class FitnessCases(NamedTuple):
    evaluation: Evaluation
    rows: Array  # the lanes of the distinct cases
    repeats: Array  # how often each counts
    fewest: Array | None  # if given, each move beyond these is an error
    rank_by_moves: bool  # among programs that solve every case
    by_case: bool  # whether each case's error is wanted


@mostly_compiled
def fitness_of(task: tuple[Packed, FitnessCases]) -> tuple[Array, Array, Array]:
    """Each program's errors by case, its total and its hits."""
    programs, cases = task
    errors, moves, bonuses = run_programs(
        programs, cases.rows, len(cases.repeats), cases.evaluation
    )

    def over_cases(table: Array) -> Array:
        return np.einsum("pc,c->p", table, cases.repeats, dtype=np.int32).astype(float)

    if cases.fewest is not None:
        errors = np.where(errors, errors + 2 * len(cases.evaluation.places), moves - cases.fewest)
    totals, hits, count = over_cases(errors), over_cases(errors == 0), cases.repeats.sum()
    if cases.evaluation.bonus:
        totals = np.maximum(totals - over_cases(bonuses), 0)
    if cases.rank_by_moves:  # by a fraction below zero, which no other program reaches
        taken = over_cases(moves)
        totals += np.where(hits == count, taken / (taken + count) - 1, 0)
    errors = errors if cases.by_case else errors[:, :0]
    return errors.astype(np.min_scalar_type(errors.max(initial=0))), totals, hits
