"""Variation on rule lists: trees of the form If(condition, action, If(... null)).

The edits work on whole rules and on the literals of a conjunction, so a list of conjunctions
stays one. Any other well-typed condition is carried along.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from deap import gp

from evoblocks.core.chance import below, happens, uniform
from evoblocks.core.kernel import Array, copy, inlined, kernel
from evoblocks.rules.grammar import CODE, Grammar, inert, subtree_end
from evoblocks.rules.packed import Packed, pack, room_for, span, trimmed

# The codes of `rule_primitives`.
IF, NULL, AND, NOT, ALWAYS = range(5)
PHRASE = 3  # the most codes in an atom or an action
GROWTH = 256  # the most codes that a child gains by mutation
MAX_LITERALS = 6  # in a newly drawn rule
AIMED_SHARE = 0.8  # of children whose edits aim at a situation that the mother fails
BLIND = -1  # in place of a situation

Item = TypeVar("Item")
DROP, DELETE, MOVE, BORROW = range(4)  # the edits that draw nothing new


class Situations(NamedTuple):
    """States that variation may aim at. Nothing here says which action is right."""

    failed: Array  # [program, situation]
    truth: Array  # [situation, atom]
    possible: Array  # [situation, action]: the action changes something


NO_SITUATIONS = Situations(*(np.zeros((0, 0), bool) for _ in range(3)))


class RuleVariation(NamedTuple):
    arity: Array
    atoms: Array  # a row of codes for each, padded
    actions: Array
    crossover: float
    negated: float  # share of new literals
    single_rule: bool  # keep to one rule
    max_nodes: int
    situations: Situations = NO_SITUATIONS
    thinned: float = 0.6  # share of children that lose a rule too: dead ones would soak up edits

    def initial(self, count: int, rng: Array) -> Packed:
        population = room_for(count, count * GROWTH)
        _draw_all(self, population, np.empty(GROWTH, CODE), rng)
        return trimmed(population)

    def mutating(self) -> "RuleVariation":
        return self._replace(crossover=0.0)

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        """One child for each row of `parents`, a mother and a father."""
        room = np.minimum(population.sizes[parents].sum(axis=1) + GROWTH, self.max_nodes)
        children = room_for(len(parents), room.sum())
        spare = np.empty(self.max_nodes + GROWTH, CODE)
        _breed_all(self, population, parents, room, children, spare, rng)
        return trimmed(children)


def capped(population: Packed, most: int, rng: Array) -> Packed:
    """Each program loses rules at random until it has no more than `most`."""
    shorter = room_for(len(population.sizes), len(population.codes))
    _cap_all(population, most, shorter, rng)
    return trimmed(shorter)


def rearranged(edit: int, mother: Array, father: Array, arity: Array, rng: Array) -> Array:
    """The mother less a literal or a rule, with a rule moved, or with rules of the father's."""
    child = np.concatenate([mother, father])
    return child[: _rearrange(edit, child, len(mother), father, mother.copy(), arity, rng)]


def rearranged_list(
    edit: int, mother: Sequence[Item], father: Sequence[Item], rng: Array
) -> list[Item]:
    """`rearranged` by DELETE, MOVE or BORROW, for rules that are held as objects of any kind."""
    both, first = [*mother, *father], _numbered(0, len(mother))
    codes = rearranged(edit, first, _numbered(len(mother), len(both)), np.zeros(0, np.int64), rng)
    return [both[code - AND] for code in codes[1::2].tolist()]


def capped_list(rules: Sequence[Item], most: int, rng: Array) -> list[Item]:
    """`capped`, for one list of rules that are held as objects of any kind."""
    codes = capped(pack([_numbered(0, len(rules))]), most, rng).codes
    return [rules[code - AND] for code in codes[1::2].tolist()]


def _numbered(first: int, end: int) -> Array:
    """The codes of a list in which each rule is an If and a number."""
    codes = np.full(2 * (end - first) + 1, IF, CODE)
    codes[1::2], codes[-1] = np.arange(AND + first, AND + end), NULL
    return codes


def rule_primitives(
    name: str, program: type, condition: type, action: type, negated: type
) -> gp.PrimitiveSetTyped:
    """The start of a rule language's primitive set. Not takes the type `negated`."""
    pset = gp.PrimitiveSetTyped(name, [], program)
    pset.addPrimitive(inert, [condition, action, program], program, "If")
    pset.addTerminal(None, program, "null")
    pset.addPrimitive(inert, [condition, condition], condition, "And")
    pset.addPrimitive(inert, [negated], condition, "Not")
    pset.addTerminal(True, condition, "T")
    return pset


def phrases(grammar: Grammar, names: Sequence[Sequence[str]]) -> Array:
    table = np.zeros((len(names), PHRASE), CODE)
    for row, phrase in zip(table, names, strict=True):
        row[: len(phrase)] = [grammar.code[name] for name in phrase]
    return table


