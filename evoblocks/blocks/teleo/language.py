"""The T-R language of Srinivasan's paper, with Clear as an optional extra."""

import functools

import numpy as np

from evoblocks.blocks.lanes import all_moves
from evoblocks.blocks.table import TABLE
from evoblocks.core.kernel import Array
from evoblocks.rules.grammar import Grammar, Marker, inert
from evoblocks.rules.markers import Action, Condition, RuleChain
from evoblocks.rules.operators import RuleVariation, Situations, phrases, rule_primitives

# Codes, after the five that all rule languages share. Block b is BLOCK_ZERO + b.
NEVER, OR, ON, MOVE, NO_ACTION = range(5, 10)
BLOCK_ZERO = 11  # Clear comes after the last block


class Block(Marker): ...


@functools.cache
def grammar(blocks: int, clear: bool = True) -> Grammar:
    pset = rule_primitives("teleo", RuleChain, Condition, Action, negated=Condition)
    pset.addTerminal(False, Condition, "F")
    pset.addPrimitive(inert, [Condition, Condition], Condition, "Or")
    pset.addPrimitive(inert, [Block, Block], Condition, "On")
    pset.addPrimitive(inert, [Block, Block], Action, "Move")
    pset.addTerminal(None, Action, "noAction")
    for block in range(TABLE, blocks):
        pset.addTerminal(block, Block, str(block))
    if clear:
        pset.addPrimitive(inert, [Block], Condition, "Clear")
    return Grammar(pset)


def condition_of(rule: Array) -> Array:
    return rule[1 : -1 if rule[-1] == NO_ACTION else -3]


def rule_variation(
    blocks: int, clear: bool, crossover: float, max_nodes: int, single_rule: bool = False
) -> RuleVariation:
    language = grammar(blocks, clear)
    pairs = [(str(a), str(b)) for a, b in all_moves(blocks)]
    atoms = [["On", *pair] for pair in pairs]
    atoms += [["Clear", str(block)] for block in _clear_atoms(blocks, clear)]
    actions = [("Move", *pair) for pair in pairs] + [("noAction",)]
    tables = language.tables.arity, phrases(language, atoms), phrases(language, actions)
    return RuleVariation(*tables, crossover, 0.4, single_rule, max_nodes)


def _clear_atoms(blocks: int, clear: bool) -> list[int]:
    """There are far fewer Clear atoms than On atoms, so each is offered more than once."""
    return list(range(blocks)) * (blocks // 2) if clear else []


def situations(states: Array, failed: Array, clear: bool) -> Situations:
    """Which atoms of `rule_variation` hold in these states, and which moves stack clear blocks."""
    blocks = states.shape[1]
    moved, target = np.array(all_moves(blocks)).T
    rests = states[:, moved] == target
    free = np.ones((len(states), blocks + 1), bool)
    np.put_along_axis(free, states, False, axis=1)
    free[:, TABLE] = True
    truth = np.hstack([rests, free[:, _clear_atoms(blocks, clear)]])
    possible = np.pad(free[:, moved] & free[:, target] & ~rests, [(0, 0), (0, 1)])
    return Situations(*map(np.ascontiguousarray, (failed, truth, possible)))
