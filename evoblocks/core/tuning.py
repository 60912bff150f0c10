"""Compile faster, and to faster code, by way of numba's internals. `kernel` can do without.

Kernels never allocate, so numba can drop reference counting, which otherwise costs more than the
work in a loop that passes arrays around.
"""

import types
from collections.abc import Callable
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def whole(function: Callable[..., Any], nogil: bool = True) -> Any:
    """For Python to call. Without the GIL, a worker's pulse goes on in mid-kernel."""
    return numba.njit(function, nogil=nogil, **_OPTIONS)


def part(function: Callable[..., Any], inline: bool) -> Any:
    """For compiled code alone to call."""
    compiled = numba.njit(
        function,
        forceinline=inline,
        no_cpython_wrapper=True,
        pipeline_class=_PartCompiler,
        **_OPTIONS,
    )
    resolve = compiled.get_call_template
    # numba would compile a part again for each constant and integer width that it is passed.
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(_widened, args)), kws)
    return compiled


def try_out() -> None:
    """Raise if a whole that calls a part does not work."""
    double = part(lambda number: 2 * number, inline=False)
    if whole(lambda number: double(number) + 1)(20) != 41:
        raise ArithmeticError("a wrong result")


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
