"""Compile a user's own functions so that a slip in them raises, and corrupts nothing."""

import operator
import types
from typing import Any

import numba
from numba.core import cgutils
from numba.extending import is_jitted, lower_builtin, models, register_model
from numba.np import arrayobj

from evoblocks.core.errors import InputError


def snapshot(function: Any, made: dict[Any, Any] | None = None) -> Any:
    """A copy of `function`, and of the jitted helpers that it sees, that will check its bounds.

    The copy holds the globals as they are now, and takes them along to a worker.
    """
    made = {} if made is None else made
    if function in made:
        return made[function]

    def renewed(value: Any) -> Any:
        # A helper that was given signatures converts its arguments, so it must stay as it is.
        return snapshot(value, made) if is_jitted(value) and value._can_compile else value

    source = getattr(function, "py_func", function)
    scope: dict[str, Any] = {}
    cells = [types.CellType() for _ in source.__closure__ or ()]
    copy = types.FunctionType(source.__code__, scope, None, source.__defaults__, tuple(cells))
    options = getattr(function, "targetoptions", {}) | {"nopython": True, "boundscheck": True}
    made[function] = numba.jit(copy, **options)
    scope.update({name: renewed(value) for name, value in source.__globals__.items()})
    for cell, original in zip(cells, source.__closure__ or (), strict=True):
        cell.cell_contents = renewed(original.cell_contents)
    return made[function]


class GuardedArray(numba.types.NestedArray):
    """An array in a record, whose indices run from 0 to below `ends` and values to below `bound`.

    numba's own check lets a negative index count from the end, and lets a value wrap round.
    """

    def __init__(self, plain: Any, label: str, ends: tuple[int, ...], bound: int) -> None:
        super().__init__(plain.dtype, plain.shape)
        self.label, self.ends, self.bound = label, ends, bound
        self.name = f"guarded({label}, {ends}, {bound})"

    @property
    def key(self) -> str:
        return str(self.name)


register_model(GuardedArray)(models.NestedArrayModel)


def guarded_record(plain: Any, name: str, **limits: tuple[tuple[int, ...], int]) -> Any:
    """The record type `plain`, where each array named has these `ends` and this `bound`."""
    members = []
    for member, kind in plain.members:
        if member in limits:
            kind = GuardedArray(kind, f"{name}.{member}", *limits[member])
        members.append((member, {"type": kind, "offset": plain.offset(member)}))
    return numba.types.Record(members, plain.size, plain.aligned)


def _require_below(context: Any, builder: Any, kind: Any, value: Any, end: int, what: str) -> None:
    if isinstance(kind, numba.types.Number):  # a slice cannot leave its array
        number = context.cast(builder, value, kind, numba.int64)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", number, number.type(end))):
            message = f"{what} must be from 0 to {end - 1:,}"
            context.call_conv.return_user_exc(builder, InputError, (message,))


def _check_index(context: Any, builder: Any, signature: Any, values: Any) -> None:
    array, index = signature.args[:2]
    parts = [(index, values[1])]
    if isinstance(index, numba.types.BaseTuple):
        parts = list(zip(index, cgutils.unpack_tuple(builder, values[1]), strict=True))
    for place, ((kind, value), end) in enumerate(zip(parts, array.ends, strict=False)):
        what = f"the {('first', 'second')[place]} index of {array.label}"
        _require_below(context, builder, kind, value, end, what)


@lower_builtin(operator.getitem, GuardedArray, numba.types.Integer)
@lower_builtin(operator.getitem, GuardedArray, numba.types.BaseTuple)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    _check_index(context, builder, signature, values)
    several = isinstance(signature.args[1], numba.types.BaseTuple)
    plain = arrayobj.getitem_array_tuple if several else arrayobj.getitem_arraynd_intp
    return plain(context, builder, signature, values)


@lower_builtin(operator.setitem, GuardedArray, numba.types.Any, numba.types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, _, kind = signature.args
    _check_index(context, builder, signature, values)
    _require_below(context, builder, kind, values[2], array.bound, f"a value in {array.label}")
    return arrayobj.setitem_array(context, builder, signature, values)
