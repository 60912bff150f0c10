"""Say in words what each rule of a four-stack program does.

A condition is put in words when a few plain facts pick out the same worlds as the rule does,
among several thousand random ones that the rules above it leave. Otherwise an example is drawn.
"""

import itertools
import random

import numpy as np

from evoblocks.core.kernel import Array, kernel
from evoblocks.post.matcher import MATCH, look, match, new_matcher
from evoblocks.post.rule import tokens
from evoblocks.post.stacks import DONE, FIELDS, FIRST_DROP
from evoblocks.post.strings import StringWorld
from evoblocks.rules.story import draw_columns

WORLDS, LARGEST = 6000, 9
MAX_EXPLAINED = 100
World = list[list[int]]  # the hand, the goal, and stacks 1 to 3


def explain(rules: Array, stacks_world: StringWorld) -> list[str]:
    """For each rule, a sentence; or several lines, with a drawing."""
    worlds, rules = _random_worlds(len(stacks_world.symbols)), rules[:MAX_EXPLAINED]
    cells = np.zeros((WORLDS, FIELDS, LARGEST), np.int8)
    lengths = np.zeros((WORLDS, FIELDS), np.int64)
    for index, world in enumerate(worlds):
        for field, blocks in enumerate(world):
            cells[index, field, : len(blocks)], lengths[index, field] = blocks, len(blocks)
    matches = np.zeros((len(rules), WORLDS), bool)
    _match_all(rules, cells, lengths, new_matcher(1000), matches)
    described = [_facts(world) for world in worlds]
    facts = {name: np.array([each[name] for each in described]) for name in described[0]}
    left, sentences = np.ones(WORLDS, bool), []
    for rule, matched in zip(rules, matches, strict=True):
        fires, deed = matched & left, deed_in_words(tokens(rule)[1])
        if not fires.any():
            sentences.append(f"{deed} (it fired in none of the worlds tried)")
        elif (condition := _condition(facts, fires, left)) is not None:
            sentences.append(f"{condition}, {deed}")
        else:
            hand, *stacks = min(
                itertools.compress(worlds, fires), key=lambda world: abs(len(world[1]) - 4)
            )
            columns = [[stacks_world.symbols[b] for b in blocks] for blocks in (*stacks, hand)]
            drawing = draw_columns(columns, ["goal", "1", "2", "3", "hand"])
            sentences.append(f"{deed}, for example here:\n{drawing}")
        left &= ~matched
    return sentences


@kernel
def _match_all(rules: Array, cells: Array, lengths: Array, matcher: Array, matches: Array) -> None:
    for world in range(len(cells)):
        look(matcher[0], lengths[world], FIELDS)
        for index in range(len(rules)):
            matches[index, world] = match(rules[index], cells[world], matcher[0]) == MATCH


def _random_worlds(colours: int) -> list[World]:
    rng, worlds = random.Random(0), []
    for _ in range(WORLDS):
        goal = rng.choices(range(colours), k=rng.randint(1, LARGEST))
        placed = rng.randint(0, len(goal))
        world = [[], goal, goal[:placed], [], []]
        fields = rng.choice([(2, 3, 4), (3, 4), (3, 4), (2, 3), (2, 4)])
        for block in rng.sample(goal[placed:], len(goal) - placed):
            world[rng.choice(fields)].append(block)
        worlds.append(world)
    return worlds


def _facts(world: World) -> dict[str, bool]:
    _, goal, target, *spare = world
    right = goal[: len(target)] == target
    needed = goal[len(target)] if right and len(target) < len(goal) else None
    facts = {
        "stack 1 is a copy of the goal": target == goal,
        "stack 1 is right so far but not complete": needed is not None,
        "stack 1 is right so far": right,
        "stack 1 holds a wrong block": not right,
    }
    for number, stack in enumerate(spare, 2):
        facts[f"the next block needed is on top of stack {number}"] = stack[-1:] == [needed]
        facts[f"the next block needed is in stack {number}"] = needed in stack
        facts[f"the next block needed is at the bottom of stack {number}"] = stack[:1] == [needed]
    facts["one block is left to place"] = needed is not None and len(target) == len(goal) - 1
    for number, stack in enumerate((target, *spare), 1):
        facts[f"stack {number} is empty"] = not stack
        facts[f"stack {number} is not empty"] = bool(stack)
        facts[f"stack {number} holds one block"] = len(stack) == 1
    return facts


def _condition(facts: dict[str, Array], fires: Array, left: Array) -> str | None:
    if np.array_equal(fires, left):
        return "always" if left.all() else "otherwise"
    implied = [name for name, holds in facts.items() if holds[fires].all()]
    for count in (1, 2, 3):
        for names in itertools.combinations(implied, count):
            if np.array_equal(np.all([left, *(facts[name] for name in names)], axis=0), fires):
                return "when " + " and ".join(names)
    return None


def deed_in_words(actions: tuple[int, ...]) -> str:
    words, rest = [], list(actions)
    while rest:
        action = rest.pop(0)
        stack = action % FIRST_DROP + 1
        if action == DONE:
            words.append("say done")
        elif action >= FIRST_DROP:
            words.append(f"drop on {stack}")
        elif rest and FIRST_DROP <= rest[0] < DONE:
            words.append(f"move the top of {stack} to {rest.pop(0) - FIRST_DROP + 1}")
        else:
            words.append(f"grab from {stack}")
    return ", then ".join(words) or "do nothing"
