"""The compiled economy against plain Python on `re`, and the cost of the Python path."""

import copy
import itertools
import re
import statistics
import time
from types import SimpleNamespace

import evoblocks
from benchmarks.timing import best_of, header, row
from evoblocks.economy.curriculum import next_case, note_outcome
from evoblocks.post.checks.trace import random_instance
from evoblocks.post.economy.auction import trade
from evoblocks.post.notation import write_rule

WORLD = evoblocks.four_stacks(3)
INSTANCES = 300


def to_regex(rule):
    left, _, right = write_rule(rule, WORLD).partition("->")
    parts, seen = [], set()
    for token in re.findall(r"[xy]\d+|[()]", left):
        first = f"(?P<{token}>[abc]{'*' * (token[0] == 'x')})"
        parts.append("\\" + token if token in "()" else f"(?P={token})" if token in seen else first)
        seen.add(token)
    return re.compile("".join(parts)), re.findall(r"[gd]\d|\*", right)


def plain_instance(agents, stacks):
    """Auctions until the instance ends. Returns whether it was solved, and how many were held."""
    hand, owner, taken, size = "", None, 0, len(stacks[0])
    for auctions in range(1, 10 * size + 2):
        world = hand + "".join(f"({stack})" for stack in stacks)
        offers = (
            (a, right)
            for a in agents
            if a.wealth >= a.bid
            for left, right in a.rules
            if left.fullmatch(world)
        )
        winner, actions = next(offers, (None, None))
        if winner is None:
            return False, auctions
        winner.wealth -= winner.bid
        if owner:
            owner.wealth += winner.bid
        owner, taken = winner, taken + (not actions)
        for action in actions:
            if action == "*":
                winner.wealth += size * (stacks[0] == stacks[1])
                return stacks[0] == stacks[1], auctions
            if (taken := taken + 1) > 10 * size:
                break
            stack = int(action[1])
            if action[0] == "d":
                hand, stacks[stack] = "", stacks[stack] + hand
            elif not hand:
                hand, stacks[stack] = stacks[stack][-1:], stacks[stack][:-1]
        if taken > 10 * size:
            break
    return False, auctions


def plain_economy(market):
    """The same bidders on the same instances, with no births. Gives seconds, auctions, rewards."""
    ledger, course, by_id = market.ledger, copy.deepcopy(market.curriculum), {}
    for slot in ledger.bidders[: ledger.books["bidders"][0]]:
        account, agent = ledger.accounts[slot], market.agents[slot]
        rules = [to_regex(rule) for rule in market.pool.rules[agent["rules"][: agent["size"]]]]
        by_id[account["id"]] = SimpleNamespace(
            **dict(zip(account.dtype.names, account.tolist(), strict=True)), rules=rules
        )
    seconds = held = rewards = 0
    for _ in range(INSTANCES):
        size, seed = next_case(course)
        stacks = random_instance(WORLD, size, seed)[1:-1].split(")(")
        start = time.perf_counter()
        solved, auctions = plain_instance(list(by_id.values()), stacks)
        for agent in list(by_id.values()):
            wealth = agent.wealth - agent.upkeep * auctions
            dividend = 1e-4 + 0.25 * max(wealth - agent.opening, 0)
            if wealth - dividend < agent.endowment:
                dividend = wealth
                del by_id[agent.id]
            agent.wealth = agent.opening = wealth - dividend
            if parent := by_id.get(agent.parent_id):
                parent.wealth += dividend
                parent.opening += dividend
        seconds += time.perf_counter() - start
        note_outcome(course, size, solved, False)
        held, rewards = held + auctions, rewards + size * solved
    return seconds, held, rewards


def living_economies(count):
    """The first so many single economies that take off, from seed 1001 on."""
    runs = (
        evoblocks.evolve(
            evoblocks.hayek4(seed=seed, economies=1, patience=0, max_instances=400_000),
            workers=1,
            quiet=True,
        )
        for seed in itertools.count(1001)
    )
    risen = (run.state.economies[0].market for run in runs if run.state.took_off)
    return list(itertools.islice(risen, count))


def held_at(market, centre):
    """Auctions a second, births included, at a fixed centre; None if the economy fails there.

    The centre is led there faster than the curriculum would take it. A jump would ruin the agents.
    """
    market, physics = copy.deepcopy(market), WORLD.physics()
    course, books = market.curriculum.course[0], market.ledger.books[0]
    course["raise_above"], course["lower_below"] = 1, 0

    def succeeds(work):
        market.curriculum.tried[:] = market.curriculum.solved[:] = 0
        trade(market, physics, 10**9, work)
        return market.curriculum.solved.sum() > market.curriculum.tried.sum() / 2

    for _ in range(2 * centre):
        step = 1 if succeeds(10**6) else -1
        course["centre"] = min(max(course["centre"] + step, 1), centre)
    before = int(books["auctions"])
    seconds, healthy = best_of(1, lambda: succeeds(5 * 10**7))
    return (
        (books["auctions"] - before) / seconds if healthy and course["centre"] == centre else None
    )


def stays_up():
    header("A minute after take-off", "Seed", "Median score", "Samples of 140 or more", "Centre")
    with evoblocks.Workers(2) as workers:
        for cells in workers.map(lived_on, range(1001, 1011)):
            row(*cells)


def lived_on(seed):
    run = evoblocks.evolve(evoblocks.hayek4(seed=seed), workers=1, quiet=True)
    end, scores = time.thread_time() + 60, []
    while time.thread_time() < end:
        scores.append(run.step()["sampled_score"])
    share = sum(score >= 140 for score in scores) / len(scores)
    return seed, f"{statistics.median(scores):.1f}", f"{share:.0%}", run.row["centre"]


def auctions():
    header("Auctions a second, on one core", "Work", "Plain Python on re", "evoblocks", "Ratio")
    markets, physics = living_economies(7), WORLD.physics()
    for centre in (10, 150):
        low, *_, high = rates = sorted(filter(None, (held_at(each, centre) for each in markets)))
        figures = f"{statistics.median(rates):,.0f} ({low:,.0f} to {high:,.0f})"
        row(f"Learning at {centre} blocks: the median of {len(rates)} economies", "", figures, "")
    market = markets[0]
    market.terms["end_repeats"] = False
    market.terms["breeding"] = market.terms["step_tax"] = 0
    books = market.ledger.books[0]
    before, (plain, *outcome) = books.copy(), plain_economy(market)
    ours, _ = best_of(1, lambda: trade(market, physics, INSTANCES))
    assert outcome == [books[key] - before[key] for key in ("auctions", "rewards")]
    work = f"The same {before['bidders']} agents and {INSTANCES:,} instances, no births"
    row(work, f"{outcome[0] / plain:,.0f}", f"{outcome[0] / ours:,.0f}", f"{plain / ours:.0f}")
    run = evoblocks.Run(evoblocks.teleo_reactive(selection="auction", seed=1))
    for _ in range(10):
        run.step()
    row(
        "The Python path: T-R rules as agents, births and audits too",
        "",
        f"{run.row['auctions'] / run.seconds:,.0f}",
        "",
    )
