"""A T-R program for Blocks World as a Python module that imports nothing of ours."""

import ast
import re

from deap import gp

from evoblocks.core.errors import InputError

_PHYSICS = '''
TABLE = -1


def beneath(state, block):
    found = []
    while (block := state[block]) != TABLE:
        found.append(block)
    return found


def move(state, block, target, unpile=False):
    """The state after a clear block goes on top of the target's tower, or on the table."""
    state = list(state)
    if block in (TABLE, target) or (unpile and state[block] == target):
        return state
    if unpile:
        piled = [each for each in range(len(state)) if {block, target} & {*beneath(state, each)}]
        state = [TABLE if each in piled else lower for each, lower in enumerate(state)]
    if block not in state and target not in beneath(state, block):
        while target != TABLE and target in state:
            target = state.index(target)
        state[block] = target
    return state


def moves(before, after):
    """As (block, source, target): first the blocks that come down, then those that go up."""
    changed = [block for block in range(len(before)) if before[block] != after[block]]
    changed.sort(key=lambda b: ([b, *beneath(before, b)][-1], -len(beneath(before, b))))
    steps = [(block, before[block], TABLE) for block in changed if before[block] != TABLE]
    for block in changed:
        if after[block] != TABLE:
            source = steps.pop()[1] if steps and steps[-1][0] == block else TABLE
            steps.append((block, source, after[block]))
    return steps

'''
_FIXED = '''
def policy(observation):
    """The moves of one tick. The observation lists what each block is on; -1 is the table."""
    state = list(observation)
    for holds, action in RULES:
        if holds(state):
            return moves(state, action(state))
    return []'''
_PAPER = '''
def policy(observation):
    """The moves of one pass. The observation lists what each block is on; -1 is the table."""
    state, waiting = list(observation), []
    for holds, action in RULES:
        if holds(state):
            state = action(state)
        else:
            waiting.append((holds, action))
    for holds, action in reversed(waiting):
        if holds(state):
            state = action(state)
    return moves(list(observation), state)'''
_RELATIONAL = '''
def in_place(state, goal, block):
    return all(state[each] == goal[each] for each in [block, *beneath(state, block)])


def policy(observation):
    """The move of one tick. The observation is a state and a goal.

    Each lists what each block is on; -1 is the table.
    """
    state, goal = map(list, observation)
    blocks = range(len(state))'''
_ATOMS = {
    "T": "True",
    "F": "False",
    "table": "TABLE",
    "noAction": "state",
    "null": "",
    "On": "state[{}] == {}",
    "Above": "{1} in beneath(state, {0})",
    "OnTable": "state[{}] == TABLE",
    "Clear": "{} not in state",
    "InPlace": "in_place(state, goal, {})",
}


def fixed_module(tree: gp.PrimitiveTree, semantics: str, unpile: bool) -> str:
    rules = "".join(
        f"    (lambda state: {condition},\n     lambda state: {action}),\n"
        for condition, action in _rules(tree, unpile)
    )
    policy = _FIXED if semantics == "tr" else _PAPER
    return _checked(
        f'"""A T-R program for Blocks World."""\n{_PHYSICS}\nRULES = [\n{rules}]\n\n{policy}'
    )


def relational_module(tree: gp.PrimitiveTree) -> str:
    lines = ['"""A T-R program for any number of blocks."""\n\nfrom itertools import permutations']
    lines.append(_PHYSICS + _RELATIONAL)
    for condition, action in _rules(tree, unpile=False):
        names = sorted(set(re.findall(r"\b[XYZ]\b", f"{condition} {action}")))
        lines.append(f"    for [{', '.join(names)}] in permutations(blocks, {len(names)}):")
        lines.append(f"        if {condition}:\n            return moves(state, {action})")
    return _checked("\n".join([*lines, "    return []"]))


def _rules(tree: gp.PrimitiveTree, unpile: bool) -> list[tuple[str, str]]:
    """Each rule's condition and action as an expression. The tree is read from its end."""
    rules, stack = [], list[tuple[str, str]]()  # an expression, and the node at its root
    for node in reversed(tree):
        name, parts = node.name, [stack.pop() for _ in range(node.arity)]
        texts = [f"({text})" if root in {"And", "Or"} - {name} else text for text, root in parts]
        if name == "If":
            rules.append((parts[0][0], parts[1][0]))
            text = ""
        elif name in ("And", "Or"):
            text = f" {name.lower()} ".join(texts)
        elif name == "Not":
            text = f"not ({parts[0][0]})"
        elif name == "Move":
            text = f"move(state, {', '.join(texts)}{', unpile=True' if unpile else ''})"
        elif name in ("On", "Clear") and texts[0] == "-1":  # the table
            text = str(name == "Clear")
        elif name.startswith("Goal"):
            text = _ATOMS[name.removeprefix("Goal")].replace("state", "goal").format(*texts)
        else:
            text = _ATOMS.get(name, name).format(*texts)
        stack.append((text, name))
    return rules[::-1]


def _checked(module: str) -> str:
    try:
        ast.parse(module)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("a condition is nested too deeply for Python to read") from None
    return module
