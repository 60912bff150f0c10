"""The T-R language of Srinivasan's paper, with Clear as an optional extra."""

import functools

from deap import gp

from evoblocks.genome.grammar import Grammar, Marker, inert
from evoblocks.genome.rulelist import RuleVariation, phrases
from evoblocks.worlds.lanes import all_moves
from evoblocks.worlds.table import TABLE

# Codes, after the five that all rule languages share. Block b is BLOCK_ZERO + b.
NEVER, OR, ON, MOVE, NO_ACTION = range(5, 10)
BLOCK_ZERO = 11  # Clear comes after the last block


class Program(Marker): ...


class Condition(Marker): ...


class Action(Marker): ...


class Block(Marker): ...


@functools.cache
def grammar(blocks: int, clear: bool = True) -> Grammar:
    pset = gp.PrimitiveSetTyped("teleo", [], Program)
    pset.addPrimitive(inert, [Condition, Action, Program], Program, "If")
    pset.addTerminal(None, Program, "null")
    pset.addPrimitive(inert, [Condition, Condition], Condition, "And")
    pset.addPrimitive(inert, [Condition], Condition, "Not")
    pset.addTerminal(True, Condition, "T")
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


def rule_variation(
    blocks: int, clear: bool, crossover: float, max_nodes: int, single_rule: bool = False
) -> RuleVariation:
    language = grammar(blocks, clear)
    pairs = [(str(a), str(b)) for a, b in all_moves(blocks)]
    atoms = [("On", *pair) for pair in pairs]
    # There are far fewer Clear atoms than On atoms, so each is listed more than once.
    atoms += [("Clear", str(block)) for block in range(blocks)] * (clear * (blocks // 2))  # type: ignore[misc]
    actions = [("Move", *pair) for pair in pairs] + [("noAction",)]
    tables = language.tables.arity, phrases(language, atoms), phrases(language, actions)
    return RuleVariation(*tables, crossover, 0.4, single_rule, max_nodes)
