"""String worlds: a few fields of symbols, such as stacks, and actions that change them.

A world's two functions are compiled and called by address, so one cached economy serves them all.
"""

import dataclasses
import functools
import inspect
import numbers
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from evoblocks.core.errors import InputError
from evoblocks.core.kernel import (
    Array,
    Callback,
    Record,
    call,
    callback,
    copy,
    inlined,
    kernel,
    record,
)
from evoblocks.core.pickling import HoldsFunctions
from evoblocks.post.guards import guarded_record, snapshot
from evoblocks.search.outcome import FAILED, GOING, SOLVED

MAX_FIELDS = 8
FIELD_CAPACITY = 2000
MAX_ACTIONS = 64
MAX_SYMBOLS = 127
MAX_LIMIT = 10**12  # actions in an instance
CHECKED_SIZES = (2, 3, 4, 5, 6, 7, 8) * 4  # at which `check` plays everything twice

BOARD = record(
    length=("i8", MAX_FIELDS),
    fields="i8",
    symbols="i8",
    size="i8",  # of the instance; also the reward for solving it
    cells=("i1", (MAX_FIELDS, FIELD_CAPACITY)),
)
_BOARD = numba.from_dtype(BOARD)
_RNG = numba.uint64[::1]
_COMPILED: dict[uuid.UUID, tuple[Callback, Callback]] = {}  # keeps alive what Physics points to


class Physics(NamedTuple):
    """A world as kernels see it."""

    draw: int  # the addresses of the world's compiled functions
    act: int
    limits: Array  # by size, the actions allowed before the one that ends the instance
    boards: Array  # working memory; the instance in play is boards[0]
    rng: Array  # seeded anew for each instance


