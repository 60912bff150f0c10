"""The fitness of T-R programs on a set of cases. Workers do all of it, and send back little."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.genome.packed import Packed
from evoblocks.teleo.interpreter import Judge, run_programs


class Exam(NamedTuple):
    judge: Judge
    rows: Array  # the lanes of the distinct cases
    repeats: Array  # how often each counts
    fewest: Array | None  # if given, each move beyond these is an error
    rank_by_moves: bool  # among programs that solve every case
    by_case: bool  # whether each case's error is wanted


def mark(task: tuple[Packed, Exam]) -> tuple[Array, Array, Array]:
    """Each program's errors by case, its total and its hits."""
    programs, exam = task
    errors, moves, bonuses = run_programs(programs, exam.rows, len(exam.repeats), exam.judge)

    def over_cases(table: Array) -> Array:
        return np.einsum("pc,c->p", table, exam.repeats, dtype=np.int32).astype(float)

    if exam.fewest is not None:
        errors = np.where(errors, errors + 2 * len(exam.judge.places), moves - exam.fewest)
    totals, hits, cases = over_cases(errors), over_cases(errors == 0), exam.repeats.sum()
    if exam.judge.bonus:
        totals = np.maximum(totals - over_cases(bonuses), 0)
    if exam.rank_by_moves:  # by a fraction below zero, which no other program reaches
        taken = over_cases(moves)
        totals += np.where(hits == cases, taken / (taken + cases) - 1, 0)
    errors = errors if exam.by_case else errors[:, :0]
    return errors.astype(np.min_scalar_type(errors.max(initial=0))), totals, hits
