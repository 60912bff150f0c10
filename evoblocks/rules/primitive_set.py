"""Make the primitive set of one of our languages work with all of DEAP's habits.

Our kernels run a tree from its codes, so its primitives need no functions and may have any name.
DEAP expects more. `gp.compile` evaluates a tree's text as Python, `from_string` splits that text at
spaces and brackets, and `gp.mutInsert` wants a terminal of every type.
"""

import collections
import copy
import functools
import keyword
import re
from collections.abc import Callable
from typing import Any

from deap import gp

from evoblocks.rules.grammar import UNREACHABLE, Node, Shorthand, lowest_heights
from evoblocks.rules.program import Program

NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?")
Compiler = Callable[[list[Node]], Program]


class CompiledTree:
    """What `gp.compile` gives. Call it as you would its `program`, with an observation."""

    def __init__(self, nodes: list[Node], compile_: Compiler) -> None:
        self.nodes, self._compile = nodes, compile_

    @functools.cached_property
    def program(self) -> Program:
        return self._compile(self.nodes)

    def __call__(self, *observation: Any) -> Any:
        return self.program(*observation)


def for_deap(pset: gp.PrimitiveSetTyped, compile_: Compiler) -> gp.PrimitiveSetTyped:
    """A copy of `pset`, with the same nodes, whose trees `gp.compile` turns into programs."""
    own = copy.copy(pset)
    own.without_shorthands, own.mapping = pset, copy.copy(pset.mapping)
    own.terminals = collections.defaultdict(list, {k: [*v] for k, v in pset.terminals.items()})
    own.context = {"__builtins__": None}
    for kind, terminals in list(own.terminals.items()):
        if not terminals and (nodes := lowest_tree(pset, kind)):
            terminals.append(shorthand := Shorthand(f"any_{kind.__name__.lower()}", nodes))
            own.mapping.setdefault(shorthand.name, shorthand)
            own.terms_count += 1
    for node in list(own.mapping.values()):
        word = _give_word(node, own.mapping)
        if node.arity:
            own.context[word] = functools.partial(_applied, node, own.mapping, compile_)
        else:
            own.context[word] = CompiledTree([node], compile_)
    return own


def _give_word(node: Node, mapping: dict[str, Node]) -> str:
    """Let the node print as a word that Python can read, such as tray_free for tray-free."""
    word = node.name
    if not NUMBER.fullmatch(word) and not _is_identifier(word):
        word = re.sub(r"[^A-Za-z0-9]+", "_", word).strip("_") or "symbol"
        word = f"_{word}" if word[0].isdigit() else word
        while not _is_identifier(word) or mapping.setdefault(word, node) is not node:
            word += "_"
    if node.arity:
        node.seq = word + node.seq[node.seq.rindex("(") :]
    else:
        node.value, node.conv_fct = word, str
    return word


def _is_identifier(word: str) -> bool:
    plain = word.isascii() and word.isidentifier() and not word.startswith("__")
    return plain and not keyword.iskeyword(word)


def _applied(
    primitive: gp.Primitive, mapping: dict[str, Node], compile_: Compiler, *arguments: Any
) -> CompiledTree:
    """Python has read a number as a number, and all else through the set's context."""
    parts = (a.nodes if isinstance(a, CompiledTree) else [mapping[repr(a)]] for a in arguments)
    return CompiledTree([primitive, *(node for part in parts for node in part)], compile_)


def lowest_tree(pset: gp.PrimitiveSetTyped, kind: type) -> list[Node]:
    heights = lowest_heights(pset)
    nodes = [*pset.terminals[kind], *pset.primitives[kind]]
    root = min(nodes, key=lambda node: heights[node.name], default=None)
    if root is None or heights[root.name] == UNREACHABLE:
        return []
    return [root, *(n for part in getattr(root, "args", ()) for n in lowest_tree(pset, part))]
