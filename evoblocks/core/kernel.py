"""Compile kernels with numba, and cache them where an edit or an upgrade cannot go unseen.

Kernels never allocate: callers hand them their working memory. That lets numba drop reference
counting, which otherwise costs more than the work in a loop that passes arrays around.
"""

import functools
import types
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from evoblocks.core.cache import enable_cache

Array: TypeAlias = np.ndarray[Any, Any]
Record: TypeAlias = Any  # one element of a structured array; kernels see it as a C struct
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def record(**fields: Any) -> np.dtype[Any]:
    """A structured dtype. A field is a type, or a pair of type and shape."""
    return np.dtype(list(fields.items()), align=True)


def copy_terms(records: Array, settings: Any) -> None:
    """Fill each field that has the name of a setting."""
    for name in records.dtype.names or ():
        if hasattr(settings, name):
            records[name] = getattr(settings, name)


def kernel(function: Function) -> Function:
    """Compile `function` on first use."""
    return cast(Function, _Kernel(function, inline=False))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers: for the small steps of a hot loop."""
    return cast(Function, _Kernel(function, inline=True))


class Callback(NamedTuple):
    address: int
    compiled: Any  # keeps the code alive


def callback(function: Callable[..., Any], signature: Any, *, cached: bool = False) -> Callback:
    """Compile `function` so that cached kernels can `call` it by its `address`."""
    compiled = numba.njit(function, no_cfunc_wrapper=True)
    if cached:
        enable_cache(compiled, function.__module__)
    compiled.compile(signature)
    result = compiled.overloads[signature.args]
    return Callback(result.library.get_pointer_to_function(result.fndesc.mangled_name), compiled)


class _Kernel:
    """A function compiled in two forms: whole for Python to call, and as a part for kernels."""

    def __init__(self, function: Callable[..., Any], inline: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self._inline = function, inline

    def __call__(self, *arguments: Any) -> Any:
        return self._whole(*arguments)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @functools.cached_property
    def _whole(self) -> Any:
        # Without the GIL, a worker can notice in mid-kernel that its run has died.
        whole = numba.njit(self._function, nogil=True, **_OPTIONS)
        enable_cache(whole, self._function.__module__)
        return whole

    @functools.cached_property
    def _numba_type_(self) -> Any:
        self._part = part = numba.njit(
            self._function,
            forceinline=self._inline,
            no_cpython_wrapper=True,
            pipeline_class=_PartCompiler,
            **_OPTIONS,
        )
        resolve = part.get_call_template
        # numba would compile a part again for each constant and integer width that it is passed.
        part.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
        return numba.typeof(part)


def _widened(argument: Any) -> Any:
    plain = numba.types.unliteral(argument)
    return numba.int64 if isinstance(plain, numba.types.Integer) and plain.signed else plain


class _PartCompiler(Compiler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), "part")


class _PartLibrary(JITCodeLibrary):
    """Holds a part's LLVM code and no machine code.

    numba optimizes and assembles every function together with all that it calls, so a call chain
    costs the square of its length. Leaving that to the whole compiles the economy 5 times as fast.
    """

    codegen = types.SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@intrinsic
def call(typing: Any, address: Any, result: Any, first: Any, second: Any) -> Any:
    """Call a `callback` whose result has the type of `result`. What it raises, the caller raises.

    numba's own function type would do, but costs 90 microseconds each time it enters a kernel.
    """
    signature = _widened(result)(address, _widened(result), first, _widened(second))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        convention, returned, given = context.call_conv, signature.return_type, signature.args[2:]
        pointer = convention.get_function_type(returned, given).as_pointer()
        function = builder.inttoptr(values[0], pointer)
        status, value = convention.call_function(builder, function, returned, given, values[2:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    return signature, emit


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
