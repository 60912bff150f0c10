"""What a run's report says of the economy, beside the judge's verdict on its program."""

import numpy as np

from evoblocks.core.kernel import Array
from evoblocks.economy.ledger import NOBODY
from evoblocks.post.checks.explain import deed_in_words
from evoblocks.post.economy.auction import sample
from evoblocks.post.economy.market import PostMarket
from evoblocks.post.economy.period import PeriodPlan
from evoblocks.post.economy.pool import held_rules
from evoblocks.post.notation import write_rule
from evoblocks.post.rule import tokens
from evoblocks.post.stacks import is_unchanged_four_stacks
from evoblocks.post.strings import StringWorld
from evoblocks.rules.report import Evidence, Report
from evoblocks.search.cases import make_cases

TRACED_SIZES = (100, 30, 10, 5, 3, 2, 1)


def add_economy(
    report: Report,
    market: PostMarket,
    plan: PeriodPlan,
    score: float,
    took_off: bool,
    earlier: bool,
) -> None:
    """Say how the leading economy fares with nothing deleted.

    `took_off` is about the last period. A run may have gone on past an `earlier` take-off.
    """
    agents, score = int(market.ledger.books["bidders"][0]), round(score, 1)
    opening = "The economy took off" if took_off else "The economy did not take off"
    if earlier and not took_off:
        opening, took_off = "An economy took off earlier, and the leading one now falls short", True
    text = (
        f"\n{opening}: with creation off, its {agents} agents have a sampled score of {score} over "
        f"sizes 1 to {plan.scored[-1]}, where the goal is {round(plan.take_off, 1):g}. "
        "Solving all up to n scores about n."
    )
    figures = {"took_off": took_off, "sampled_score": score, "agents": agents}
    report.add("economy", Evidence.SAMPLED, took_off, text, economy=figures)


def add_source(report: Report, from_take_off: bool) -> None:
    """Say who earns the credit for the program."""
    text = (
        "The program was reduced from the winning rules of an economy that took off."
        if from_take_off
        else "An audit found the program: it was reduced from a copy of an economy's rules."
    )
    source = "take-off" if from_take_off else "audit"
    report.add("source", Evidence.SAMPLED, True, text, found_by=source)


def long_instance(
    market: PostMarket, world: StringWorld, generator: np.random.Generator
) -> dict[str, object]:
    """Who wins each auction of an instance: as long a one as the economy solves."""
    for size in np.repeat(np.minimum(TRACED_SIZES, world.largest_size), 5).tolist():
        cases = make_cases(np.array([size]), generator)
        if (played := sample(market, world.physics(), cases)).solved[0]:
            break
    slots = played.winners[: played.winners.tolist().index(NOBODY)]
    winners = market.ledger.accounts[slots]
    deeds = {
        str(market.ledger.accounts["id"][slot]): _deeds(market, world, slot, played.wins)
        for slot in np.unique(slots)
    }
    return {
        "size": size,
        "reward": size * int(played.solved[0]),
        "agents": winners["id"].tolist(),
        "bids": winners["bid"].round(3).tolist(),
        "actions": deeds,
    }


def _deeds(market: PostMarket, world: StringWorld, slot: int, wins: Array) -> list[str]:
    """What an agent does, by those of its rules that have `wins`."""
    held = held_rules(market.agents[slot : slot + 1])
    rules = market.pool.rules[held[wins[held] > 0]]
    if is_unchanged_four_stacks(world):
        return list(dict.fromkeys(deed_in_words(tokens(rule)[1]) for rule in rules))
    return list(dict.fromkeys(write_rule(rule, world).partition("-> ")[2] for rule in rules))
