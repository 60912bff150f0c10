"""Run kernels in Python, for debugging, with the meaning that they have when compiled.

Integers are 64 bits wide and wrap round, whatever array they come from, and a record's fields are
its attributes. A kernel gets its arguments in forms that behave so, and Python gets plain results.
"""

import functools
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from evoblocks.core.deadline import heed_deadline

_CALLBACKS: list[Callable[..., Any]] = []


def run(function: Callable[..., Any], *arguments: Any) -> Any:
    heed_deadline()  # at this pace, one call from Python may take hours
    with np.errstate(all="ignore"):
        result = _with_casts(function)(*map(_as_compiled, arguments))
    # A plain int is safe to log and save, and is made an _Int again by the first one it meets.
    return tuple(map(_as_plain, result)) if type(result) is tuple else _as_plain(result)


def address_of(function: Callable[..., Any]) -> int:
    _CALLBACKS.append(function)
    return len(_CALLBACKS) - 1


def call(address: int, result: Any, first: Any, second: Any) -> Any:
    return _CALLBACKS[address](first, second)


def trailing_zeros(word: int) -> int:
    return (int(word) & -int(word)).bit_length() - 1 if word else 64


@functools.cache
def _with_casts(function: Any) -> Callable[..., Any]:
    """A copy of `function` in which `np.uint32(x)` and the like cut `x` short, and do not raise."""
    scope = function.__globals__ | {"np": _NUMPY}
    return types.FunctionType(function.__code__, scope, None, None, function.__closure__)


def _cast(kind: type, value: Any) -> Any:
    return _as_compiled(kind(_stored(value, np.dtype(kind))))


_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMPY = types.SimpleNamespace(
    **vars(np) | {name: functools.partial(_cast, getattr(np, name)) for name in _INTEGERS}
)


def _as_compiled(value: Any) -> Any:
    kind = type(value)
    if kind in (_Int, _Array, _Record, bool, np.uint64):
        return value
    if isinstance(value, int | np.integer):
        return _wrapped(int(value))
    if isinstance(value, np.ndarray):
        return value.view(_Array)
    if isinstance(value, np.void):
        return _Record(value)
    if isinstance(value, tuple):
        return tuple.__new__(kind, map(_as_compiled, value))
    if isinstance(value, float | np.floating):
        return np.float64(value)  # which divides by zero as kernels do
    return bool(value) if kind is np.bool_ else value


def _as_plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return int(value) if type(value) is _Int else value


class _Int(int):
    __array_ufunc__ = None  # NumPy's scalars leave a mixed operation to us


def _wrapped(number: int) -> _Int:
    return _Int((number + 2**63) % 2**64 - 2**63)


def _define(name: str, operation: Callable[[Any, Any], Any]) -> None:
    def method(self: _Int, other: Any) -> Any:
        if isinstance(other, int | np.integer):
            other = int(other)
        return _as_compiled(operation(int(self), other))

    setattr(_Int, f"__{name}__", method)


for _name in "add sub mul floordiv mod pow lshift rshift and or xor lt le gt ge eq ne".split():
    _operation = getattr(operator, f"__{_name}__")
    _define(_name, _operation)
    if hasattr(int, f"__r{_name}__"):
        _define(f"r{_name}", lambda a, b, operation=_operation: operation(b, a))  # type: ignore[misc]
_define("truediv", np.true_divide)
_define("rtruediv", lambda a, b: np.true_divide(b, a))
_Int.__neg__ = lambda self: 0 - self  # type: ignore[method-assign]
_Int.__invert__ = lambda self: -1 - self  # type: ignore[method-assign]


def _stored(value: Any, dtype: np.dtype[Any]) -> Any:
    """`value` as compiled code would store it: an integer is cut to the width of its place."""
    if type(value) is _Record:
        return value._record
    if isinstance(value, int | np.integer) and dtype.kind in "iu":
        return np.uint64(int(value) % 2**64).astype(dtype)
    return value


class _Array(np.ndarray[Any, Any]):
    def __getitem__(self, index: Any) -> Any:
        return _as_compiled(super().__getitem__(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(index, _stored(value, self.dtype))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))


class _Record:
    _record: np.void

    def __init__(self, record: np.void) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, name: str) -> Any:
        return _as_compiled(self._record[name])

    def __setitem__(self, name: str, value: Any) -> None:
        self._record[name] = _stored(value, self._record.dtype[name])

    __getattr__, __setattr__ = __getitem__, __setitem__

    def __repr__(self) -> str:
        return repr(self._record)
