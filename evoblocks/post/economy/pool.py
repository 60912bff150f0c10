"""The rules that agents share. Equal rules are kept once, and so matched once an auction."""

from typing import NamedTuple

import numpy as np

from evoblocks.core.chance import below
from evoblocks.core.kernel import Array, Record, copy, inlined, kernel, record
from evoblocks.core.stored import stored
from evoblocks.post.patterns import insert
from evoblocks.post.planner import PLANNER, plan
from evoblocks.post.rule import MAX_AGENT_RULES, blank_rules, copy_tokens, fingerprint

AGENT = record(size="i4", rules=("i4", MAX_AGENT_RULES))
USE = record(
    asked="i8",  # the last auction in which the rule was matched; then the result
    matched="?",
    holders="i4",
    last_match="i8",  # an auction
    fingerprint="i8",
)


@stored("Pool")
class RulePool(NamedTuple):
    rules: Array
    uses: Array
    slots: Array  # the rules in use, then the free slots
    used: Array  # one number: how many slots
    draft: Array  # one rule being made
    planner: Array


def new_pool(capacity: int) -> RulePool:
    slots, count = np.arange(capacity, dtype=np.int32), np.zeros(1, np.int64)
    uses, planner = np.zeros(capacity, USE), np.zeros(1, PLANNER)
    return RulePool(blank_rules(capacity), uses, slots, count, blank_rules(1), planner)


def held_rules(agents: Array) -> Array:
    """The rules of these agents, one agent after another."""
    return agents["rules"][np.arange(MAX_AGENT_RULES) < agents["size"][:, None]]


@inlined
def has_room(pool: RulePool) -> bool:
    """Whether one more agent is sure to fit."""
    return pool.used[0] + MAX_AGENT_RULES < len(pool.slots)


@inlined
def any_rule(pool: RulePool, rng: Array) -> int:
    return pool.slots[below(rng, pool.used[0])]


@kernel
def store_draft(pool: RulePool) -> int:
    """The slot of the drafted rule. An agent must hold it before the next one is filed."""
    mark = fingerprint(pool.draft[0])
    for slot in pool.slots[: pool.used[0]]:
        if pool.uses[slot].fingerprint == mark:
            return slot
    slot = pool.slots[pool.used[0]]
    pool.used[0] += 1
    copy_tokens(pool.rules[slot], pool.draft[0])
    plan(pool.rules[slot], pool.planner[0])
    use = pool.uses[slot]
    use.fingerprint, use.asked = mark, -1
    return slot


@kernel
def give_rule(pool: RulePool, agent: Record, place: int, rule: int) -> None:
    agent.size = insert(agent.rules, agent.size, place, rule)
    pool.uses[rule].holders += 1


@kernel
def take_rule(pool: RulePool, agent: Record, place: int) -> None:
    rule = agent.rules[place]
    agent.size = copy(agent.rules, place, agent.rules, place + 1, agent.size)
    pool.uses[rule].holders -= 1
    if pool.uses[rule].holders == 0:
        pool.used[0] -= 1
        index = pool.used[0]
        while pool.slots[index] != rule:
            index -= 1
        pool.slots[index], pool.slots[pool.used[0]] = pool.slots[pool.used[0]], rule


@kernel
def release(pool: RulePool, agent: Record) -> None:
    while agent.size:
        take_rule(pool, agent, agent.size - 1)
