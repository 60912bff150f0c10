"""Time to a checked program in string worlds, on seeds that were not used for tuning.

    python -m benchmarks.string_worlds [FILE.py] [--only NAME ...] [--seeds N] [--seconds T]

Each world is learned with the default settings. A run counts if it reached its goal in time, and
its program, read back from its text, passes a check on other instances up to the largest size.
The target is 9 seeds of 10 with at most two rules more than the program written by hand. For the
Towers of Hanoi with 4 discs it is 7 seeds of 10, with any number of rules.

FILE.py takes the place of the worlds below. It defines StringWorlds, and a dict BY_HAND from the
name of each to the text of a program that solves it.
"""

import argparse
import itertools
import runpy
import statistics
import time

import evoblocks
from benchmarks.timing import header, row
from evoblocks import FAILED, GOING, SOLVED, below, pop, push, top

FIRST_SEED, CHECK_SEED = 101, 99_991
SPARE_RULES = 2
DISCS = 4
MOVES = ["AB", "AC", "BA", "BC", "CA", "CB"]


def draw_runs(board, rng):
    for _ in range(board.size):
        again = board.length[0] and below(rng, 2)
        push(board, 0, top(board, 0) if again else below(rng, board.symbols))


def squeeze_act(board, action):
    """Move field 0 to field 1, but drop each symbol that repeats the last one kept."""
    if (top(board, 0) == top(board, 1)) != (action == 1):
        return FAILED
    symbol = pop(board, 0)
    if action == 0:
        push(board, 1, symbol)
    return GOING if board.length[0] else SOLVED


def draw_sorted_pair(board, rng):
    for symbol in range(board.symbols):
        left = board.size - board.length[0] - board.length[1]
        for _ in range(left if symbol == board.symbols - 1 else below(rng, left + 1)):
            push(board, below(rng, 2), board.symbols - 1 - symbol)


def merge_act(board, source):
    """Merge the sorted fields 0 and 1 into field 2. Only the finished field is looked at."""
    if board.length[source] == 0:
        return FAILED
    push(board, 2, pop(board, source))
    if board.length[2] < board.size:
        return GOING
    for place in range(1, board.size):
        if board.cells[2, place - 1] > board.cells[2, place]:
            return FAILED
    return SOLVED


def draw_numbers(board, rng):
    for _ in range(board.size):
        push(board, 0, below(rng, 2))
        push(board, 1, below(rng, 2))


def add_act(board, total):
    """Add two binary numbers by naming each column's total. Field 2 holds the carry, if any."""
    if pop(board, 0) + pop(board, 1) + board.length[2] != total:
        return FAILED
    pop(board, 2)
    if total > 1:
        push(board, 2, 1)
    push(board, 3, total % 2)
    return GOING if board.length[0] else SOLVED


def draw_order(board, rng):
    for _ in range(board.size):
        push(board, 0, below(rng, board.symbols))
    for place in range(board.size):  # the stock is the order, shuffled
        other = below(rng, place + 1)
        push(board, 1, 0)
        board.cells[1, place] = board.cells[1, other]
        board.cells[1, other] = board.cells[0, place]


def fetch_act(board, action):
    """Fill the order in field 0 from the top of field 1. Field 2 is where stock is set aside."""
    if action == 0:
        if top(board, 0) != top(board, 1):
            return FAILED
        pop(board, 0)
        pop(board, 1)
        return GOING if board.length[0] else SOLVED
    if board.length[action] == 0:
        return FAILED
    push(board, 3 - action, pop(board, action))
    return GOING


