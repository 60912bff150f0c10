"""Random numbers for kernels: SplitMix64, whose whole state is one saved word."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np

from evoblocks.core.kernel import Array, inlined, kernel


def stream(seed: int, *purpose: int) -> Array:
    """An independent generator for each seed and purpose."""
    return np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)


def numpy_generator(rng: Array) -> np.random.Generator:
    return np.random.default_rng(new_seed(rng))


def from_global_random() -> Array:
    """A generator drawn from `random`, which is what a DEAP script seeds."""
    return np.array([random.getrandbits(64)], np.uint64)


@contextlib.contextmanager
def seeding_global_random(rng: Array) -> Iterator[None]:
    """DEAP's own operators draw from `random`: lend it our seed, then give it back as it was."""
    before = random.getstate()
    random.seed(new_seed(rng))
    try:
        yield
    finally:
        random.setstate(before)


@inlined
def new_seed(rng: Array) -> int:
    """63 random bits."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = rng[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def below(rng: Array, bound: int) -> int:
    """A random integer from 0 to `bound` - 1. `rng` is the one that a `draw` is given."""
    return ((new_seed(rng) >> 31) * bound) >> 32


@inlined
def uniform(rng: Array) -> float:
    return (new_seed(rng) >> 10) * 2.0**-53


@inlined
def happens(rng: Array, probability: float) -> bool:
    return uniform(rng) < probability


@kernel
def shuffle(rng: Array, items: Array) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = below(rng, last + 1)
        items[last], items[other] = items[other], items[last]
