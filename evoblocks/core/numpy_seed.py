"""Lend the run's seed to code that draws from NumPy's global generator, as DEAP's CMA-ES does."""

import contextlib
from collections.abc import Iterator

import numpy as np


@contextlib.contextmanager
def seeding_numpy(seed: int) -> Iterator[None]:
    """Afterwards the generator is put back as it was."""
    before = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        np.random.set_state(before)
