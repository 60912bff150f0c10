"""Variation on whole lists of Post rules, and the DEAP toolbox that offers it."""

import functools
from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below, happens, uniform
from evoblocks.core.kernel import Array
from evoblocks.post.alphabet import new_alphabet
from evoblocks.post.language import RULE_CODES, PostLanguage, read_codes, write_codes
from evoblocks.post.mutation import draw_rule, mutate_rule, swap_fields
from evoblocks.post.play import Player
from evoblocks.post.program import PostProgram, post_program
from evoblocks.post.rule import MAX_AGENT_RULES, blank_rules
from evoblocks.post.settings import RuleSettings
from evoblocks.post.strings import StringWorld
from evoblocks.rules.grammar import CODE
from evoblocks.rules.language import Language
from evoblocks.rules.operators import BORROW, DELETE, MOVE, rearranged_list
from evoblocks.rules.packed import Packed, pack
from evoblocks.search.breeder import Breeder
from evoblocks.search.cases import make_cases

MAX_SYMBOLS = 9  # on the left of a mutant: with no tax, nothing else holds rules short
EVALUATED, LARGEST_EVALUATED = 64, 8  # the instances of a toolbox's `evaluate`, and their size
Rules = list[Array]  # each is an array of one rule


class PostVariation(NamedTuple):
    """The economy's own operators for single rules, and the engine's for lists of them."""

    alphabet: Array
    first_action: int
    mirror: bool
    crossover: float = 0.2
    max_nodes: int = MAX_AGENT_RULES * RULE_CODES
    single_rule: bool = False

    def mutating(self) -> "PostVariation":
        return self._replace(crossover=0.0)

    def initial(self, count: int, rng: Array) -> Packed:
        lists = ([self._drawn(rng) for _ in range(1 + below(rng, 4))] for _ in range(count))
        return pack(list(map(self._codes, lists)))

    def breed(self, population: Packed, parents: Array, rng: Array) -> Packed:
        rules_of, children = functools.cache(lambda n: self._rules(population.genome(n))), []
        for mother, father in parents.tolist():
            if rules_of(father) and happens(rng, self.crossover):
                rules = rearranged_list(BORROW, rules_of(mother), rules_of(father), rng)
            else:
                rules = self._mutated(rules_of(mother), rng)
            while happens(rng, 0.3):
                rules = self._mutated(rules, rng)
            children.append(self._codes(rules or rules_of(mother) or [self._drawn(rng)]))
        return pack(children)

    def _mutated(self, rules: Rules, rng: Array) -> Rules:
        """Insert a new rule or a mutant, or else replace, move or delete a rule."""
        choice, rules = uniform(rng) if rules else 0.0, list(rules)
        if choice >= 0.6:
            edit = MOVE if choice < 0.7 else DELETE
            return rearranged_list(edit, rules, (), rng) if len(rules) > 1 else rules
        if choice < 0.15:
            new = self._drawn(rng)
        else:
            new = rules[place := below(rng, len(rules))].copy()
            mutate_rule(new[0], self.alphabet[0], rng)
        if rules and new["left_size"][0] > MAX_SYMBOLS + self.alphabet["fields"][0]:
            return rules
        if choice >= 0.4 and len(rules) > 1:
            del rules[place]
        else:
            place = below(rng, len(rules) + 1)
        rules.insert(place, new)
        if self.mirror and (mirror := self.alphabet["mirror"][0]) >= 0 and happens(rng, 0.5):
            rules.insert(place, image := new.copy())
            swap_fields(image[0], mirror, self.alphabet[0])
        return rules

    def _drawn(self, rng: Array) -> Array:
        draw_rule((rule := blank_rules(1))[0], self.alphabet[0], rng)
        return rule

    def _rules(self, codes: Array) -> Rules:
        rules = blank_rules(MAX_AGENT_RULES)
        return [rules[n : n + 1] for n in range(read_codes(codes, self.first_action, rules))]

    def _codes(self, rules: Rules) -> Array:
        joined = blank_rules(min(len(rules), MAX_AGENT_RULES))
        # As bytes, since NumPy is slow to join arrays of records.
        joined.view(np.uint8)[:] = np.hstack([each.view(np.uint8) for each in rules[: len(joined)]])
        codes = np.zeros(len(joined) * RULE_CODES, CODE)
        return codes[: write_codes(joined, self.first_action, codes)]


def post_language(world: StringWorld, settings: RuleSettings, mirror: bool) -> Language:
    post = PostLanguage(world)
    variation = PostVariation(new_alphabet(world, settings), post.first_action, mirror)
    return Language(post.grammar, variation, functools.partial(_program, post))


def post_breeder(world: StringWorld, settings: RuleSettings, mirror: bool) -> Breeder:
    """Its `evaluate` gives the share of some small instances that an agent fails on its own."""
    sizes = np.arange(EVALUATED) % min(LARGEST_EVALUATED, world.largest_size) + 1
    cases = make_cases(sizes, np.random.default_rng(settings.seed))
    score = functools.partial(failures, PostLanguage(world), settings.match_steps, cases)
    return Breeder(post_language(world, settings, mirror), None, score)


def failures(
    post: PostLanguage, match_steps: int, cases: Array, population: Packed
) -> tuple[Array, Array]:
    """Whether each program fails each case, and the share that it fails."""
    player, programs = (
        Player(post.world, match_steps),
        map(post.rules_of_codes, population.unpack()),
    )
    failed = ~np.array([player.play(rules, cases).solved for rules in programs])
    return failed, failed.mean(axis=1)


def _program(post: PostLanguage, codes: Array) -> PostProgram:
    return post_program(post.world, post.rules_of_codes(codes))