@dataclasses.dataclass(frozen=True, kw_only=True)
class StringWorld(HoldsFunctions):
    """A world of a few strings, for Post agents at compiled speed.

    The state of the world is a *board* of a few *fields*, each a string of symbols. Give the
    world to `PostEconomy` to learn a program for it. See docs/string-worlds.md.

    `draw` and `act` are plain functions that numba can compile. They see their globals as those
    were when the world was first used, and what they raise reaches the caller.

    Args:
        fields: The number of strings, up to 8.
        symbols: A character for each symbol. On the board, a symbol is its index in this string.
        actions: Their names, up to 64. `act` is given the index of one.
        draw: `(board, rng)` fills an empty board with an instance of `board.size`, by `push`.
            All its random numbers must come from `below(rng, n)`.
        act: `(board, action)` changes the board, and returns GOING, SOLVED or FAILED.
        limit: From a size to the most actions in an instance, not counting `done`.
        largest_size: Sizes run from 1 to this.
        literals: Whether evolved patterns may name symbols.
        hand: Field 0 is written without brackets, and is empty in every new pattern.
        phrases: The short sequences of actions that right sides are made of; else single actions.
        done: The action that claims the reward, if there is one.
        exchanges: Each is `(field, field, {action: action})`, a swap to try as a mutation.
        mirror: The index of an exchange that leaves the problem the same.
        name: For the header of its programs.

    Raises:
        InputError: For an argument out of range; in play, for a field, index, symbol or outcome.
    """

    fields: int
    symbols: str
    actions: Sequence[str]
    draw: Callable[[Record, Array], None]
    act: Callable[[Record, int], int]
    limit: Callable[[int], int]
    largest_size: int
    literals: bool = True
    hand: bool = False
    phrases: Sequence[Sequence[str]] = ()
    done: str = ""
    exchanges: Sequence[tuple[int, int, Mapping[str, str]]] = ()
    mirror: int | None = None
    name: str = "own"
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
        for name, function in ("draw", self.draw), ("act", self.act):
            if not inspect.isfunction(getattr(function, "py_func", function)):
                raise InputError(f"{name} must be a plain function, not {function!r:.60}")
        named = {action for phrase in self.phrases for action in phrase} | {self.done} - {""}
        for first, second, renamed in self.exchanges:
            named |= {*renamed, *renamed.values()}
            if not 0 <= min(first, second) < max(first, second) < self.fields:
                raise InputError(f"an exchange needs two different fields, not {first}, {second}")
        if strays := named - set(self.actions):
            raise InputError(f"{min(strays)!r} is not one of the world's actions")
        if self.mirror is not None and self.mirror not in range(len(self.exchanges)):
            raise InputError("mirror must be the index of one of the exchanges")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_functions": self._functions}

    def is_same(self, other: "StringWorld") -> bool:
        """Whether `other` is this very world, or a copy of it that was sent to a worker."""
        return self._key == other._key

    def check(self) -> None:
        """Run `draw` and `act` uncompiled, where a mistake has a traceback and a clear message.

        Raises InputError if either spoils the board, or gives two results for the same arguments.
        """
        largest = len(self._limits) - 1
        sizes = [1, largest, *(min(size, largest) for size in CHECKED_SIZES)]
        for seed, size in enumerate(sizes):
            start = self._drawn(size, seed)
            if self.contents(self._drawn(size, seed)[0]) != self.contents(start[0]):
                raise InputError(
                    "draw is not repeatable: take all its random numbers from below(rng, n)"
                )
            board, outcome = start, GOING
            for turn in range(len(self.actions)):
                before, action = board if outcome == GOING else start, turn + seed
                action %= len(self.actions)
                (board, outcome), again = self._acted(before, action), self._acted(before, action)
                if (self.contents(board[0]), outcome) != (self.contents(again[0][0]), again[1]):
                    raise InputError(
                        "act is not repeatable: it must depend only on the board and the action"
                    )

    def _drawn(self, size: int, seed: int) -> Array:
        boards = np.zeros(1, BOARD).view(np.recarray)
        boards["fields"], boards["symbols"], boards["size"] = self.fields, len(self.symbols), size
        draw = self._functions[0]
        getattr(draw, "py_func", draw)(boards[0], np.full(1, seed, np.uint64))
        _check_board(boards[0], self.fields, len(self.symbols), size)
        return boards

    def _acted(self, before: Array, action: int) -> tuple[Array, int]:
        """A copy of the board after the action, and the outcome."""
        boards, act = before.copy(), self._functions[1]
        outcome = getattr(act, "py_func", act)(boards[0], action)
        if outcome not in (GOING, SOLVED, FAILED):
            raise InputError(f"act must return GOING, SOLVED or FAILED, not {outcome!r}")
        _check_board(boards[0], self.fields, len(self.symbols), int(before["size"][0]))
        return boards, outcome

    def physics(self) -> Physics:
        boards = np.zeros(5, BOARD)
        boards["fields"], boards["symbols"] = self.fields, len(self.symbols)
        if self._key not in _COMPILED:
            _COMPILED[self._key] = (
                _trusted(*self._functions)
                if self._is_ours
                else _guarded(*self._functions, self.fields, len(self.symbols))
            )
        draw, act = _COMPILED[self._key]
        return Physics(draw.address, act.address, self._limits, boards, np.zeros(1, np.uint64))

    @property
    def _is_ours(self) -> bool:
        return {self.draw.__module__, self.act.__module__} == {"evoblocks.post.stacks"}

    @functools.cached_property
    def _functions(self) -> tuple[Any, Any]:
        if self._is_ours:
            return self.draw, self.act
        return snapshot(self.draw), snapshot(self.act)

    @functools.cached_property
    def _limits(self) -> Array:
        limits = np.zeros(self.largest_size + 1, np.int64)
        for size in range(1, len(limits)):
            limit: Any = self.limit(size)
            in_range = isinstance(limit, numbers.Real) and 1 <= float(limit) <= MAX_LIMIT
            if not in_range or limit % 1:
                raise InputError(
                    f"limit({size}) must be a whole number from 1 to 10**12, not {limit!r:.40}"
                )
            # Kernels do not count the action that ends an instance, but only `done` is free.
            limits[size] = float(limit) - (not self.done)
        return limits

    def contents(self, board: Record) -> list[str]:
        return [
            "".join(self.symbols[cell] for cell in board["cells"][field, : board["length"][field]])
            for field in range(self.fields)
        ]

    def join(self, fields: Sequence[str]) -> str:
        """Fields in the paper's notation: `a(b)(c)`."""
        bare = int(self.hand)
        return "".join([*fields[:bare], *(f"({field})" for field in fields[bare:])])


