"""Make agents from the rule pool, with the operators and odds of the paper's section 3."""

from evoblocks.core.chance import below, happens, shuffle, uniform
from evoblocks.core.kernel import Array, Record, kernel
from evoblocks.post.economy.pool import RulePool, any_rule, give_rule, store_draft, take_rule
from evoblocks.post.mutation import draw_rule, mutate_rule
from evoblocks.post.rule import MAX_AGENT_RULES, copy_tokens


@kernel
def found_agent(child: Record, pool: RulePool, alphabet: Record, rng: Array) -> None:
    """Root's child: one to four rules, each new or from the pool."""
    for place in range(1 + below(rng, 4)):
        give_rule(pool, child, place, _pick_rule(pool, 0.5, alphabet, rng))


@kernel
def inherit(child: Record, parent: Record, pool: RulePool) -> None:
    for place in range(parent.size):
        give_rule(pool, child, place, parent.rules[place])


@kernel
def modify_agent(agent: Record, pool: RulePool, alphabet: Record, rng: Array) -> None:
    """Make one change, then another with probability 3/4, and so on."""
    while True:
        choice, place = uniform(rng), below(rng, agent.size)
        if choice < 0.3:
            if agent.size < MAX_AGENT_RULES:
                rule = _pick_rule(pool, 0.25, alphabet, rng)
                give_rule(pool, agent, below(rng, agent.size + 1), rule)
        elif choice < 0.6:
            if agent.size > 1:
                take_rule(pool, agent, place)
        elif choice < 0.75:
            shuffle(rng, agent.rules[: agent.size])
        elif choice < 0.9:
            _replace(agent, place, _pick_rule(pool, 0.5, alphabet, rng), pool)
        else:
            _replace(agent, place, mutant(agent.rules[place], pool, alphabet, rng), pool)
        if happens(rng, 0.25):
            return


@kernel
def mutant(rule: int, pool: RulePool, alphabet: Record, rng: Array) -> int:
    copy_tokens(pool.draft[0], pool.rules[rule])
    mutate_rule(pool.draft[0], alphabet, rng)
    return store_draft(pool)


@kernel
def _pick_rule(pool: RulePool, new: float, alphabet: Record, rng: Array) -> int:
    if pool.used[0] and not happens(rng, new):
        return any_rule(pool, rng)
    draw_rule(pool.draft[0], alphabet, rng)
    return store_draft(pool)


@kernel
def _replace(agent: Record, place: int, rule: int, pool: RulePool) -> None:
    if rule != agent.rules[place]:
        take_rule(pool, agent, place)
        give_rule(pool, agent, place, rule)
