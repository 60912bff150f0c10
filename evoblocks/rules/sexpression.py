"""Read and write trees as S-expressions, against a grammar and without `eval`."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from evoblocks.core.errors import InputError, unknown
from evoblocks.core.kernel import Array
from evoblocks.core.text import Word
from evoblocks.rules.grammar import CODE, Grammar
from evoblocks.rules.operators import IF

MAX_NODES = 100_000
MAX_NESTING = 200  # within one rule; a list may hold any number of rules
_WORD = re.compile(r"[()]|[-\u2212\u2013]\s*\d+|[^\s(),]+")
_MINUS = str.maketrans("\u2212\u2013", "--")


def read_tree(lines: Sequence[Word], grammar: Grammar, file: str) -> Array:
    if not lines:
        raise InputError(f"{file}:1:1: the file holds no program")
    words = (word for line in lines for word in line.words(_WORD))
    return read_words(words, lines[-1].end(), grammar)


def read_words(words: Iterator[Word], end: Word, grammar: Grammar) -> Array:
    """`end` is the place at which a missing word is reported."""
    names = {"".join(name.lower().split()): code for name, code in grammar.code.items()}
    codes, nesting = [], 0
    # A type that must come next, or the code of a primitive that is due to be closed.
    waiting: list[type | int] = [grammar.pset.ret]
    while waiting:
        wanted, word = waiting.pop(), next(words, end)
        if isinstance(wanted, int):
            if word.text != ")":
                closing = grammar.nodes[wanted].name
                raise word.error(f"expected ')' to close {closing}, not {quoted(word)}")
            nesting -= wanted != IF
            continue
        if opened := word.text == "(":
            word = next(words, end)
        code = _look_up(word, names, grammar, wanted)
        node = grammar.nodes[code]
        if node.arity and not opened:
            raise word.error(f"expected '(' before {node.name}")
        if opened:
            waiting += [code, *reversed(getattr(node, "args", ()))]
            nesting += code != IF
        codes.append(code)
        if len(codes) > MAX_NODES:
            raise word.error(f"over the limit of {MAX_NODES:,} nodes")
        if nesting > MAX_NESTING:
            raise word.error(f"over the limit of {MAX_NESTING} levels of nesting in a rule")
    if extra := next(words, None):
        raise extra.error(f"{quoted(extra)} comes after the end of the program")
    return np.array(codes, CODE)


def _look_up(word: Word, names: dict[str, int], grammar: Grammar, wanted: type) -> int:
    name = "".join(word.text.lower().translate(_MINUS).split())
    kind = wanted.__name__.lower()
    if name not in names and name not in ("", "(", ")"):
        fitting = [node.name for node in grammar.nodes if issubclass(node.ret, wanted)]
        raise word.error(unknown(kind, word.text, fitting))
    if name not in names or not issubclass(grammar.nodes[names[name]].ret, wanted):
        article = "an" if kind[0] == "a" else "a"
        raise word.error(f"expected {article} {kind}, not {quoted(word)}")
    return names[name]


def quoted(word: Word) -> str:
    return repr(word.text[:20]) if word.text else "the end of the file"


def write_tree(codes: Array, grammar: Grammar) -> str:
    """One rule to a line."""
    text, missing = [], []
    for code in codes.tolist():
        node = grammar.nodes[code]
        text.append("\n" if code == IF else " ")
        if node.arity:
            text.append(f"({node.name}")
            missing.append(node.arity)
            continue
        text.append(node.name)
        while missing:
            missing[-1] -= 1
            if missing[-1]:
                break
            missing.pop()
            text.append(")")
    return "".join(text[1:])


def write_rules(codes: Array, grammar: Grammar) -> list[str]:
    """Each rule as Nilsson writes it: `condition -> action`."""
    rules = []
    stack: list[tuple[str, str]] = []  # the name at the root of a subtree, and its text
    for code in reversed(codes.tolist()):
        node = grammar.nodes[code]
        parts = [stack.pop() for _ in range(node.arity)]
        if code == IF:
            rules.append(f"{parts[0][1]} -> {parts[1][1]}")
            text = ""
        elif node.name in ("And", "Or", "Not"):
            inner = [
                f"({text})" if name in ("And", "Or") and name != node.name else text
                for name, text in parts
            ]
            text = f"not {inner[0]}" if node.name == "Not" else f" {node.name.lower()} ".join(inner)
        elif parts:
            text = f"{node.name}({', '.join(text for _, text in parts)})"
        else:
            text = "table" if node.name == "-1" else node.name
        stack.append((node.name, text))
    return rules[::-1]
