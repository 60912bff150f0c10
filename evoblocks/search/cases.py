"""An instance of a world, named by its size and the seed that draws it."""

import numpy as np

from evoblocks.core.kernel import Array, record
from evoblocks.core.stored import within_range

CASE = record(size="i8", seed="i8")


def make_cases(sizes: Array, generator: np.random.Generator) -> Array:
    cases = np.zeros(len(sizes), CASE)
    cases["size"], cases["seed"] = sizes, generator.integers(2**63, size=len(sizes))
    return cases


def validate_cases(cases: Array, largest_size: int) -> None:
    within_range(cases["size"], 1, largest_size, "size of an instance")
    within_range(cases["seed"], 0, 2**63 - 1, "seed of an instance")