def require_string_world(world: object) -> StringWorld:
    if not isinstance(world, StringWorld):
        raise InputError(f"Post rules need a StringWorld, not {type(world).__name__}")
    return world


@functools.cache
def _trusted(draw: Any, act: Any) -> tuple[Callback, Callback]:
    return (
        callback(draw, numba.void(_BOARD, _RNG), cached=True),
        callback(act, numba.int64(_BOARD, numba.int64), cached=True),
    )


def _guarded(draw: Any, act: Any, fields: int, symbols: int) -> tuple[Callback, Callback]:
    """A user's functions, compiled so that no kernel ever sees a board that they have spoiled."""

    def guarded_draw(board: Record, rng: Array) -> None:
        size = board.size
        draw(board, rng)
        _check_board(board, fields, symbols, size)

    def guarded_act(board: Record, action: int) -> int:
        size = board.size
        outcome = act(board, action)
        _check_board(board, fields, symbols, size)
        if outcome is not None:
            for known in (GOING, SOLVED, FAILED):
                if outcome == known:
                    return known
        raise InputError("act must return GOING, SOLVED or FAILED")

    kind = guarded_record(
        _BOARD,
        "board",
        length=((fields,), FIELD_CAPACITY + 1),
        cells=((fields, FIELD_CAPACITY), symbols),
    )
    return (
        callback(guarded_draw, numba.void(kind, _RNG)),
        callback(guarded_act, numba.int64(kind, numba.int64)),
    )


@kernel
def _check_board(board: Record, fields: int, symbols: int, size: int) -> None:
    if board.fields != fields or board.symbols != symbols or board.size != size:
        raise InputError("draw and act must not change board.fields, board.symbols or board.size")
    for field, length in enumerate(board.length):
        if not 0 <= length <= FIELD_CAPACITY:
            raise InputError("a value in board.length must be from 0 to 2,000")
        if length:
            strays = field >= fields
            if not strays:
                for cell in board.cells[field, :length]:
                    strays |= not 0 <= cell < symbols
            if strays:
                raise InputError("draw or act used a field or a symbol that the world lacks")


@inlined
def _length(board: Record, field: int) -> int:
    if not 0 <= field < min(board.fields, MAX_FIELDS):
        raise InputError("push, pop or top was given a field that the world lacks")
    if not 0 <= board.length[field] <= FIELD_CAPACITY:
        raise InputError("a value in board.length must be from 0 to 2,000")
    return board.length[field]


@inlined
def push(board: Record, field: int, symbol: int) -> None:
    """Add a symbol at the end of a field, in a string world's `draw` or `act`.

    Args:
        board: The board that `draw` or `act` was given.
        field: The number of the field, from 0.
        symbol: The index of the symbol in the world's `symbols`.

    Raises:
        InputError: If the world has no such field or symbol, or the field holds 2,000 already.
    """
    length = _length(board, field)
    if not 0 <= symbol < board.symbols or symbol % 1:
        raise InputError("push was given a field or a symbol that the world lacks")
    if length == FIELD_CAPACITY:
        raise InputError("push was given a field that is full: it holds 2,000 symbols")
    board.cells[field, length] = symbol
    board.length[field] = length + 1


@inlined
def top(board: Record, field: int) -> int:
    """Read the last symbol of a field, in a string world's `draw` or `act`.

    Args:
        board: The board that `draw` or `act` was given.
        field: The number of the field, from 0.

    Returns:
        The index of the symbol in the world's `symbols`, or -1 if the field is empty.

    Raises:
        InputError: If the world has no such field.
    """
    length = _length(board, field)
    return board.cells[field, length - 1] if length else -1


@inlined
def pop(board: Record, field: int) -> int:
    """Remove the last symbol of a field, if it has one, in a string world's `draw` or `act`.

    Args:
        board: The board that `draw` or `act` was given.
        field: The number of the field, from 0.

    Returns:
        The index of the symbol in the world's `symbols`, or -1 if the field is empty.

    Raises:
        InputError: If the world has no such field.
    """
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
        length = source.length[field]
        target.length[field] = copy(target.cells[field], 0, source.cells[field], 0, length)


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
