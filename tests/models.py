"""Plain, slow and obviously right: what the kernels are checked against."""

import itertools
import re

from hypothesis import strategies as st

TABLE = -1


def nested(tree):
    """A DEAP tree as nested tuples."""
    nodes = iter(tree)

    def read():
        node = next(nodes)
        return (node.name, *[read() for _ in range(node.arity)])

    return read()


def rules_of(tree):
    program = nested(tree)
    while program[0] == "If":
        yield program[1], program[2]
        program = program[3]


@st.composite
def states(draw, blocks):
    state, lower = [TABLE] * blocks, TABLE
    for block in draw(st.permutations(range(blocks))):
        state[block] = lower if draw(st.booleans()) else TABLE
        lower = block
    return tuple(state)


def beneath(state, block):
    return [] if state[block] == TABLE else [state[block], *beneath(state, state[block])]


def column(state, block):
    bottom = [block, *beneath(state, block)][-1]
    members = [b for b in range(len(state)) if b == bottom or bottom in beneath(state, b)]
    return sorted(members, key=lambda b: len(beneath(state, b)))


def in_place(state, goal, block):
    return all(state[b] == goal[b] for b in [block, *beneath(state, block)])


def move(state, block, target, unpile=False):
    if block in (TABLE, target) or (unpile and state[block] == target):
        return state
    if unpile:
        covering = [{block, target} & set(beneath(state, b)) for b in range(len(state))]
        state = tuple(
            TABLE if covers else lower for lower, covers in zip(state, covering, strict=True)
        )
    if block in state or (target != TABLE and block in column(state, target)):
        return state
    return (
        *state[:block],
        TABLE if target == TABLE else column(state, target)[-1],
        *state[block + 1 :],
    )


def holds(condition, state):
    name, *parts = condition
    if name in ("And", "Or"):
        return (all if name == "And" else any)(holds(part, state) for part in parts)
    if name == "Not":
        return not holds(parts[0], state)
    blocks = [int(part[0]) for part in parts]
    if name == "On":
        return blocks[0] != TABLE and state[blocks[0]] == blocks[1]
    return (blocks[0] == TABLE or blocks[0] not in state) if name == "Clear" else name == "T"


def act(action, state, unpile):
    return (
        state
        if action == ("noAction",)
        else move(state, int(action[1][0]), int(action[2][0]), unpile)
    )


def run_paper(rules, state, unpile):
    """The modified If, as the paper words it. Gives the last state and the number of moves."""
    if not rules:
        return state, 0
    (condition, action), was_true = rules[0], holds(rules[0][0], state)
    first = act(action, state, unpile) if was_true else state
    second, moves = run_paper(rules[1:], first, unpile)
    third = act(action, second, unpile) if not was_true and holds(condition, second) else second
    return third, moves + (first != state) + (third != second)


def run_nilsson(rules, state, unpile):
    """The state at rest (None for a loop), the moves, and the rule indices on the way."""
    seen, indices = [], []
    while state not in seen:
        seen.append(state)
        index = next((i for i, rule in enumerate(rules) if holds(rule[0], state)), len(rules))
        indices.append(index)
        after = state if index == len(rules) else act(rules[index][1], state, unpile)
        if after == state:
            return state, len(seen) - 1, indices
        state = after
    return None, None, indices


def missing_blocks(state, goal):
    towers = {tuple(column(goal, block)) for block in range(len(goal))}
    columns = [column(state, block) for block in range(len(state))]
    return len(goal) - sum(
        max(sum(a == b for a, b in zip(tower, each, strict=False)) for each in columns)
        for tower in towers
    )


def graded_error(state, goal):
    blocks = range(len(goal))
    placed = {block for block in blocks if in_place(state, goal, block)}
    needed = {b for b in blocks if b not in placed and (goal[b] == TABLE or goal[b] in placed)}
    return sum(
        len(goal) + bool(placed & set(beneath(state, b))) + bool(needed & set(beneath(state, b)))
        for b in blocks
        if b not in placed
    )


def relational_tick(rules, state, goal):
    def true(condition, values):
        name, *parts = condition
        if name in ("And", "Not", "T"):
            return all(true(part, values) for part in parts) != (name == "Not")
        a, b = (values[part[0]] for part in (parts[0], parts[-1]))
        where = goal if name.startswith("Goal") else state
        return {
            "On": where[a] == b,
            "Above": b in beneath(where, a),
            "OnTable": where[a] == TABLE,
            "Clear": a not in where,
            "InPlace": in_place(state, goal, a),
        }[name.removeprefix("Goal")]

    for condition, action in rules:
        variables = [name for name in "XYZ" if f"'{name}'" in str((condition, action))]
        for blocks in itertools.permutations(range(len(state)), len(variables)):
            values = dict(zip(variables, blocks, strict=True), table=TABLE)
            if true(condition, values):
                return (
                    state
                    if len(action) == 1
                    else move(state, values[action[1][0]], values[action[2][0]])
                )
    return state


def post_regex(tokens):
    """`tokens` are variables such as x0 and y0, and single characters."""
    parts = []
    for place, token in enumerate(tokens):
        if len(token) == 1:
            parts.append(re.escape(token))
        elif token in tokens[:place]:
            parts.append(f"(?P={token})")
        else:
            parts.append(f"(?P<{token}>[a-z]{'*' * (token[0] == 'x')})")
    return re.compile("".join(parts))


def play_stacks(rules, hand, stacks, limit):
    """`rules` are pairs of a regex and a list of actions. Gives solved or not, and the actions."""
    stacks, taken = list(stacks), 0
    while taken <= limit:
        world = hand + "".join(f"({stack})" for stack in stacks)
        actions = next((actions for regex, actions in rules if regex.fullmatch(world)), None)
        if actions is None:
            break
        taken += not actions
        for action in actions:
            if action == "*":
                return stacks[0] == stacks[1] and taken <= limit, taken
            taken, stack = taken + 1, int(action[1])
            if action[0] == "g" and not hand:
                hand, stacks[stack] = stacks[stack][-1:], stacks[stack][:-1]
            elif action[0] == "d":
                hand, stacks[stack] = "", stacks[stack] + hand
    return False, taken


def post_rule(text):
    left, right = (re.findall(r"[xygd]\d|\S", side) for side in text.split("->"))
    return post_regex(left), right


def take_turn(rules, world):
    """The index of the rule that fires or None, the world after it, and whether it said done."""
    hand, *stacks = world
    text = hand + "".join(f"({stack})" for stack in stacks)
    index = next((n for n, (regex, _) in enumerate(rules) if regex.fullmatch(text)), None)
    for action in () if index is None else rules[index][1]:
        if action == "*":
            return index, (hand, *stacks), True
        stack = int(action[1])
        if action[0] == "d":
            hand, stacks[stack] = "", stacks[stack] + hand
        elif not hand:
            hand, stacks[stack] = stacks[stack][-1:], stacks[stack][:-1]
    return index, (hand, *stacks), False
