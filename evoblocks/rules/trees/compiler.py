"""Turn a tree of a user's primitive set into a function of one observation.

`gp.compile` evaluates the text of names and values, which many ordinary ones do not survive.
Here Python compiles only a tree's shape, in names of our own, and is handed the rest as objects.
"""

import functools
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from deap import gp

from evoblocks.core.errors import InputError
from evoblocks.rules.program import Policy

_CONSTANT = -1  # in a shape; a primitive is its arity there, and argument n is -2 - n
_SCALARS = (numbers.Number, str, np.bool_)


def compile_tree(pset: gp.PrimitiveSetTyped, tree: Sequence[gp.Primitive | gp.Terminal]) -> Policy:
    shape, objects, context = [], [], pset.context
    for node in tree:
        if isinstance(node, gp.Primitive):
            if node.name not in context:
                raise InputError(f"the primitive set has no function for {node.name!r}")
            shape.append(node.arity)
            objects.append(context[node.name])
        elif node.conv_fct is str and node.name not in context:
            shape.append(-2 - pset.arguments.index(node.value))
        else:
            shape.append(_CONSTANT)
            objects.append(context[node.name] if node.conv_fct is str else node.value)
    whole = len(pset.ins) == 1 and not issubclass(pset.ins[0], _SCALARS)
    bind = _binder(tuple(shape), len(pset.ins), whole)
    return bind(functools.partial(_arguments, pset.arguments), *objects)


@functools.lru_cache(maxsize=20_000)
def _binder(shape: tuple[int, ...], arguments: int, whole: bool) -> Callable[..., Policy]:
    """From the objects of a tree of this shape, to its policy. One line a call, so any depth."""
    if arguments != 1:
        lines = [
            f"if type(seen) is not tuple or len(seen) != {arguments}: seen = spread(seen)",
            f"[{', '.join(f'a{number}' for number in range(arguments))}] = seen",
        ]
    elif whole:
        lines = ["a0 = seen"]
    else:
        lines = ["a0 = spread(seen)[0] if seen is None or isinstance(seen, dict) else seen"]
    calls: list[tuple[int, list[str]]] = [(-1, [])]  # those still open, and their operands so far
    for place, kind in enumerate(shape):
        if kind >= 0:
            calls.append((place, []))
        else:
            calls[-1][1].append(f"c{place}" if kind == _CONSTANT else f"a{-2 - kind}")
        while len(calls) > 1 and len(calls[-1][1]) == shape[calls[-1][0]]:
            done, operands = calls.pop()
            lines.append(f"v{done} = c{done}({', '.join(operands)})")
            calls[-1][1].append(f"v{done}")
    if len(calls) != 1 or len(calls[0][1]) != 1:
        raise InputError("an agent must be one complete tree")
    objects = "".join(f", c{place}" for place, kind in enumerate(shape) if kind >= _CONSTANT)
    body = "".join(f"\n  {line}" for line in [*lines, f"return {calls[0][1][0]}"])
    scope: dict[str, Any] = {"__name__": __name__}
    exec(f"def bind(spread{objects}):\n def policy(seen):{body}\n return policy", scope)
    return scope["bind"]


def _arguments(names: Sequence[str], observation: Any) -> Sequence[Any]:
    if isinstance(observation, Mapping):
        if missing := [name for name in names if name not in observation]:
            raise InputError(
                f"the observation has the keys {list(observation)!r:.60}, but not {missing[0]!r}: "
                "name the primitive set's arguments after them, with renameArguments"
            )
        return [observation[name] for name in names]
    if observation is None:
        raise InputError("observe returned None: return what agents see")
    listed = isinstance(observation, Sequence) or np.ndim(observation) > 0
    if not listed or len(observation) != len(names):
        raise InputError(
            f"the primitive set has {len(names)} arguments, so observe must return a tuple "
            f"of {len(names)}, not {observation!r:.60}"
        )
    return observation