def draw_discs(board, rng):
    start = below(rng, 3**board.size - 1)  # all but the last, which is solved already
    for disc in range(board.size - 1, -1, -1):
        push(board, start // 3**disc % 3, disc)


def hanoi_act(board, move):
    source, target = move // 2, (1, 2, 0, 2, 0, 1)[move]
    if top(board, source) < 0 or 0 <= top(board, target) < top(board, source):
        return FAILED
    push(board, target, pop(board, source))
    return SOLVED if board.length[2] == board.size else GOING


def string_world(fields, symbols, actions, draw, act, limit=lambda size: size, largest_size=300):
    return evoblocks.StringWorld(
        fields=fields,
        symbols=symbols,
        actions=actions.split(),
        draw=draw,
        act=act,
        limit=limit,
        largest_size=largest_size,
    )


squeeze = string_world(2, "abcdef", "keep drop", draw_runs, squeeze_act)
merge = string_world(3, "abc", "left right", draw_sorted_pair, merge_act)
add = string_world(4, "01", "zero one two three", draw_numbers, add_act)
fetch = string_world(3, "abcd", "take aside back", draw_order, fetch_act, lambda n: n * (n + 2))
hanoi = string_world(3, "abcd", " ".join(MOVES), draw_discs, hanoi_act, lambda n: 2 << n, DISCS)

BY_HAND = {
    "squeeze": "(x0 y0)(x1 y0) -> drop\n(x0)(x1) -> keep",
    "merge": """(x0 a)(x1)(x2) -> left
        (x0)(x1 a)(x2) -> right
        (x0 b)(x1)(x2) -> left
        (x0)(x1 y0)(x2) -> right
        (x0)(x1)(x2) -> left""",
    "add": """(x0 1)(x1 1)(1)(x2) -> three
        (x0 1)(x1 1)()(x2) -> two
        (x0 0)(x1 0)(1)(x2) -> one
        (x0 0)(x1 0)()(x2) -> zero
        (x0)(x1)(1)(x2) -> two
        (x0)(x1)()(x2) -> one""",
    "fetch": """(x0 y0)(x1 y0)(x2) -> take
        (x0 y0)(x1 y0 x2)(x3) -> aside
        (x0)(x1)(x2) -> back""",
}


def solves_every_start(program):
    """Of the Towers of Hanoi, all 81 of them."""
    for places in itertools.product(range(3), repeat=DISCS):
        pegs = [[d for d, at in zip("dcba", places, strict=True) if at == p] for p in range(3)]
        start = "".join(f"({''.join(peg)})" for peg in pegs)
        if len(pegs[2]) < DISCS and not evoblocks.replay(program, start=start).solved:
            return False
    return True


def measure(name, world, by_hand, seeds, seconds):
    most_rules = None
    if by_hand is not None:
        written = evoblocks.read_post(by_hand, world=world)
        assert evoblocks.verify(written).passed, f"the program written by hand fails {name}"
        most_rules = len(written) + SPARE_RULES
    evoblocks.Run(evoblocks.PostEconomy(world)).step()  # compiles
    times, lengths, took_off = [], [], 0
    for seed in seeds:
        began = time.perf_counter()
        economy = evoblocks.PostEconomy(world, seed=seed, max_seconds=seconds)
        run = evoblocks.evolve(economy, quiet=True)
        times.append(time.perf_counter() - began)
        program = evoblocks.read_post(str(run.program), world=world)
        passed = run.solved and evoblocks.verify(program, seed=CHECK_SEED).passed
        if passed and times[-1] <= seconds and (world is not hanoi or solves_every_start(program)):
            lengths.append(len(program))
            took_off += run.summary["verification"]["found_by"] == "take-off"
    row(
        name,
        f"{len(lengths)}/{len(seeds)}",
        f"{sum(n <= most_rules for n in lengths)}/{len(seeds)}" if most_rules else "",
        f"{min(lengths)} to {max(lengths)}" if lengths else "",
        most_rules - SPARE_RULES if most_rules else "",
        f"{took_off}/{len(seeds)}",
        f"{statistics.median(times):.1f} s",
        f"{max(times):.1f} s",
    )


def string_worlds(file=None, only=(), count=10, seconds=60.0):
    defined = runpy.run_path(file) if file else globals()
    by_hand = defined.get("BY_HAND", {})
    worlds = {name: w for name, w in defined.items() if isinstance(w, evoblocks.StringWorld)}
    if strays := set(only) - worlds.keys():
        raise SystemExit(f"no such world: {', '.join(sorted(strays))}")
    columns = "Solved", "And short", "Rules", "By hand", "From a take-off", "Median", "Slowest"
    header("String worlds", "World", *columns)
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    for name in only or worlds:
        measure(name, worlds[name], by_hand.get(name), seeds, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="another file of worlds")
    parser.add_argument("--only", nargs="+", default=(), metavar="NAME", help="of these worlds")
    parser.add_argument("--seeds", type=int, default=10, help=f"how many, from {FIRST_SEED}")
    parser.add_argument("--seconds", type=float, default=60.0, help="for each run")
    flags = parser.parse_args()
    string_worlds(flags.file, flags.only, flags.seeds, flags.seconds)
