"""Look for an instance that a program fails, where the prover had its doubts."""

import collections
import random
from collections.abc import Iterator, Sequence

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.post.play import FAULTS, Player
from evoblocks.post.proof.cases import ProofCase, is_named, is_string, unknown_string
from evoblocks.post.stacks import COLOURS, FIELDS, HAND, TARGET, TEMPLATE, four_stacks
from evoblocks.search.cases import CASE

BATCHES, BATCH = 40, 1000
MOST_WORK = 10**9  # of the matcher: a few seconds
PATIENCE = 100
LARGEST = 60  # blocks
ANY_WORLD = ProofCase(("", *map(unknown_string, range(FIELDS - 1))))
Fields = tuple[str, ...]


def refute(
    rules: Array, colours: int, suspects: Sequence[Sequence[ProofCase]], seed: int
) -> tuple[Fields, int] | None:
    """A failing instance, as small as deleting blocks makes it, and its outcome.

    The first half of the search keeps to the program's own `colours`.
    """
    player, rng = Player(four_stacks(len(COLOURS)), most_work=MOST_WORK), random.Random(seed)
    groups = [*suspects, [ANY_WORLD]]
    for batch in range(BATCHES):
        most = colours if batch < BATCHES // 2 else len(COLOURS)
        drawn = (_example(rng.choice(rng.choice(groups)), most, rng) for _ in range(BATCH))
        found = _smallest_failure(player, rules, [world for world in drawn if world])
        if found:
            while smaller := _smallest_failure(player, rules, list(_one_block_less(found[0]))):
                found = smaller
            return found
    return None


def _example(case: ProofCase, most_colours: int, rng: random.Random) -> Fields | None:
    """Random values for the unknowns, then blocks added where the two sides lack them."""
    palette = COLOURS[: rng.choice([2, rng.randint(2, most_colours), most_colours])]
    symbols, longest = sorted(set("".join(case.fields))), rng.choice([1, 2, 3, 6])
    values = {symbol: symbol for symbol in symbols if is_named(symbol)}

    def allowed(symbol: str) -> list[str]:
        blocks = (block for block in values if not is_string(block))
        barred = [values[block] for block in blocks if case.differ(block, symbol)]
        return [colour for colour in palette if colour not in barred] or [*palette]

    for symbol in symbols[len(values) :]:
        count = rng.randint(0, longest) if is_string(symbol) else 1
        values[symbol] = "".join(rng.choices(allowed(symbol), k=count))
    balance = collections.Counter(case.fields[TEMPLATE])
    balance.subtract(case.fields[HAND] + "".join(case.fields[TARGET:]))
    surplus: collections.Counter[str] = collections.Counter()
    for symbol, times in balance.items():
        for colour in values[symbol]:
            surplus[colour] += times
    for colour, extra in surplus.items():
        homes = [s for s in symbols if is_string(s) and balance[s] * extra == -abs(extra)]
        homes = [home for home in homes if colour in allowed(home)] or homes
        if extra and not homes:
            return None
        for home in rng.choices(homes, k=abs(extra)):
            place = rng.randint(0, len(values[home]))
            values[home] = values[home][:place] + colour + values[home][place:]
    fields = ["".join(map(values.__getitem__, field)) for field in case.fields]
    fields[rng.randrange(TARGET, FIELDS)] += fields[HAND]  # an instance starts empty-handed
    return ("", *fields[TEMPLATE:]) if 1 <= len(fields[TEMPLATE]) <= LARGEST else None


def _one_block_less(world: Fields) -> Iterator[Fields]:
    goal, spread = world[TEMPLATE], ",".join(world[TARGET:])
    for place, colour in enumerate(goal if len(goal) > 1 else ""):
        for other in (at for at, block in enumerate(spread) if block == colour):
            stacks = (spread[:other] + spread[other + 1 :]).split(",")
            yield "", goal[:place] + goal[place + 1 :], *stacks


def _smallest_failure(
    player: Player, rules: Array, worlds: list[Fields]
) -> tuple[Fields, int] | None:
    cases = np.zeros(len(worlds), CASE)
    starts = np.full((len(worlds), FIELDS, LARGEST), -1, np.int8)
    cases["size"] = [len(world[TEMPLATE]) for world in worlds]
    for start, world in zip(starts, worlds, strict=True):
        for row, field in zip(start, world, strict=True):
            row[: len(field)] = [COLOURS.index(block) for block in field]
    outcomes = player.play(rules, cases, patience=PATIENCE, starts=starts).outcomes.tolist()
    failures = [pair for pair in zip(worlds, outcomes, strict=True) if pair[1] in FAULTS]
    return min(failures, key=lambda pair: len(pair[0][TEMPLATE]), default=None)
