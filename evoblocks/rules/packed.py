"""A population as one contiguous array of codes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, inlined
from evoblocks.core.stored import Damaged, require, stored, within_range
from evoblocks.rules.grammar import CODE, Grammar, check_types


@stored("Packed", growing="codes")
class Packed(NamedTuple):
    codes: Array
    starts: Array  # genome i is codes[starts[i]:starts[i + 1]]

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    def genome(self, index: int) -> Array:
        return self.codes[self.starts[index] : self.starts[index + 1]]

    def unpack(self) -> list[Array]:
        return np.split(self.codes, self.starts[1:-1])

    def part(self, first: int, end: int) -> "Packed":
        starts = self.starts[first : end + 1]
        return Packed(self.codes[starts[0] : starts[-1]], starts - starts[0])


def pack(genomes: Sequence[Array]) -> Packed:
    starts = np.cumsum([0, *map(len, genomes)], dtype=np.int64)
    codes = np.concatenate(genomes)  # a language with constants holds its programs as floats
    return Packed(codes if codes.dtype.kind == "f" else codes.astype(CODE), starts)


def room_for(count: int, codes: int) -> Packed:
    return Packed(np.empty(codes, CODE), np.zeros(count + 1, np.int64))


def trimmed(population: Packed) -> Packed:
    return Packed(population.codes[: population.starts[-1]].copy(), population.starts)


@inlined
def span(population: Packed, index: int) -> slice:
    """Where a genome lies in `codes`."""
    return slice(population.starts[index], population.starts[index + 1])


def validate_genomes(population: Packed, grammar: Grammar, max_nodes: int) -> None:
    """Raises Damaged unless each genome is one whole, well-typed tree."""
    codes, starts = population
    require(starts[0] == 0 and starts[-1] == len(codes), "population")
    within_range(starts, 0, len(codes), "population")
    within_range(population.sizes, 1, max_nodes, "size of a program")
    within_range(codes, 0, len(grammar.nodes) - 1, "node of a program")
    try:
        for genome in population.unpack():
            check_types(map(grammar.nodes.__getitem__, genome.tolist()), grammar.pset.ret)
    except InputError:
        raise Damaged("bad program") from None