@kernel
def _draw_all(variation: RuleVariation, population: Packed, spare: Array, rng: Array) -> None:
    for index in range(len(population.starts) - 1):
        start = population.starts[index]
        child = population.codes[start : start + min(GROWTH, variation.max_nodes)]
        child[0], size = NULL, 1
        aim = _pick_failure(variation.situations.failed, 0, rng)
        for _ in range(1 if variation.single_rule else 1 + below(rng, 6)):
            size = _splice(child, size, 0, 0, spare, _draw_rule(variation, aim, spare, rng))
        population.starts[index + 1] = start + size


@kernel
def _breed_all(
    variation: RuleVariation,
    population: Packed,
    parents: Array,
    room: Array,
    children: Packed,
    spare: Array,
    rng: Array,
) -> None:
    for index in range(len(parents)):
        mother = population.codes[span(population, parents[index, 0])]
        start = children.starts[index]
        child = children.codes[start : start + room[index]]
        size = copy(child, 0, mother, 0, len(mother))
        aim = BLIND
        if happens(rng, AIMED_SHARE):
            aim = _pick_failure(variation.situations.failed, parents[index, 0], rng)
        if not variation.single_rule and happens(rng, variation.crossover):
            father = population.codes[span(population, parents[index, 1])]
            size = _cross(child, size, father, rng)
        else:
            size = _mutate(variation, aim, child, size, spare, rng)
        while happens(rng, 0.2):
            size = _mutate(variation, aim, child, size, spare, rng)
        if not variation.single_rule and happens(rng, variation.thinned):
            first, end = _pick_rule(child, size, rng)
            size = _splice(child, size, first, end, spare, 0)
        children.starts[index + 1] = start + size


@kernel
def _cap_all(population: Packed, most: int, shorter: Packed, rng: Array) -> None:
    for index in range(len(population.starts) - 1):
        codes, start = population.codes[span(population, index)], shorter.starts[index]
        child, rules = shorter.codes[start : start + len(codes)], 0
        size = copy(child, 0, codes, 0, len(codes))
        for code in codes:
            rules += code == IF
        for _ in range(rules - most):
            first, end = _pick_rule(child, size, rng)
            size = _splice(child, size, first, end, child, 0)
        shorter.starts[index + 1] = start + size


@inlined
def _pick_failure(failed: Array, program: int, rng: Array) -> int:
    for _ in range(failed.shape[1]):
        situation = below(rng, failed.shape[1])
        if failed[program, situation]:
            return situation
    return BLIND


@kernel
def _rearrange(
    edit: int, child: Array, size: int, father: Array, spare: Array, arity: Array, rng: Array
) -> int:
    if edit == BORROW:
        return _cross(child, size, father, rng)
    start, end = _pick_rule(child, size, rng)
    if edit == DROP:
        return _drop_literal(child, size, start + 1, spare, arity, rng)
    return _take_out(child, size, start, end, edit == MOVE, spare, rng)


@inlined
def _take_out(
    child: Array, size: int, start: int, end: int, put_back: bool, spare: Array, rng: Array
) -> int:
    length = copy(spare, 0, child, start, end)
    size = _splice(child, size, start, end, spare, 0)
    if not put_back:
        return size
    place = _pick_gap(child, size, rng)
    return _splice(child, size, place, place, spare, length)


@kernel
def _cross(child: Array, size: int, father: Array, rng: Array) -> int:
    """Take in a run of the father's rules, often in the place of the run at the same depth."""
    start, end = _pick_rule(father, len(father), rng)
    while father[end] == IF and happens(rng, 0.5):
        end = _rule_end(father, end)
    first = last = _pick_gap(child, size, rng)
    if happens(rng, 0.5):
        first, last = start * size // len(father), end * size // len(father)
        while child[first] > NULL:
            first -= 1
        while child[last] > NULL:
            last -= 1
    return _splice(child, size, first, last, father[start:], end - start)


@kernel
def _mutate(
    variation: RuleVariation, aim: int, child: Array, size: int, spare: Array, rng: Array
) -> int:
    start, end = _pick_rule(child, size, rng)
    choice = uniform(rng)
    if start < end and (variation.single_rule or choice < 0.4):
        return _edit_rule(variation, aim, child, size, start, spare, rng)
    if start == end or choice < 0.55 + 0.1 * (aim != BLIND):
        place = _pick_gap(child, size, rng)
        return _splice(child, size, place, place, spare, _draw_rule(variation, aim, spare, rng))
    if choice < 0.72:  # a changed copy, ahead of the rule
        length = copy(spare, 0, child, start, end)
        if happens(rng, 0.3):
            start = _pick_gap(child, start + 1, rng)
        grown = _splice(child, size, start, start, spare, length)
        return _edit_rule(variation, aim, child, grown, start, spare, rng)
    return _take_out(child, size, start, end, choice >= 0.9, spare, rng)


