"""Post agents as DEAP trees. An agent is a list of rules; a rule, a pattern for each field and a
list of actions. For example, `(x0)(x0) -> *` in a world of two fields is

    Only(Rule(Then(x0, end), Then(x0, end), Do(<*>, stop)))
"""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
from deap import gp

from evoblocks.core.kernel import Array, kernel
from evoblocks.post.planner import PLANNER, plan
from evoblocks.post.rule import (
    BREAK,
    FIRST_LITERAL,
    FIRST_Y,
    MAX_LEFT,
    MAX_RIGHT,
    blank_rules,
    variable_name,
)
from evoblocks.post.strings import StringWorld
from evoblocks.rules.grammar import CODE, Grammar, Individual, Marker, inert

# Codes. Left token t is FIRST_TOKEN + t, so BREAK is the terminal `end`; the actions come last.
ONLY, ELSE, RULE, THEN, DO, STOP, FIRST_TOKEN = range(7)
RULE_CODES = 2 * (MAX_LEFT + MAX_RIGHT) + 3  # the most that one rule takes


class Agent(Marker): ...


class PostRule(Marker): ...


class FieldPattern(Marker): ...


class Token(Marker): ...


class Actions(Marker): ...


class PostAction(Marker): ...


class PostLanguage:
    """`pset` offers what evolves: the paper's alphabet. `grammar` knows all that a file may use."""

    def __init__(self, world: StringWorld) -> None:
        self.world = world
        self._tokens = FIRST_LITERAL + len(world.symbols)
        self.first_action = FIRST_TOKEN + self._tokens
        self.grammar = Grammar(self._primitive_set(range(self._tokens)))

    @functools.cached_property
    def pset(self) -> gp.PrimitiveSetTyped:
        literals = range(FIRST_LITERAL, self._tokens) if self.world.literals else ()
        return self._primitive_set([*range(8), FIRST_Y, BREAK, *literals])

    def _primitive_set(self, tokens: Iterable[int]) -> gp.PrimitiveSetTyped:
        pset = gp.PrimitiveSetTyped("post", [], Agent)
        pset.addPrimitive(inert, [PostRule], Agent, "Only")
        pset.addPrimitive(inert, [PostRule, Agent], Agent, "Else")
        pset.addPrimitive(inert, [FieldPattern] * self.world.fields + [Actions], PostRule, "Rule")
        pset.addPrimitive(inert, [Token, FieldPattern], FieldPattern, "Then")
        pset.addPrimitive(inert, [PostAction, Actions], Actions, "Do")
        pset.addTerminal(None, Actions, "stop")
        for token in tokens:
            if token == BREAK:
                pset.addTerminal(None, FieldPattern, "end")
            elif token < BREAK:
                pset.addTerminal(None, Token, variable_name(token))
            else:
                pset.addTerminal(None, Token, repr(self.world.symbols[token - FIRST_LITERAL]))
        for action in self.world.actions:
            pset.addTerminal(None, PostAction, f"<{action}>")
        return pset

    def codes(self, rules: Array) -> Array:
        codes = np.zeros(len(rules) * RULE_CODES, CODE)
        return codes[: write_codes(rules, self.first_action, codes)]

    def tree(self, rules: Array) -> Individual:
        return self.grammar.decode(self.codes(rules))

    def rules(self, tree: Sequence[gp.Primitive | gp.Terminal]) -> Array:
        return self.rules_of_codes(self.grammar.encode_checked(tree))

    def rules_of_codes(self, codes: Array) -> Array:
        """The rules, ready to match. One that has outgrown the size limits is left out."""
        rules = blank_rules(int(np.count_nonzero(codes == RULE)))
        count = _read_and_plan(codes, self.first_action, rules, np.zeros(1, PLANNER))
        return rules[:count]


@kernel
def write_codes(rules: Array, first_action: int, codes: Array) -> int:
    size = 0
    for index in range(len(rules)):
        rule = rules[index]
        codes[size], codes[size + 1] = ONLY if index == len(rules) - 1 else ELSE, RULE
        size += 2
        for token in rule.left[: rule.left_size]:
            codes[size] = THEN
            size += token != BREAK
            codes[size] = FIRST_TOKEN + token
            size += 1
        for action in rule.right[: rule.right_size]:
            codes[size], codes[size + 1] = DO, first_action + action
            size += 2
        codes[size] = STOP
        size += 1
    return size


@kernel
def read_codes(codes: Array, first_action: int, rules: Array) -> int:
    """Fill in the tokens of as many rules as `rules` can hold, and return their number."""
    count = left = right = 0
    for code in codes:
        if count == len(rules):
            break
        rule = rules[count]
        if code >= first_action:
            rule.right[min(right, MAX_RIGHT - 1)] = code - first_action
            right += 1
        elif code >= FIRST_TOKEN:
            rule.left[min(left, MAX_LEFT - 1)] = code - FIRST_TOKEN
            left += 1
        elif code == STOP:
            rule.left_size, rule.right_size = left, right
            count += left <= MAX_LEFT and right <= MAX_RIGHT
            left = right = 0
    return count


@kernel
def _read_and_plan(codes: Array, first_action: int, rules: Array, planner: Array) -> int:
    count = read_codes(codes, first_action, rules)
    for rule in rules[:count]:
        plan(rule, planner[0])
    return count
