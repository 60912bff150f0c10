"""Kernels: functions that numba compiles on first use. docs/architecture.md has their rules.

They are compiled by `tuning` while that works, and else by plain `numba.njit`. Under
`NUMBA_DISABLE_JIT=1`, `interpreted` runs them in Python, to the same results.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic

from evoblocks.core import interpreted
from evoblocks.core.cache import enable_cache

Array: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any  # one element of a structured array; kernels see it as a C struct
Function = TypeVar("Function", bound=Callable[..., Any])


def record(**fields: Any) -> np.dtype[Any]:
    """A structured dtype. A field is a type, or a pair of type and shape."""
    return np.dtype(list(fields.items()), align=True)


def copy_terms(records: Array, settings: object) -> None:
    """Fill each field that has the name of a setting."""
    for name in records.dtype.names or ():
        if hasattr(settings, name):
            records[name] = getattr(settings, name)


def kernel(function: Function) -> Function:
    """Compile `function` on first use."""
    return cast(Function, _Kernel(function, inline=False))


def brief(function: Function) -> Function:
    """A kernel that keeps the GIL: for one that Python calls at every step of a world.

    To let the GIL go and take it straight back keeps other threads waiting for ever.
    """
    return cast(Function, _Kernel(function, inline=False, nogil=False))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers: for the small steps of a hot loop."""
    return cast(Function, _Kernel(function, inline=True))


class Callback(NamedTuple):
    address: int
    compiled: Any  # keeps the code alive


def callback(function: Callable[..., Any], signature: Any, *, cached: bool = False) -> Callback:
    """Compile `function` so that cached kernels can `call` it by its `address`."""
    if numba.config.DISABLE_JIT:
        return Callback(interpreted.address_of(function), function)
    compiled = numba.njit(function)
    if cached:
        enable_cache(compiled, function.__module__)
    compiled.compile(signature)
    result = compiled.overloads[signature.args]
    return Callback(result.library.get_pointer_to_function(result.fndesc.mangled_name), compiled)


class _Kernel:
    """A function compiled in two forms: whole for Python to call, and as a part for kernels."""

    tuned = True  # until that is found not to work

    def __init__(self, function: Callable[..., Any], inline: bool, nogil: bool = True) -> None:
        functools.update_wrapper(self, function)
        self._function, self._inline, self._nogil = function, inline, nogil
        self._parts: dict[bool, Any] = {}
        self._whole_is_tuned = False
        if numba.config.DISABLE_JIT:
            self._whole = functools.partial(interpreted.run, function)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._whole(*arguments)
        except Exception as error:
            if not self._whole_is_tuned or isinstance(error, SystemError):  # which hides a Ctrl-C
                raise
            signature = tuple(map(numba.typeof, arguments))
            if _compiles(self._whole, signature):  # so the kernel itself raised
                raise
            cause = error
        was_tuned, _Kernel.tuned = _Kernel.tuned, False
        try:
            plain = self._compiled_whole()
            plain.compile(signature)
        finally:  # if that fails too, tuning is not to blame
            _Kernel.tuned = was_tuned
        self._whole, self._whole_is_tuned = plain, False
        _stop_tuning(cause)
        return plain(*arguments)

    @functools.cached_property
    def _whole(self) -> Any:
        whole = self._compiled_whole()
        self._whole_is_tuned = _Kernel.tuned
        return whole

    def _compiled_whole(self) -> Any:
        made = self._function, self._nogil
        whole = _if_tuned(lambda tuning: tuning.whole(*made)) or _plain(*made)
        enable_cache(whole, self._function.__module__, standalone=_Kernel.tuned)
        return whole

    @property
    def _numba_type_(self) -> Any:
        _try_tuning()  # a part may be compiled for a user's function, where we cannot try again
        if _Kernel.tuned not in self._parts:
            part = _if_tuned(lambda tuning: tuning.part(self._function, self._inline))
            self._parts[_Kernel.tuned] = part or _plain(self._function)
        return numba.typeof(self._parts[_Kernel.tuned])

    def __reduce__(self) -> str:
        return self._function.__qualname__


def _compiles(compiled: Any, signature: tuple[Any, ...]) -> bool:
    try:
        compiled.compile(signature)
    except Exception:
        return False
    return True


def _plain(function: Callable[..., Any], nogil: bool = True) -> Any:
    return numba.njit(function, nogil=nogil, error_model="numpy")


def _if_tuned(use: Callable[[Any], Any]) -> Any:
    """What `use` makes of the module `tuning`, or None if that does not work with this numba."""
    try:
        from evoblocks.core import tuning

        return use(tuning) if _Kernel.tuned else None
    except Exception as error:
        _stop_tuning(error)
        return None


@functools.cache
def _try_tuning() -> None:
    _if_tuned(lambda tuning: tuning.try_out())


def _stop_tuning(cause: Exception) -> None:
    if _Kernel.tuned:
        _Kernel.tuned = False
        message = f"kernels are compiled the plain, slower way with numba {numba.__version__}"
        warnings.warn(f"{message} ({cause!r:.80})", RuntimeWarning, stacklevel=2)


@intrinsic
def _call(typing: Any, address: Any, result: Any, first: Any, second: Any) -> Any:
    """Call a `callback` whose result has the type of `result`. What it raises, the caller raises.

    numba's own function type would do, but costs 90 microseconds each time it enters a kernel.
    """
    result, second = (
        numba.int64 if isinstance(kind, numba.types.Integer) else kind for kind in (result, second)
    )
    signature = result(address, result, first, second)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention, returned, given = context.call_conv, signature.return_type, signature.args[2:]
        pointer = convention.get_function_type(returned, given).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        status, value = convention.call_function(builder, function, returned, given, values[2:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    return signature, emit


@intrinsic
def _trailing_zeros(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), emit


call = interpreted.call if numba.config.DISABLE_JIT else _call
trailing_zeros = interpreted.trailing_zeros if numba.config.DISABLE_JIT else _trailing_zeros


@inlined
def copy(target: Array, at: int, source: Array, start: int, end: int) -> int:
    """Copy source[start:end] to target[at:] and return where the copy ends."""
    into, part = target[at:], source[start:end]
    for index in range(len(part)):
        into[index] = part[index]
    return at + len(part)


@inlined
def lowest_bit(word: int) -> int:
    return trailing_zeros(word)


@inlined
def count_bits(word: int) -> int:
    count = 0
    while word:  # LLVM turns this loop into one instruction
        word &= word - 1
        count += 1
    return count