@kernel
def _edit_rule(
    variation: RuleVariation,
    aim: int,
    child: Array,
    size: int,
    start: int,
    spare: Array,
    rng: Array,
) -> int:
    arity, condition = variation.arity, start + 1
    action = subtree_end(child, condition, arity)
    choice = uniform(rng)
    if choice < 0.25:
        length = _draw_action(variation, aim, spare, 0, rng)
        return _splice(child, size, action, subtree_end(child, action, arity), spare, length)
    if choice < 0.55 and child[condition] != ALWAYS:
        spare[0] = AND  # with a literal that keeps the rule out of the situation
        length = _draw_literal(variation, aim, False, spare, 1, rng)
        return _splice(child, size, condition, condition, spare, length)
    if choice >= 0.7:
        return _drop_literal(child, size, condition, spare, arity, rng)
    _, literal = _pick_literal(child[:action], condition, arity, rng)
    length = _draw_literal(variation, aim, True, spare, 0, rng)
    return _splice(child, size, literal, subtree_end(child, literal, arity), spare, length)


@inlined
def _drop_literal(
    child: Array, size: int, condition: int, spare: Array, arity: Array, rng: Array
) -> int:
    action = subtree_end(child, condition, arity)
    joint, literal = _pick_literal(child[:action], condition, arity, rng)
    spare[0] = ALWAYS
    size = _splice(child, size, literal, subtree_end(child, literal, arity), spare, int(joint < 0))
    return size if joint < 0 else _splice(child, size, joint, joint + 1, spare, 0)


@inlined
def _pick_literal(codes: Array, condition: int, arity: Array, rng: Array) -> tuple[int, int]:
    """In the conjunction that ends `codes`: the And above one literal, or -1, and the literal."""
    literals = 1
    for code in codes[condition:]:
        literals += code == AND
    joint, literal = -1, condition
    for _ in range(below(rng, literals)):
        if codes[literal] == AND:
            joint, literal = literal, subtree_end(codes, literal + 1, arity)
    return (literal, literal + 1) if codes[literal] == AND else (joint, literal)


@kernel
def _draw_rule(variation: RuleVariation, aim: int, out: Array, rng: Array) -> int:
    out[0], size = IF, 1
    for _ in range(MAX_LITERALS - 1):
        if not happens(rng, 0.6):
            break
        out[size] = AND
        size = _draw_literal(variation, aim, True, out, size + 1, rng)
    size = _draw_literal(variation, aim, True, out, size, rng)
    return _draw_action(variation, aim, out, size, rng)


@kernel
def _draw_literal(
    variation: RuleVariation, aim: int, value: bool, out: Array, size: int, rng: Array
) -> int:
    """Write a literal that has this value in the situation, if there is one to aim at."""
    negated = happens(rng, variation.negated)
    out[size] = NOT
    atom = _draw_where(variation.situations.truth, aim, value != negated, len(variation.atoms), rng)
    codes = variation.atoms[atom]
    return copy(out, size + negated, codes, 0, 1 + variation.arity[codes[0]])


@kernel
def _draw_action(variation: RuleVariation, aim: int, out: Array, size: int, rng: Array) -> int:
    action = _draw_where(variation.situations.possible, aim, True, len(variation.actions), rng)
    codes = variation.actions[action]
    return copy(out, size, codes, 0, 1 + variation.arity[codes[0]])


@inlined
def _draw_where(table: Array, aim: int, value: bool, count: int, rng: Array) -> int:
    drawn = below(rng, count)
    for _ in range(0 if aim == BLIND else 4 * count):
        if table[aim, drawn] == value:
            break
        drawn = below(rng, count)
    return drawn


@kernel
def _pick_gap(codes: Array, size: int, rng: Array) -> int:
    """The start of a rule, or the closing null."""
    while True:
        place = below(rng, size)
        if codes[place] <= NULL:
            return place


@inlined
def _pick_rule(codes: Array, size: int, rng: Array) -> tuple[int, int]:
    """The span of one rule; an empty span if there is none."""
    if size == 1:
        return 0, 0
    start = _pick_gap(codes, size - 1, rng)
    return start, _rule_end(codes, start)


@inlined
def _rule_end(codes: Array, start: int) -> int:
    end = start + 1
    while codes[end] > NULL:
        end += 1
    return end


@kernel
def _splice(codes: Array, size: int, start: int, end: int, new: Array, length: int) -> int:
    """Replace codes[start:end] by new[:length], unless that would not fit. Return the size."""
    shift = length - (end - start)
    if size + shift > len(codes):
        return size
    if shift > 0:
        for place in range(size - 1, end - 1, -1):
            codes[np.uint64(place + shift)] = codes[np.uint64(place)]
    elif shift < 0:
        copy(codes, end + shift, codes, end, size)
    copy(codes, start, new, 0, length)
    return size + shift
