"""Post agents as DEAP trees. An agent is a list of rules; a rule, a pattern for each field and a
list of actions. For example, `(x0)(x0) -> *` in a world of two fields is

    Only(Rule(Then(x0, end), Then(x0, end), Do(*, stop)))
"""

import functools
from collections.abc import Sequence
from typing import Any

from deap import gp

from evoblocks.core.kernel import Array
from evoblocks.genome.grammar import Grammar, Individual, Marker, inert
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import (
    BREAK,
    FIRST_LITERAL,
    FIRST_Y,
    MAX_LEFT,
    MAX_RIGHT,
    VARIABLES,
    tokens,
    variable_name,
)
from evoblocks.worlds.strings import StringWorld


class Agent(Marker): ...


class Rule(Marker): ...


class Pattern(Marker): ...


class Token(Marker): ...


class Actions(Marker): ...


class Action(Marker): ...


class PostLanguage:
    """`pset` offers what evolves: the paper's alphabet. `grammar` knows all that a file may use."""

    def __init__(self, world: StringWorld) -> None:
        self.world = world
        self._token_names = {token: variable_name(token) for token in range(VARIABLES)}
        for number, symbol in enumerate(world.symbols):
            self._token_names[FIRST_LITERAL + number] = repr(symbol)
        self._tokens = {name: token for token, name in self._token_names.items()}
        literals = [token for token in self._token_names if token > BREAK and world.literals]
        self.pset = self._primitive_set([*range(8), FIRST_Y, *literals])

    @functools.cached_property
    def grammar(self) -> Grammar:
        return Grammar(self._primitive_set(list(self._token_names)))

    def _primitive_set(self, offered: Sequence[int]) -> gp.PrimitiveSetTyped:
        pset = gp.PrimitiveSetTyped("post", [], Agent)
        pset.addPrimitive(inert, [Rule], Agent, "Only")
        pset.addPrimitive(inert, [Rule, Agent], Agent, "Else")
        pset.addPrimitive(inert, [Pattern] * self.world.fields + [Actions], Rule, "Rule")
        pset.addPrimitive(inert, [Token, Pattern], Pattern, "Then")
        pset.addTerminal(None, Pattern, "end")
        pset.addPrimitive(inert, [Action, Actions], Actions, "Do")
        pset.addTerminal(None, Actions, "stop")
        for token in offered:
            pset.addTerminal(None, Token, self._token_names[token])
        for action in self.world.actions:
            pset.addTerminal(None, Action, action)
        return pset

    def tree(self, rules: Array) -> Individual:
        names = []
        for number, rule in enumerate(rules, 1):
            left, right = tokens(rule)
            names += ["Only" if number == len(rules) else "Else", "Rule"]
            for token in left:
                names += ["end"] if token == BREAK else ["Then", self._token_names[token]]
            for action in right:
                names += ["Do", self.world.actions[action]]
            names.append("stop")
        return self.grammar.decode([self.grammar.code[name] for name in names])

    def rules(self, tree: Sequence[Any]) -> Array:
        """The tree's rules, ready to match. One that has outgrown the size limits is left out."""
        self.grammar.encode_checked(tree)
        sides: list[tuple[list[int], list[int]]] = []
        for node in tree:
            if node.name == "Rule":
                sides.append(([], []))
            elif node.name == "end":
                sides[-1][0].append(BREAK)
            elif node.ret is Token:
                sides[-1][0].append(self._tokens[node.name])
            elif node.ret is Action:
                sides[-1][1].append(self.world.actions.index(node.name))
        return make_rules([s for s in sides if len(s[0]) <= MAX_LEFT and len(s[1]) <= MAX_RIGHT])
