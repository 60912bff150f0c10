"""Variation on whole lists of Post rules, with the economy's own operators for single rules."""

from typing import NamedTuple

from evoblocks.core.chance import below, happens, uniform
from evoblocks.core.kernel import Array, Record, kernel
from evoblocks.post.language import RULE_CODES, read_codes, write_codes
from evoblocks.post.mutation import draw_rule, mutate_rule, swap_fields
from evoblocks.post.rule import MAX_AGENT_RULES, blank_rules, copy_tokens
from evoblocks.rules.packed import Packed, room_for, span, trimmed

MAX_SYMBOLS = 9  # on the left of a mutant: with no tax, nothing else holds rules short


class PostVariation(NamedTuple):
    alphabet: Array
    first_action: int
    mirror: bool
    crossover: float = 0.2
    max_nodes: int = MAX_AGENT_RULES * RULE_CODES
    single_rule: bool = False

    def mutating(self) -> "PostVariation":
        return self._replace(crossover=0.0)

    def initial(self, count: int, rng: Array) -> Packed:
        population = room_for(count, count * self.max_nodes)
        _draw_all(self, population, blank_rules(4), rng)
        return trimmed(population)

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        children = room_for(len(parents), len(parents) * self.max_nodes)
        lists = blank_rules(MAX_AGENT_RULES), blank_rules(MAX_AGENT_RULES), blank_rules(1)
        _breed_all(self, population, parents, children, *lists, rng)
        return trimmed(children)


@kernel
def _draw_all(variation: PostVariation, population: Packed, rules: Array, rng: Array) -> None:
    for index in range(len(population.starts) - 1):
        count = 1 + below(rng, len(rules))
        for rule in rules[:count]:
            draw_rule(rule, variation.alphabet[0], rng)
        _append(population, index, rules[:count], variation.first_action)


@kernel
def _breed_all(
    variation: PostVariation,
    population: Packed,
    parents: Array,
    children: Packed,
    rules: Array,
    donor: Array,
    draft: Array,
    rng: Array,
) -> None:
    first_action, codes = variation.first_action, population.codes
    for index in range(len(parents)):
        count = read_codes(codes[span(population, parents[index, 0])], first_action, rules)
        given = read_codes(codes[span(population, parents[index, 1])], first_action, donor)
        if given and happens(rng, variation.crossover):
            count = _insert(rules, count, below(rng, count + 1), donor[below(rng, given)])
        else:
            count = _mutate(variation, rules, count, draft[0], rng)
        while happens(rng, 0.3):
            count = _mutate(variation, rules, count, draft[0], rng)
        _append(children, index, rules[:count], first_action)


@kernel
def _mutate(variation: PostVariation, rules: Array, count: int, draft: Record, rng: Array) -> int:
    alphabet, choice, place = variation.alphabet[0], uniform(rng), below(rng, count)
    if choice < 0.15 or count == 0:
        draw_rule(draft, alphabet, rng)
    else:
        copy_tokens(draft, rules[place])
        if choice < 0.6:
            mutate_rule(draft, alphabet, rng)
    if count and draft.left_size > MAX_SYMBOLS + alphabet.fields:
        return count
    if choice >= 0.4 and count > 1:  # the rule is replaced, moved or deleted
        count -= 1
        for later in range(place, count):
            copy_tokens(rules[later], rules[later + 1])
        if choice >= 0.7:
            return count
    if not 0.4 <= choice < 0.6:
        place = below(rng, count + 1)
    count = _insert(rules, count, place, draft)
    if variation.mirror and alphabet.mirror >= 0 and choice < 0.6 and happens(rng, 0.5):
        swap_fields(draft, alphabet.mirror, alphabet)
        count = _insert(rules, count, place, draft)
    return count


@kernel
def _insert(rules: Array, count: int, place: int, rule: Record) -> int:
    if count == len(rules):
        return count
    for later in range(count, place, -1):
        copy_tokens(rules[later], rules[later - 1])
    copy_tokens(rules[place], rule)
    return count + 1


@kernel
def _append(population: Packed, index: int, rules: Array, first_action: int) -> None:
    start = population.starts[index]
    size = write_codes(rules, first_action, population.codes[start:])
    population.starts[index + 1] = start + size
