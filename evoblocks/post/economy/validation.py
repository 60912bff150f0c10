"""Check what a checkpoint holds of Post rules. Whatever can be derived is made anew."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.core.stored import require, within_range
from evoblocks.economy.curriculum import validate_curriculum
from evoblocks.economy.ledger import validate_ledger
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.pool import MAX_AGENT_RULES, RulePool, held_rules, new_pool
from evoblocks.post.planner import make_rules
from evoblocks.post.rule import (
    BREAK,
    FIRST_LITERAL,
    MAX_LEFT,
    MAX_RIGHT,
    fingerprint,
    tokens,
)
from evoblocks.post.strings import StringWorld


def validated_rules(rules: Array, world: StringWorld) -> Array:
    within_range(rules["left_size"], 1, MAX_LEFT, "length of a rule")
    within_range(rules["right_size"], 0, MAX_RIGHT, "length of a rule")
    sides = [tokens(rule) for rule in rules]
    for left, right in sides:
        require(left[-1] == BREAK and left.count(BREAK) == world.fields, "fields of a rule")
        within_range(np.array(left), 0, FIRST_LITERAL + len(world.symbols) - 1, "symbol")
        within_range(np.array(right), 0, len(world.actions) - 1, "action")
    return make_rules(sides)


def validated_pool(pool: RulePool, agents: Array, world: StringWorld) -> RulePool:
    require(np.sort(pool.slots) == np.arange(len(pool.slots)), "slots of the rules")
    within_range(pool.used, 0, len(pool.slots) - 1, "count of rules")
    within_range(agents["size"], 0, MAX_AGENT_RULES, "size of an agent")
    used = pool.slots[: pool.used[0]]
    held = held_rules(agents)
    require(set(held.tolist()) == set(used.tolist()), "rules of the agents")
    made = new_pool(len(pool.slots))._replace(slots=pool.slots, used=pool.used, uses=pool.uses)
    made.rules[used] = validated_rules(pool.rules[used], world)
    made.uses["fingerprint"][used] = [fingerprint(rule) for rule in made.rules[used]]
    made.uses["holders"] = np.bincount(held, minlength=len(pool.slots))
    return made


def validated_market(market: PostMarket, fresh: PostMarket, world: StringWorld) -> PostMarket:
    validate_ledger(market.ledger, fresh.ledger)
    validate_curriculum(market.curriculum, fresh.curriculum)
    require(market.agents["size"][~market.ledger.accounts["alive"]] == 0, "rules of the dead")
    within_range(market.creators, -1, len(market.agents) - 1, "creator")
    within_range(market.matcher["steps"], 0, 2**61, "count of steps")
    terms, matcher = fresh.terms.copy(), fresh.matcher.copy()
    terms["pruned_at"], matcher["steps"] = market.terms["pruned_at"], market.matcher["steps"]
    pool = validated_pool(market.pool, market.agents, world)
    return market._replace(pool=pool, terms=terms, alphabet=fresh.alphabet.copy(), matcher=matcher)
