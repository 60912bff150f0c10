"""String worlds: a few fields of symbols, such as stacks, and actions that change them.

A world's two functions are compiled and called by address, so one cached economy serves them all.
"""

import dataclasses
import functools
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import Array, Record, call, callback, copy, inlined, kernel, record

MAX_FIELDS = 8
FIELD_CAPACITY = 2000
MAX_ACTIONS = 64
MAX_SYMBOLS = 127
GOING, SOLVED, FAILED = 0, 1, 2  # what `act` returns

BOARD = record(
    length=("i8", MAX_FIELDS),
    fields="i8",
    symbols="i8",
    size="i8",  # of the instance; also the reward for solving it
    cells=("i1", (MAX_FIELDS, FIELD_CAPACITY)),
)
_BOARD = numba.from_dtype(BOARD)
_COMPILED: dict[uuid.UUID, tuple[Any, Any]] = {}  # also keeps alive what Physics points to


class Physics(NamedTuple):
    """A world as kernels see it."""

    draw: int  # the addresses of the world's compiled functions
    act: int
    limits: Array  # actions allowed, by size
    boards: Array  # working memory; the instance in play is boards[0]
    rng: Array  # seeded anew for each instance


@dataclasses.dataclass(frozen=True, kw_only=True)
class StringWorld:
    """A world for Post agents. `draw` and `act` are plain functions that numba can compile."""

    fields: int
    symbols: str  # one character for each symbol
    actions: Sequence[str]
    draw: Callable[[Record, Array], None]  # (empty board, rng): set up an instance of board.size
    act: Callable[[Record, int], int]  # (board, action) -> GOING, SOLVED or FAILED
    limit: Callable[[int], int]  # actions allowed in an instance of this size
    largest_size: int
    literals: bool = True  # evolved patterns may name symbols
    hand: bool = False  # field 0 is written without brackets, and starts every pattern empty
    phrases: Sequence[Sequence[str]] = ()  # what right sides are made of; else single actions
    done: str = ""  # the action that claims the reward, if there is one
    exchanges: Sequence[tuple[int, int, Mapping[str, str]]] = ()  # fields, and actions, to swap
    mirror: int | None = None  # which exchange leaves the problem the same
    # A copy sent to a worker has new function objects, but need not be compiled again.
    _key: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4, init=False, repr=False)

    def __post_init__(self) -> None:
        for name, count, most in (
            ("fields", self.fields, MAX_FIELDS),
            ("symbols", len(self.symbols), MAX_SYMBOLS),
            ("actions", len(self.actions), MAX_ACTIONS),
            ("for its largest size", self.largest_size, FIELD_CAPACITY),
        ):
            if not 1 <= count <= most:
                raise InputError(f"a string world takes 1 to {most} {name}, not {count}")
        named = {action for phrase in self.phrases for action in phrase} | {self.done} - {""}
        for first, second, renamed in self.exchanges:
            named |= {*renamed, *renamed.values()}
            if not 0 <= min(first, second) < max(first, second) < self.fields:
                raise InputError(f"an exchange needs two different fields, not {first}, {second}")
        if strays := named - set(self.actions):
            raise InputError(f"{min(strays)!r} is not one of the world's actions")
        if self.mirror is not None and self.mirror not in range(len(self.exchanges)):
            raise InputError("mirror must be the index of one of the exchanges")

    def check(self) -> None:
        """Run `draw` and `act` uncompiled, where a mistake has a traceback and a clear message."""
        for size in {1, self.largest_size}:
            board: Any = np.zeros(1, BOARD).view(np.recarray)[0]
            board.fields, board.symbols, board.size = self.fields, len(self.symbols), size
            self.draw(board, np.zeros(1, np.uint64))
            for action in range(len(self.actions)):
                if (outcome := self.act(board, action)) not in (GOING, SOLVED, FAILED):
                    raise InputError(f"act must return GOING, SOLVED or FAILED, not {outcome!r}")
                known = (board.cells >= 0) & (board.cells < len(self.symbols))
                if board.length[self.fields :].any() or not known.all():
                    raise InputError("draw or act used a field or a symbol that the world lacks")

    def physics(self) -> Physics:
        boards = np.zeros(5, BOARD)
        boards["fields"], boards["symbols"] = self.fields, len(self.symbols)
        if self._key not in _COMPILED:
            _COMPILED[self._key] = _compiled(self.draw, self.act)
        draw, act = _COMPILED[self._key]
        return Physics(draw.address, act.address, self._limits, boards, np.zeros(1, np.uint64))

    @functools.cached_property
    def _limits(self) -> Array:
        return np.array([0, *map(self.limit, range(1, self.largest_size + 1))], np.int64)

    def contents(self, board: Record) -> list[str]:
        return [
            "".join(self.symbols[cell] for cell in board["cells"][field, : board["length"][field]])
            for field in range(self.fields)
        ]

    def join(self, fields: Sequence[str]) -> str:
        """Fields in the paper's notation: `a(b)(c)`."""
        bare = int(self.hand)
        return "".join([*fields[:bare], *(f"({field})" for field in fields[bare:])])


@functools.cache
def _compiled(draw: Any, act: Any) -> tuple[Any, Any]:
    draw, act = (getattr(function, "py_func", function) for function in (draw, act))
    return (
        callback(draw, numba.void(_BOARD, numba.uint64[::1])),
        callback(act, numba.int64(_BOARD, numba.int64)),
    )


@inlined
def push(board: Record, field: int, symbol: int) -> None:
    """Add a symbol at the end of a field, if there is room."""
    if board.length[field] < FIELD_CAPACITY:
        board.cells[field, board.length[field]] = symbol
        board.length[field] += 1


@inlined
def top(board: Record, field: int) -> int:
    """The last symbol of a field, or -1 if it is empty."""
    return board.cells[field, board.length[field] - 1] if board.length[field] else -1


@inlined
def pop(board: Record, field: int) -> int:
    """Remove and return the last symbol of a field, or -1 if it is empty."""
    symbol = top(board, field)
    board.length[field] = max(board.length[field] - 1, 0)
    return symbol


@kernel
def set_up(physics: Physics, size: int, seed: int) -> None:
    board = physics.boards[0]
    for field in range(MAX_FIELDS):
        board.length[field] = 0
    board.size = size
    physics.rng[0] = seed
    call(physics.draw, None, board, physics.rng)


@kernel
def copy_board(target: Record, source: Record) -> None:
    target.size = source.size
    for field in range(source.fields):
        target.length[field] = copy(
            target.cells[field], 0, source.cells[field], 0, source.length[field]
        )


@inlined
def same_board(first: Record, second: Record) -> bool:
    for field in range(first.fields):
        if first.length[field] != second.length[field]:
            return False
    for field in range(first.fields):
        for place in range(first.length[field]):
            if first.cells[field, place] != second.cells[field, place]:
                return False
    return True
