"""Let Post agents into a compiled economy from Python, where a user's operators make them."""

import random

import numpy as np

from evoblocks.core.chance import seeding_global_random
from evoblocks.core.kernel import Array, Record
from evoblocks.core.mapping import one_thread_at_a_time
from evoblocks.economy.ledger import ROOT, list_creators, open_account
from evoblocks.post.economy.auction import PYTHON_WORK, trade, work_done
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.pool import MAX_AGENT_RULES, RulePool, give_rule, has_room, store_draft
from evoblocks.post.language import PostLanguage
from evoblocks.post.strings import StringWorld
from evoblocks.search.breeder import TreeOperators

FEW_AGENTS = 30


def admit(market: PostMarket, rules: Array, parent: int) -> int | None:
    """Open an account for an agent with these rules. Return its slot, or None if it is full."""
    if not (has_room(market.pool) and market.ledger.books["vacant"][0]):
        return None
    rules = rules[:MAX_AGENT_RULES]
    slot = open_account(market.ledger, parent, market.terms["rule_tax"][0] * len(rules))
    give_rules(market.pool, market.agents[slot], rules)
    return slot


def give_rules(pool: RulePool, agent: Record, rules: Array) -> None:
    for place, rule in enumerate(rules[:MAX_AGENT_RULES]):
        pool.draft[0] = rule
        give_rule(pool, agent, place, store_draft(pool))


def users_mutant(operators: TreeOperators, post: PostLanguage, rules: Array) -> Array:
    """The rules that the user's `mutate` makes of these. It draws from `random`."""
    codes = post.codes(rules)
    mutant = post.rules_of_codes(operators.mutant(codes))
    return mutant if len(mutant) else rules


def trade_with_users_births(
    market: PostMarket, world: StringWorld, operators: TreeOperators, instances: int, work: int
) -> None:
    """As `trade`, but Root and the rich have their children between instances, by `operators`."""
    post, physics, end = PostLanguage(world), world.physics(), work_done(market) + work
    ledger, terms, rng = market.ledger, market.terms[0], market.rng
    terms["breeding"] = False
    with one_thread_at_a_time(), seeding_global_random(rng):
        for _ in range(instances):
            creators = market.creators[: list_creators(ledger, 1, False, market.creators)].tolist()
            # Root cannot see a gap here, so it also creates whenever the economy is small.
            few = np.count_nonzero(ledger.accounts["alive"]) < FEW_AGENTS
            creators += [ROOT] * bool(few or random.random() < ledger.books["root_rate"][0])
            for parent in creators:
                if parent == ROOT or not (agent := market.agents[parent])["size"]:
                    rules = post.rules_of_codes(operators.language.variation.initial(1, rng).codes)
                else:
                    rules = market.pool.rules[agent["rules"][: agent["size"]]]
                    if random.random() >= terms["clone_share"]:
                        rules = users_mutant(operators, post, rules)
                admit(market, rules, parent)
            market.matcher["steps"] += PYTHON_WORK * (1 + 4 * len(creators))
            trade(market, physics, 1)
            if work_done(market) >= end:
                break
    terms["breeding"] = True
